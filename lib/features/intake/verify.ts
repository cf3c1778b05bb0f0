import type { rejectionReasons } from "@/db/schema/intake";
import { matchesV3, SIGNATURE_HEADER, TIMESTAMP_HEADER, TOLERANCE_MS } from "@/lib/hubspot/signature";
import type { Incoming } from "@/lib/platform/read-body";
import { declaresMore, LARGEST_BODY } from "@/lib/platform/read-body";
import type { Settings } from "@/lib/platform/settings";

export const WEBHOOK_PATH = "/api/webhooks/hubspot";

export type RejectionReason = (typeof rejectionReasons)[number];

/** A request with the wrong time is refused either way. Up to this size it is read, to tell a wrong clock from a forgery. */
const LARGEST_UNTIMELY_BODY = 2 ** 20;

/** The URL that HubSpot called, and so signed. `request.url` has this server's own address in it, not that one. */
export function publicUrlOf(request: Incoming, settings: Settings): string {
  return (settings.RATCHET_PUBLIC_URL ?? forwardedOrigin(request.headers)) + pathOf(request);
}

/** Why a request can be refused without reading its body, or undefined if it cannot. */
export function verifyHeaders(request: Incoming): RejectionReason | undefined {
  const timestamp = request.headers.get(TIMESTAMP_HEADER) ?? "";
  if (!request.headers.get(SIGNATURE_HEADER)) return "unsigned";
  if (declaresMore(request, LARGEST_BODY)) return "too-large";
  if (!/^\d{1,15}$/.test(timestamp)) return "timestamp";
  return isUntimely(request) && declaresMore(request, LARGEST_UNTIMELY_BODY) ? "timestamp" : undefined;
}

/** Why a request is not HubSpot's, or undefined if it is. */
export function verify(request: Incoming, body: Uint8Array, settings: Settings): RejectionReason | undefined {
  const reason = verifyHeaders(request) ?? verifySignature(request, body, settings);
  if (!isUntimely(request)) return reason;
  if (reason === "secret") return "timestamp";
  return reason === undefined || reason === "url" ? "clock" : reason;
}

function isUntimely({ headers }: Incoming): boolean {
  return Math.abs(Date.now() - Number(headers.get(TIMESTAMP_HEADER))) > TOLERANCE_MS;
}

function verifySignature(request: Incoming, body: Uint8Array, settings: Settings): RejectionReason | undefined {
  const signature = request.headers.get(SIGNATURE_HEADER) ?? "";
  const timestamp = request.headers.get(TIMESTAMP_HEADER) ?? "";
  const secrets = [settings.HUBSPOT_CLIENT_SECRET, settings.HUBSPOT_CLIENT_SECRET_PREVIOUS];
  const isSignedFor = (url: string): boolean =>
    secrets.some((secret) => secret && matchesV3(signature, secret, { url, body, timestamp }));
  const url = publicUrlOf(request, settings);
  if (isSignedFor(url)) return undefined;

  // Refused either way. If it is signed for a URL near ours, though, the secret is right and the URL is not.
  const near = [url, forwardedOrigin(request.headers) + pathOf(request)].flatMap((known) =>
    ["http:", "https:"].map((scheme) => known.replace(/^https?:/, scheme)),
  );
  return [...new Set(near)].some((other) => other !== url && isSignedFor(other)) ? "url" : "secret";
}

function pathOf({ url }: Incoming): string {
  return url.slice(url.indexOf("/", "https://".length));
}

/** These headers can be forged, but that gains nothing: the signature must still match the URL that they give. */
function forwardedOrigin(headers: Incoming["headers"]): string {
  const first = (name: string): string | undefined => headers.get(name)?.split(",")[0]?.trim();
  const standard = (name: string): string | undefined =>
    first("forwarded")?.match(new RegExp(`(?:^|;)\\s*${name}="?([^";]+)`, "i"))?.[1];
  const scheme = standard("proto") ?? first("x-forwarded-proto") ?? "http";
  const host = standard("host") ?? first("x-forwarded-host") ?? first("host") ?? "";
  return `${scheme.toLowerCase()}://${scheme.toLowerCase() === "https" ? host.replace(/:443$/, "") : host}`;
}

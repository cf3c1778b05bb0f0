import { createHmac, hash, timingSafeEqual } from "node:crypto";

/** How far off a timestamp may be, for HubSpot's libraries and for those of Standard Webhooks. */
export const TOLERANCE_MS = 5 * 60_000;

export const SIGNATURE_HEADER = "x-hubspot-signature-v3";
export const TIMESTAMP_HEADER = "x-hubspot-request-timestamp";

export interface SignedContent {
  /** The whole URL, as the sender knows it. */
  url: string;
  body: Uint8Array | string;
  /** Epoch milliseconds, as the header spells them. */
  timestamp: string;
}

/** HubSpot decodes these escapes in the URL before it signs, and no others. */
const DECODED_ESCAPES = /%(3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)/gi;

/** HubSpot's signature v3 of a POST. */
export function signV3(secret: string, { url, body, timestamp }: SignedContent): string {
  const signedUrl = url.replace(DECODED_ESCAPES, (sequence) => decodeURIComponent(sequence));
  return createHmac("sha256", secret).update(`POST${signedUrl}`).update(body).update(timestamp).digest("base64");
}

/** The v3 headers that HubSpot would send with this body now. */
export function signedHeaders(secret: string, url: string, body: Uint8Array | string): Record<string, string> {
  const timestamp = String(Date.now());
  return { [TIMESTAMP_HEADER]: timestamp, [SIGNATURE_HEADER]: signV3(secret, { url, body, timestamp }) };
}

/** HubSpot's first signature, which it still sends and many handlers still check. It covers no time, so intake ignores it. */
export function v1Headers(secret: string, body: string): Record<string, string> {
  return { "x-hubspot-signature": hash("sha256", secret + body), "x-hubspot-signature-version": "v1" };
}

export function matchesV3(signature: string, secret: string, content: SignedContent): boolean {
  const [given, expected] = [Buffer.from(signature), Buffer.from(signV3(secret, content))];
  return given.length === expected.length && timingSafeEqual(given, expected);
}

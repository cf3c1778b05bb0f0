import { z } from "zod";
import type { Context } from "@/lib/features/feature";
import { TOLERANCE_MS } from "@/lib/hubspot/signature";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { RatchetError } from "@/lib/platform/errors";
import { destinationSchema, JSON_HEADERS } from "@/lib/platform/post";
import { shellQuoted } from "@/lib/platform/words";
import { bodyOf } from "./body";
import { getDelivery } from "./get-deliveries";
import { lockEndpoint } from "./get-endpoints";
import { labelOf } from "./names";
import { sign } from "./send";
import { NOTHING_LEFT, sendableReader } from "./sendable";

export const curlRequestSchema = z.object({
  url: destinationSchema.optional().describe("Where the command posts, if not to the endpoint. Ratchet never calls it"),
});

export const curlSchema = z.object({
  command: z.string().describe("For a POSIX shell"),
  validUntil: z.date().describe("When handlers start to refuse its timestamp"),
  needsAuthorization: z.boolean().describe("Whether it reads the Authorization header from $AUTHORIZATION"),
});

/** A command that makes the request which a delivery's next attempt would. It holds signatures, but no stored secret. */
export async function copyAsCurl(
  context: Context,
  actor: Actor,
  id: number,
  request: z.infer<typeof curlRequestSchema>,
): Promise<z.infer<typeof curlSchema>> {
  const { db, settings } = context;
  const endpoint = await lockEndpoint(db, Number((await getDelivery(context, id)).endpointId));
  const [delivery] = await sendableReader(db)(endpoint, [id]);
  if (!delivery?.items.length) throw new RatchetError("conflict", "nothing-to-send", NOTHING_LEFT);

  const { url = endpoint.url } = request;
  const texts = delivery.items.map(({ text }) => text);
  const body = escapeControls(bodyOf(endpoint.format, delivery.portalId, texts));
  const headers = { ...JSON_HEADERS, ...sign(settings, { ...endpoint, url }, delivery.webhookId, body) };
  const needsAuthorization = endpoint.authorization !== null;
  // printf is built into the shell, so the system's limit on the size of an argument does not apply to the body.
  const lines = [
    `printf %s ${shellQuoted(body)} | curl --include --globoff --data-binary @-`,
    ...Object.entries(headers).map(([name, value]) => `--header ${shellQuoted(`${name}: ${value}`)}`),
    ...(needsAuthorization ? ['--header "authorization: $AUTHORIZATION"'] : []),
    shellQuoted(url),
  ];
  const subject = `Delivery ${id} to endpoint ${labelOf(endpoint)}, signed for ${new URL(url).host}`;
  await audit(db, actor, "Copied a delivery as a curl command", subject);
  return { command: lines.join(" \\\n  "), validUntil: new Date(Date.now() + TOLERANCE_MS), needsAuthorization };
}

/** JSON leaves some control characters as they are, and a terminal would act on them: DEL can rub out a quote. */
function escapeControls(json: string): string {
  return json.replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

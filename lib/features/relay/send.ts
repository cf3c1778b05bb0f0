import { createHmac, randomUUID } from "node:crypto";
import { recordSuccess } from "@/lib/features/alerts/streaks";
import type { Context } from "@/lib/features/feature";
import { signedHeaders, v1Headers } from "@/lib/hubspot/signature";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { type Exchange, post } from "@/lib/platform/post";
import { unseal } from "@/lib/platform/secrets";
import type { Settings } from "@/lib/platform/settings";
import { bodyOf, textOf } from "./body";
import { deliveryQueue, tryNow } from "./deliveries";
import { SECRET_PREFIX } from "./endpoint-schema";
import type { EndpointRow } from "./get-endpoints";
import { lockEndpoint, overlapping } from "./get-endpoints";
import { labelOf, privatePartsOf, streakOf } from "./names";

/** The headers that sign a body now, in each scheme. */
export function sign(
  settings: Settings,
  endpoint: EndpointRow,
  webhookId: string,
  body: string,
): Record<string, string> {
  const secret = unseal(settings, endpoint.secret);
  const older = overlapping(endpoint).map((old) => unseal(settings, old.secret));
  const [oldest = secret] = older;
  const [id, timestamp] = [`msg_${webhookId}`, String(Math.floor(Date.now() / 1000))];
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": [secret, ...older]
      .map((signer) => standardSignature(signer, `${id}.${timestamp}.${body}`))
      .join(" "),
    // HubSpot's headers hold one signature each. They stay with the oldest secret, so that a rotation breaks no handler at once.
    ...signedHeaders(oldest, endpoint.url, body),
    ...v1Headers(oldest, body),
  };
}

/** As Standard Webhooks has it. That library hashes in JavaScript, at several times the cost. */
function standardSignature(secret: string, content: string): string {
  const key = Buffer.from(secret.slice(SECRET_PREFIX.length), "base64");
  return `v1,${createHmac("sha256", key).update(content).digest("base64")}`;
}

/** Signs a body afresh, and posts it. */
export async function sendSigned(
  settings: Settings,
  endpoint: EndpointRow,
  webhookId: string,
  body: string,
): Promise<Exchange> {
  const authorization = endpoint.authorization && unseal(settings, endpoint.authorization);
  const headers = { ...sign(settings, endpoint, webhookId, body), ...(authorization && { authorization }) };
  const exchange = await post(settings, endpoint.url, body, headers);
  if (!exchange.reply) return exchange;

  // Some handlers echo the request, and people who may not know its credentials can read replies.
  const credentials = [...(authorization ? authorization.split(" ").slice(-1) : []), ...privatePartsOf(endpoint.url)];
  return { ...exchange, reply: credentials.reduce((text, part) => text.replaceAll(part, "[hidden]"), exchange.reply) };
}

/** Sends a sample with the marks of HubSpot's own, so a handler that knows to ignore that one ignores this too. */
export async function testEndpoint(context: Context, actor: Actor, id: number): Promise<Exchange> {
  const endpoint = await lockEndpoint(context.db, id);
  await audit(context.db, actor, "Sent a test", `Endpoint ${labelOf(endpoint)}`);
  const [portalId = "0"] = endpoint.portalIds;
  const sample = {
    ...{ eventId: 100, subscriptionId: 0, portalId, appId: 0, occurredAt: Date.now(), attemptNumber: 0 },
    ...{ subscriptionType: "contact.propertyChange", objectId: 123, changeSource: "CRM" },
    ...{ propertyName: "firstname", propertyValue: "sample-value" },
  };
  const exchange = await sendSigned(
    context.settings,
    endpoint,
    randomUUID(),
    bodyOf(endpoint.format, portalId, [textOf(sample)]),
  );
  if (!exchange.error) {
    await recordSuccess(context, streakOf(endpoint));
    await tryNow(context.db, id);
    context.wake(deliveryQueue.name, String(id));
  }
  return exchange;
}

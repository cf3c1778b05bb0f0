import { onTestFinished } from "vitest";
import { newEndpointSchema } from "@/lib/features/relay/endpoint-schema";
import { createEndpoint } from "@/lib/features/relay/manage-endpoints";
import { newContext } from "./database";
import { drain } from "./notifications";
import { startReceiver } from "./receiver";

import { ADMIN } from "./syncs";

export { ADMIN };

export function newRelayContext(environment = {}) {
  return newContext({ RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true", ...environment });
}

export async function newReceiver(answer) {
  const receiver = await startReceiver(answer);
  onTestFinished(receiver.close);
  return receiver;
}

/** A receiver, with the `id` and `secret` of an endpoint that points at it. */
export async function addEndpoint(context, options = {}, answer = undefined) {
  const receiver = await newReceiver(answer);
  const given = newEndpointSchema.parse({ url: receiver.url, ...options });
  return Object.assign(receiver, await createEndpoint(context, ADMIN, given));
}

export function deliver(context) {
  return drain(context, "deliveries");
}

/** Lets time pass for the relay: until the next probe, and for deliveries too unless `probeOnly`. */
export async function skipWaits(context, { probeOnly = false } = {}) {
  await context.sql`update ratchet.senders set due_at = now() where claim is null`;
  if (!probeOnly)
    await context.sql`update ratchet.deliveries set due_at = now() where due_at > now() and claim is null`;
}

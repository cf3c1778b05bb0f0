import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { listAlerts } from "@/lib/features/alerts/list-alerts";
import { deliveryQueue } from "@/lib/features/relay/deliveries";
import { getDelivery, replayDelivery } from "@/lib/features/relay/get-deliveries";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { deliveriesJob } from "@/lib/features/relay/job";
import { pauseEndpoint, resumeEndpoint } from "@/lib/features/relay/manage-endpoints";
import { startLocalDriver } from "@/lib/queue/local-driver";
import { edit, feed, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, newRelayContext, skipWaits } from "../support/relay";
import { eventually } from "../support/wait";

const job = deliveriesJob;
const singles = (count, from = 1) =>
  Array.from({ length: count }, (_, i) => [edit(from + i, T0, "stage", `v${from + i}`)]);
const serve = (context) => job.run(context, "1");

/** Serves the endpoint, without waiting for probes, until no delivery is due. */
async function probeAway(context) {
  do await skipWaits(context, { probeOnly: true });
  while ((await serve(context)) === 0);
}

test("retries start within 5 s and last about three days", () => {
  const waits = deliveryQueue.retryWaits;
  expect(waits[0]).toBeLessThanOrEqual(5000);
  expect(waits.reduce((sum, wait) => sum + wait * 0.95) / 86_400_000).toBeCloseTo(3, 0.5);
});

test("a failing endpoint gets one probe at a time from all servers, alerts at 1, 5 and 20, and catches up at once", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, {}, () => sleep(5, 503));
  await feed(context, ...singles(1));
  await serve(context);
  await feed(context, ...singles(29, 2));
  while (endpoint.requests.length < 22) {
    await skipWaits(context, { probeOnly: true });
    await Promise.all([serve(context), serve(context), serve(context)]);
  }
  expect(endpoint.mostInFlight).toBe(1);
  expect(await serve(context)).toBeGreaterThan(200_000);
  const [{ attempts }] =
    await context.sql`select sum(jsonb_array_length(attempts))::int as attempts from ratchet.deliveries`;
  expect([attempts, (await getEndpoint(context, 1)).failures]).toEqual([22, 22]);

  endpoint.answer = () => 200;
  await context.sql`update ratchet.deliveries set due_at = now() + interval '1 hour' where failures > 0`;
  await probeAway(context);
  expect(endpoint.accepted()).toHaveLength(30);
  expect(new Set(endpoint.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(30);
  const { items } = await listAlerts(context, { limit: 9 });
  expect(items.map(({ kind, failures }) => [kind, failures]).reverse()).toEqual([
    ["endpoint-failing", 1],
    ["endpoint-failing", 5],
    ["endpoint-failing", 20],
    ["endpoint-recovered", 22],
  ]);
});

test.each(["all", "latest"])(
  "in mode %s, a delivery that is always refused blocks no other, and keeps its schedule",
  async (mode) => {
    const context = await newRelayContext();
    const endpoint = await addEndpoint(context, { mode }, ({ body }) => (body.includes('"v1"') ? 422 : 200));
    for (const batch of singles(8)) {
      await feed(context, batch);
      await probeAway(context);
      await context.sql`update ratchet.deliveries set due_at = now() + interval '1 hour' where failures > 0`;
    }
    expect(endpoint.accepted()).toHaveLength(7);
    expect(await getDelivery(context, 1)).toMatchObject({ status: "pending", failures: 2 });
  },
);

test.each([() => "120", () => new Date(Date.now() + 121_000).toUTCString()])(
  "Retry-After holds back the whole endpoint (%#)",
  async (header) => {
    const context = await newRelayContext();
    const endpoint = await addEndpoint(context, {}, () => [429, { "retry-after": header() }]);
    for (const batch of singles(2)) {
      await feed(context, batch);
      await serve(context);
    }
    expect(endpoint.requests).toHaveLength(1);
    expect((await serve(context)) / 60_000).toBeCloseTo(2, 0);
  },
);

test("what waits behind probes ends after three days, which a pause or a replay starts again", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest" }, () => 500);
  const age = async () => {
    await context.sql`update ratchet.deliveries set queued_at = queued_at - interval '73 hours'`;
    await context.sql`update ratchet.episodes set started_at = started_at - interval '73 hours'`;
  };
  await feed(context, ...singles(5));
  await serve(context);
  await pauseEndpoint(context, ADMIN, 1);
  await age();
  await resumeEndpoint(context, ADMIN, 1);
  await serve(context);
  expect(await getEndpoint(context, 1)).toMatchObject({ backlog: 5, failed: 0 });

  await age();
  await skipWaits(context);
  await serve(context);
  expect(await getEndpoint(context, 1)).toMatchObject({ backlog: 0, failed: 5 });

  endpoint.answer = () => 200;
  await replayDelivery(context, ADMIN, 5);
  await serve(context);
  expect(endpoint.accepted()).toMatchObject([{ objectId: 5 }]);
});

test("hung endpoints, more than the pool has connections, delay no other", async () => {
  const context = await newRelayContext();
  const hung = [];
  while (hung.length < 14) hung.push(await addEndpoint(context, {}, () => new Promise(() => {})));
  const quick = await addEndpoint(context);
  await feed(context, ...singles(1));
  const driver = startLocalDriver(context, [job]);
  onTestFinished(async () => {
    const stopped = driver.stop();
    for (const { close } of hung) close();
    await stopped;
  });
  await eventually(() => hung.every(({ inFlight }) => inFlight === 1));
  await feed({ ...context, wake: driver.wake }, ...singles(5, 2));
  await eventually(() => quick.accepted().length === 6);
  expect(await context.sql`select from ratchet.deliveries where failures > 0`).toHaveLength(0);
});

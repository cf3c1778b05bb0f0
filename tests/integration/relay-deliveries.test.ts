import { readdirSync, readFileSync } from "node:fs";
import { Signature } from "@hubspot/api-client";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { receiveEnvelope } from "@/lib/features/intake/receive";
import { replayToEndpoints } from "@/lib/features/relay/create-deliveries";
import { findDeliveries } from "@/lib/features/relay/deliveries";
import { getDelivery, listDeliveries, replayDelivery } from "@/lib/features/relay/get-deliveries";
import { getEndpoint, listEndpoints } from "@/lib/features/relay/get-endpoints";
import {
  deleteEndpoint,
  pauseEndpoint,
  resumeEndpoint,
  rotateSecret,
  updateEndpoint,
} from "@/lib/features/relay/manage-endpoints";
import { testEndpoint } from "@/lib/features/relay/send";
import { transact } from "@/lib/platform/platform";
import { lockForErasure } from "@/lib/store/locks";
import { drain, edit, feed, item, PORTAL, store, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, deliver, newRelayContext } from "../support/relay";
import { eventually } from "../support/wait";

const values = (endpoint) =>
  endpoint.accepted().map(({ propertyValue, subscriptionType }) => propertyValue ?? subscriptionType);

function passesHubSpot(clientSecret, url, { headers, body }) {
  const [signature, timestamp] = [headers["x-hubspot-signature-v3"], Number(headers["x-hubspot-request-timestamp"])];
  return Signature.isValid({ signatureVersion: "v3", signature, timestamp, clientSecret, url, requestBody: body });
}

test("each notification goes once, sorted, in hundreds, and both makers' libraries accept the signatures", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { authorization: "Bearer hush" }, ({ headers }) => [
    200,
    {},
    headers.authorization,
  ]);
  const batch = Array.from({ length: 250 }, (_, i) => edit(1, T0 - i, "stage", `é ${i}`));
  await feed(context, batch, batch);
  await deliver(context);

  const bodies = endpoint.requests.map(({ body, headers }) => new Webhook(endpoint.secret).verify(body, headers));
  expect(bodies.sort((a, b) => a[0].occurredAt - b[0].occurredAt).flat()).toEqual(batch.toReversed());
  expect(bodies.map(({ length }) => length)).toEqual([50, 100, 100]);
  expect(endpoint.requests.every((request) => passesHubSpot(endpoint.secret, endpoint.url, request))).toBe(true);
  expect(endpoint.requests[0].headers.authorization).toBe("Bearer hush");

  const stored = JSON.stringify([
    await context.sql`table ratchet.endpoints`,
    await context.sql`table ratchet.deliveries`,
  ]);
  expect(stored).toContain("Bearer [hidden]");
  for (const secret of ["hush", endpoint.secret.slice(6)]) expect(stored).not.toContain(secret);
  expect(await findDeliveries(context.db, [1_000_120])).toMatchObject([
    { id: 2, status: "done", endpointName: new URL(endpoint.url).host },
  ]);
  expect(await listEndpoints(context)).toMatchObject([
    { health: "healthy", backlog: 0, latencyMs: expect.any(Number) },
  ]);
});

test("other spellings come out as HubSpot's, with exact ids, and a hostile item holds back no other", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const odd = `{"event_type":"deal.creation","portal_id":"7","object_id":"9007199254740993","occurred_at":"2026-09-21T14:00:00Z","extra":[1]}`;
  const deep = JSON.stringify(edit(2, T0 + 1, "stage", "deep", { extra: "@" })).replace(
    '"@"',
    "[".repeat(30_000) + "]".repeat(30_000),
  );
  await feed(context, `[${odd}]`, `[${deep}]`);
  await deliver(context);
  expect(endpoint.requests[0].body).toBe(
    `[{"extra":[1],"eventType":"deal.creation","portalId":7,"objectId":9007199254740993,"occurredAt":${T0},"subscriptionType":"deal.creation"}]`,
  );
  expect(values(endpoint)).toEqual(["deal.creation", "deep"]);
});

test("a filter picks what an endpoint gets, from when it was added; earlier history comes by replay", async () => {
  const context = await newRelayContext();
  await store(context, [edit(1, T0, "email", "early")]);
  await context.sql`update ratchet.batches set received_at = received_at - interval '1 second'`;
  const filters = [
    [{ propertyName: "email, phone" }, ["by api"]],
    [{ propertyName: "email", kind: ["propertyChange", "Deletion"] }, ["by api", "contact.deletion"]],
    [{ objectType: "Deals" }, ["deal.creation"]],
    [{ changeSource: "api" }, ["by api"]],
    [{ portalId: 5 }, ["elsewhere"]],
  ];
  const endpoints = [];
  for (const [filter] of filters) endpoints.push(await addEndpoint(context, { filter }));
  await feed(context, [
    edit(1, T0 + 1, "email", "by api", { changeSource: "API" }),
    edit(1, T0 + 2, "stage", "elsewhere", { portalId: 5 }),
    edit(123, T0 + 3, "email", "sample", { eventId: 100, changeSource: "CRM" }),
    item("contact.deletion", 1, T0 + 4),
    item("deal.creation", 1, T0 + 5),
  ]);
  await deliver(context);
  expect(endpoints.map(values)).toEqual(filters.map(([, expected]) => expected));

  await transact(context, (tx) => replayToEndpoints(tx, [1_000_000]));
  await deliver(context);
  expect(endpoints.map((endpoint) => values(endpoint).includes("early"))).toEqual([true, true, false, false, false]);
});

test("the envelope format feeds a second Ratchet, whose mirror ends equal", async () => {
  const [first, second] = [await newRelayContext(), await newRelayContext()];
  await addEndpoint(first, { format: "envelope" }, async ({ body }) => {
    await receiveEnvelope(second, new Request("http://second.test", { method: "POST", body }));
    return 200;
  });
  for (const name of readdirSync("tests/payloads")) {
    await feed(first, readFileSync(`tests/payloads/${name}`, "utf8"));
    await deliver(first);
  }
  await drain(second, "batches");
  const mirror = async ({ sql }) => [
    await sql`select * from hubspot_records order by 1, 2, 3`,
    await sql`select * from hubspot_associations order by 1, 2, 3, 4, 5`,
  ];
  expect((await mirror(first)).flat().length).toBeGreaterThan(20);
  expect(await mirror(second)).toEqual(await mirror(first));
});

test("a pause loses nothing, and what is erased meanwhile is not sent", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  await pauseEndpoint(context, ADMIN, endpoint.id);
  const link = { associationType: "DEAL_TO_CONTACT", fromObjectId: 9, toObjectId: 1, associationRemoved: false };
  await feed(context, [
    edit(1, T0, "name", "Quillon"),
    item("deal.associationChange", 9, T0, link),
    edit(2, T0, "name", "Kept"),
  ]);
  await feed(context, [item("contact.privacyDeletion", 1, T0 + 1)]);
  await drain(context, "deliveries", "erasures");
  expect(endpoint.requests).toEqual([]);
  await resumeEndpoint(context, ADMIN, endpoint.id);
  await deliver(context);
  expect(values(endpoint).sort()).toEqual(["Kept", "contact.privacyDeletion"]);
});

test("a pause holds back the deliveries that were claimed while the last ones waited for an erasure", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest", maxItems: 1 }, () => [200, {}, "ok"]);
  await feed(context, [edit(1, T0, "name", "First"), edit(2, T0, "name", "Second")]);
  let delivering = Promise.resolve();
  await transact(context, async (tx) => {
    await lockForErasure(tx, [PORTAL]);
    delivering = deliver(context);
    await eventually(
      async () => (await context.sql`select from ratchet.deliveries where claim is not null`).length === 2,
    );
    await pauseEndpoint(context, ADMIN, endpoint.id);
  });
  await delivering;
  expect(values(endpoint)).toEqual(["First"]);
  await resumeEndpoint(context, ADMIN, endpoint.id);
  await deliver(context);
  expect(values(endpoint)).toEqual(["First", "Second"]);
});

test("a reply that arrives after its contact's erasure is not stored", async () => {
  const context = await newRelayContext();
  await addEndpoint(context, { filter: { kind: "propertyChange" } }, async ({ body }) => {
    await feed(context, [item("contact.privacyDeletion", 1, T0 + 1)]);
    return [200, {}, body];
  });
  await feed(context, [edit(1, T0, "name", "Quillon")]);
  await deliver(context);
  expect((await getDelivery(context, 1)).attempts).toEqual([
    { at: expect.any(String), ms: expect.any(Number), sent: 1, status: 200 },
  ]);
});

test("during a rotation both secrets work, and afterwards only the new one", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const { secret } = await rotateSecret(context, ADMIN, endpoint.id, { overlapHours: 1 });
  await testEndpoint(context, ADMIN, endpoint.id);
  await context.sql`update ratchet.endpoints set old_secrets = jsonb_set(old_secrets, '{0,until}', to_jsonb(now()))`;
  await testEndpoint(context, ADMIN, endpoint.id);

  const [during, after] = endpoint.requests;
  const verify = (key, { body, headers }) => new Webhook(key).verify(body, headers);
  expect([verify(secret, during), verify(endpoint.secret, during), verify(secret, after)].flat()).toHaveLength(3);
  expect(() => verify(endpoint.secret, after)).toThrow("No matching signature");
  expect([passesHubSpot(endpoint.secret, endpoint.url, during), passesHubSpot(secret, endpoint.url, after)]).toEqual([
    true,
    true,
  ]);
});

test("a replayed delivery that had been accepted gets a new id", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  await feed(context, [edit(1, T0, "stage", "lead", { portalId: PORTAL })]);
  await deliver(context);
  await replayDelivery(context, ADMIN, 1);
  await deliver(context);
  expect(values(endpoint)).toEqual(["lead", "lead"]);
  expect(new Set(endpoint.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
});

test("deleting an endpoint ends its deliveries, failures and alerts", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, {}, () => 500);
  await feed(context, [edit(1, T0, "stage", "lead")]);
  await deliver(context);
  await deleteEndpoint(context, ADMIN, endpoint.id);
  await feed(context, [edit(1, T0 + 1, "stage", "customer")]);
  expect((await listDeliveries(context, endpoint.id, { limit: 9 })).items).toMatchObject([
    { status: "cancelled", failures: 0 },
  ]);
  expect([await listEndpoints(context), await listOpenAlerts(context)]).toEqual([[], []]);
  await expect(resumeEndpoint(context, ADMIN, endpoint.id)).rejects.toThrow("There is no endpoint 1.");
});

test("under another RATCHET_SECRET deliveries wait, with an alert, until the secrets are entered again", async () => {
  const before = await newRelayContext();
  const endpoint = await addEndpoint(before, { authorization: "Bearer hush" });
  const context = await newRelayContext({ DATABASE_URL: before.settings.DATABASE_URL, RATCHET_SECRET: "x".repeat(40) });
  await feed(context, [edit(1, T0, "stage", "lead")]);
  await deliver(context);
  await watch(context);
  expect(await getEndpoint(context, endpoint.id)).toMatchObject({ health: "locked", backlog: 1, failures: 0 });
  expect(await listOpenAlerts(context)).toMatchObject([{ kind: "secret-changed" }]);

  await rotateSecret(context, ADMIN, endpoint.id, { overlapHours: 24 });
  await updateEndpoint(context, ADMIN, endpoint.id, { authorization: "Bearer hush" });
  await deliver(context);
  await watch(context);
  expect([values(endpoint), await listOpenAlerts(context)]).toEqual([["lead"], []]);
});

import { Signature } from "@hubspot/api-client";
import { expect, test } from "vitest";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { endpointChangesSchema } from "@/lib/features/relay/endpoint-schema";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { pauseEndpoint, resumeEndpoint, updateEndpoint } from "@/lib/features/relay/manage-endpoints";
import { getReplay } from "@/lib/features/replay/get-replays";
import { cancelReplay, startReplay } from "@/lib/features/replay/manage";
import { rangeSchema } from "@/lib/features/replay/request";
import { drain, edit, feed, T0, upTo } from "../support/notifications";
import { ADMIN, addEndpoint, deliver, newRelayContext, skipWaits } from "../support/relay";

const edits = (count, valueFor = () => "lead") => upTo(count).map((id) => edit(id, T0 + id, "stage", valueFor(id)));
const acceptedIds = (endpoint) => endpoint.accepted().map(({ objectId }) => objectId);
const refusing = (status) => (request) => (request.body.includes("poison") ? status : 200);

test("HubSpot's own library accepts the v1 signature", async () => {
  const context = await newRelayContext();
  const { secret, requests } = await addEndpoint(context);
  await feed(context, [edit(1, T0, "name", "Zoë")]);
  await deliver(context);
  const [{ headers, body }] = requests;
  const [signature, signatureVersion] = [headers["x-hubspot-signature"], headers["x-hubspot-signature-version"]];
  expect(Signature.isValid({ signature, signatureVersion, clientSecret: secret, requestBody: body })).toBe(true);
});

test("an endpoint that answers 410 is paused with one alert, and gets everything when it is resumed", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest" }, () => 410);
  await feed(context, edits(150));
  await deliver(context);
  await skipWaits(context);
  await deliver(context);
  expect(endpoint.requests).toHaveLength(1);
  expect(await getEndpoint(context, 1)).toMatchObject({ health: "paused", gone: true, backlog: 2 });
  expect((await listAlerts(context, { limit: 9 })).items).toMatchObject([{ kind: "endpoint-gone", open: true }]);

  endpoint.answer = () => 200;
  expect(await resumeEndpoint(context, ADMIN, 1)).toMatchObject({ health: "healthy", gone: false });
  await deliver(context);
  expect([endpoint.accepted().length, await listOpenAlerts(context)]).toEqual([150, []]);
});

test.each([
  ["all", 400],
  ["latest", 413],
  ["latest", 422],
])("in mode %s, items that get %i hold back no others", async (mode, status) => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode }, refusing(status));
  const poisoned = [1, 2, 77];
  await feed(
    context,
    edits(150, (id) => (poisoned.includes(id) ? "poison" : "lead")),
  );
  await deliver(context);

  const ids = acceptedIds(endpoint);
  expect(mode === "latest" ? ids : ids.sort((a, b) => a - b)).toEqual(upTo(150).filter((id) => !poisoned.includes(id)));
  expect(endpoint.requests.length).toBeLessThan(40);
  const waiting = await context.sql`
    select cardinality(notification_ids) as size, cause from ratchet.deliveries where status = 'pending'`;
  expect(waiting).toEqual(poisoned.map(() => ({ size: 1, cause: `http-${status}` })));
  // An id stands for one body, and a body keeps its id.
  const distinct = (read) => new Set(endpoint.requests.map(read)).size;
  expect(distinct(({ headers }) => headers["webhook-id"])).toBe(distinct(({ body }) => body));
  expect(distinct(({ headers, body }) => headers["webhook-id"] + body)).toBe(distinct(({ body }) => body));
});

test("the retries of a refused item do not make new deliveries wait", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, {}, refusing(400));
  await feed(context, [edit(1, T0, "stage", "poison")]);
  for (const _ of upTo(15)) await skipWaits(context).then(() => deliver(context));
  await feed(context, [edit(2, T0, "stage", "poison"), edit(3, T0, "stage", "lead")]);
  await deliver(context);
  expect(acceptedIds(endpoint)).toEqual([3]);
});

test.each(["all", "latest"])("in mode %s, an endpoint that refuses everything is soon only probed", async (mode) => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode }, () => 400);
  await feed(context, edits(1000));
  await deliver(context);
  const before = endpoint.requests.length;
  expect(before).toBeLessThan(60);
  for (const _ of upTo(15)) await skipWaits(context, { probeOnly: true }).then(() => deliver(context));
  expect((await getEndpoint(context, 1)).nextProbeAt - Date.now()).toBeGreaterThan(200_000);
  expect(endpoint.requests.length - before).toBeLessThan(20);

  endpoint.answer = () => 200;
  await skipWaits(context);
  await deliver(context);
  expect(acceptedIds(endpoint).sort((a, b) => a - b)).toEqual(upTo(1000));
});

test.each(["hubspot", "envelope"])("a body in the format %s keeps to the default size", async (format) => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { format, mode: "latest" });
  // Escapes, characters of several bytes and unknown fields all make a body larger than its values.
  const items = edits(60, (id) => '"€'.repeat(id === 30 ? 30_000 : 500));
  await feed(
    context,
    items.map((item) => ({ ...item, extra: "x".repeat(2000) })),
  );
  await deliver(context);
  const sent = endpoint.requests.map(({ body }) => ({
    ids: (JSON.parse(body).events ?? JSON.parse(body)).map(({ objectId }) => objectId),
    bytes: Buffer.byteLength(body),
  }));
  expect(sent.flatMap(({ ids }) => ids)).toEqual(upTo(60));
  expect(sent.filter(({ bytes }) => bytes > 90_000)).toMatchObject([{ ids: [30] }]);
  expect(sent).toHaveLength(5);
});

test("new limits apply to what is waiting, to the byte", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest" });
  const items = edits(6);
  const bytes = JSON.stringify(items.slice(0, 3)).length;
  const sizesWith = async (limits, value) => {
    await pauseEndpoint(context, ADMIN, 1);
    await feed(
      context,
      items.map((item) => ({ ...item, propertyName: value })),
    );
    await updateEndpoint(context, ADMIN, 1, endpointChangesSchema.parse(limits));
    await resumeEndpoint(context, ADMIN, 1);
    await deliver(context);
    return endpoint.requests.splice(0).map(({ body }) => JSON.parse(body).length);
  };
  expect(await sizesWith({ maxBytes: bytes }, "first")).toEqual([3, 3]);
  expect(await sizesWith({ maxBytes: bytes - 1 }, "other")).toEqual([2, 2, 2]);
  expect(await sizesWith({ maxBytes: " 90,000 ", maxItems: "4" }, "third")).toEqual([4, 2]);
  for (const maxItems of [0, 1.5, 1001, true, "many"])
    expect(endpointChangesSchema.safeParse({ maxItems }).success).toBe(false);
});

async function replayTo(context, answer) {
  await feed(
    context,
    edits(40, (id) => (id === 33 ? "poison" : "lead")),
  );
  const endpoint = await addEndpoint(context, { mode: "latest" }, answer);
  const [from, to] = [T0, T0 + 1000].map((ms) => new Date(ms).toISOString());
  const range = rangeSchema.parse({ from, to, by: "occurred", target: "endpoints", only: "all" });
  const id = Number((await startReplay(context, ADMIN, { kind: "range", range })).id);
  const look = async () => {
    await context.sql`update ratchet.replays set due_at = now()`;
    await drain(context, "replays");
    return getReplay(context, id);
  };
  await look();
  await deliver(context);
  return { endpoint, id, look };
}

test("a replay counts only the refused item as failed", async () => {
  const { look } = await replayTo(await newRelayContext(), refusing(422));
  expect(await look()).toMatchObject({ total: 40, done: 40, failed: 1 });
});

test("a replay waits for each part of a split delivery, and cancelling it takes them back", async () => {
  const context = await newRelayContext();
  const answers = [400, 200, [400, { "retry-after": "60" }]];
  const { endpoint, id, look } = await replayTo(context, () => answers.shift() ?? 200);
  expect(await look()).toMatchObject({ total: 40, done: 20, failed: 0 });
  await cancelReplay(context, ADMIN, id);
  await skipWaits(context);
  await deliver(context);
  expect(acceptedIds(endpoint)).toEqual(upTo(20));
});

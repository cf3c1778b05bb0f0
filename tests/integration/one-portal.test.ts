import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { raiseEpisode } from "@/lib/features/alerts/episodes";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { batchesQuery, listBatches } from "@/lib/features/intake/list-batches";
import { itemsQuery, listItems } from "@/lib/features/intake/list-items";
import { listErasures } from "@/lib/features/privacy/list-erasures";
import { listProcessors } from "@/lib/features/processors/manage";
import { listDeliveries } from "@/lib/features/relay/get-deliveries";
import { listEndpoints } from "@/lib/features/relay/get-endpoints";
import { listReplays } from "@/lib/features/replay/get-replays";
import { startReplay } from "@/lib/features/replay/manage";
import { requestSchema } from "@/lib/features/replay/request";
import { search } from "@/lib/features/search/search";
import { listSyncs } from "@/lib/features/sync/get-syncs";
import { listedQueues } from "@/lib/queue/failures";
import { getTraffic } from "@/lib/store/traffic";
import { newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL, store, T0 } from "../support/notifications";
import { everyItem } from "../support/pages";
import { addEndpoint, newRelayContext } from "../support/relay";
import { newReleasedDatabase } from "../support/released-database";
import { ADMIN } from "../support/syncs";

const change = (portalId, objectId, more) => edit(objectId, T0, "a", "b", { portalId, ...more });
const idsOf = async (list) => (await everyItem(list)).map(({ id }) => Number(id));

test("a portal's batches and items are those that are, or may be, its own", async () => {
  const context = await newContext();
  const retry = { attemptNumber: 1 };
  const [own, , mixed] = await feed(context, [change(1, 1)], [change(2, 1)], [change(2, 2, retry), change(1, 2)]);
  // Into another large block of the tallies.
  await context.sql`select setval('ratchet.batches_id_seq', 20000)`;
  const [repeat, , unreadable, , junk] = await feed(
    context,
    ...[[change(1, 1, retry)], [change(2, 1)], [{ portalId: 1, ...retry }], [{ portalId: 2 }], "junk"],
  );
  const unread = await store(context, []);
  await store(context, [change(2, 3)]);
  const waiting = await store(context, [change(1, 3)]);
  const query = (only, cursor) => ({ only, cursor, limit: 1, portalId: "1" });
  const batches = (only) => idsOf((cursor) => listBatches(context, batchesQuery.parse(query(only, cursor))));
  const items = async (only) =>
    (await idsOf((cursor) => listItems(context, itemsQuery.parse(query(only, cursor))))).map((id) => id / 1e6);

  expect(await batches()).toEqual([waiting, unread, junk, unreadable, repeat, mixed, own]);
  expect(await batches("waiting")).toEqual([waiting, unread]);
  for (const list of [batches, items]) {
    expect(await list("retried")).toEqual([unreadable, repeat]);
    expect(await list("duplicates")).toEqual([repeat]);
  }
  expect([await batches("faulty"), await items("unreadable")]).toEqual(Array(2).fill([junk, unreadable]));
});

test("each list and count of work leaves out the other portal's", async () => {
  const context = await newRelayContext();
  await addEndpoint(context);
  const batchIds = [];
  for (const portalId of ["1", "2"]) {
    const optOut = [edit(1, T0, "email", "a@example.test"), edit(1, T0, "hs_email_optout", "true")];
    const items = [...optOut, item("contact.privacyDeletion", 9, T0)].map((one) => ({ ...one, portalId }));
    batchIds.push(...(await feed(context, items)));
    await drain(context, "runs");
    await context.sql`insert into ratchet.syncs (portal_id, kind) values (${portalId}, 'backfill')`;
    await raiseEpisode(context, { kind: "drift", subject: portalId, title: portalId, advice: "", path: "/" });
  }
  await raiseEpisode(context, { kind: "endpoint-gone", subject: "2", title: "endpoint", advice: "", path: "/" });
  const page = { limit: 10 };
  const portalsOf = ({ items }) => items.map(({ portalId }) => portalId);
  const done = async (portalId) => (await listProcessors(context, portalId)).reduce((sum, one) => sum + one.done, 0);
  const waiting = async (portalId) => (await listEndpoints(context, ADMIN, portalId))[0].backlog;

  expect([await done("1"), await done("3")]).toEqual([(await done()) / 2, 0]);
  expect(await done("1")).toBeGreaterThan(0);
  expect([await waiting("1"), await waiting()]).toEqual([1, 2]);
  expect((await listDeliveries(context, 1, { ...page, portalId: "1" })).items).toMatchObject([{ id: "1" }]);
  expect(portalsOf(await listSyncs(context, page, "1"))).toEqual(["1"]);
  expect(portalsOf(await listErasures(context, { ...page, portalId: "1" }))).toEqual(["1"]);
  for (const alerts of [(await listAlerts(context, page, "1")).items, await listOpenAlerts(context, "1")]) {
    expect(alerts.map(({ title }) => title)).toEqual(["endpoint", "1"]);
  }

  const range = { from: "2020-01-01T00:00Z", to: "2100-01-01T00:00Z", target: "processors", only: "all" };
  for (const request of [
    ...batchIds.map((batchId) => ({ kind: "batch", batchId })),
    ...["1", "2", undefined].map((portalId) => ({ kind: "range", range: { ...range, filter: { portalId } } })),
    ...["1", "2"].map((portalId) => ({ kind: "failures", failures: { of: "runs", portalId } })),
  ]) {
    await startReplay(context, ADMIN, requestSchema.parse(request));
  }
  expect(await idsOf(() => listReplays(context, page, "1"))).toEqual([6, 5, 3, 1]);
});

test("a search keeps to its portal", async () => {
  const context = await newContext();
  const values = Object.entries({ firstname: "Mira", lastname: "Holt", email: "mira@example.test" });
  await feed(context, ...[1, 2].map((portalId) => values.map((value) => edit(1, T0, ...value, { portalId }))));
  for (const typed of [
    "Holt",
    "Mira Holt",
    "mira@example.test",
    "1",
    "https://app.hubspot.com/contacts/2/record/0-1/1",
  ]) {
    expect(await search(context, typed, "2"), typed).toMatchObject({ records: [{ portalId: "2" }], batches: [] });
    expect((await search(context, typed, "3")).records, typed).toEqual([]);
  }
  expect((await search(context, "1", "1")).batches).toHaveLength(1);
});

test("every queue that lists its failures can say which portal a row is of", async () => {
  const unable = listedQueues(await newContext()).filter(({ table, ofPortal }) => !table.portalId && !ofPortal);
  expect(unable.map(({ name }) => name)).toEqual([]);
});

test("the duplicates and unreadable items that 0.1.0 stored are counted and listed", async () => {
  const context = await newContext({ DATABASE_URL: await newReleasedDatabase() });
  await context.sql.unsafe(`
    insert into ratchet.batches (id, source, headers, body, status, size, highest_attempt_number)
    values (900, 'hubspot', '{}', '[]', 'done', 2, 2);
    insert into ratchet.duplicates select 900000000, min(id) from ratchet.notifications;
    insert into ratchet.faulty_items (id, outcome, cause) values (900000001, 'unreadable', 'No');
    insert into ratchet.traffic values (date_trunc('minute', now()), ${PORTAL}, 1, 1, 'duplicate')`);
  await migrate(context.db, "db");

  const list = async (only) => (await listItems(context, { only, portalId: PORTAL, limit: 1 })).items;
  expect(await list("duplicates")).toMatchObject([{ id: 900000000, attemptNumber: 2 }]);
  expect(await list("unreadable")).toMatchObject([{ id: 900000001, portalId: null }]);
  const bars = await getTraffic(context, { minutes: 60, minutesPerBar: 1 });
  expect(bars.filter(({ counts }) => counts.duplicate)).toMatchObject([{ counts: { duplicate: 1 }, retries: 1 }]);
});

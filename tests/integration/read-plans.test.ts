import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { getBatch } from "@/lib/features/intake/get-batch";
import { BATCH_VIEWS, listBatches } from "@/lib/features/intake/list-batches";
import { ITEM_VIEWS, itemsQuery, listItems } from "@/lib/features/intake/list-items";
import { getRecordProfile } from "@/lib/features/records/get-profile";
import { findDuplicates, getTimeline } from "@/lib/features/records/get-trails";
import { listDeliveries } from "@/lib/features/relay/get-deliveries";
import { searchChore } from "@/lib/features/search/feature";
import { search } from "@/lib/features/search/search";
import { valuesKnownSince } from "@/lib/store/history";
import { listNotifications, notificationsQuery } from "@/lib/store/list-notifications";
import { addToTraffic, getTraffic } from "@/lib/store/traffic";
import { countLog } from "@/lib/store/walk-log";
import { newContext } from "../support/database";
import { CROWD, fillLog, LARGE } from "../support/large-log";
import { everyItem } from "../support/pages";
import { rowsRead } from "../support/rows-read";

const SIZE = 160_000;
const hot = { portalId: LARGE.portalId, objectType: LARGE.objectType, objectId: LARGE.hotId };
const oldHour = { from: "2026-01-02T10:00:00Z", to: "2026-01-02T11:00:00Z" };
const parse = (query) => notificationsQuery.parse({ limit: 50, ...query });
const log = (query) => (context) => listNotifications(context, parse(query));

/** Each read, with the most rows that it may take from tables. Without its index, each would take many more. */
const READS = {
  "the latest": [log({}), 2000],
  "a deep page": [log({ cursor: "300000000" }), 2000],
  "an absent value": [log({ propertyName: "absent" }), 2000],
  "two common values that never meet": [log({ propertyName: "property_3", changeSource: "API" }), 2000],
  "a rare value": [log({ propertyName: "rare", limit: 2 }), 50_000],
  "stale ones": [log({ outcome: "stale" }), 20_000],
  "an old hour of receipt": [log(oldHour), 30_000],
  "an old hour of occurrence": [log({ ...oldHour, by: "occurred" }), 30_000],
  "a count": [(context) => countLog(context.db, parse({ from: oldHour.from })), 40_000],
  "a hot timeline": [log(hot), 1000],
  "a hot timeline, by id alone": [log({ objectId: hot.objectId }), 1000],
  "a deep page of it": [log({ ...hot, cursor: "301000000" }), 1000],
  "a filter on it": [log({ ...hot, propertyName: "absent" }), 30_100],
  "a hot record's links and late values": [(context) => getRecordProfile(context, hot), 6000],
  "a hot timeline, with its merges and work": [(context) => getTimeline(context, parse({ ...hot, limit: 2 })), 1000],
  "how far back its values go": [(context) => valuesKnownSince(context.db, hot), 100],
  duplicates: [(context) => findDuplicates(context.db, [2_000_000], 3), 300],
  "a batch": [(context) => getBatch(context, 2), 2000],
  "an address": [(context) => search(context, "777@example.test"), 100],
  "the start of an address": [(context) => search(context, "7777@e"), 2000],
  "a name": [(context) => search(context, "family777 given"), 300],
  "a common name": [(context) => search(context, "giv"), 2000],
  "an id": [(context) => search(context, "777"), 300],
  "the chart": [(context) => getTraffic(context, { minutes: 1440, minutesPerBar: 30 }), 100],
  ...Object.fromEntries(
    ITEM_VIEWS.flatMap((only) =>
      [{}, { portalId: "2" }, { portalId: LARGE.portalId, cursor: "2000500", ...oldHour }].map((query) => [
        `items: ${only} ${JSON.stringify(query)}`,
        [(context) => listItems(context, itemsQuery.parse({ only, limit: 5, ...query })), 2000],
      ]),
    ),
  ),
  ...Object.fromEntries(
    [undefined, ...BATCH_VIEWS].flatMap((only) =>
      [LARGE.portalId, "2"].map((portalId) => [
        `batches of portal ${portalId}: ${only ?? "all"}`,
        [(context) => listBatches(context, { only, portalId, limit: 5 }), 8000],
      ]),
    ),
  ),
  ...Object.fromEntries(
    [undefined, ...BATCH_VIEWS].map((only) => [
      `batches: ${only ?? "all"}`,
      [(context) => listBatches(context, { only, limit: 5 }), 2000],
    ]),
  ),
};

test.each([
  ["full batches", 100],
  ["batches of one", 1],
])("reads stay small in a large log of %s", async (_, perBatch) => {
  const context = await newContext();
  await fillLog(context, { size: SIZE, perBatch });
  while ((await searchChore.run(context)) === "more");
  for (const [name, [read, most]] of Object.entries(READS)) {
    expect.soft(await rowsRead(context, read), name).toBeLessThan(most);
  }

  // A filter that finds little in a long timeline gives short pages, and misses nothing.
  const filter = { ...hot, propertyName: "property_0", outcome: "stale" };
  const found = await everyItem((cursor) => log({ ...filter, cursor })(context));
  expect(found).toHaveLength(Math.ceil(SIZE / 4100));
});

test.each([100, 1])("a narrow range reads little of a log that occurred in no order, %i a batch", async (perBatch) => {
  const context = await newContext();
  await fillLog(context, { size: 80_000, perBatch, scattered: true });
  const range = { from: "2026-01-02T10:00:30Z", to: "2026-01-02T10:02:10Z", by: "occurred" };
  const inRange = await context.sql`select id from ratchet.notifications
    where occurred_at >= ${range.from} and occurred_at < ${range.to} order by id desc`;

  expect(inRange.length).toBeGreaterThan(10);
  expect((await log(range)(context)).items.map(({ id }) => id)).toEqual(inRange.map(({ id }) => id));
  expect(await countLog(context.db, parse(range))).toBe(inRange.length);
  expect(await rowsRead(context, log(range))).toBeLessThan(30_000);
});

test("reads stay small among 200 portals, with many duplicates and deliveries", async () => {
  const context = await newContext();
  await context.sql.unsafe(`
    insert into ratchet.deliveries (endpoint_id, portal_id, first_id, last_id, notification_ids)
    select 1, ${CROWD.firstPortal} + n % 200, n, n, array[n] from generate_series(1, 3000) as n;
    insert into ratchet.duplicates select 9e9 + n / 100 * 1e6 + n % 100, 0, 7, now(), 1 from generate_series(0, 9999) as n`);
  await fillLog(context, { size: 25_000, crowd: 20_000, perBatch: 100, gapMs: 36_000_000, scattered: true });
  const range = { from: "2027-01-01T00:00:00Z", to: "2029-01-01T00:00:00Z", by: "occurred" };
  const inRange = await context.sql`select id, portal_id from ratchet.notifications
    where occurred_at >= ${range.from} and occurred_at < ${range.to} order by id desc`;
  const portalId = String(CROWD.firstPortal);

  expect(inRange.length).toBeGreaterThan(3000);
  expect(await countLog(context.db, parse(range))).toBe(inRange.length);
  expect(
    (await everyItem((cursor) => log({ ...range, portalId, cursor, limit: 3 })(context))).map(({ id }) => id),
  ).toEqual(inRange.filter((row) => row.portal_id === portalId).map(({ id }) => id));
  for (const [read, most] of [
    [(context) => countLog(context.db, parse(range)), 10_000],
    [(context) => getRecordProfile(context, hot), 6000],
    [(context) => listBatches(context, { only: "duplicates", portalId: "7", limit: 5 }), 1000],
    [(context) => listDeliveries(context, 1, { portalId: "7", limit: 5 }), 100],
  ]) {
    expect.soft(await rowsRead(context, read), String(read)).toBeLessThan(most);
  }
});

test("a busy week's chart has every minute of it, from few rows", async () => {
  const context = await newContext();
  const everyMinute = sql`(
    select date_bin('1 minute', now(), 'epoch') - n * interval '1 minute' as minute, 1 as portal_id, 'applied' as outcome,
      1 as count, 0 as retries
    from generate_series(0, 11000) as n) as sums`;
  await context.db.execute(addToTraffic(everyMinute));
  await context.sql`analyze ratchet.traffic`;
  const week = (context) => getTraffic(context, { minutes: 10_080, minutesPerBar: 180 });

  const bars = await week(context);
  const [{ count }] =
    await context.sql`select count(*)::int from ratchet.traffic where minutes = 1 and minute >= ${bars[0].from.toISOString()}`;
  expect(bars.reduce((sum, { total }) => sum + total, 0)).toBe(count);
  expect(await rowsRead(context, week)).toBeLessThan(1000);
});

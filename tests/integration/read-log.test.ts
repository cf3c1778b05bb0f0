import fc from "fast-check";
import { expect, test } from "vitest";
import { exportLog } from "@/lib/features/records/export-log";
import { HOUR_MS } from "@/lib/platform/durations";
import { listNotifications, notificationsQuery } from "@/lib/store/list-notifications";
import { getTraffic } from "@/lib/store/traffic";
import { countLog, walkLog } from "@/lib/store/walk-log";
import { newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL, store, T0 } from "../support/notifications";
import { everyItem } from "../support/pages";

const list = (context, query) => listNotifications(context, notificationsQuery.parse(query));
const everyPage = (context, query) => everyItem((cursor) => list(context, { ...query, cursor }));

test("any filter gives what a plain scan gives, in either direction, and is counted exactly", async () => {
  const context = await newContext();
  const sorts = { portalId: ["1", "2"], propertyName: ["a", "b", "c"], changeSource: ["API", "IMPORT"] };
  const pick = (field) => fc.constantFrom(...sorts[field]);
  const change = fc
    .tuple(fc.nat(3), fc.nat(40), pick("propertyName"), pick("portalId"), pick("changeSource"))
    .map(([id, hour, name, portalId, changeSource]) =>
      edit(id, T0 + hour * HOUR_MS, name, "x", { portalId, changeSource }),
    );
  for (const [index, batch] of fc.sample(fc.array(change, { maxLength: 8 }), { seed: 4, numRuns: 60 }).entries()) {
    // Gaps in the ids spread the batches over small blocks and large ones.
    await context.sql`select setval('ratchet.batches_id_seq', ${1 + index * 20 + Math.floor(index / 15) * 20_000})`;
    const id = await store(context, batch);
    await context.sql`update ratchet.batches set received_at = ${new Date(T0 + (20 + index) * HOUR_MS).toISOString()} where id = ${id}`;
    if (index % 7 === 3) await drain(context, "batches");
  }
  await drain(context, "batches");
  const log = await everyPage(context, {});
  expect(log).toHaveLength((await context.sql`select from ratchet.notifications`).length);

  const time = fc.nat(80).map((hour) => new Date(T0 + hour * HOUR_MS));
  const filters = fc.record(
    {
      by: fc.constantFrom("received", "occurred"),
      from: time,
      to: time,
      outcome: fc.constantFrom("applied", "stale"),
      ...Object.fromEntries(Object.keys(sorts).map((field) => [field, pick(field)])),
    },
    { requiredKeys: ["by"] },
  );
  const property = fc.asyncProperty(filters, fc.nat(log.length - 1), async (filter, place) => {
    const { by, from = 0, to = Infinity, ...sort } = filter;
    const expected = log
      .filter((entry) => Object.entries(sort).every(([field, value]) => entry[field] === value))
      .filter((entry) => new Date(entry[`${by}At`]) >= from && new Date(entry[`${by}At`]) < to)
      .map(({ id }) => Number(id));
    const cursor = Number(log[place].id);
    const walk = async (how) => (await context.db.execute(walkLog(filter, how))).map(({ id }) => Number(id));

    expect(await countLog(context.db, filter)).toBe(expected.length);
    expect(await walk({ order: "desc", before: cursor, limit: 9 })).toEqual(
      expected.filter((id) => id < cursor).slice(0, 9),
    );
    expect(await walk({ order: "asc", after: cursor, limit: 500 })).toEqual(
      expected.filter((id) => id > cursor).reverse(),
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 120 });
});

test("a record's timeline pages in order of occurrence, through ties", async () => {
  const context = await newContext();
  const times = [5, 1, 3, 3, 3, 9];
  await feed(context, [...times.map((time, index) => edit(1, T0 + time, `p${index}`, "x")), edit(2, T0, "p0", "x")]);

  for (const scope of [{}, { portalId: PORTAL }, { portalId: PORTAL, objectType: "Contacts" }]) {
    const entries = await everyPage(context, { ...scope, objectId: "1", limit: 2 });
    expect(entries.map(({ occurredAt }) => Date.parse(occurredAt) - T0)).toEqual([9, 5, 3, 3, 3, 1]);
  }
  expect(await everyPage(context, { objectId: "1", propertyName: " P1 " })).toHaveLength(1);
  await expect(list(context, { objectId: "1", cursor: "77" })).rejects.toThrow("not in this record's timeline");
});

test("a stale notification names what beat it when it arrived", async () => {
  const context = await newContext();
  const stage = (ms, value) => edit(1, T0 + ms, "stage", value);
  await feed(context, [
    ...[stage(HOUR_MS, "b"), stage(0, "a"), stage(HOUR_MS, "a"), stage(50 * HOUR_MS, null), stage(2 * HOUR_MS, "c")],
    ...[item("contact.restore", 1, T0 + 1000), item("contact.deletion", 1, T0)],
  ]);
  expect((await everyPage(context, { outcome: "Stale" })).map(({ reason }) => reason).reverse()).toEqual([
    "Ignored: a newer value, b, was set 1 hour after this one.",
    "Ignored: another value, b, was set in the same millisecond, and wins the tie.",
    "Ignored: the property was cleared 2 days after this one.",
    "Ignored: a newer deletion or restore occurred 1 second after this one.",
  ]);
});

test("an erased record's values are hidden before they have been scrubbed, and the filters follow the scrubbing", async () => {
  const context = await newContext();
  await feed(
    context,
    [edit(1, T0 + 1, "name", "Secret B"), edit(1, T0, "name", "Secret A"), item("contact.new", 1, T0, { x: "Secret" })],
    [item("contact.privacyDeletion", 1, T0 + 2)],
    [edit(1, T0 + 3, "name", "Secret C")],
  );
  const entries = await everyPage(context, {});
  expect(entries).toHaveLength(5);
  expect(JSON.stringify(entries)).not.toContain("Secret");

  await drain(context, "erasures");
  const scrubbed = await everyPage(context, { outcome: "erased" });
  expect(scrubbed).toHaveLength(4);
  expect(await countLog(context.db, { by: "received", outcome: "applied" })).toBe(1);
});

test.each([
  [{ from: "2026-09-21T14:00:00Z", to: "2026-09-21T13:00:00Z" }, "must be later than the start"],
  [{ from: "2026-09-21T14:00:00" }, "must be a time with its zone"],
  [{ to: "2026-02-30T14:00:00Z" }, "must be a time with its zone"],
  [{ cursor: "abc" }, "must be the nextCursor"],
  [{ kind: "edit" }, "must be one of creation"],
])("%j is refused with its cause", (query, cause) => {
  expect(notificationsQuery.safeParse(query).error.issues[0].message).toContain(cause);
});

test("a filter may be typed loosely", () => {
  expect(notificationsQuery.parse({ kind: "Property change", from: " 2026-09-21 16:00 02:00" })).toMatchObject({
    kind: "propertyChange",
    from: new Date(T0),
  });
});

test("the export has every match once, in cells that a spreadsheet cannot run", async () => {
  const context = await newContext();
  const risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", 'a;=1,"b"\nc'];
  const many = Array.from({ length: 1200 }, (_, id) => edit(id, T0, "plain", "é"));
  await feed(
    context,
    many,
    risky.map((value, id) => edit(id, T0, "risky", value)),
  );
  const csv = async (query) =>
    Buffer.from(await new Response(exportLog(context, notificationsQuery.parse(query))).arrayBuffer()).toString();

  const lines = (await csv({ propertyName: "plain" })).trimEnd().split("\n");
  expect(lines[0]).toMatch(/^\uFEFF"id","batchId"/);
  expect([lines.length, new Set(lines).size]).toEqual([1201, 1201]);
  const text = await csv({ propertyName: "risky" });
  for (const cell of ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'\t=1", 'a;=1,""b""\nc'])
    expect(text).toContain(`"risky","${cell}",`);
});

test("traffic counts what arrived, by outcome", async () => {
  const context = await newContext();
  const newer = edit(1, T0 + 1, "a", "new");
  await feed(context, [newer], [{ ...newer, attemptNumber: 1 }, edit(1, T0, "a", "old", { attemptNumber: 1 })]);

  const bars = await getTraffic(context, { minutes: 1440, minutesPerBar: 30 });
  const sum = (read) => bars.reduce((total, bar) => total + (read(bar) ?? 0), 0);
  expect(["applied", "stale", "duplicate"].map((outcome) => sum(({ counts }) => counts[outcome]))).toEqual([1, 1, 1]);
  expect([bars.length, sum(({ total }) => total), sum(({ retries }) => retries)]).toEqual([49, 3, 2]);
});

import { expect, test } from "vitest";
import { readFeed } from "@/lib/features/records/feed";
import { listRecords, recordsQuery } from "@/lib/features/records/list-records";
import { linksQuery, listLinks } from "@/lib/store/read-links";
import { apiOf } from "../support/api";
import { newContext } from "../support/database";
import { fillLog } from "../support/large-log";
import { edit, feed, item, link, merge, PORTAL, T0, upTo } from "../support/notifications";
import { everyItem } from "../support/pages";
import { rowsRead } from "../support/rows-read";
import { feedTables } from "../support/tables";

const CONTACTS = `/portals/${PORTAL}/records/contact`;
const CHANGES = `/portals/${PORTAL}/changes`;
const contacts = { portalId: PORTAL, objectType: "0-1" };

const linkToDeal = (contactId, dealId) => link(contactId, dealId, T0, false, { associationType: "CONTACT_TO_DEAL" });
const idsOf = (records) => records.map(({ objectId }) => Number(objectId));

async function start(...batches) {
  const context = await newContext();
  await feed(context, ...batches);
  const { get } = apiOf(context);
  return { context, get, all: (path) => everyItem((cursor) => get(`${path}&cursor=${cursor ?? ""}`)) };
}

test("a list has the active records that meet every condition now", async () => {
  const { all } = await start([
    ...upTo(6).map((id) => edit(id, T0, "city", "Oslo")),
    ...[edit(1, T0, "email", "Mira@Example.test"), edit(2, T0, "email", "mira@example.test"), edit(2, T0, "a.b", "'%")],
    ...[edit(3, T0, "email", "mira@example.test"), edit(3, T0 + 1, "email", "moved@example.test")],
    ...[edit(4, T0, "email", "mira@example.test"), item("contact.deletion", 4, T0 + 1)],
    merge(5, 6, T0 + 1),
    edit(7, T0, "email", "mira@example.test", { portalId: 5 }),
    item("company.propertyChange", 8, T0, { propertyName: "email", propertyValue: "MIRA@example.test" }),
  ]);
  const found = async (query, path = CONTACTS) => idsOf(await all(`${path}?limit=1&${query}`));

  expect(await found("")).toEqual([1, 2, 3, 6]);
  expect(await found("where[email]=+MIRA@example.TEST")).toEqual([1, 2]);
  expect(await found("where[Email]=mira@example.test&where[city]=Oslo&where[a.b]='%25")).toEqual([2]);
  expect(await found("where[city]=oslo")).toEqual([]);
  expect(await found("where[email]=mira@example.test", `/portals/${PORTAL}/records/companies`)).toEqual([8]);
});

test.each([
  ["where[email]=", "where.email must not be blank."],
  ["where[city]=Oslo&where[city]=Rome", "where.city must be given once."],
  ["where=city", "where must be written where[NAME]=VALUE."],
  ["where[__proto__]=x", "where cannot take the name __proto__."],
  ["filter[city]=Oslo", "filter is not a known field."],
  ["cursor=abc", "cursor must be the nextCursor of an earlier page."],
])("a list refuses %s", async (query, detail) => {
  const { get } = await start();
  expect(await get(`${CONTACTS}?${query}`)).toMatchObject({ status: 400, detail });
});

test("in a large mirror reads stay small, and a search that runs out of time says where to go on", async () => {
  const context = await newContext();
  await fillLog(context, { size: 250_000, perBatch: 1000 });
  await feed(context, [
    edit(10_010, T0, "city", "Oslo"),
    edit(24_000, T0, "city", "Oslo"),
    edit(24_000, T0, "zip", "1"),
  ]);
  const list = (query, searchMs) => (given) => listRecords(given, contacts, recordsQuery.parse(query), searchMs);
  const hot = { ...contacts, objectId: "1" };

  expect(await rowsRead(context, list({ where: { email: "777@EXAMPLE.test" } }))).toBeLessThan(50);
  expect(await rowsRead(context, list({ cursor: "20000", limit: 10 }))).toBeLessThan(300);
  const deepLinks = linksQuery.parse({ cursor: "20000:0-2", limit: 10 });
  expect(await rowsRead(context, ({ db }) => listLinks(db, hot, deepLinks))).toBeLessThan(100);
  expect(await rowsRead(context, (given) => readFeed(given, PORTAL, { limit: 10 }))).toBeLessThan(5000);

  expect(await list({ where: { zip: "1" } }, 0)(context)).toEqual({ items: [], nextCursor: "18585" });
  for (const searchMs of [0, 60_000]) {
    const found = await everyItem((cursor) =>
      list({ where: { city: "Oslo" }, cursor, limit: 1000 }, searchMs)(context),
    );
    expect(idsOf(found)).toEqual([10_010, 24_000]);
  }
});

test("a list goes by the index that narrows it most, and is right while a table is behind", async () => {
  const properties = ["stage", "account"];
  const context = await newContext({}, { objects: { contact: { properties, indexes: properties } } });
  await feedTables(
    context,
    upTo(5000).flatMap((id) => [edit(id, T0, "stage", "lead"), edit(id, T0, "account", `a${id}`)]),
  );
  await context.sql`analyze`;
  const list = (where) => (given) => listRecords(given, contacts, recordsQuery.parse({ where, limit: 10 }));

  for (const where of [{ account: "a4000" }, { stage: "lead" }, { stage: "lead", account: "a4000" }]) {
    expect(await rowsRead(context, list(where))).toBeLessThan(500);
  }
  expect(idsOf((await list({ stage: "lead", account: "a4000" })(context)).items)).toEqual([4000]);
  await feed(context, [edit(4000, T0 + 1, "account", "other"), edit(7, T0 + 1, "account", "a4000")]);
  expect(await list({ account: "a4000" })(context)).toMatchObject({ items: [{ objectId: "7" }], nextCursor: null });
});

test("a record at a time has the values of that time, in whatever order they came", async () => {
  const { get } = await start([edit(1, T0 + 2000, "stage", "won")], [edit(1, T0, "stage", "open")]);
  const stageAt = async (ms) => (await get(`${CONTACTS}/1?at=${new Date(ms).toISOString()}`)).properties.stage?.value;

  expect(await Promise.all([T0 - 1, T0, T0 + 1999, T0 + 2000].map(stageAt))).toEqual([
    undefined,
    "open",
    "open",
    "won",
  ]);
  expect((await get(`${CONTACTS}/1?at=2026-09-21T14:00`)).detail).toMatch(/^at must be a time with its zone/);
});

test("a record has all its links, which also come in pages, from either end", async () => {
  const { get, all } = await start([
    ...[1, 4, 7, 9].map((id) => link(5, id, T0, false, { isPrimaryAssociation: id === 9 })),
    ...[4, 7].map((id) => linkToDeal(5, id)),
    link(5, 6, T0, true),
  ]);
  const named = (links) => links.map(({ objectType, objectId }) => `${objectId} ${objectType}`);

  for (const limit of [1, 2, 6, 7]) {
    const links = await all(`${CONTACTS}/5/associations?limit=${limit}`);
    expect(named(links)).toEqual(["1 0-2", "4 0-2", "4 0-3", "7 0-2", "7 0-3", "9 0-2"]);
  }
  expect(await get(`${CONTACTS}/5`)).toMatchObject({ associations: { length: 6 }, moreAssociations: false });
  const some = await get(`${CONTACTS}/5?maxAssociations=2`);
  expect([named(some.associations), some.moreAssociations]).toEqual([["1 0-2", "4 0-2", "9 0-2"], true]);
  expect(await get(`${CONTACTS}/6/associations`)).toMatchObject({ status: 404 });
});

test.each([1, 5000])("in the feed, contact %i keeps its primary company among too many links", async (id) => {
  const links = upTo(1200).map((deal) => linkToDeal(id, deal));
  const { get } = await start([...links, link(id, 3000, T0, false, { isPrimaryAssociation: true })]);

  const [record] = (await get(`${CHANGES}?objectType=contact`)).items;

  expect(record).toMatchObject({ associations: { length: 1001 }, moreAssociations: true });
  expect(record.associations[0]).toEqual({ objectType: "0-2", objectId: "3000", primary: true });
});

test("the feed gives every record, and then each that changes", async () => {
  const { context, get } = await start();
  let cursor = "";
  async function follow() {
    const page = await get(`${CHANGES}?limit=2&cursor=${cursor}`);
    cursor = page.nextCursor;
    expect(cursor).toBeTruthy();
    return [page.items.map(({ objectId, status }) => `${objectId} ${status}`), page.more];
  }

  expect(await follow()).toEqual([[], false]);
  await feed(context, ...upTo(3).map((id) => [edit(id, T0, "city", "Oslo")]));
  expect(await follow()).toEqual([["1 active", "2 active"], true]);
  expect(await follow()).toEqual([["3 active"], false]);
  expect(await follow()).toEqual([[], false]);
  await feed(context, [item("contact.deletion", 2, T0 + 1)], [item("contact.privacyDeletion", 1, T0 + 1)]);
  expect(await follow()).toEqual([["2 deleted", "1 erased"], false]);
});

test("a feed's cursor is refused for another portal, type or database, and once the database has gone back", async () => {
  const batches = upTo(3).map((id) => [edit(id, T0, "city", "Oslo")]);
  const { context, get } = await start(...batches);
  const { nextCursor } = await get(CHANGES);
  const refusal = { status: 400, code: "foreign-cursor" };

  expect(await get(`/portals/5/changes?cursor=${nextCursor}`)).toMatchObject(refusal);
  expect(await get(`${CHANGES}?objectType=deal&cursor=${nextCursor}`)).toMatchObject(refusal);
  await context.sql`select setval('ratchet.change_numbers', 1)`;
  expect(await get(`${CHANGES}?cursor=${nextCursor}`)).toMatchObject(refusal);
  const other = await start(...batches);
  expect(await other.get(`${CHANGES}?cursor=${nextCursor}`)).toMatchObject(refusal);
});

test("pages of large records are short, and miss none", async () => {
  const { get, all } = await start(upTo(30).map((id) => edit(id, T0, "notes", "é".repeat(100_000))));

  const first = await get(CHANGES);
  const second = await get(`${CHANGES}?cursor=${first.nextCursor}`);

  expect([first.items.length, first.more, second.more]).toEqual([19, true, false]);
  expect(idsOf([...first.items, ...second.items]).sort((a, b) => a - b)).toEqual(upTo(30));
  expect((await get(CONTACTS)).items).toHaveLength(19);
  expect(idsOf(await all(`${CONTACTS}?limit=100`))).toEqual(upTo(30));
});

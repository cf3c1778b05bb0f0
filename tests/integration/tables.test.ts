import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { parseConfig } from "@/lib/config/parse-config";
import { emptySensitiveValues } from "@/lib/features/definitions/empty-values";
import { listRecords } from "@/lib/features/records/list-records";
import { describeTables } from "@/lib/features/tables/describe";
import { findIndexedIds } from "@/lib/features/tables/look-up";
import { findReaderRole, grantReader } from "@/lib/features/tables/reader-role";
import { newContext, newDatabase } from "../support/database";
import { drain, edit, feed, item, link, PORTAL, T0 } from "../support/notifications";
import { newReleasedDatabase } from "../support/released-database";
import { grantByDefault, grantedTo, newRoleName, runAs } from "../support/roles";
import { define, feedTables, TABLE_JOBS, typesOf, unfinished, valuesOf, withContacts } from "../support/tables";

test("each value has its type, and one that does not fit is null and counted until it is mended", async () => {
  const context = await withContacts();
  const types = { size: "number", vip: "bool", born: "date", seen: "datetime", tags: "checkbox", tier: "enumeration" };
  await define(context, "0-1", types);
  await feedTables(context, [
    ...valuesOf(1, { size: "12.50", vip: "true", born: "1801440000000", seen: String(T0), tags: 'a;"b,c"', tier: "7" }),
    ...valuesOf(2, { size: "2,450.00", vip: "yes", born: "2027-02-30", seen: "2026-09-21T16:00:00+02:00" }),
  ]);

  const rows = await context.sql`
    select size, vip, born::text, seen = to_timestamp(${T0 / 1000}), tags, tier, more from hubspot.contacts order by id`.values();
  expect([...rows]).toEqual([
    ["12.50", true, "2027-02-01", true, ["a", '"b,c"'], "7", null],
    [null, null, null, true, null, null, null],
  ]);
  const misfits = async () =>
    (await describeTables(context))[0].misfits.map(({ property, count }) => [property, count]);
  expect((await misfits()).flat()).toEqual(["born", 1, "size", 1, "vip", 1]);

  await feedTables(context, valuesOf(2, { size: "2450", vip: "" }, T0 + 1));
  expect(await misfits()).toEqual([["born", 1]]);
});

test("work counts in the backlog from the start and from step 1's commit, until the row is there", async () => {
  const context = await withContacts({ properties: ["email"] });
  expect(await unfinished(context)).toBe(1);
  await feedTables(context);
  expect(await unfinished(context)).toBe(0);

  const woken = [];
  await feed(
    { ...context, wake: (...wakeUp) => woken.push(wakeUp) },
    valuesOf(1, { email: "a@example.test", city: "Oslo" }),
  );
  expect(woken).toContainEqual(["tables", `contacts/${PORTAL}`]);
  expect(await unfinished(context)).toBe(1);
  await drain(context, "tables");
  expect(await unfinished(context)).toBe(0);
  expect(await context.sql`select * from hubspot.contacts`).toEqual([
    { portal_id: PORTAL, id: "1", email: "a@example.test", more: null },
  ]);
});

test("a property that turns sensitive is emptied, and one that is sensitive gets no column", async () => {
  const context = await withContacts();
  await feedTables(context, valuesOf(1, { passport: "P-1" }));
  const withheld = (name) => edit(2, T0, name, "REDACTED", { isSensitive: true });
  await feed(context, [withheld("passport"), withheld("tax")]);
  while ((await emptySensitiveValues(context)) === "more");
  await feedTables(context);

  expect([...(await context.sql`select passport, more from hubspot.contacts`.values())].flat()).toEqual([
    null,
    null,
    null,
    null,
  ]);
  expect(await typesOf(context)).not.toHaveProperty("tax");
});

test("a property that turns sensitive is emptied with no sweep", async () => {
  const context = await withContacts();
  await feedTables(context, valuesOf(1, { passport: "P-1" }));
  await context.sql`insert into ratchet.chores (name, due_at) values ('empty-sensitive-values', now() + interval '1 min')`;
  const woken = [];
  const watched = { ...context, wake: (queue, lane) => woken.push(`${queue} ${lane}`) };
  await feed(watched, [edit(2, T0, "passport", "REDACTED", { isSensitive: true })]);

  expect(woken.splice(0)).toContain("chores empty-sensitive-values");
  expect(await context.sql`select from ratchet.chores where due_at > now()`).toHaveLength(0);
  await emptySensitiveValues(watched);
  expect(woken).toEqual(["tables undefined"]);
});

test("primary_company_id names only an active company", async () => {
  const context = await withContacts({ links: ["company"] });
  const primary = (id, company) => ({ ...link(id, company, T0), isPrimaryAssociation: true });
  async function companiesAfter(...items) {
    await feedTables(context, items);
    return (await context.sql`select primary_company_id from hubspot.contacts order by id`.values()).flat();
  }

  expect(await companiesAfter(primary(1, 50), primary(99, 51))).toEqual(["50", "51"]);
  expect(await companiesAfter(item("company.deletion", 50, T0 + 1))).toEqual([null, "51"]);
  const merge = item("company.merge", 52, T0 + 2, { primaryObjectId: 52, mergedObjectIds: [51] });
  expect(await companiesAfter(item("company.restore", 50, T0 + 2), merge)).toEqual(["50", null]);
});

test("a look-up goes by an index, and finds records whose rows are behind too", async () => {
  const context = await withContacts({ indexes: ["tier", "parity"] });
  const people = Array.from({ length: 3000 }, (_, n) =>
    valuesOf(n + 1, { email: `C${n + 1}@example.test`, tier: `t${n + 1}`, parity: String(n % 2) }),
  );
  await feedTables(context, people.flat());
  await context.sql`analyze`;
  await feed(context, [...valuesOf(9, { tier: "t7" }, T0 + 1), ...valuesOf(8, { tier: "t0" }, T0 + 1)]);

  const type = { portalId: PORTAL, objectType: "0-1" };
  const list = async (name, value) => {
    const { items } = await listRecords(context, type, { where: [{ name, value }], limit: 1000 });
    return items.map(({ objectId }) => objectId);
  };
  expect([await list("tier", "t7"), await list("tier", "t8")]).toEqual([["7", "9"], []]);
  expect(await list("parity", "1")).toEqual(Array.from({ length: 1000 }, (_, n) => String(2 * n + 2)));
  expect(await findIndexedIds(context.db, type, { name: "city", value: "Oslo" })).toBeUndefined();
  const ids = await findIndexedIds(context.db, type, { name: "tier", value: "t7" });
  const queries = ["email", "lower(email)", "tier"].map((key) =>
    sql.raw(`select from hubspot.contacts where ${key} = 'x'`),
  );
  for (const query of [ids("-1", 200), ...queries]) {
    const plan = JSON.stringify(await context.db.execute(sql`explain ${query}`));
    expect(plan).toMatch(/contacts_(email|lower|tier)_idx/);
    expect(plan).not.toContain("Seq Scan on records");
  }
});

test("one role reads every table and view, later ones too, and default grants reach none", async () => {
  const context = await withContacts();
  const [web, analyst] = [newRoleName(), newRoleName()];
  await context.sql.unsafe(`${grantByDefault(web)}; create role ${analyst}`);
  await feedTables(context, valuesOf(1, { email: "a@example.test" }));
  await context.sql.unsafe(`grant ${(await findReaderRole(context.db)).name} to ${analyst}`);
  context.config = parseConfig({ objects: { "2-4417": { properties: ["make"], table: "cars" } } });
  await feedTables(context);

  const relations = await context.sql`select table_name from information_schema.tables where table_schema = 'hubspot'`;
  expect(relations.map(({ table_name }) => table_name)).toEqual(
    expect.arrayContaining(["cars", "contacts", "properties"]),
  );
  for (const { table_name } of relations) await runAs(context, analyst, `select * from hubspot.${table_name}`);
  await expect(runAs(context, analyst, "delete from hubspot.contacts")).rejects.toThrow(/permission denied/);
  await expect(runAs(context, analyst, "select from ratchet.records")).rejects.toThrow(/permission denied/);
  expect(await grantedTo(context, web)).toEqual([]);

  const other = await withContacts();
  await feedTables(other);
  await expect(runAs(other, analyst, "select from hubspot.contacts")).rejects.toThrow(/permission denied/);
});

test("without the right to create roles the tables work, and the role is granted once someone creates it", async () => {
  const owner = newRoleName();
  const admin = await newContext();
  await admin.sql.unsafe(`create role ${owner} login password 'test'`);
  const url = new URL(await newDatabase(`owner ${owner}`));
  Object.assign(url, { username: owner, password: "test" });
  const context = await withContacts({}, { DATABASE_URL: url.href });
  await migrate(context.db, "db");
  await feedTables(context, valuesOf(1, { email: "a@example.test" }));
  const { name, exists } = await findReaderRole(context.db);
  expect([exists, await unfinished(context)]).toEqual([false, 0]);

  await admin.sql.unsafe(`create role ${name}`);
  await grantReader(context);
  expect(await grantedTo(context, name)).toEqual(expect.arrayContaining(["contacts", "hubspot", "properties"]));
});

test("a database of 0.1.0 gets its tables from what it holds, with no token", async () => {
  const objects = { contact: { properties: "all", links: ["company"] }, deal: { properties: ["amount"] } };
  const context = await newContext({ DATABASE_URL: await newReleasedDatabase() }, { objects });
  await migrate(context.db, "db");
  await drain(context, ...TABLE_JOBS);

  const emails =
    await context.sql`select id || ':' || email from hubspot.contacts where email is not null order by id`.values();
  expect(emails.flat().join().replaceAll("@example.test", "")).toMatch(
    /^1:ada,3:cleo,4:dev,5:eva,6:finn,9:ivo(,10:jo)?$/,
  );
  expect(await context.sql`select id, amount is not null as has from hubspot.deals`).toEqual([
    { id: "200", has: true },
  ]);
  expect(await typesOf(context, "deals")).toMatchObject({ amount: "text" });
});

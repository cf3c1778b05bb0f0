import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { eq } from "drizzle-orm";
import { createJiti } from "jiti";
import { expect, test } from "vitest";
import { parseConfig } from "@/lib/config/parse-config";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { startReplay } from "@/lib/features/replay/manage";
import { describeTables } from "@/lib/features/tables/describe";
import { drizzleModule } from "@/lib/features/tables/drizzle";
import { findIndexedIds } from "@/lib/features/tables/look-up";
import { listFailureGroups } from "@/lib/queue/failures";
import { newFolder } from "../support/command";
import { leaveOpen, newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL, T0 } from "../support/notifications";
import { ADMIN } from "../support/syncs";
import { define, feedTables, retryTables, unfinished } from "../support/tables";

// What users do with their tables, and to them.

const OBJECTS = { contact: { properties: ["email"] }, deal: { properties: ["dealname"] } };
const email = (id, name, at = T0) => edit(id, at, "email", `${name}@example.test`);
const deal = (id) => item("deal.propertyChange", id, T0, { propertyName: "dealname", propertyValue: "Big" });
const idsIn = async ({ sql }, table) =>
  (await sql`select id::int from hubspot.${sql(table)} order by 1`.values()).flat();
const erasures = async ({ sql }) => (await sql`select status from ratchet.erasures`.values()).flat();

async function withTables(usersSql = "") {
  const context = await newContext({}, { objects: OBJECTS });
  await feedTables(context, [email(1, "ada")]);
  await context.sql.unsafe(usersSql);
  return context;
}

async function alertTitles(context) {
  await watch(context);
  return (await listOpenAlerts(context)).map(({ title }) => title);
}

test.each([
  ["index", "create unique index mine on hubspot.contacts (email)", "drop index hubspot.mine"],
  [
    "deferred constraint",
    "alter table hubspot.contacts add constraint mine unique (email) deferrable initially deferred",
    "alter table hubspot.contacts drop constraint mine",
  ],
])("a row that a user's %s refuses shows under Failures, holds back no other, and is retried", async (_, add, drop) => {
  const context = await withTables(add);
  await feedTables(context, [email(2, "ben"), email(3, "ada"), email(4, "dev")]);

  expect(await idsIn(context, "contacts")).toEqual([1, 2, 4]);
  const groups = await listFailureGroups(context);
  expect(groups).toMatchObject([
    { of: "rows", owner: "contacts", cause: "database:23505:mine", count: 1, retrying: 1 },
  ]);
  expect(JSON.stringify(groups)).not.toContain("ada");
  expect(await alertTitles(context)).toEqual(["Rows are failing (database:23505:mine)"]);

  await context.sql.unsafe(drop);
  await startReplay(context, ADMIN, { kind: "failures", failures: { of: "rows" } });
  await drain(context, "replays", "rows");
  expect(await idsIn(context, "contacts")).toEqual([1, 2, 3, 4]);
  expect([await listFailureGroups(context), await alertTitles(context), await unfinished(context)]).toEqual([
    [],
    [],
    0,
  ]);
});

test("many refused rows pile up no locks", async () => {
  const context = await withTables(`
    create table counted (locks bigint);
    create function picky() returns trigger language plpgsql as $$ begin
      if new.id % 2 = 0 then raise 'No'; end if;
      insert into counted select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'transactionid';
      return new;
    end $$;
    create trigger picky before insert on hubspot.contacts for each row execute function picky()`);
  await feedTables(
    context,
    Array.from({ length: 100 }, (_, n) => email(n + 2, `c${n}`)),
  );

  expect(await listFailureGroups(context)).toMatchObject([{ cause: "database:P0001", count: 50 }]);
  expect((await context.sql`select max(locks)::int from counted`)[0].max).toBeLessThan(10);
});

test("a refused row is no failure any more once a later change is taken", async () => {
  const context = await withTables("create unique index on hubspot.contacts (email)");
  await feedTables(context, [email(2, "ada")]);
  await feedTables(context, [email(2, "ben", T0 + 1)]);
  expect([await idsIn(context, "contacts"), await listFailureGroups(context)]).toEqual([[1, 2], []]);
});

test("a lock delays its own table and erasures from it, with an alert, and nothing else", async () => {
  const context = await withTables();
  const unlock = await leaveOpen(context, "lock hubspot.contacts");
  await feedTables(context, [item("contact.privacyDeletion", 1, T0), email(2, "ben"), deal(7)]);
  await drain(context, "erasures");

  expect(await idsIn(context, "deals")).toEqual([7]);
  expect(await context.sql`select from hubspot_records where properties ? 'email'`).toHaveLength(1);
  expect(await erasures(context)).toEqual(["pending"]);
  expect(await alertTitles(context)).toEqual(["Tables are waiting for a lock (database:55P03)"]);
  expect(await describeTables(context)).toMatchObject([{ state: "delayed" }, { state: "current" }]);
  expect(
    await findIndexedIds(context.db, { portalId: PORTAL, objectType: "0-1" }, { name: "email", value: "ben" }),
  ).toBeUndefined();

  await unlock();
  await retryTables(context);
  expect([await idsIn(context, "contacts"), await erasures(context), await alertTitles(context)]).toEqual([
    [2],
    ["done"],
    [],
  ]);
});

test("a new column gives way to a reader, and rows go on meanwhile", async () => {
  const context = await withTables("create view mine as select * from hubspot.contacts");
  const finish = await leaveOpen(context, "select from mine");
  context.config = parseConfig({ objects: { contact: { properties: ["email", "city"] } } });
  await feedTables(context, [edit(2, T0, "city", "Oslo")]);
  expect(await context.sql`select more from mine where id = 2`).toEqual([{ more: { city: "Oslo" } }]);

  await finish();
  await retryTables(context);
  expect(await context.sql`select city, more from hubspot.contacts where id = 2`).toEqual([
    { city: "Oslo", more: null },
  ]);
});

test("a trigger that makes a page too slow gets shorter pages", async () => {
  const context = await withTables(`
    create function slow() returns trigger language plpgsql as $$ begin
      if (select count(*) from added) > 100 then raise query_canceled; end if;
      return null;
    end $$;
    create trigger slow after insert on hubspot.contacts referencing new table as added execute function slow()`);
  await feedTables(
    context,
    Array.from({ length: 150 }, (_, n) => email(n + 2, `c${n}`)),
  );
  expect(await alertTitles(context)).toEqual(["Tables are stuck (database:57014)"]);

  await retryTables(context);
  expect([(await idsIn(context, "contacts")).length, await listFailureGroups(context)]).toEqual([151, []]);
});

test("a foreign key can keep an erased person's row but not their values, and the erasure is not done", async () => {
  const context = await withTables(`
    create table mine (id bigint, portal_id bigint, foreign key (portal_id, id) references hubspot.contacts (portal_id, id));
    insert into mine select id, portal_id from hubspot.contacts`);
  await feedTables(context, [item("contact.privacyDeletion", 1, T0)]);
  await retryTables(context);
  await retryTables(context);
  expect(await context.sql`select id, email from hubspot.contacts`).toEqual([{ id: "1", email: null }]);
  expect(await erasures(context)).toEqual(["pending"]);

  await context.sql`delete from mine`;
  await retryTables(context);
  expect([await idsIn(context, "contacts"), await erasures(context)]).toEqual([[], ["done"]]);
});

test("the erased leave a table that is no longer declared too", async () => {
  const context = await withTables();
  context.config = parseConfig({});
  await feed(context, [item("contact.privacyDeletion", 1, T0)]);
  await retryTables(context);
  await retryTables(context);
  expect([await idsIn(context, "contacts"), await erasures(context)]).toEqual([[], ["done"]]);
});

test("a table of that name that Ratchet did not make is left alone, and reported", async () => {
  const context = await withTables(`
    create table hubspot.copy (like hubspot.contacts including all);
    drop table hubspot.contacts;
    alter table hubspot.copy rename to contacts`);
  await feedTables(context, [email(2, "ben"), deal(7)]);

  expect([await idsIn(context, "contacts"), await idsIn(context, "deals")]).toEqual([[], [7]]);
  expect(await context.sql`select relacl from pg_class where relname = 'contacts'`).toEqual([{ relacl: null }]);
  expect(await alertTitles(context)).toEqual([expect.stringContaining("hubspot.contacts is taken")]);

  await context.sql`alter table hubspot.contacts rename to older`;
  await feedTables(context);
  expect([await idsIn(context, "contacts"), await alertTitles(context)]).toEqual([[1, 2], []]);
});

test("the printed Drizzle definitions read the tables", async () => {
  const context = await newContext({}, { objects: { contact: { properties: "all", table: "case" } } });
  const odd = 'a"); throw 1; //\n';
  await define(context, "0-1", {
    seen: "datetime",
    tags: "checkbox",
    size: "number",
    vip: "bool",
    [`${odd}.`]: "date",
  });
  await feedTables(context, [edit(1, T0, "seen", String(T0)), edit(1, T0, "tags", "a;b"), edit(1, T0, "vip", "false")]);
  const file = join(newFolder(), "hubspot.ts");
  writeFileSync(file, await drizzleModule(context.db));

  const virtualModules = { "drizzle-orm/pg-core": await import("drizzle-orm/pg-core") };
  const { case: cases } = await createJiti(import.meta.url, { virtualModules, tryNative: false }).import(file);

  expect(await context.db.select().from(cases).where(eq(cases.id, 1n))).toMatchObject([
    { portal_id: BigInt(PORTAL), seen: new Date(T0), tags: ["a", "b"], vip: false, size: null, [`${odd}.`]: null },
  ]);
});

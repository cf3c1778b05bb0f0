import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getTableName } from "drizzle-orm";
import { expect, onTestFinished, test } from "vitest";
import { connectPortal } from "@/lib/features/portals/connect";
import { purgesJob } from "@/lib/features/purge/job";
import { purgePortal } from "@/lib/features/purge/purge-portal";
import { alignPurgedList } from "@/lib/features/purge/restore";
import { recordWritable } from "@/lib/features/writes/writable";
import { FEATURES } from "@/lib/ratchet";
import { apiOf } from "../support/api";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, edit, feed, item, PORTAL, store, T0 } from "../support/notifications";
import { ADMIN, newSyncedPortal } from "../support/syncs";
import { feedTables, unfinished } from "../support/tables";
import { bodyOf, miscounted, tablesHolding } from "../support/traces";
import { eventually } from "../support/wait";
import { addContacts, WRITABLE } from "../support/writes";

const LEAVING = "77700123";
const theirs = (id, name, value) => edit(id, T0, name, value, { portalId: Number(LEAVING) });
const CONFIG = { objects: { contact: { properties: ["lastname"] } } };

async function purge(context) {
  await purgePortal(context, ADMIN, LEAVING);
  await drain(context, "purges");
}

/** Gives a table a row of the portal, with any value in each other column that needs one. */
async function addRow({ sql }, table, portalId) {
  const columns = await sql`
    select attname as name, case
      when attname = 'portal_id' then ${portalId}
      when typtype = 'e' then (select min(enumlabel::text) from pg_enum where enumtypid = atttypid)
      when typcategory = 'A' or typname = 'jsonb' then '{}'
      when typcategory = 'D' then 'now'
      when typname = 'uuid' then gen_random_uuid()::text
      when typcategory in ('S', 'U') then ${portalId}
      else '1' end as value
    from pg_attribute join pg_type on pg_type.oid = atttypid
    where attrelid = ${`ratchet.${table}`}::text::regclass and attnum > 0
      and (attname = 'portal_id' or attnotnull and not atthasdef and attidentity = '')`;
  await sql.begin(async (tx) => {
    await tx`set local session_replication_role = replica`;
    await tx.unsafe(`insert into ratchet.${table} (${columns.map(({ name }) => `"${name}"`)})
      values (${columns.map(({ value }) => `'${value}'`)}) on conflict do nothing`);
  });
}

test("a purge leaves only the portal's id and erased ids in the whole database, and touches no other", async () => {
  const context = await newContext({}, CONFIG);
  const { sql } = context;
  await sql`alter table ratchet.records add check (properties::text !~ 'poison')`;
  const secret = theirs(1, "lastname", "Quillon");
  await feedTables(context, [secret, edit(1, T0, "lastname", "Bystander")], [secret]);
  await feed(context, [theirs(2, "a", "Quillon poison")], [{ portalId: LEAVING, a: "Quillon" }]);
  await feed(context, `[{"portalId":${LEAVING},"Quillon`, [
    item("contact.privacyDeletion", 9, T0, { portalId: LEAVING }),
  ]);
  await store(context, [theirs(3, "a", "Quillon unread")]);
  await sql`insert into ratchet.alerts (kind, subject, title, advice, path) values ('drift', ${LEAVING}, '', '', '')`;
  await sql`insert into ratchet.episodes (kind, subject, alert_id) select kind, subject, id from ratchet.alerts on conflict do nothing`;
  const rules = FEATURES.flatMap(({ tables }) => tables).filter(({ purge }) => purge === "by-portal");
  const tables = rules.flatMap((rule) => rule.tables.map(getTableName));
  // The other portal comes first, since a row that refers to another refers to the first.
  for (const table of tables) for (const id of ["88800456", LEAVING]) await addRow(context, table, id);
  expect(await tablesHolding(context, LEAVING)).toEqual(expect.arrayContaining([...tables, "contacts", "mentions"]));
  const others = await tablesHolding(context, "88800456");

  await purge(context);

  expect(await tablesHolding(context, LEAVING)).toEqual(["audit_log", "erasures", "portals", "purges"]);
  expect(await tablesHolding(context, "Quillon")).toEqual([]);
  expect(await tablesHolding(context, "88800456")).toEqual(others);
  expect(await tablesHolding(context, "Bystander")).toEqual(["batches", "contacts", "notifications", "records"]);
  expect(await sql`select status from ratchet.purges`).toEqual([{ status: "done" }]);
});

test("a purged portal's items are dropped, and its consent and feed are errors", async () => {
  const context = await newContext();
  const api = apiOf(context);
  await feed(context, [theirs(1, "lastname", "Early")]);
  const { nextCursor } = await api.get(`/portals/${LEAVING}/changes`);
  expect((await api.call("POST", `/portals/${LEAVING}/purge`, { confirm: false })).status).toBe(400);
  expect((await api.call("POST", "/portals/5/purge", { confirm: true })).status).toBe(404);
  expect((await api.call("POST", `/portals/${LEAVING}/purge`, { confirm: true })).status).toBe(202);
  expect(await unfinished(context)).toBe(1);
  await drain(context, "purges");

  const late = theirs(1, "lastname", "Quillon");
  const [, mixed] = await feed(context, [late], [late, edit(1, T0, "lastname", "Bystander")]);
  expect(await tablesHolding(context, LEAVING)).toEqual(["audit_log", "portals", "purges"]);
  expect(JSON.parse(await bodyOf(context, mixed))).toMatchObject([{ purged: true }, { propertyValue: "Bystander" }]);
  expect([await unfinished(context), [...(await miscounted(context))]]).toEqual([0, []]);
  await expect(context.sql`select may_email(${LEAVING}, 'a@example.test')`).rejects.toThrow("purged");
  for (const path of ["consent/a@example.test", "changes"]) {
    expect((await api.call("GET", `/portals/${LEAVING}/${path}`)).status).toBe(404);
  }
  await context.sql`update ratchet.portals set purged_at = null`;
  expect((await api.call("GET", `/portals/${LEAVING}/changes?cursor=${nextCursor}`)).status).toBe(400);
});

test("a purge takes a portal's doubts, lets in no more, and leaves another's of the same batch", async () => {
  const context = await newContext();
  const doubt = (portalId) => edit(1, "never", "hs_email_optout", "true", { portalId });
  const addresses = [LEAVING, PORTAL].map((portalId) => edit(1, T0, "email", "a@example.test", { portalId }));
  await feed(context, [...addresses, doubt(LEAVING), doubt(PORTAL)]);
  expect(await context.sql`select from ratchet.consents where in_doubt`).toHaveLength(2);

  await purge(context);
  await feed(context, [doubt(LEAVING)], JSON.stringify(doubt(LEAVING)));
  expect(await tablesHolding(context, LEAVING)).toEqual(["audit_log", "portals", "purges"]);
  expect(await context.sql`select may_email(${PORTAL}, 'a@example.test')`).toEqual([{ may_email: false }]);
});

test("another server goes on from any step, and removes what was added behind it", async () => {
  const context = await newContext();
  await feed(context, [theirs(1, "lastname", "Quillon")]);
  await context.sql`
    insert into ratchet.past_values (occurred_at, object_id, portal_id, object_type, name, value, digest)
    select now(), id, ${LEAVING}, '0-1', 'a', repeat('Quillon', 200), gen_random_uuid() from generate_series(1, 4000) as id`;
  await purgePortal(context, ADMIN, LEAVING);
  while ((await context.sql`select from ratchet.purges where position > 0`).length === 0) {
    expect(await purgesJob.run(context, "all")).toBe(0);
  }
  expect(await tablesHolding(context, "Quillon")).toContain("past_values");
  await addRow(context, "owners", LEAVING);

  await drain(await newContext({ DATABASE_URL: context.settings.DATABASE_URL }), "purges");
  expect(await tablesHolding(context, LEAVING)).toEqual(["audit_log", "portals", "purges"]);
});

test("a sync, a write and a caller's transaction that outlast a purge bring nothing back", async () => {
  const fake = await newHubSpot();
  const { portal, staticToken } = fake.addPortal(Number(LEAVING));
  const [{ id }] = addContacts(portal, 1);
  const context = await newContext(fake.oauthEnvironment, { objects: WRITABLE });
  await connectPortal(context, ADMIN, { accessToken: staticToken });
  await recordWritable(context);
  await feed(context, portal.outbox.take());
  await drain(context, "definitions", "schedules");
  const write = (sql) => sql`select hubspot.write(${LEAVING}, 'contact', ${id}, '{"plan": "pro"}')`;
  await write(context.sql);
  const answers = [];
  fake.intercept = (path) => (path.endsWith("/read") ? undefined : new Promise((answer) => answers.push(answer)));
  const underWay = Promise.all(["syncs", "writes"].map((job) => drain(context, job)));
  await eventually(() => answers.length === 2);

  await context.sql.begin(async (tx) => {
    await write(tx);
    await purge(context);
  });
  fake.intercept = undefined;
  fake.calls.length = 0;
  for (const answer of answers) answer();
  await underWay;
  await drain(context, "writes");
  // A driver calls a lane until it has nothing to do.
  for (const job of context.jobs.filter(({ callsHubSpot }) => callsHubSpot)) await job.run(context, LEAVING);

  expect(await tablesHolding(context, LEAVING)).toEqual(["audit_log", "portals", "purges"]);
  expect(fake.calls).toEqual([]);
});

test("a database from before a purge is purged again", async () => {
  const RATCHET_DATA_DIR = mkdtempSync(join(tmpdir(), "purged-"));
  onTestFinished(() => rmSync(RATCHET_DATA_DIR, { recursive: true }));
  const context = await newContext({ RATCHET_DATA_DIR });
  await feed(context, [theirs(1, "lastname", "Early")]);
  await purge(context);
  await context.sql`update ratchet.portals set purged_at = null`;
  await feed(context, [theirs(1, "lastname", "Quillon")]);
  await alignPurgedList(context);
  expect(await unfinished(context)).toBe(0);

  await context.sql`delete from ratchet.purges`;
  await alignPurgedList(context);
  await drain(context, "purges");
  expect(await tablesHolding(context, "Quillon")).toEqual([]);
});

test("the portal of HUBSPOT_ACCESS_TOKEN cannot be purged", async () => {
  const { context } = await newSyncedPortal();
  await expect(purgePortal(context, ADMIN, PORTAL)).rejects.toMatchObject({ code: "portal-of-token" });
});

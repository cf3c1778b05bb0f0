import { expect, test } from "vitest";
import { ODD_REPLIES } from "@/cli/demo/fake-hubspot/server";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { identifyToken } from "@/lib/features/sync/feature";
import { getSync } from "@/lib/features/sync/get-syncs";
import { syncsJob } from "@/lib/features/sync/job";
import { cancelSync, startSync, syncRequestSchema } from "@/lib/features/sync/start-sync";
import { dropEndedWorkLists } from "@/lib/features/sync/work-list";
import { newContext } from "../support/database";
import { drain, feed, item, PORTAL } from "../support/notifications";
import { ADMIN, newSyncedPortal } from "../support/syncs";
import { TABLE_JOBS } from "../support/tables";

test("a sync names the setting, scope, object type or property that is wrong", async () => {
  const { fake, portal, context, sync } = await newSyncedPortal();
  portal.create("0-1");
  const failure = async (more) => {
    const { status, error } = await sync("backfill", more);
    return `${status}: ${error.message}`;
  };
  await expect(startSync(await newContext(), ADMIN, PORTAL, { kind: "backfill" })).rejects.toThrow(
    /Set HUBSPOT_ACCESS_TOKEN/,
  );
  await expect(startSync(context, ADMIN, "7", { kind: "backfill" })).rejects.toThrow(/belongs to portal 40000001/);
  expect(syncRequestSchema.safeParse({ kind: "backfill", properties: ["First name"] }).error.message).toContain(
    "first name",
  );
  await expect(failure({ objectType: "deal" })).rejects.toThrow("no property of deal to load");
  expect(await failure({ objectType: "2-404", properties: ["name"] })).toBe(
    "failed: HubSpot has no object type 2-404.",
  );
  expect(await failure({ properties: ["email", "emial"] })).toMatch(/^failed: HubSpot has no property emial\./);
  fake.replyWith({ status: 404 }, /properties/);
  expect(await failure({ properties: ["email", "emial"] })).toMatch(/^failed: HubSpot has no property emial\./);
  fake.replyWith(ODD_REPLIES.missingScope, /0-3/, 100);
  expect(await failure({ objectType: "deal", properties: ["amount"] })).toMatch(
    /^failed: .* scope crm.objects.deals.read/,
  );
});

test("a refused token raises one alert, which ends when it works again", async () => {
  const { fake, context, sync } = await newSyncedPortal();
  fake.replyWith(ODD_REPLIES.refusedToken, /crm/, 2);
  for (const status of ["failed", "failed", "done"]) {
    expect((await sync("backfill")).status).toBe(status);
    await watch(context);
  }
  expect(await context.sql`select kind from ratchet.alerts`).toEqual([{ kind: "token-refused" }]);
  expect(await context.sql`select from ratchet.episodes`).toHaveLength(0);
});

test("the alert about a refused token ends when the token is taken out of the settings", async () => {
  const { fake, context } = await newSyncedPortal();
  fake.replyWith({ status: 401, body: {} }, /account-info/);
  await expect(identifyToken.run(context)).rejects.toThrow("refuses");
  await watch(context);
  expect(await listOpenAlerts(context)).toMatchObject([{ kind: "token-refused" }]);
  await watch(await newContext({ DATABASE_URL: context.settings.DATABASE_URL }));
  expect(await listOpenAlerts(context)).toEqual([]);
});

test("a type that cannot be read is left out of a sync of all types", async () => {
  const { fake, portal, context, sync } = await newSyncedPortal();
  portal.create("0-1");
  await feed(context, [...portal.outbox.take(), item("object.creation", 5, portal.now(), { objectTypeId: "2-404" })]);
  fake.replyWith({ status: 403 }, /0-2/, 100);
  expect(await sync("reconcile")).toMatchObject({
    status: "done",
    read: 1,
    warnings: ["HubSpot has no object type 2-404."],
  });
});

test("a scope that is lost during a sync leaves out only its type", async () => {
  const { fake, portal, sync, deliver } = await newSyncedPortal();
  for (const type of ["0-3", "0-5"]) portal.create(type, { name: "New" });
  await deliver();
  fake.replyWith(ODD_REPLIES.missingScope, /0-3.batch/);
  const warnings = [expect.stringContaining("crm.objects.deals.read")];
  expect(await sync("reconcile")).toMatchObject({ status: "done", read: 1, total: 1, warnings });
});

test("no failed, empty or partial reply deletes or clears anything", async () => {
  const { fake, portal, sync, finish, skipWaits, deliver, record } = await newSyncedPortal();
  const contact = portal.create("0-1", { city: "Oslo" });
  portal.link(contact, portal.create("0-2"));
  await deliver();
  const before = await record(contact);
  const times = { id: `${contact.id}`, createdAt: new Date(0), updatedAt: new Date() };
  const stripped = [{}, { properties: { city: null } }].map((fields) => ({
    status: 200,
    body: { results: [{ ...times, ...fields }] },
  }));
  const { empty, partial, badGateway, notJson, locked, dailyLimit, migrating } = ODD_REPLIES;
  const cases = [
    ...[empty, partial, badGateway, notJson, locked, dailyLimit, migrating, ...stripped].map((reply) => [
      reply,
      /objects.*batch/,
    ]),
    ...[empty, partial].map((reply) => [reply, /associations/]),
    [empty, /0-1$/],
  ];
  for (const [reply, path] of cases) {
    fake.replyWith(reply, path, 100);
    const { id } = await sync("reconcile", { objectType: "contact", full: true });
    fake.intercept = undefined;
    await skipWaits();
    expect(await finish(Number(id))).toMatchObject({ status: "done", repaired: 0, error: null });
  }
  expect(await record(contact)).toEqual(before);
});

test("a sync waits out the daily limit without using an attempt", async () => {
  const { fake, portal, context, sync, finish, skipWaits } = await newSyncedPortal();
  portal.create("0-1");
  fake.replyWith(ODD_REPLIES.dailyLimit, /batch/);
  const waiting = await sync("backfill");
  expect(waiting).toMatchObject({ status: "running", waiting: expect.stringContaining("daily limit"), error: null });
  expect(await context.sql`select attempts from ratchet.syncs`).toEqual([{ attempts: [] }]);
  await skipWaits();
  expect(await finish(Number(waiting.id))).toMatchObject({ status: "done", read: 1 });
});

test("another server carries on where a stalled one stopped, and nothing counts twice", async () => {
  const { fake, portal, context, start, finish, skipWaits } = await newSyncedPortal();
  for (let n = 0; n < 450; n++) portal.create("0-1", { email: `p${n}@example.test` });
  const id = await start({ kind: "backfill" });
  while ((await getSync(context, id)).read === 0) await syncsJob.run(context, PORTAL);
  expect(await getSync(context, id)).toMatchObject({ read: 50, total: 450, secondsLeft: expect.any(Number) });

  fake.intercept = async () => {
    fake.intercept = undefined;
    await skipWaits();
    await finish(id);
  };
  await syncsJob.run(context, PORTAL);
  expect(await getSync(context, id)).toMatchObject({ status: "done", read: 450 });
  expect(await context.sql`select from ratchet.properties`).toHaveLength(450);
});

test("a backfill that loses its claim at every step ends as one that never did", async () => {
  const { fake, portal } = await newSyncedPortal(3 * 86_400_000);
  const company = portal.create("0-2");
  for (let n = 0; n < 130; n++) {
    const contact = portal.create("0-1", { email: `p${n}@example.test`, tier: "a" });
    portal.edit(contact, { tier: "b" }, n % 10 === 0 ? Date.now() - 3_600_000 : undefined);
    portal.link(contact, company, "primary");
    if (n % 7 === 0) portal.optOut(contact);
    if (n % 50 === 0) portal.delete(contact);
  }
  const properties = ["email", "hs_email_optout", "tier"];
  const config = { objects: { contact: { properties, links: ["company"], history: ["tier"] } } };

  async function backfill(losesClaims) {
    const context = await newContext(fake.environment, config);
    const { sql } = context;
    await drain(context, "schedules");
    while ((await syncsJob.lanes(context)).length > 0) {
      // A step commits all or nothing, so this is also what a server that is killed during one leaves behind.
      fake.intercept = async () => void (await sql`update ratchet.syncs set claim = null, due_at = now()`);
      if (losesClaims) await syncsJob.run(context, PORTAL);
      fake.intercept = undefined;
      await syncsJob.run(context, PORTAL);
    }
    await drain(context, ...TABLE_JOBS);
    return {
      syncs: await sql`select status, read, total from ratchet.syncs`,
      rows: await sql`select *, may_email(portal_id, email) from hubspot.contacts order by id`,
      links: await sql`select object_id, to_object_id, is_primary from hubspot.links order by 1, 2`,
      history: await sql`select * from hubspot.history as entry order by entry::text`,
    };
  }

  const whole = await backfill(false);
  expect([whole.syncs[0].status, whole.rows.length]).toEqual(["done", 127]);
  expect(await backfill(true)).toEqual(whole);
});

test("a cancelled sync writes nothing more, even from a read that is under way", async () => {
  const { fake, portal, context, start, finish } = await newSyncedPortal();
  portal.create("0-1", { email: "mira@example.test" });
  const id = await start({ kind: "backfill" });
  const hasValues = (reply) => JSON.stringify(reply).includes("mira@example.test");
  const isPlanned = async () => (await getSync(context, id)).properties.length > 0;
  fake.intercept = async (_, reply) =>
    void (hasValues(reply) && (await isPlanned()) && (await cancelSync(context, ADMIN, id)));
  expect(await finish(id)).toMatchObject({ status: "cancelled", read: 0 });
  await dropEndedWorkLists.run(context);
  expect(await context.sql`select from ratchet.records union all select from ratchet.sync_records`).toHaveLength(0);
});

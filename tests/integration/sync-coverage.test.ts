import { describe, expect, test } from "vitest";
import { ODD_REPLIES } from "@/cli/demo/fake-hubspot/server";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { listMissing } from "@/lib/features/sync/missing";
import { DAY_MS } from "@/lib/platform/durations";
import { drain, edit, feed, item, PORTAL } from "../support/notifications";
import { newSyncedPortal, repairsIn } from "../support/syncs";

describe("old records are no news", () => {
  test("before any webhook", async () => {
    const { portal, context, sync, value } = await newSyncedPortal();
    const contact = portal.create("0-1", { city: "Oslo" });
    portal.link(contact, portal.create("0-2"), 7);
    await sync("reconcile", { properties: ["city"] });
    expect([await value(contact, "city"), await repairsIn(context)]).toEqual(["Oslo", []]);
  });

  test("after a failed backfill, though what changed since is", async () => {
    const { fake, portal, context, sync, deliver } = await newSyncedPortal(30 * DAY_MS);
    portal.create("0-1");
    await deliver();
    portal.create("0-3", { amount: "1" });
    fake.intercept = (_, { body }) => (body.results?.[0]?.properties?.amount ? ODD_REPLIES.missingScope : undefined);
    expect((await sync("backfill", { objectType: "deal", properties: ["amount"] })).status).toBe("failed");
    fake.intercept = undefined;
    portal.now = Date.now;
    portal.create("0-3", { amount: "2" });
    await sync("reconcile");
    expect([await repairsIn(context), await listOpenAlerts(context)]).toEqual([["creation", "2"], []]);
  });
});

test("when a subscription began is still known once the log is pruned", async () => {
  const { portal, context, sync, deliver } = await newSyncedPortal(30 * DAY_MS);
  const contact = portal.create("0-1", { city: "Oslo" });
  await deliver();
  await context.sql`truncate ratchet.tallies, ratchet.notifications`;
  portal.edit(contact, { phone: "1" });
  await sync("reconcile", { properties: ["phone"] });
  expect([await repairsIn(context), await listOpenAlerts(context)]).toEqual([["1"], []]);
});

test("an edit that search shows 59 minutes late is repaired", async () => {
  const { portal, sync } = await newSyncedPortal(DAY_MS);
  const contact = portal.create("0-1", { city: "Oslo" });
  await sync("backfill", { properties: ["city"] });
  portal.edit(contact, { city: "Rome" }, Date.now() - 59 * 60_000);
  expect(await sync("reconcile")).toMatchObject({ full: false, repaired: 1 });
});

test("a calculated value is read daily, and makes no notification", async () => {
  const { portal, context, sync, value } = await newSyncedPortal(DAY_MS);
  const deal = portal.create("0-3");
  portal.calculate(deal, "days_open", "1");
  await sync("backfill", { objectType: "deal", properties: ["days_open"] });
  portal.calculate(deal, "days_open", "2");
  expect((await sync("reconcile")).read).toBe(0);
  await context.sql`update ratchet.sync_coverage set fully_passed_at = now() - interval '23.5 hours'`;
  expect((await sync("reconcile")).repaired).toBe(0);
  expect(await value(deal, "days_open")).toBe("2");
});

describe("a missed deletion or restore", () => {
  test("is found where HubSpot refuses to list deleted records", async () => {
    const { portal, sync, deliver, record } = await newSyncedPortal(DAY_MS);
    const [gone, back] = [portal.create("0-47"), portal.create("0-47")];
    portal.delete(back);
    await deliver();
    await sync("reconcile");
    portal.delete(gone);
    portal.restore(back);
    expect(await sync("reconcile")).toMatchObject({ full: false, repaired: 2, warnings: [] });
    expect([(await record(gone)).status, (await record(back)).status]).toEqual(["deleted", "active"]);
  });

  test("is warned of where HubSpot refuses to read them too", async () => {
    const { fake, portal, sync, deliver, record } = await newSyncedPortal(DAY_MS);
    const meeting = portal.create("0-47");
    await deliver();
    portal.delete(meeting);
    fake.intercept = (_, { body }) => (body.results?.[0]?.archived ? { status: 400 } : undefined);
    expect((await sync("reconcile")).warnings).toEqual([expect.stringContaining("deleted records of type meeting")]);
    await sync("reconcile", { full: true });
    expect((await record(meeting)).status).toBe("deleted");
  });

  test("is found without going through a long list of deleted records", async () => {
    const { fake, portal, sync } = await newSyncedPortal(DAY_MS);
    for (let n = 0; n < 1500; n++) portal.delete(portal.create("0-3"));
    const deal = portal.create("0-3", { amount: "1" });
    await sync("backfill", { objectType: "deal", properties: ["amount"] });
    portal.delete(deal);
    fake.calls.length = 0;
    expect(await sync("reconcile")).toMatchObject({ repaired: 1, warnings: [] });
    expect(fake.calls.length).toBeLessThan(10);
  });

  test("is found by a later pass where one cannot check every record, and says so", async () => {
    const { portal, context, sync, deliver, record, skipWaits } = await newSyncedPortal(DAY_MS);
    portal.create("0-47");
    await deliver();
    await sync("reconcile");
    const meetings = Array.from({ length: 10_010 }, () => portal.create("0-47"));
    await context.sql`insert into ratchet.records (object_id, portal_id, object_type)
      select generate_series(${meetings[0].id}::int, ${meetings.at(-1).id}::int), ${PORTAL}, '0-47'`;
    portal.delete(meetings.at(-1));
    expect(await sync("reconcile")).toMatchObject({ repaired: 0, warnings: [expect.stringContaining("Only 10,000")] });
    await skipWaits();
    await sync("reconcile");
    expect((await record(meetings.at(-1))).status).toBe("deleted");
  });
});

describe("a record that HubSpot does not find", () => {
  test("is marked deleted by the second full pass, and listed until it is erased", async () => {
    const { portal, context, sync, deliver, record } = await newSyncedPortal();
    const contact = portal.create("0-1", { city: "Oslo" });
    await deliver();
    portal.erase(contact);
    for (const full of [true, false]) await sync("reconcile", { full });
    expect([(await record(contact)).status, (await listMissing(context, 5)).total]).toEqual(["active", 0]);
    await sync("reconcile", { full: true });
    expect([(await record(contact)).status, await repairsIn(context)]).toEqual(["deleted", ["deletion"]]);
    expect((await listMissing(context, 5)).items).toMatchObject([{ objectId: `${contact.id}` }]);

    await feed(context, [item("contact.privacyDeletion", contact.id, Date.now())]);
    await drain(context, "erasures");
    expect((await listMissing(context, 5)).total).toBe(0);
  });

  test("stays if a pass in between finds it, or if replies only leave it out", async () => {
    const { fake, context, portal, sync, record } = await newSyncedPortal();
    const contact = portal.create("0-1", { city: "Oslo" });
    await feed(context, [edit(contact.id, contact.createdAt, "city", "Oslo")]);
    const errors = [{ category: "OBJECT_NOT_FOUND", context: { ids: [`${contact.id}`] } }];
    const notFound = { status: 207, body: { results: [], errors } };
    for (const reply of [notFound, undefined, notFound, ODD_REPLIES.empty, ODD_REPLIES.empty]) {
      fake.replyWith(reply, /objects.*batch/, 2);
      await sync("reconcile", { full: true });
    }
    expect((await record(contact)).status).toBe("active");
  });
});

test("labels are mended from each end, are no drift, and keep no link standing", async () => {
  const { portal, context, sync, deliver, record } = await newSyncedPortal();
  const [contact, company] = [portal.create("0-1"), portal.create("0-2")];
  const labels = () =>
    context.sql`select association_type from ratchet.associations where association_type like 'USER%' and not removed order by 1`
      .values()
      .then((rows) => rows.flat());
  portal.link(contact, company, 7);
  await deliver();
  await sync("backfill");
  contact.links.get(company).delete(7);
  contact.links.get(company).add(8);

  await sync("reconcile", { objectType: "contact", full: true });
  expect(await labels()).toEqual(["USER_DEFINED:15", "USER_DEFINED:16"]);
  await sync("reconcile", { full: true });
  expect([await labels(), await listOpenAlerts(context)]).toEqual([["USER_DEFINED:16", "USER_DEFINED:17"], []]);

  portal.outbox.announceLink(contact, company, "plain", true, Date.now());
  await deliver();
  expect((await record(contact)).associations).toEqual([]);
});

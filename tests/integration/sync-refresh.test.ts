import { expect, test, vi } from "vitest";
import { addOptOuts } from "@/lib/features/consent/address-words";
import { compareWithHubSpot } from "@/lib/features/sync/compare";
import { refreshesJob, refreshRecord } from "@/lib/features/sync/refresh";
import { mayEmail } from "../support/consent";
import { newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL } from "../support/notifications";
import { ADMIN, newSyncedPortal } from "../support/syncs";

const keyOf = ({ type, id }) => ({ portalId: PORTAL, objectType: type, objectId: String(id) });

test("fetches the values and links that a merge moved", async () => {
  const { portal, context, deliver, record } = await newSyncedPortal();
  const [survivor, loser, deal] = [portal.create("0-1"), portal.create("0-1", { city: "Oslo" }), portal.create("0-3")];
  portal.link(loser, deal);
  portal.merge(survivor, loser, { newId: true });
  await deliver();
  await drain(context, "refreshes");
  expect((await record(survivor)).properties.city.value).toBe("Oslo");
  expect((await record(deal)).associations.map(({ objectId }) => objectId)).toEqual([`${survivor.id}`]);
});

test("settles a tie once the cut-off has passed", async ({ onTestFinished }) => {
  const { portal, context, deliver, value, skipWaits } = await newSyncedPortal(0);
  const contact = portal.create("0-1", { city: "Rome" });
  portal.edit(contact, { city: "Bern" }, contact.createdAt);
  await deliver();
  await drain(context, "refreshes");
  expect(await value(contact, "city")).toBe("Rome");
  expect(await refreshesJob.run(context, PORTAL)).toBeGreaterThan(0);

  vi.useFakeTimers({ now: Date.now() + 62_000, toFake: ["Date"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await skipWaits();
  await drain(context, "refreshes");
  expect([await value(contact, "city"), await refreshesJob.lanes(context)]).toEqual(["Bern", []]);
});

test("skips a conversation, which HubSpot's CRM API does not have", async () => {
  const { fake, context } = await newSyncedPortal();
  fake.replyWith({ status: 400, body: {} }, /objects/);
  const status = (propertyValue) =>
    item("conversation.propertyChange", 1, 1000, { propertyName: "status", propertyValue });
  await feed(context, [status("OPEN"), status("CLOSED")]);
  await drain(context, "refreshes");
  expect(await context.sql`select status from ratchet.refreshes`).toEqual([{ status: "skipped" }]);
});

test("is no work while there is no token", async () => {
  const context = await newContext();
  await feed(context, [edit(1, 1000, "city", "Rome"), edit(1, 1000, "city", "Bern")]);
  expect(await context.sql`select from ratchet.refreshes where status = 'pending'`).toHaveLength(1);
  expect(await refreshesJob.lanes(context)).toEqual([]);
});

test("a comparison says why each property differs, and a refresh mends what was missed", async () => {
  const { portal, context, deliver } = await newSyncedPortal(3_600_000);
  const contact = portal.create("0-1", { same: "a", missed: "a", recent: "a", ahead: "a" });
  await deliver();
  portal.edit(contact, { missed: "b", other: "b" });
  portal.edit(contact, { recent: "b" }, Date.now());
  await feed(context, [edit(contact.id, Date.now(), "ahead", "b")]);
  const reasons = async () =>
    (await compareWithHubSpot(context, keyOf(contact))).rows.map(({ subject, reason }) => `${subject} ${reason}`);

  expect(await reasons()).toEqual([
    "ahead ahead",
    "missed missed",
    "other not-subscribed",
    "recent not-arrived",
    "same same",
  ]);
  expect(await refreshRecord(context, ADMIN, keyOf(contact))).toEqual({ repaired: 2, postponed: true });
  expect(await reasons()).toEqual(["ahead ahead", "missed same", "other not-subscribed", "recent same", "same same"]);
});

test("a `false` that a merge has moved does not lift the survivor's address", async () => {
  const { portal, context, deliver, value } = await newSyncedPortal();
  const mira = portal.create("0-1", { email: "mira@example.test" });
  const twin = portal.create("0-1", { email: "twin@example.test", hs_email_optout: "false" });
  await deliver();
  await addOptOuts(context, ADMIN, PORTAL, { emails: ["mira@example.test"], origin: "app" });
  await context.sql`update ratchet.address_words set occurred_at = now() - interval '1 day'`;
  portal.merge(mira, twin);
  await deliver();
  await context.sql`update ratchet.refreshes set due_at = now()`;
  await drain(context, "refreshes");
  expect(await value(mira, "hs_email_optout")).toBe("false");
  expect(await mayEmail(context, ["mira"])).toEqual([false]);
});

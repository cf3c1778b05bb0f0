import { expect, test } from "vitest";
import { getRecentDrift } from "@/lib/features/sync/drift";
import { listSyncs } from "@/lib/features/sync/get-syncs";
import { DAY_MS } from "@/lib/platform/durations";
import { mayEmail } from "../support/consent";
import { drain, edit, feed, item } from "../support/notifications";
import { newSyncedPortal, repairsIn } from "../support/syncs";
import { tablesHolding } from "../support/traces";

test("repairs what was missed, as notifications that processors get, and raises one alert", async () => {
  const { portal, context, sync, deliver } = await newSyncedPortal();
  const [mira, gone, back, twin] = ["mira", "gone", "back", "twin"].map((name) =>
    portal.create("0-1", { email: `${name}@example.test` }),
  );
  portal.delete(back);
  await deliver();
  portal.optOut(mira);
  portal.merge(mira, twin);
  portal.delete(gone);
  portal.restore(back);

  expect((await sync("reconcile")).repaired).toBe(4);
  expect((await repairsIn(context)).sort()).toEqual(["deletion", "merge", "restore", "true"]);
  expect(await context.sql`select processor from ratchet.runs`).toEqual([{ processor: "email-opt-out" }]);
  // Of these, webhooks had only ever reported a deletion.
  expect(await context.sql`select sum(drift)::int from ratchet.syncs`).toEqual([{ sum: 1 }]);
  expect(await getRecentDrift(context)).toMatchObject({ repairs: 4 });
  expect((await sync("reconcile")).repaired).toBe(0);
  expect(await context.sql`select kind from ratchet.alerts`).toEqual([{ kind: "drift" }]);
  expect(await context.sql`select from ratchet.episodes`).toHaveLength(0);
});

test("usually reads only what changed in HubSpot or in the log", async () => {
  const { portal, context, sync, value } = await newSyncedPortal(DAY_MS);
  const contacts = Array.from({ length: 120 }, () => portal.create("0-1", { city: "Oslo" }));
  portal.delete(contacts[0]);
  await feed(context, portal.outbox.take());
  await sync("backfill");
  // From before the backfill, as if HubSpot's search had been slow to show it.
  portal.edit(contacts[1], { city: "Rome" }, Date.now() - 300_000);
  await feed(context, [edit(contacts[2].id, portal.now(), "city", "Wrong")]);

  expect(await sync("reconcile")).toMatchObject({ full: false, read: 2, repaired: 2 });
  expect([await value(contacts[1], "city"), await value(contacts[2], "city")]).toEqual(["Rome", "Oslo"]);
  expect(await sync("reconcile", { full: true })).toMatchObject({ read: 120, repaired: 0 });
});

test("loads what is older than the first webhook without calling it drift", async () => {
  const { portal, context, sync, deliver, value } = await newSyncedPortal(30 * DAY_MS);
  const old = portal.create("0-1", { city: "Oslo" });
  portal.link(old, portal.create("0-2"));
  portal.outbox.take();
  portal.now = () => Date.now() - 3_600_000;
  portal.create("0-1", { city: "Rome" });
  await deliver();
  portal.create("0-1", { city: "Bern" });

  await sync("reconcile");
  expect([await value(old, "city"), await repairsIn(context)]).toEqual(["Oslo", ["creation", "Bern"]]);
});

test("sees no drift in another spelling of a value", async () => {
  const { portal, context, sync } = await newSyncedPortal();
  for (const name of ["day", "time", "sum", "zip"]) portal.traits.set(name, { type: "number" });
  const spellings = {
    version: ["1.1", "1.10"],
    day: ["1789948800000", "2026-09-21"],
    time: ["1790000000000", "2026-09-21T14:13:20Z"],
    sum: ["1500", "1500.00"],
    zip: ["1230", "01230"],
  };
  const contact = portal.create(
    "0-1",
    Object.fromEntries(Object.entries(spellings).map(([name, [, api]]) => [name, api])),
  );
  await feed(
    context,
    Object.entries(spellings).map(([name, [sent]]) => edit(contact.id, contact.createdAt, name, sent)),
  );
  await sync("reconcile");
  expect(await repairsIn(context)).toEqual(["1.10", "01230"]);
});

test("never beats a webhook that arrives during a slow read", async () => {
  const { fake, portal, context, sync, deliver, value } = await newSyncedPortal();
  const contact = portal.create("0-1", { city: "Oslo" });
  await deliver();
  portal.edit(contact, { city: "Rome" });
  fake.intercept = async (path) => {
    if (path.endsWith("0-1/batch/read")) await feed(context, [edit(contact.id, Date.now(), "city", "Bern")]);
  };
  expect((await sync("reconcile")).repaired).toBe(0);
  expect(await value(contact, "city")).toBe("Bern");
});

test("lifts an opt-out only on a newer entry in its history", async () => {
  const { portal, context, sync } = await newSyncedPortal();
  const contacts = ["none", "older", "newer"].map((name) => portal.create("0-1", { email: `${name}@example.test` }));
  portal.edit(contacts[1], { hs_email_optout: "false" });
  await feed(
    context,
    contacts.map(({ id }) => edit(id, portal.now(), "hs_email_optout", "true")),
  );
  await drain(context, "runs");
  portal.edit(contacts[2], { hs_email_optout: "false" });

  expect((await sync("reconcile")).repaired).toBe(1);
  expect(await mayEmail(context, ["none", "older", "newer"])).toEqual([false, false, true]);
});

test("brings back no erased contact, even under the id that it was merged into", async () => {
  const { portal, context, sync, deliver, record } = await newSyncedPortal();
  const [erased, merged] = [
    portal.create("0-1", { lastname: "Quillon" }),
    portal.create("0-1", { lastname: "Quillon" }),
  ];
  await deliver();
  await feed(
    context,
    [erased, merged].map(({ id }) => item("contact.privacyDeletion", id, portal.now())),
  );
  await drain(context, "erasures");
  portal.merge(portal.create("0-1"), merged, { newId: true });

  await sync("reconcile");
  await sync("backfill");
  await drain(context, "erasures");
  expect(await context.sql`select from ratchet.properties`).toHaveLength(0);
  expect((await record(portal.find("0-1", merged.id))).status).toBe("erased");
});

test.each(["finished", "unfinished"])(
  "reads the opt-outs of a contact that is erased only here, and keeps no address (%s erasure)",
  async (state) => {
    const { portal, context, sync, deliver } = await newSyncedPortal();
    const mira = portal.create("0-1", { email: "quillon@example.test" });
    await deliver();
    await feed(context, '[{"note":"quillon@example.test"}]');
    await feed(context, [item("contact.privacyDeletion", mira.id, portal.now())]);
    if (state === "finished") await drain(context, "erasures");
    portal.edit(mira, { email: "quillon-new@example.test" });
    portal.optOut(mira, "555");

    await sync("reconcile");
    expect(await mayEmail(context, ["quillon", "quillon-new"], "555")).toEqual([true, false]);
    await drain(context, "erasures");
    expect(await tablesHolding(context, "quillon")).toEqual([]);
  },
);

test("is scheduled an hour after the portal is first seen, and then hourly", async () => {
  const { portal, context, deliver } = await newSyncedPortal();
  portal.create("0-1");
  await deliver();
  const scheduled = async () => {
    await context.sql`update ratchet.schedules set due_at = now()`;
    await drain(context, "schedules", "syncs");
    return (await listSyncs(context, { limit: 10 })).items.length;
  };
  expect(await scheduled()).toBe(0);
  await context.sql`update ratchet.portals set first_seen_at = now() - interval '61 minutes'`;
  expect([await scheduled(), await scheduled()]).toEqual([1, 1]);
  await context.sql`update ratchet.syncs set created_at = now() - interval '61 minutes'`;
  expect(await scheduled()).toBe(2);
});

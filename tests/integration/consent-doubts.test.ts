import { expect, test } from "vitest";
import { addLifts, addOptOuts } from "@/lib/features/consent/address-words";
import { getConsent } from "@/lib/features/consent/get-consent";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { startReplay } from "@/lib/features/replay/manage";
import { retentionChore } from "@/lib/features/retention/feature";
import { ALL, address, at, emailOf, mayEmail, merge, NEWSLETTER, optedOut, say } from "../support/consent";
import { newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL, store, T0 } from "../support/notifications";
import { ADMIN } from "../support/relay";
import { finish } from "../support/replays";
import { tablesHolding } from "../support/traces";

const unreadable = (id, value = "true") => say(id, "yesterday", value);
const soon = () => Date.now() + 3_600_000;
const optOutsOf = async (context, name) => (await getConsent(context, PORTAL, [emailOf(name)]))[0].optOuts;

test("what cannot be read stops mail if it may be a no, and only then", async () => {
  const context = await newContext();
  const generic = (objectTypeId) => ({ subscriptionType: "object.propertyChange", objectTypeId });
  const cases = [
    [false, (id) => [unreadable(id, " TRUE ")]],
    [false, (id) => [say(id, Date.now() + 2 * 86_400_000, "true")]],
    [false, (id) => [say(id, T0, { value: "true" })]],
    [false, (id) => [edit(id, T0, undefined, "true")]],
    [false, (id) => [edit(id, null, "business_unit_optout_3", true)]],
    [false, (id) => [edit(id, T0, ALL, "true", generic("contact?"))]],
    [false, (id) => [item("contact.privacyDeletion", id, "never")]],
    [false, (id) => JSON.stringify(say(id, T0, "true"))],
    [false, (id) => JSON.stringify([say(id, T0, "true"), say(99, T0, "true")]).slice(0, -30)],
    [false, (id) => JSON.stringify([say(id, T0, "true")]).slice(0, -5)],
    [false, (id) => JSON.stringify([say(id, T0, "true")]).split('Value"')[0]],
    [false, (id) => JSON.stringify([say(id, T0, "true")]).split('"propertyName"')[0]],
    [true, (id) => JSON.stringify([say(id, T0, undefined)]).slice(0, -1)],
    [true, (id) => JSON.stringify([item("contact.creation", id, T0)]).slice(0, -5)],
    [false, (id) => JSON.stringify({ ...say(id, T0, "true"), sourceId: "{form}" })],
    [false, (id) => `[{"propertyValue":"5" tall"},${JSON.stringify(say(id, T0, "true"))}]`],
    [false, (id) => [edit(id, T0, ALL, "true", { subscriptionType: "contact.propertyChanged" })]],
    [true, (id) => [edit(id, T0, ALL, "false", { subscriptionType: "contact.propertyChanged" })]],
    [true, (id) => [unreadable(id, "false"), unreadable(id, ""), item("contact.creation", id, "never")]],
    [true, (id) => [edit(id, "never", "is_partner", "true")]],
    [true, (id) => [edit(id, "never", ALL, "true", generic("0-2"))]],
    [true, (id) => [{ ...unreadable(id), portalId: 5 }]],
  ];
  await feed(context, ...cases.map(([, batchOf], index) => batchOf(index + 1)));
  const names = cases.map((_, index) => `p${index + 1}`);
  await feed(context, [
    ...names.map((name, index) => address(index + 1, T0, name)),
    address(123, T0, "sample"),
    { ...unreadable(123), eventId: 100, changeSource: "CRM" },
  ]);
  expect(await mayEmail(context, [...names, "sample"])).toEqual([...cases.map(([may]) => may), true]);
});

test("a doubt is of one type, at each address of the contact, and is called a doubt unless an opt-out stands", async () => {
  const context = await newContext();
  const moves = [address(1, at(0), "old"), address(1, at(1), "new"), address(1, soon(), "next")];
  await feed(context, [...moves, edit(1, "never", NEWSLETTER, "true"), ...optedOut(2, "sure"), unreadable(2)]);
  expect(await mayEmail(context, ["old", "new", "next"], "44467216")).toEqual([false, false, false]);
  expect(await mayEmail(context, ["new"], "5")).toEqual([true]);
  expect(await context.sql`select from target_emails where newsletter_opt_out`).toHaveLength(4);
  expect(await optOutsOf(context, "new")).toMatchObject([{ emailType: "44467216", optedOut: true, inDoubt: true }]);
  expect(await optOutsOf(context, "sure")).toEqual([
    { emailType: "all", optedOut: true, changedAt: new Date(at(1)).toISOString() },
  ]);
});

test("a word from after its arrival settles a doubt, and so does an admin", async () => {
  const context = await newContext();
  const names = ["older", "false", "blank", "true", "admin", "imported"];
  await addressesOf(context, names);
  await addOptOuts(context, ADMIN, PORTAL, { emails: [emailOf("imported")], origin: "import" });
  await feed(
    context,
    names.map((_, index) => unreadable(index + 1)),
  );
  await context.sql`update ratchet.opt_outs set occurred_at = occurred_at - interval '1 s'`;
  await feed(context, [say(1, at(1), "false"), say(2, soon(), "false"), say(3, soon(), ""), say(4, soon(), "true")]);
  await feed(context, [say(5, at(1), "false"), say(6, soon(), "")]);
  await addLifts(context, ADMIN, PORTAL, { emails: [emailOf("admin")] });
  expect(await mayEmail(context, names)).toEqual([false, true, true, false, true, false]);
  expect((await optOutsOf(context, "true"))[0]).not.toHaveProperty("inDoubt");
});

test("items that fail count all the same, and a failed privacy deletion is a doubt until it is taken in", async () => {
  const context = await newContext();
  await addressesOf(context, ["a", "b", "c"]);
  await context.sql`alter table ratchet.notifications add constraint refuses check (false) not valid`;
  const [batchId] = await feed(context, [
    say(1, at(1), "true"),
    ...[say(2, at(1), "true"), say(2, at(2), "false")],
    item("contact.privacyDeletion", 3, at(1)),
    ...optedOut(4, "d"),
  ]);
  expect(await mayEmail(context, ["a", "b", "c", "d"])).toEqual([false, true, false, false]);

  await context.sql`alter table ratchet.notifications drop constraint refuses`;
  await finish(context, await startReplay(context, ADMIN, { kind: "batch", batchId }));
  expect(await mayEmail(context, ["a", "b", "c", "d"])).toEqual([false, true, true, false]);
});

test("an opt-out that names no portal counts in the only one, and else in each that has the contact", async () => {
  const context = await newContext();
  const nowhere = (id) => [{ ...say(id, T0, "true"), portalId: undefined }];
  await context.sql`insert into ratchet.portals (id, purged_at) values (4, now())`;
  await feed(context, [address(9, T0, "c")], nowhere(1), [address(1, T0, "a"), address(2, T0, "b")]);
  await feed(context, [{ ...address(3, T0, "b"), portalId: 5 }], nowhere(2), [{ ...address(2, T0, "d"), portalId: 5 }]);
  expect(await mayEmail(context, ["a", "b", "c"])).toEqual([false, false, true]);
  expect(await mayEmail(context, ["b", "d"], undefined, "5")).toEqual([true, true]);
});

test.each([
  ["has no time", (items) => items.map((one) => ({ ...one, occurredAt: "never" }))],
  ["is in a broken body", (items) => JSON.stringify(items).slice(0, -1)],
  ["fails", (items) => items],
])("opt-outs follow an address or a merge whose item %s", async (_, spoil) => {
  const context = await newContext();
  await context.sql`alter table ratchet.notifications add check (occurred_at <> '2026-09-21T14:05Z')`;
  await feed(context, [...optedOut(1, "a"), ...["b", "c", "d"].map((name, index) => address(index + 2, T0, name))]);
  const moves = ["Änne", "b2", "c2"].map((name, index) => address(index + 1, at(5), name));
  await feed(context, spoil([...moves, merge(at(5), 4, 5, 6)]), [say(2, at(6), "true"), say(6, at(6), "true")]);
  expect(await mayEmail(context, ["änne", "b2", "c2", "d"])).toEqual([false, false, true, false]);

  // HubSpot clears the flag as it changes the address.
  await feed(context, [say(1, at(5) - 1, "")]);
  expect(await mayEmail(context, ["a"])).toEqual([false]);
});

test("a doubt may be from before its contact's first address, and so counts at those of a merged one", async () => {
  const context = await newContext();
  await feed(context, [unreadable(1), address(1, at(1), "a"), address(2, at(1), "b"), merge(at(2), 2, 1)]);
  expect(await mayEmail(context, ["a", "b"])).toEqual([false, false]);
});

test("a flag that is cleared with an address that cannot be made out lifts nothing", async () => {
  const context = await newContext();
  await feed(context, [...optedOut(1, "a"), ...optedOut(2, "b"), say(3, at(1), "true")]);
  const cutShort = (id) => JSON.stringify([address(id, at(5), "new")]).split("@")[0];
  await feed(context, [address(1, "never", "")], cutShort(2), cutShort(3), [say(1, at(5), ""), say(2, at(5), "")]);
  expect(await mayEmail(context, ["a", "b"])).toEqual([false, false]);
  expect(await context.sql`select contact_id from ratchet.address_lookups`).toEqual([{ contact_id: "3" }]);
});

test("an unread address keeps lifts from counting only until the contact's address is known again", async () => {
  const context = await newContext();
  const unread = (id, name) => address(id, "never", name);
  const lifts = (time) => [1, 2, 3].map((id) => say(id, time, "false"));
  await feed(context, [...optedOut(1, "a"), ...optedOut(2, "b"), say(3, at(1), "true")], lifts(at(3)));
  await feed(context, [unread(1, "a2"), unread(2, "b2"), unread(3, "c2")]);
  expect(await mayEmail(context, ["a", "a2", "b", "b2", "c2"])).toEqual([false, false, false, false, false]);

  await feed(context, [address(1, at(2), "a2"), address(2, soon(), "b3"), address(3, at(2), "c2")]);
  await feed(context, [say(2, soon() + 60_000, "true"), say(2, soon() + 120_000, "false")]);
  expect(await mayEmail(context, ["a", "a2", "b2", "b3", "c2"])).toEqual([false, true, false, true, true]);
});

test("an unread address that the contact has since come back to may have had their earlier opt-outs", async () => {
  const context = await newContext();
  // Contact 1 was at "a" as it opted out, and back at "b" as it lifted that.
  const known = [address(1, T0, "b"), say(1, at(2), "true"), say(1, at(4), "false"), address(1, at(5), "a")];
  await feed(context, known, [address(1, "never", "a")]);
  expect(await mayEmail(context, ["a"])).toEqual([false]);

  // The flag that HubSpot clears as contact 2 takes over "d" is no lift of contact 3's opt-out.
  const takeOver = [address(2, T0, "c"), say(2, at(2), "true"), address(2, at(5), "d"), say(2, at(5), "")];
  const leftBehind = [...optedOut(3, "d"), address(3, at(3), "e")];
  await feed(context, [...leftBehind, ...takeOver], [address(2, "never", "d")]);
  expect(await mayEmail(context, ["d"])).toEqual([false]);
});

test("a doubt outlasts an erasure, a replay and the pruning of its item, and is exported", async () => {
  const context = await newContext({ RATCHET_RETENTION_DAYS: "2" });
  await addressesOf(context, ["quillon", "quillon.unread"]);
  const [batchId] = await feed(context, [unreadable(1)]);
  const exported = await exportPerson(context, ADMIN, { email: emailOf("quillon") });
  expect(exported.optOuts).toMatchObject([{ optedOut: true, inDoubt: true }]);

  await store(context, [unreadable(2), address(2, "never", "quillon.new")]);
  for (const name of ["quillon", "quillon.unread"]) await requestErasure(context, ADMIN, { email: emailOf(name) });
  await finish(context, await startReplay(context, ADMIN, { kind: "batch", batchId }));
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await mayEmail(context, ["quillon", "quillon.unread", "quillon.new"])).toEqual([false, false, false]);

  await context.sql`delete from ratchet.replays`;
  await context.sql`update ratchet.batches set received_at = now() - interval '3 days' where id = ${batchId}`;
  await retentionChore.run(context);
  expect(await context.sql`select from ratchet.batches where id = ${batchId}`).toHaveLength(0);
  expect(await mayEmail(context, ["quillon", "quillon.unread", "quillon.new"])).toEqual([false, false, false]);
});

/** Gives the contacts 1, 2 and so on these addresses. */
function addressesOf(context, names) {
  return feed(
    context,
    names.map((name, index) => address(index + 1, T0, name)),
  );
}

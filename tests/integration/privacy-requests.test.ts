import { expect, test } from "vitest";
import { listAlerts } from "@/lib/features/alerts/list-alerts";
import { getConsent } from "@/lib/features/consent/get-consent";
import { recordHistories } from "@/lib/features/consent/record";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { listErasures } from "@/lib/features/privacy/list-erasures";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { previewSubject, subjectSchema } from "@/lib/features/privacy/subject";
import { listAuditEntries } from "@/lib/platform/audit";
import { getRecord } from "@/lib/store/get-record";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, edit, feed, item, merge, PORTAL, store, T0 } from "../support/notifications";
import { anyEdit } from "../support/processors";
import { ADMIN, addEndpoint, newRelayContext } from "../support/relay";
import { rowsRead } from "../support/rows-read";
import { newSyncedPortal } from "../support/syncs";
import { tablesHolding } from "../support/traces";

const ADDRESS = "quillon@example.test";

test("an admin erases by a past address, in every portal, and the audit log does not say whom", async () => {
  const context = await newContext();
  await feed(context, [
    edit(7001, T0, "email", ADDRESS),
    edit(7001, T0 + 1, "email", "quillon.new@example.test"),
    edit(7002, T0, "email", ADDRESS, { portalId: 5 }),
    edit(7003, T0, "email", "stays@example.test"),
  ]);
  const subject = subjectSchema.parse({ email: " QUILLON@example.test " });
  const { contacts } = await previewSubject(context, subject);
  expect(contacts.map(({ email }) => email)).toEqual(["quillon.new@example.test", ADDRESS]);

  expect((await requestErasure(context, ADMIN, subject)).records).toMatchObject([
    { objectId: "7001" },
    { objectId: "7002" },
  ]);
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await tablesHolding(context, "stays@")).toContain("records");
  expect((await listAuditEntries(context, { limit: 5 })).items).toMatchObject([
    { actor: ADMIN.name, action: "Erased a person", subject: "2 contact records" },
  ]);
  expect((await previewSubject(context, subject)).contacts).toMatchObject([{ status: "erased" }, { status: "erased" }]);
});

test("an address that only consent knows is erased, and is still never mailed", async () => {
  const context = await newContext();
  await feed(context, [edit(2, T0, "city", "Oslo")]);
  const since = (value) => [{ value, timestamp: new Date(T0) }];
  const history = new Map(Object.entries({ email: since(ADDRESS), hs_email_optout: since("true") }));
  await context.db.transaction((tx) => recordHistories(tx, [{ portalId: PORTAL, contactId: "1", history }]));
  await requestErasure(context, ADMIN, { email: ADDRESS });
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await getConsent(context, PORTAL, [ADDRESS])).toMatchObject([{ mayEmail: false }]);
});

test("an address that only an unreadable body holds is erased", async () => {
  const context = await newContext();
  await feed(context, JSON.stringify({ email: ADDRESS }));
  expect(await requestErasure(context, ADMIN, { email: ADDRESS })).toEqual({ records: [], warning: null });
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test.each([
  [{ email: "nobody@example.test" }, "knows nobody by that address. It may hold them without it"],
  [{ email: ADDRESS, portalId: "5" }, "knows nobody by that address"],
  [{ portalId: PORTAL, contactId: "2" }, "holds nothing about contact 2"],
  [{ contactId: "1" }, "either by email, or by portalId and contactId"],
  [{ email: ADDRESS, portalId: PORTAL, contactId: "1" }, "either by email"],
])("a request for %o is refused", async (subject, cause) => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "email", ADDRESS)]);
  await expect(requestErasure(context, ADMIN, subject)).rejects.toThrow(cause);
  expect(await context.sql`select from ratchet.erasures`).toHaveLength(0);
});

test("an export holds all about one person and nothing about another, and no values once she is erased", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const address = edit(1, T0, "email", ADDRESS);
  const [first, second] = await feed(
    context,
    [address, edit(2, T0, "lastname", "Bystander"), edit(3, T0, "lastname", "Quillon-Old")],
    [address, edit(1, T0 + 1, "hs_email_optout", "true"), edit(1, "never", "lastname", "Quillon-Unread")],
    [merge(3, 1, T0 + 2)],
    `${ADDRESS} and Bystander`,
  );
  await drain(context, "runs", "deliveries");

  const subject = { portalId: PORTAL, contactId: "3" };
  const held = await exportPerson(context, ADMIN, subject);
  expect(held).toMatchObject({
    records: [{ properties: { email: { value: ADDRESS } } }, { objectId: "3", status: "merged" }],
    addresses: [{ contactId: "1", address: ADDRESS, occurredAt: new Date(T0) }],
    optOuts: [{ emailType: "all", optedOut: true }],
  });
  expect(held.notifications.map(({ propertyValue }) => propertyValue)).toEqual([ADDRESS, "Quillon-Old", "true", null]);
  expect(held.notifications[2]).toMatchObject({
    processedBy: "email-opt-out",
    relayedTo: [new URL(endpoint.url).host],
  });
  const copies = held.items.filter(({ text }) => text === JSON.stringify(address));
  expect(copies.map(({ batchId }) => Number(batchId))).toEqual([first, second]);
  expect(JSON.stringify(held)).toContain("Quillon-Unread");
  expect(JSON.stringify(held)).not.toContain("Bystander");
  expect((await listAuditEntries(context, { limit: 1 })).items[0].action).toBe("Exported a person's data");

  await requestErasure(context, ADMIN, subject);
  await drain(context, "erasures");
  expect(JSON.stringify(await exportPerson(context, ADMIN, { email: ADDRESS }))).not.toMatch(/quillon/i);
});

test("an export holds what processors and endpoints said of her, but no reply that may quote another", async () => {
  const context = await newRelayContext();
  await addEndpoint(context, {}, ({ body }) => [200, {}, `Got ${JSON.parse(body).map((sent) => sent.propertyValue)}`]);
  context.processors = [anyEdit({ process: () => Promise.reject(new Error("No room")) })];
  await feed(context, [edit(1, T0, "city", "Oslo")], [edit(1, T0, "zip", "0150"), edit(2, T0, "city", "Rome")]);
  await drain(context, "runs", "deliveries");
  expect(await exportPerson(context, ADMIN, { portalId: PORTAL, contactId: "1" })).toMatchObject({
    notifications: [{ processorSaid: ["No room"] }, { processorSaid: ["No room"] }],
    replies: [{ text: "Got Oslo" }, { text: null }],
  });
});

const SECONDARY = "hs_additional_emails";
const statusOf = async (context, objectId) =>
  (await getRecord(context, { portalId: PORTAL, objectType: "0-1", objectId: String(objectId) })).status;
const idsFor = async (context, email) =>
  (await previewSubject(context, { email })).contacts.map(({ objectId }) => objectId);

test("a past secondary address leads to her, even one that came late, and still does once she is erased", async () => {
  const context = await newContext();
  await feed(
    context,
    [edit(1, T0 + 1, SECONDARY, "quillon.home@example.test"), edit(2, T0, SECONDARY, "stays@example.test")],
    [edit(1, T0, SECONDARY, "quillon.work@example.test; Quillon@Example.test;")],
    [{ note: "quillon.work@example.test" }],
  );
  expect((await exportPerson(context, ADMIN, { email: ADDRESS })).secondaryAddresses).toEqual([
    "quillon.home@example.test",
    "quillon.work@example.test",
    ADDRESS,
  ]);
  await requestErasure(context, ADMIN, { email: ADDRESS });
  await drain(context, "erasures");
  await feed(context, [{ note: "quillon.home@example.test" }, edit(1, T0 + 2, SECONDARY, "quillon.late@example.test")]);
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect([await statusOf(context, 1), await statusOf(context, 2)]).toEqual(["erased", "active"]);
  expect(await idsFor(context, "quillon.work@example.test")).toEqual(["1"]);
});

test("a secondary address is found by index", async () => {
  const context = await newContext();
  await feed(
    context,
    Array.from({ length: 3000 }, (_, n) => edit(n + 1, T0, SECONDARY, `${n}@example.test`)),
  );
  await context.sql`analyze`;
  expect(await rowsRead(context, (counted) => previewSubject(counted, { email: "7@example.test" }))).toBeLessThan(50);
});

test.each(["email", SECONDARY])("another spelling in %s may be another person, read or not", async (name) => {
  const context = await newContext();
  await feed(context, [edit(1, T0, name, "straße@example.test"), edit(2, T0, name, "strasse@example.test")]);
  await store(context, [edit(3, T0, name, "Straße@example.test"), edit(4, T0, name, "STRASSE@example.test")]);
  expect(await idsFor(context, "straße@example.test")).toEqual(["1", "3"]);
  expect(await idsFor(context, "strasse@example.test")).toEqual(["2", "4"]);
});

const hersAndAnothers = [
  edit(1, T0, "email", ADDRESS),
  edit(1, T0, "lastname", "Quillon"),
  edit(2, T0, "lastname", "Stays"),
];

test.each([{ email: ADDRESS }, { portalId: PORTAL, contactId: "1" }])(
  "%o is exported and erased from a failed batch",
  async (subject) => {
    const context = await newContext();
    await context.sql`alter table ratchet.records add constraint refuses check (properties = '{}')`;
    await feed(context, hersAndAnothers);
    const { items } = await exportPerson(context, ADMIN, subject);
    expect(items.map(({ text }) => JSON.parse(text).propertyValue)).toEqual([ADDRESS, "Quillon"]);

    await requestErasure(context, ADMIN, subject);
    await drain(context, "erasures");
    expect(await tablesHolding(context, "quillon")).toEqual([]);
    expect(await tablesHolding(context, "stays")).toEqual(["batches"]);
    expect(await statusOf(context, 1)).toBe("erased");
  },
);

test.each(["an admin", "HubSpot"])("an opt-out in a failed batch outlasts an erasure by %s", async (who) => {
  const context = await newContext();
  await context.sql`alter table ratchet.records add constraint refuses check (properties = '{}')`;
  await feed(context, [...hersAndAnothers, edit(1, T0 + 1, "hs_email_optout", "true")]);
  if (who === "HubSpot") await feed(context, [item("contact.privacyDeletion", 1, T0 + 2)]);
  else await requestErasure(context, ADMIN, { email: ADDRESS });
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await getConsent(context, PORTAL, [ADDRESS])).toMatchObject([{ mayEmail: false }]);
});

test("an erasure is not done until her unread batch has been read, and the opt-out in it stands", async () => {
  const context = await newContext();
  await store(context, [...hersAndAnothers, edit(1, T0 + 1, "hs_email_optout", "true"), { note: ADDRESS }]);
  expect((await exportPerson(context, ADMIN, { email: ADDRESS })).items).toHaveLength(4);
  const status = async () => (await listErasures(context, { limit: 1 })).items[0].status;

  await requestErasure(context, ADMIN, { email: ADDRESS });
  await drain(context, "erasures");
  expect(await status()).toBe("pending");
  await drain(context, "batches", "erasures");
  expect(await status()).toBe("done");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await getConsent(context, PORTAL, [ADDRESS])).toMatchObject([{ mayEmail: false }]);
});

test.each(["email", SECONDARY])("HubSpot is asked for an address that only its %s has", async (name) => {
  const { context, portal } = await newSyncedPortal();
  const her = portal.create("0-1", { [name]: ADDRESS });
  await feed(context, [edit(her.id, T0, "lastname", "Quillon")]);
  expect(JSON.stringify(await exportPerson(context, ADMIN, { email: ADDRESS }))).toContain("Quillon");
  await expect(requestErasure(context, ADMIN, { email: ADDRESS, portalId: "5" })).rejects.toThrow("no token");
  await expect(requestErasure(context, ADMIN, { email: "nobody@example.test" })).rejects.toThrow("Nor does HubSpot");

  await requestErasure(context, ADMIN, { email: ADDRESS });
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test("while HubSpot is away, what is known is erased with a warning, and nobody is called unknown", async () => {
  const hubspot = await newHubSpot();
  const context = await newContext(hubspot.environment);
  hubspot.replyWith({ status: 502 }, /^\/crm/, Number.POSITIVE_INFINITY);
  await expect(requestErasure(context, ADMIN, { email: ADDRESS })).rejects.toMatchObject({ kind: "unavailable" });
  await feed(context, [edit(1, T0, "email", ADDRESS)]);
  expect(await requestErasure(context, ADMIN, { email: ADDRESS })).toMatchObject({
    records: [{ objectId: "1" }],
    warning: expect.stringContaining("status 502"),
  });
});

test("an admin's erasure reaches processors and endpoints once for each id, as a privacy deletion", async () => {
  const context = await newRelayContext();
  await feed(context, [edit(1, T0, "email", ADDRESS), merge(3, 1, T0)]);
  const endpoint = await addEndpoint(context);
  const processed = [];
  const process = async ({ runs }) => void processed.push(...runs.map(({ notification }) => notification.objectId));
  context.processors = [anyEdit({ kinds: ["privacyDeletion"], process })];
  for (const _ of ["first", "again"]) {
    await requestErasure(context, ADMIN, { email: ADDRESS });
    await drain(context, "erasures", "runs", "deliveries");
  }
  const deletion = {
    subscriptionType: "contact.privacyDeletion",
    portalId: Number(PORTAL),
    changeSource: "RATCHET_ERASURE",
  };
  expect(endpoint.accepted()).toMatchObject([1, 3].map((objectId) => ({ ...deletion, objectId })));
  expect(processed.toSorted()).toEqual(["1", "3"]);
  expect(await context.sql`select from ratchet.sightings where kind = 'privacyDeletion'`).toHaveLength(0);
});

test.each(["apart", "together"])("only a later merge is reported as spreading an erasure, arriving %s", async (how) => {
  const context = await newContext();
  const stories = [
    [merge(4, 3, T0), merge(3, 1, T0 + 1), item("contact.privacyDeletion", 1, T0 + 2)],
    [item("contact.privacyDeletion", 5, T0), merge(5, 6, T0 + 1), merge(5, 6, T0 + 1)],
  ].flat();
  await feed(context, ...(how === "apart" ? stories.map((each) => [each]) : [stories]));
  expect([await statusOf(context, 4), await statusOf(context, 6)]).toEqual(["erased", "erased"]);
  expect((await listAlerts(context, { limit: 5 })).items).toMatchObject([{ kind: "erasure-spread" }]);
  expect((await listAuditEntries(context, { limit: 5 })).items).toMatchObject([{ subject: `Portal ${PORTAL}: 6` }]);
});

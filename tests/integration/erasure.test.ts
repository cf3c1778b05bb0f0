import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { defineProcessor, skip } from "@/lib/config/processor";
import { getConsent } from "@/lib/features/consent/get-consent";
import { storeBatch } from "@/lib/features/intake/store-batch";
import { erasuresJob } from "@/lib/features/privacy/erasure-job";
import { listErasures, retryErasures } from "@/lib/features/privacy/list-erasures";
import { getBacklog } from "@/lib/queue/health";
import { getRecord } from "@/lib/store/get-record";
import { newContext } from "../support/database";
import { drain, edit, feed, item, merge, PORTAL, store, T0 } from "../support/notifications";
import { anyEdit } from "../support/processors";
import { ADMIN, addEndpoint, newRelayContext, skipWaits } from "../support/relay";
import { bodyOf, miscounted, tablesHolding } from "../support/traces";

const ADDRESS = "quillon@example.test";
const erasure = (id = 1) => [item("contact.privacyDeletion", id, T0 + 10)];

const settle = (context) => drain(context, "batches", "erasures", "runs", "deliveries", "replays");
const recordOf = (context, objectId, portalId = PORTAL, objectType = "0-1") =>
  getRecord(context, { portalId, objectType, objectId: String(objectId) });
const mayEmail = async (context, portalId = PORTAL) => (await getConsent(context, portalId, [ADDRESS]))[0].mayEmail;

test("in any order of arrival, no trace is left of anyone merged with her, and her opt-out stands", async () => {
  const context = await newContext();
  const story = [
    [edit(1, T0, "email", "Quillon@example.test", { sourceId: "Quillon's form" }), edit(2, T0, "lastname", "Stays")],
    [edit(1, T0, "email", "Quillon@example.test", { attemptNumber: 1 })],
    [edit(1, T0 + 1, "hs_email_optout", "true")],
    [edit(3, T0, "lastname", "Quillon-Old"), edit(4, T0, "lastname", "Quillon-New")],
    [merge(3, 1, T0 + 2)],
    [merge(1, 4, T0 + 2)],
    [item("contact.nickname", 1, T0, { nickname: "Quillon" }), edit(1, "yesterday", "lastname", "Quillon")],
    [item("contact.restore", 1, T0 + 20)],
    erasure(),
  ];
  const orders = fc.sample(fc.shuffledSubarray(story, { minLength: story.length }), { seed: 6, numRuns: 5 });
  for (const [index, order] of [story, story.toReversed(), ...orders].entries()) {
    const portalId = String(index + 1);
    for (const batch of order) {
      await feed(
        context,
        batch.map((each) => ({ ...each, portalId })),
      );
      await drain(context, "erasures");
    }
    await drain(context, "runs");
    for (const id of [1, 3, 4]) expect(await recordOf(context, id, portalId)).toMatchObject({ status: "erased" });
    expect((await recordOf(context, 2, portalId)).properties.lastname.value).toBe("Stays");
    expect(await mayEmail(context, portalId)).toBe(false);
  }
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await tablesHolding(context, "stays")).toEqual(["batches", "notifications", "records"]);
  expect(await miscounted(context)).toEqual([]);
  expect(await getBacklog(context)).toEqual({ batches: 0, runs: 0, deliveries: 0, writes: 0 });
});

test("no signature is left that could confirm a guessed value", async () => {
  const context = await newContext();
  const headers = new Headers({ "x-hubspot-signature-v3": "c2lnbmF0dXJl", "user-agent": "HubSpot" });
  await storeBatch(context, "hubspot", headers, Buffer.from(JSON.stringify([edit(1, T0, "lastname", "Quillon")])));
  await drain(context, "batches");
  await feed(context, erasure());
  await settle(context);
  expect(await tablesHolding(context, "c2lnbmF0dXJl")).toEqual([]);
  expect(await tablesHolding(context, "user-agent")).toEqual(["batches"]);
});

test("the other items of a body keep their place and every byte, in a list or an envelope", async () => {
  const context = await newContext();
  const common = `"subscription_type": "contact.propertyChange", "occurred_at": ${T0}, "property_name": "note"`;
  const hers = `{${common}, "portal_id": ${PORTAL}, "object_id": 9223372036854775807, "property_value": "Quillon \\"]},", "x": ["Quillon"]}`;
  const other = `{ ${common},\r\n "portal_id":${PORTAL}, "object_id": "2", "property_value": "\\u00e9 é ] \\\\", "n": 1.50 }`;
  const list = `[ ${other} ,\n${hers}, null,[1, 2],${hers}\t]`;
  const envelope = `\uFEFF{"source": {"events": [1]}, "event_type": "Crm.HubSpotWebhook", "events" : ${list}, "z": "]"}`;
  const ids = [await store(context, list), await storeBatch(context, "envelope", new Headers(), Buffer.from(envelope))];
  await feed(context, erasure("9223372036854775807"));
  await settle(context);

  const redacted = `{"subscription_type":"contact.propertyChange","occurred_at":${T0},"property_name":"note","portal_id":${PORTAL},"object_id":9223372036854775807,"redacted":true}`;
  expect(await bodyOf(context, ids[0])).toBe(list.replaceAll(hers, redacted));
  expect(await bodyOf(context, ids[1])).toBe(envelope.replaceAll(hers, redacted));
  const marks = await context.sql`select redacted from ratchet.batches order by id`;
  expect(marks.map((batch) => batch.redacted)).toEqual([true, true, false]);
});

test.each(["before", "after"])("what cannot be read but mentions her is scrubbed, %s the erasure", async (when) => {
  const context = await newContext();
  const id = 310000000001;
  const mentioning = [
    JSON.stringify([edit(id, T0, "lastname", "Quillon")]).slice(0, -3),
    JSON.stringify({ vid: id, properties: { lastname: "Quillon" } }),
    "name=Quillon&email=QUILLON%40example.test",
    [{ note: `Write to:\n${ADDRESS}.` }, `Quillon is ${id}`, edit(`#${id}`, T0, "lastname", "Quillon")],
    [edit(id, T0, "lastname", { nested: "Quillon" }), item("form.submission", undefined, T0, { from: ADDRESS })],
    [item("contact.subscribed", ADDRESS, T0)],
  ];
  const others = [
    edit(2, "never", "manager", String(id)),
    edit(id, "never", "lastname", "Stays", { portalId: 5 }),
    item("deal.creation", id, "never"),
    { eventId: id, note: `not${ADDRESS}` },
  ];
  const known = [[edit(id, T0, "email", ADDRESS)], erasure(id)];
  for (const batch of when === "before" ? [...mentioning, ...known] : [...known, ...mentioning]) {
    await feed(context, batch);
    await settle(context);
  }
  expect(await tablesHolding(context, "quillon")).toEqual([]);

  const [othersId] = await feed(context, others, erasure(id));
  await settle(context);
  expect(await bodyOf(context, othersId)).toBe(JSON.stringify(others));
});

test("the same id in another portal or of another type is left alone, and links to her go from both ends", async () => {
  const context = await newContext();
  const link = { associationType: "COMPANY_TO_CONTACT", fromObjectId: 1, toObjectId: 1, associationRemoved: false };
  await feed(context, [
    edit(1, T0, "lastname", "Stays", { portalId: 5 }),
    item("company.propertyChange", 1, T0, { propertyName: "name", propertyValue: "Stays" }),
    item("company.associationChange", undefined, T0, link),
  ]);
  await feed(context, erasure());
  await settle(context);
  expect((await recordOf(context, 1, "5")).properties.lastname.value).toBe("Stays");
  expect((await recordOf(context, 1, PORTAL, "0-2")).properties.name.value).toBe("Stays");
  expect(await context.sql`select from ratchet.associations`).toHaveLength(0);
  const log = await context.sql`select outcome from ratchet.notifications order by id`;
  expect(log.map(({ outcome }) => outcome)).toEqual(["applied", "applied", "erased", "applied"]);
});

test("replies, errors and notes that quote her go; a waiting delivery goes out without her", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, {}, ({ body }) => [500, {}, body]);
  const gossip = defineProcessor({
    ...{ name: "gossip", description: "", subscriptions: [], kinds: ["propertyChange"], appliesTo: () => true },
    async process({ runs }) {
      const values = runs.map(({ notification }) => notification.propertyValue);
      if (runs[0].notification.propertyName === "throws") throw new Error(`Cannot take ${values}`);
      return runs.map((run) => skip(run, `Saw ${values}`));
    },
  });
  context.processors = [gossip];
  for (const name of ["skips", "throws"]) {
    await feed(context, [edit(1, T0, name, "Quillon"), edit(2, T0, name, "Stays")]);
    await settle(context);
  }
  expect(await tablesHolding(context, "quillon")).toEqual(expect.arrayContaining(["deliveries", "runs"]));

  await feed(context, erasure());
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await tablesHolding(context, "Cannot take Stays")).toEqual(["runs"]);

  endpoint.answer = () => 200;
  await skipWaits(context);
  await settle(context);
  expect(endpoint.accepted().map((sent) => sent.propertyValue ?? sent.subscriptionType)).toEqual([
    ...["Stays", "Stays"],
    "contact.privacyDeletion",
  ]);
  expect(await context.sql`select from ratchet.runs where failures > 0`).toHaveLength(1);
});

test.each([
  ["throws during her erasure", "propertyChange", "read"],
  ["throws on her privacy deletion", "privacyDeletion", "read"],
  ["skips her privacy deletion", "privacyDeletion", "process"],
])("what a processor says of her is not kept when it %s", async (_, kind, phase) => {
  const context = await newContext();
  const read = async () => {
    await feed(context, erasure());
    await drain(context, "erasures");
    if (phase === "read") throw new Error("Cannot find Quillon");
  };
  context.processors = [anyEdit({ kinds: [kind], read, process: ({ runs }) => [skip(runs[0], "Kept Quillon")] })];
  await feed(context, [edit(1, T0, "lastname", "Quillon"), ...(kind === "privacyDeletion" ? erasure() : [])]);
  await settle(context);
  expect(await context.sql`select from ratchet.runs where attempts <> '[]'`).toHaveLength(1);
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test.each(["before", "after"])("an id merged with her %s is hidden without waiting for the job", async (when) => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const merged = [edit(4, T0, "lastname", "Quillon"), merge(4, 3, T0 + 2), merge(3, 1, T0 + 2), merge(6, 5, T0 + 2)];
  await feed(context, ...(when === "before" ? [merged, erasure()] : [erasure(), merged]));
  await drain(context, "deliveries");
  expect(JSON.stringify(endpoint.accepted())).not.toContain("Quillon");
  expect(await recordOf(context, 4)).toMatchObject({ status: "erased", properties: {} });
  expect(await recordOf(context, 5)).toMatchObject({ status: "active" });
});

test.each(["false", ""])("a lift spelled %j counts whether it arrives before or after the erasure", async (lift) => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "email", ADDRESS), edit(1, T0 + 1, "hs_email_optout", "true")], erasure());
  await settle(context);
  await feed(context, [edit(1, T0 + 2, "hs_email_optout", lift)]);
  await settle(context);
  expect(await mayEmail(context)).toBe(true);

  // Once scrubbed, an opt-out is blank too, and must not pass for a lift.
  for (const late of [edit(1, T0 + 3, "hs_email_optout", "true"), edit(1, T0 + 4, "hs_email_optout", "maybe")]) {
    await feed(context, [late], erasure());
    await settle(context);
  }
  await feed(context, erasure());
  await settle(context);
  expect(await mayEmail(context)).toBe(false);
});

test.each(["before", "after"])("a lift dated after her privacy deletion does not count, arriving %s", async (when) => {
  const context = await newContext();
  const lift = [edit(1, T0 + 10, "hs_email_optout", "false")];
  const history = [edit(1, T0, "email", ADDRESS), edit(1, T0 + 1, "hs_email_optout", "true")];
  for (const batch of when === "before" ? [history, lift, erasure()] : [history, erasure(), lift]) {
    await feed(context, batch);
    await settle(context);
  }
  expect(await mayEmail(context)).toBe(false);
});

test("an item that failed to be written is scrubbed too", async () => {
  const context = await newContext();
  await context.sql`alter table ratchet.records add constraint refuses check (not properties ? 'lastname')`;
  await feed(context, [edit(1, T0, "lastname", "Quillon"), edit(2, T0, "lastname", "Stays")], erasure());
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await tablesHolding(context, "stays")).toEqual(["batches"]);
});

test("a long timeline is scrubbed over several turns", async () => {
  const context = await newContext();
  await feed(
    context,
    Array.from({ length: 2100 }, (_, n) => edit(1, T0 + n, "score", `Quillon ${n}`)),
    erasure(),
  );
  await settle(context);
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test("an erasure that fails shows, holds back no other, and is tried again", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "lastname", "Quillon"), edit(2, T0, "lastname", "Other")]);
  await context.sql`alter table ratchet.notifications add constraint refuses check (object_id <> 1 or outcome <> 'erased')`;
  await feed(context, [...erasure(1), ...erasure(2)]);
  await settle(context);
  expect(await tablesHolding(context, "other")).toEqual([]);
  expect((await listErasures(context, { failing: true, limit: 5 })).items).toMatchObject([
    { objectId: "1", status: "pending", error: expect.stringContaining("refuses") },
  ]);

  // The retry is one try, and so are the new erasures that are claimed with it.
  await feed(context, [3, 4, 5, 6].flatMap(erasure));
  await context.sql`update ratchet.erasures set due_at = now() where status = 'pending'`;
  const transactions = vi.spyOn(context.db, "transaction");
  await erasuresJob.run(context, "all");
  expect(transactions).toHaveBeenCalledTimes(2);

  await context.sql`alter table ratchet.notifications drop constraint refuses`;
  expect(await retryErasures(context, ADMIN)).toBe(1);
  await settle(context);
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

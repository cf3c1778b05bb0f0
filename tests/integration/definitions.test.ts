import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { getDefinitions } from "@/lib/features/definitions/definitions";
import { emptySensitiveValues } from "@/lib/features/definitions/empty-values";
import { readDefinitionsNow } from "@/lib/features/definitions/job";
import { getBatch } from "@/lib/features/intake/get-batch";
import { syncsJob } from "@/lib/features/sync/job";
import { newContext } from "../support/database";
import { drain, edit, feed, PORTAL, T0 } from "../support/notifications";
import { addEndpoint, deliver, newRelayContext } from "../support/relay";
import { newReleasedDatabase } from "../support/released-database";
import { newSyncedPortal } from "../support/syncs";
import { bodyOf, tablesHolding } from "../support/traces";

const SENSITIVE = { dataSensitivity: "sensitive" };

test("definitions are stored, and a property that is gone is dropped", async () => {
  const { fake, portal, context, deliver } = await newSyncedPortal();
  portal.create("0-3", { gone: "1" });
  await deliver();
  await readDefinitionsNow(context);
  const options = [{ value: "a", label: 'The "A"' }];
  const tier = { name: "tier", label: "Tier", type: "enumeration", fieldType: "select", options, calculated: true };
  const results = [{ ...tier, modificationMetadata: { readOnlyValue: true } }];
  fake.replyWith({ status: 200, body: { results } }, /properties/);
  await readDefinitionsNow(context);
  const { open } = await getDefinitions(context.db, PORTAL, "0-3");
  expect([...open.values()]).toMatchObject([{ ...tier, readOnly: true, sensitive: false }]);
});

test.each([true, false])(
  "a sensitive property stays unread once its only value is cleared (with the scope: %s)",
  async (mayReadSensitive) => {
    const { fake, portal, context, sync, deliver } = await newSyncedPortal();
    Object.assign(portal, { mayReadSensitive }).traits.set("diagnosis", SENSITIVE);
    portal.edit(portal.create("0-1", { diagnosis: "flu" }), { diagnosis: null });
    await deliver();
    portal.create("0-1", { diagnosis: "gout" });
    // First with no definitions at all.
    for (const refusals of [100, 0]) {
      fake.replyWith({ status: 403 }, /properties/, refusals);
      expect(await sync("reconcile", { full: true })).toMatchObject({ status: "done", read: 2 });
    }
    portal.traits.clear();
    await sync("backfill");
    expect(await tablesHolding(context, "gout")).toEqual([]);
  },
);

test("a property that turns sensitive during a sync does not stop it, and is emptied", async () => {
  const { portal, context, deliver, start, finish, record } = await newSyncedPortal();
  const contact = portal.create("0-1", { diagnosis: "gout", city: "Oslo" });
  await deliver();
  portal.edit(contact, { city: "Rome" });
  const id = await start({ kind: "reconcile" });
  await syncsJob.run(context, PORTAL);
  portal.traits.set("diagnosis", SENSITIVE);
  expect(await finish(id)).toMatchObject({ status: "done", repaired: 1 });
  expect([(await record(contact)).properties.diagnosis.withheld, await tablesHolding(context, "gout")]).toEqual([
    true,
    [],
  ]);
});

test("once a webhook has called a property sensitive, its values are neither kept nor relayed", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const early = Array.from({ length: 2100 }, (_, n) => edit(n + 1, T0, "diagnosis", "gout"));
  await feed(context, early, early.slice(-1));
  await feed(context, [{ ...edit(1, T0 + 2, "diagnosis", "REDACTED"), isSensitive: true }]);
  await feed(context, [edit(2, T0 + 1, "diagnosis", "gout"), edit(2, T0, "note", "fine")]);
  const logged = await context.sql`select from ratchet.notifications where property_value = 'gout'`;
  expect(logged).toHaveLength(early.length);
  await deliver(context);
  expect(new Set(endpoint.accepted().map(({ propertyValue }) => propertyValue))).toEqual(new Set(["REDACTED", "fine"]));
  while ((await emptySensitiveValues(context)) === "more");
  expect(await tablesHolding(context, "gout")).toEqual([]);
});

test("a change that was logged before and after its property turned sensitive is a duplicate from then on", async () => {
  const context = await newContext();
  const change = edit(1, T0, "diagnosis", "gout");
  await feed(context, [change], [{ ...edit(2, T0, "diagnosis", "REDACTED"), isSensitive: true }], [change]);
  while ((await emptySensitiveValues(context)) === "more");
  const [batchId] = await feed(context, [change]);
  expect((await getBatch(context, batchId)).items).toMatchObject([{ outcome: "duplicate" }]);
});

test("a raw batch shows no value that later turned sensitive, and its other items keep every byte", async () => {
  const context = await newContext();
  const text = (...edited) => JSON.stringify(edit(...edited), null, 1);
  const others = [text(1, T0, "note", "fine"), JSON.stringify({ ...edit(1, T0, "diagnosis", "dry"), portalId: 5 })];
  const snakeCased = text(2, T0, "diagnosis", "gout").replace("propertyValue", "property_value");
  const secrets = [text(1, T0, "diagnosis", "gout"), snakeCased, text(3, "no time", "diagnosis", "gout")];
  const body = `[ ${[...others, ...secrets].join(" , ")} ]`;
  const [id] = await feed(context, body);
  expect((await getBatch(context, id)).body).toBe(body);

  await feed(context, [{ ...edit(1, T0 + 2, "diagnosis", "REDACTED"), isSensitive: true }]);
  const shown = await getBatch(context, id);
  expect(shown.body.startsWith(`[ ${others.join(" , ")} , `)).toBe(true);
  expect(JSON.parse(shown.body).map(({ propertyValue }) => propertyValue)).toEqual([
    "fine",
    "dry",
    ...Array(3).fill("REDACTED"),
  ]);
  while ((await emptySensitiveValues(context)) === "more");
  expect(await bodyOf(context, id)).toBe(shown.body);
  expect(JSON.stringify(await getBatch(context, id))).not.toContain("gout");
});

test.each(["before", "after"])(
  "an item outside the log loses the value of a property that turns sensitive %s it, and nothing else",
  async (when) => {
    const context = await newContext();
    await context.sql`alter table ratchet.notifications add check (object_id <> 9)`;
    const mark = () => feed(context, [{ ...edit(1, T0, "diagnosis", "REDACTED"), isSensitive: true }]);
    const secret = (id, time, more) => edit(id, time, "diagnosis", 'gout} "gout@example.test"', more);
    const cutShort = JSON.stringify([secret(2, T0), edit(2, T0, "email", "kept@example.test"), secret(3, T0)]);
    const garbled = (value) =>
      JSON.stringify([edit(2, T0, "diagnosis", "?"), edit(2, T0)])
        .slice(0, -1)
        .replace('"?"', value);
    const others = [{ portalId: 5 }, { subscriptionType: "deal.propertyChange" }];

    if (when === "before") await mark();
    const [, , , , broken, ofOthers] = await feed(
      context,
      [secret(2, "never")],
      [secret(2, T0, { portalId: "?" }), secret(2, T0, { propertyValue: ["gout"] })],
      [secret(9, T0)],
      JSON.stringify(secret(2, T0)),
      cutShort.slice(0, -8),
      others.map((more) => edit(2, "never", "diagnosis", "dry", more)),
      [edit(2, "never", "blood", "gout", { isSensitive: true })],
      ...['"5" of gout"', "has gout", '["gout", "gout"]', '""gout'].map(garbled),
    );
    if (when === "after") await mark();
    expect((await getBatch(context, broken)).body).not.toContain("gout");
    while (when === "after" && (await emptySensitiveValues(context)) === "more");

    expect(await tablesHolding(context, "gout")).toEqual([]);
    expect(await tablesHolding(context, "kept@")).toEqual(["batches", "mentions"]);
    expect(await bodyOf(context, ofOthers)).not.toContain("REDACTED");
  },
);

test.each(["before", "after"])(
  "an item of an unknown type loses the value of a property that turns sensitive %s it",
  async (when) => {
    const context = await newRelayContext();
    const endpoint = await addEndpoint(context);
    const mark = () => feed(context, [{ ...edit(1, T0, "diagnosis", "REDACTED"), isSensitive: true }]);
    const unknown = (type, ...said) => ({ ...edit(2, T0, ...said), subscriptionType: `${type}.reviewed` });
    const items = [
      unknown("contact", "diagnosis", "gout\0"),
      unknown("patient", "diagnosis", ["gout"]),
      unknown("contact", "blood", "gout", { isSensitive: true }),
      unknown("contact", "note", "fine"),
      unknown("deal", "diagnosis", "fine"),
    ];

    if (when === "before") await mark();
    await feed(context, items, items);
    if (when === "after") await mark();
    await deliver(context);
    const sent = endpoint.accepted().filter(({ objectId }) => objectId === 2);
    expect(sent.map(({ propertyValue }) => propertyValue)).toEqual([...Array(3).fill("REDACTED"), "fine", "fine"]);
    while (when === "after" && (await emptySensitiveValues(context)) === "more");

    expect(await tablesHolding(context, "gout")).toEqual([]);
    expect(await context.sql`select from ratchet.notifications where details::text like '%fine%'`).toHaveLength(2);
    const [again] = await feed(context, items);
    expect((await getBatch(context, again)).items).toMatchObject(items.map(() => ({ outcome: "duplicate" })));
  },
);

test("a raw batch loses a value that turned sensitive while step 1 waited for the lock", async () => {
  const context = await newContext();
  const mark = () => context.sql`
    insert into ratchet.definitions (portal_id, object_type, name, sensitive, empty_from)
    values (${PORTAL}, '0-1', 'diagnosis', true, 0) on conflict do nothing`;
  const features = [...context.features, { tables: [], beforeLog: mark }];
  await feed({ ...context, features }, [edit(1, T0, "diagnosis", "gout")]);
  while ((await emptySensitiveValues(context)) === "more");
  expect(await tablesHolding(context, "gout")).toEqual([]);
});

test("REDACTED is only text in a property that HubSpot lists as not sensitive", async () => {
  const { portal, sync, deliver, value } = await newSyncedPortal();
  const before = portal.create("0-1", { lastname: "REDACTED" });
  await deliver();
  const missed = portal.create("0-1", { lastname: "Okafor" });
  await sync("reconcile");
  const after = portal.create("0-1", { lastname: "REDACTED" });
  await deliver();
  const values = await Promise.all([before, missed, after].map((contact) => value(contact, "lastname")));
  expect(values).toEqual(["REDACTED", "Okafor", "REDACTED"]);
});

test("what 0.1.0 knew of sensitive properties and of subscriptions is kept", async () => {
  const context = await newContext({ DATABASE_URL: await newReleasedDatabase() });
  await context.sql`update ratchet.properties set withheld = false`;
  await migrate(context.db, "db");
  await drain(context, "batches");
  const { mayRead } = await getDefinitions(context.db, PORTAL, "0-1");
  expect([mayRead("passport_number"), mayRead("email")]).toEqual([false, true]);
  const [{ first }] =
    await context.sql`select min(first_occurred_at) = (select min(occurred_at) from ratchet.notifications) as first from ratchet.sightings`;
  expect(first).toBe(true);
});

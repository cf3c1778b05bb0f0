import fc from "fast-check";
import { expect, test } from "vitest";
import { connect } from "@/db/client";
import { migrate } from "@/db/migrate";
import { newContext, newDatabase } from "../support/database";
import { edit, feed, item, merge, T0 } from "../support/notifications";

const record = async ({ sql }, id) => (await sql`select * from hubspot_records where object_id = ${id}`)[0];
const outcomes = async ({ sql }) => (await sql`select outcome from ratchet.notifications order by id`.values()).flat();
const links = ({ sql }, id) =>
  sql`select to_object_id, is_primary from hubspot_associations where object_id = ${id} order by 1`
    .values()
    .then(Array.from);

const link = (at, more) =>
  item("object.associationChange", undefined, at, {
    ...{ fromObjectTypeId: "0-1", fromObjectId: 1, toObjectTypeId: "0-2", toObjectId: 9, associationRemoved: false },
    ...{ associationCategory: "HUBSPOT_DEFINED", associationTypeId: 279, ...more },
  });

test("a late retry is stale, but a late change to another property is not", async () => {
  const context = await newContext();
  await feed(
    context,
    [edit(1, T0 + 2, "stage", "customer")],
    [edit(1, T0 + 1, "stage", "lead"), edit(1, T0, "phone", "555")],
  );
  expect((await record(context, 1)).properties).toEqual({ stage: "customer", phone: "555" });
  expect(await outcomes(context)).toEqual(["applied", "stale", "applied"]);
});

test("a batch of 100 with shuffled timestamps ends at the newest, with the outcomes of one at a time", async () => {
  const context = await newContext();
  const everyStep = Array.from({ length: 100 }, (_, step) => step);
  const [steps] = fc.sample(fc.shuffledSubarray(everyStep, { minLength: 100 }), { seed: 1, numRuns: 1 });
  await feed(
    context,
    steps.map((step) => edit(1, T0 + step, "stage", `step ${step}`)),
  );
  expect((await record(context, 1)).properties.stage).toBe("step 99");
  expect(await outcomes(context)).toEqual(
    steps.map((step, at) => (step < Math.max(...steps.slice(0, at)) ? "stale" : "applied")),
  );
});

test("different changes that share an eventId and a millisecond are all kept", async () => {
  const context = await newContext();
  const different = [
    edit(1, T0, "a", "x"),
    edit(1, T0, "a", "y"),
    edit(1, T0, "b", "x"),
    edit(2, T0, "a", "x"),
    edit(1, T0, "a", "x", { portalId: 2 }),
    edit(1, T0, "a", "x", { subscriptionType: "deal.propertyChange" }),
    link(T0),
    link(T0, { toObjectId: 8 }),
    link(T0, { associationTypeId: 1 }),
    link(T0, { associationRemoved: true }),
    item("conversation.newMessage", 1, T0, { messageId: "a" }),
    item("conversation.newMessage", 1, T0, { messageId: "b" }),
    item("contact.novelty", 1, T0, { extra: 1 }),
    item("contact.novelty", 1, T0, { extra: 2 }),
  ];
  const repeats = different.map((one) => ({ ...one, eventId: 8, attemptNumber: 3, subscriptionId: 1, appId: 2 }));
  await feed(context, [...different, ...repeats], repeats);

  expect(await outcomes(context)).toHaveLength(different.length);
  const originals = await context.sql`select notification_id::int from ratchet.duplicates order by id`.values();
  expect(originals.flat()).toEqual([...different, ...different].map((_, at) => 1_000_000 + (at % different.length)));
});

test("ties go by UTF-8 bytes in a database that sorts by language, and ask for a refresh", async () => {
  const DATABASE_URL = await newDatabase("template template0 locale_provider icu icu_locale 'en-US'");
  const db = connect(DATABASE_URL, { connections: 1, timeoutSeconds: 60 });
  await migrate(db, "db").finally(() => db.$client.end());
  const context = await newContext({ DATABASE_URL });
  const winners = (id) => [edit(id, T0, "a", "apple"), edit(id, T0, "b", "😀")];
  const losers = (id) => [edit(id, T0, "a", "Zebra"), edit(id, T0, "b", "\uFFEE")];

  await feed(
    context,
    winners(1),
    losers(1),
    losers(2),
    winners(2),
    [...winners(3), ...losers(3)],
    winners(4),
    winners(4),
  );
  for (const id of [1, 2, 3]) expect((await record(context, id)).properties).toEqual({ a: "apple", b: "😀" });
  expect((await context.sql`select object_id::int from ratchet.refreshes order by 1`.values()).flat()).toEqual([
    1, 2, 3,
  ]);
});

test("values with nothing to judge are mirrored and logged as they would be if they were judged", async () => {
  const ids = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 123];
  const earlier = [
    edit(5, T0 + 9, "stage", "newer"),
    item("contact.privacyDeletion", 6, T0),
    item("contact.creation", 9, T0),
    edit(9, T0 - 1, "stage", "older"),
    edit(9, T0 + 9, "city", "kept"),
    edit(10, T0 + 1, "phone", null),
  ];
  const values = [
    ...ids.flatMap((id) => [edit(id, T0, "stage", 'a "lead"\\'), edit(id, T0 + 1, "phone", null)]),
    edit(1, T0, "stage", 'a "lead"\\', { attemptNumber: 1 }),
    link(T0),
    edit(2, T0 - 1, "stage", "older"),
    edit(3, T0, "__proto__", "kept"),
    edit(4, T0, "passport", "REDACTED"),
    edit(7, T0, "health", "secret", { isSensitive: true }),
    item("deal.propertyChange", 8, T0, { propertyName: "amount", propertyValue: "1" }),
    edit(123, T0, "sample", "no", { eventId: 100, changeSource: "CRM" }),
  ];
  const creations = [...ids.map((id) => item("contact.creation", id, T0)), item("deal.creation", 8, T0)];
  const rivals = ids.flatMap((id) => [edit(id, T0, "rival", "a"), edit(id, T0, "rival", "b")]);
  async function stateAfter(more) {
    const context = await newContext();
    await feed(context, earlier, [...values, ...creations, ...more], values);
    const mirror = await context.sql`
      select object_id, object_type, (properties - 'rival')::text as properties from ratchet.records order by 1, 2`;
    const log = await context.sql`
      select id, outcome from ratchet.notifications where property_name is distinct from 'rival' order by id`;
    return { mirror: [...mirror], log: [...log] };
  }

  const unjudged = await stateAfter([]);

  expect(unjudged).toEqual(await stateAfter(rivals));
  expect(JSON.parse(unjudged.mirror[0].properties)).toEqual({ stage: [T0, 'a "lead"\\'], phone: [T0 + 1, null] });
});

test("an edit never revives a deleted record, and a restore does", async () => {
  const context = await newContext();
  await feed(context, [item("contact.deletion", 1, T0), edit(1, T0 + 5, "a", "kept"), item("contact.restore", 1, T0)]);
  expect(await record(context, 1)).toMatchObject({ status: "deleted", properties: { a: "kept" } });
  await feed(context, [item("contact.restore", 1, T0 + 1)]);
  expect((await record(context, 1)).status).toBe("active");
});

test("merge chains are followed to their end, and a loop ends too", async () => {
  const context = await newContext();
  await feed(
    context,
    [merge(3, 4, T0 + 1, { newObjectId: null }), item("contact.deletion", 2, T0)],
    [merge(2, 1, T0, { newObjectId: 3 })],
  );
  for (const id of [1, 2, 3]) expect(await record(context, id)).toMatchObject({ status: "merged", merged_into: "4" });
  expect((await record(context, 4)).status).toBe("active");

  await feed(context, [merge(8, 7, T0, { newObjectId: 7 }), merge(7, 8, T0 + 1, { newObjectId: 8 })]);
  expect((await record(context, 7)).merged_into).toBe("8");
});

test("a link stands while its plain or primary type does, or labels are all that is known of it", async () => {
  const context = await newContext();
  const label = { associationCategory: "USER_DEFINED", associationTypeId: 57 };
  const fromCompany = {
    associationType: "COMPANY_TO_CONTACT",
    fromObjectId: 9,
    toObjectId: 1,
    associationRemoved: true,
  };
  await feed(context, [link(T0), link(T0, { associationTypeId: 1 }), link(T0, label)]);
  expect([await links(context, 1), await links(context, 9)]).toEqual([[["9", true]], [["1", true]]]);

  const removals = [true, false].map((isPrimaryAssociation) => ({ ...fromCompany, isPrimaryAssociation }));
  await feed(
    context,
    removals.map((fields) => item("company.associationChange", undefined, T0 + 1, fields)),
  );
  expect(await links(context, 1)).toEqual([]);

  await feed(context, [link(T0, { ...label, fromObjectId: 2 })]);
  expect(await links(context, 2)).toEqual([["9", false]]);
  await feed(context, [link(T0 + 2, { ...label, fromObjectId: 2, associationRemoved: true })]);
  expect(await links(context, 2)).toEqual([]);
});

test("a test sample changes nothing, and does not hide the same real change", async () => {
  const context = await newContext();
  await feed(context, [edit(123, T0, "a", "x", { eventId: 100, changeSource: "CRM" })]);
  expect(await record(context, 123)).toBeUndefined();
  await feed(context, [edit(123, T0, "a", "x"), edit(123, T0, "passport", "REDACTED")]);
  expect((await record(context, 123)).properties).toEqual({ a: "x", passport: null });
  expect(await outcomes(context)).toEqual(["test", "applied", "applied"]);
});

test("a privacy deletion beats everything", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "a", "x"), link(T0)], [item("contact.privacyDeletion", 1, T0 + 1)]);
  await feed(context, [
    edit(1, T0 + 2, "a", "y"),
    item("contact.restore", 1, T0 + 3),
    item("contact.deletion", 1, T0 + 1),
  ]);
  expect(await record(context, 1)).toMatchObject({ status: "erased" });
  expect([(await record(context, 1)).properties, await links(context, 9)]).toEqual([{}, []]);
  expect((await outcomes(context)).slice(3)).toEqual(["erased", "erased", "applied"]);
});

test("the released views work for a role that may read nothing else", async () => {
  const context = await newContext();
  const contact = 310000000001;
  await feed(context, [
    edit(contact, T0, "lifecyclestage", "customer"),
    edit(contact, T0, "email", "a@example.test"),
    edit(9, T0, "name", "Acme", { subscriptionType: "company.propertyChange" }),
    link(T0, { fromObjectId: contact, associationTypeId: 1 }),
    merge(2, contact, T0, { newObjectId: null }),
  ]);
  const customers = `select object_id, properties ->> 'email' as email from hubspot_records
    where object_type = '0-1' and status = 'active' and properties ->> 'lifecyclestage' = 'customer'`;
  const primary = `select company.properties ->> 'name' as primary_company
    from hubspot_associations as link join hubspot_records as company
      on (company.portal_id, company.object_type, company.object_id) = (link.portal_id, link.to_object_type, link.to_object_id)
    where link.object_type = '0-1' and link.object_id = ${contact} and link.to_object_type = '0-2' and link.is_primary`;
  const role = "create role reporting; grant select on hubspot_records, hubspot_associations to reporting;";
  await context.sql.begin(async (tx) => {
    await tx.unsafe(`${role} set local role reporting`);
    expect([...(await tx.unsafe(customers))]).toEqual([{ object_id: `${contact}`, email: "a@example.test" }]);
    expect([...(await tx.unsafe(primary))]).toEqual([{ primary_company: "Acme" }]);
    expect((await record({ sql: tx }, 2)).merged_into).toBe(`${contact}`);
  });
});

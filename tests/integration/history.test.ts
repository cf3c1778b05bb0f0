import { expect, test } from "vitest";
import { emptySensitiveValues } from "@/lib/features/definitions/empty-values";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { retentionChore } from "@/lib/features/retention/feature";
import { MINUTE_MS } from "@/lib/platform/durations";
import { transact } from "@/lib/platform/platform";
import { addHistory, valuesAt } from "@/lib/store/history";
import { lockMirror } from "@/lib/store/locks";
import { newContext } from "../support/database";
import { drain, edit, feed, item, PORTAL, T0 } from "../support/notifications";
import { newRoleName, runAs } from "../support/roles";
import { tablesHolding } from "../support/traces";

const KEY = { portalId: PORTAL, objectType: "0-1", objectId: "1" };

function tell(context, property, ...values) {
  const entries = values.map(([value, ms]) => ({ ...KEY, property, value, occurredAt: new Date(T0 + ms) }));
  return transact(context, async (tx) => addHistory(await lockMirror(tx, [PORTAL]), entries));
}

/** Each row as its value, and the milliseconds from `T0` between which it held. */
async function historyOf({ sql }, property) {
  const rows = await sql`
    select value, extract(epoch from valid_from) * 1000 - ${T0}::bigint, extract(epoch from valid_to) * 1000 - ${T0}::bigint as end
    from hubspot.history where object_id = 1 and property = ${property} order by valid_from, valid_to`.values();
  return rows.map(([value, from, to]) => [value, Number(from), to && Number(to)]);
}

test("webhooks in any order and HubSpot's history make one row for each value", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0 + 3 * MINUTE_MS, "stage", "a")], [edit(1, T0 + MINUTE_MS, "stage", "b")]);
  await tell(context, "stage", ["a", 0], ["b", MINUTE_MS + 40], ["", 2 * MINUTE_MS], ["a", 3 * MINUTE_MS]);
  await tell(context, "stage", ["a", 0]);
  expect(await historyOf(context, "stage")).toEqual([
    ["a", 0, MINUTE_MS],
    ["b", MINUTE_MS, 2 * MINUTE_MS],
    [null, 2 * MINUTE_MS, 3 * MINUTE_MS],
    ["a", 3 * MINUTE_MS, null],
  ]);
  expect(await valuesAt(context.db, KEY, new Date(T0 - 1))).toEqual({});
  expect(await valuesAt(context.db, KEY, new Date(T0 + MINUTE_MS))).toEqual({
    stage: { value: "b", occurredAt: new Date(T0 + MINUTE_MS).toISOString(), withheld: false },
  });

  const role = newRoleName();
  await context.sql.unsafe(
    `create role ${role}; grant usage on schema hubspot to ${role}; grant select on hubspot.history to ${role}`,
  );
  expect(await runAs(context, role, "select from hubspot.history")).toHaveLength(4);
});

test("a change that the API spells in another way is not repeated, and a tie ends with the mirror's value", async () => {
  const context = await newContext();
  const spellings = { at: ["1801440000000", "2027-02-01T00:00:00Z"], on: ["1801440000000", "2027-02-01"] };
  for (const [name, [sent, read]] of Object.entries({ ...spellings, whole: ["10", "10.00"], part: ["1.5", "1.50"] })) {
    await feed(context, [edit(1, T0, name, sent)]);
    await tell(context, name, [read, 2]);
    expect(await historyOf(context, name)).toEqual([[sent, 0, null]]);
  }
  await feed(context, [edit(1, T0, "version", "1.1"), edit(1, T0 + MINUTE_MS, "version", "1.10")]);
  expect(await historyOf(context, "version")).toHaveLength(2);

  await feed(context, [edit(1, T0, "tied", "a"), edit(1, T0, "tied", "B")]);
  expect(await historyOf(context, "tied")).toEqual([
    ["B", 0, 0],
    ["a", 0, null],
  ]);
});

test("pruning spares the config's history properties, and every present value", async () => {
  const config = { objects: { contact: { properties: "all", history: ["stage"] } } };
  const context = await newContext({ RATCHET_RETENTION_DAYS: "2" }, config);
  await feed(
    context,
    ["stage", "city"].flatMap((name) => [edit(1, T0 + 1, name, "new"), edit(1, T0, name, "old")]),
  );
  await context.sql`update ratchet.batches set received_at = now() - interval '3 days'`;
  while ((await retentionChore.run(context)) === "more");

  expect(await context.sql`select from ratchet.notifications`).toHaveLength(0);
  expect(await historyOf(context, "stage")).toEqual([
    ["old", 0, 1],
    ["new", 1, null],
  ]);
  expect(await historyOf(context, "city")).toEqual([["new", 1, null]]);
});

test("a person's history is exported, hidden as they are erased, and then gone for good", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0 + 1, "lastname", "Other")]);
  await tell(context, "lastname", ["Quillon", 0]);
  const exported = await exportPerson(context, { name: "Ada", role: "admin" }, { portalId: PORTAL, contactId: "1" });
  expect(exported.history).toMatchObject([{ contactId: "1", propertyName: "lastname", propertyValue: "Quillon" }]);

  await feed(context, [item("contact.privacyDeletion", 1, T0 + 2)]);
  expect(await historyOf(context, "lastname")).toEqual([]);
  await drain(context, "erasures");
  await tell(context, "lastname", ["Quillon", 0]);
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test("a property's values are hidden as it turns sensitive, and then emptied", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0 + 1, "illness", "flu")]);
  await tell(context, "illness", ["gout", 0]);
  await feed(context, [edit(2, T0, "illness", "REDACTED", { isSensitive: true })]);
  expect(await context.sql`select from hubspot.history`).toHaveLength(0);
  expect(await valuesAt(context.db, KEY, new Date())).toMatchObject({ illness: { value: null, withheld: true } });

  while ((await emptySensitiveValues(context)) === "more");
  await tell(context, "illness", ["gout", 0]);
  expect(await tablesHolding(context, "gout")).toEqual([]);
});

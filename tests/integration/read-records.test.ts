import { expect, test } from "vitest";
import { getContactConsent } from "@/lib/features/consent/get-consent";
import { getRecordProfile } from "@/lib/features/records/get-profile";
import { getTimeline } from "@/lib/features/records/get-trails";
import { getRecord } from "@/lib/store/get-record";
import { notificationsQuery } from "@/lib/store/list-notifications";
import { newContext } from "../support/database";
import { edit, feed, link, merge, PORTAL, T0 } from "../support/notifications";
import { everyItem } from "../support/pages";

const contact = (objectId) => ({ portalId: PORTAL, objectType: "0-1", objectId: String(objectId) });

test("a record lists every value, whatever its name, and its links from either end", async () => {
  const context = await newContext();
  await feed(context, [
    ...[edit(5, T0, "__proto__", "kept"), edit(5, T0, "city", ""), edit(5, T0, "ssn", "REDACTED")],
    ...[link(5, 1, T0, false, { isPrimaryAssociation: true }), link(5, 9, T0), link(5, 8, T0, true)],
  ]);

  const occurredAt = new Date(T0).toISOString();
  for (const mostLinks of [undefined, 25]) {
    const record = JSON.parse(JSON.stringify(await getRecord(context, contact(5), mostLinks)));
    expect(Object.entries(record.properties)).toEqual([
      ["__proto__", { value: "kept", occurredAt, withheld: false }],
      ["city", { value: null, occurredAt, withheld: false }],
      ["ssn", { value: null, occurredAt, withheld: true }],
    ]);
    expect(record.associations).toEqual([
      { objectType: "0-2", objectId: "1", primary: true },
      { objectType: "0-2", objectId: "9", primary: false },
    ]);
  }
  await expect(getRecord(context, contact(6))).rejects.toThrow("nothing about contact 6");
});

test("a survivor's profile has the values and links of the whole chain that was merged into it", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "city", "Oslo"), link(1, 9, T0), merge(1, 2, T0 + 1), merge(2, 3, T0 + 2)]);

  const { record, merged } = await getRecordProfile(context, contact(3));
  expect(record.properties).toEqual({});
  expect(merged).toMatchObject([
    { objectId: "2", mergedInto: "3" },
    { objectId: "1", mergedInto: "3", properties: { city: { value: "Oslo" } }, associations: [{ objectId: "9" }] },
  ]);
});

test("a survivor's profile leaves them out once it has been refreshed, until the next merge", async () => {
  const context = await newContext();
  const merged = async () => (await getRecordProfile(context, contact(3))).merged.map(({ objectId }) => objectId);

  await feed(context, [merge(1, 3, T0)]);
  await context.db.$client`update ratchet.refreshes set status = 'done'`;
  expect(await merged()).toEqual([]);
  await feed(context, [merge(2, 3, T0 + 1)]);
  expect((await merged()).sort()).toEqual(["1", "2"]);
});

test("a late value is pointed out only while it is the last that arrived, and differs", async () => {
  const context = await newContext();
  const late = async () =>
    (await getRecordProfile(context, contact(1))).lateValues.map(({ entry, kept }) => [entry.propertyValue, kept]);

  await feed(context, [edit(1, T0 + 5, "stage", "customer")], [edit(1, T0, "stage", "lead")]);
  expect(await late()).toEqual([["lead", "customer"]]);
  await feed(context, [edit(1, T0 + 1, "stage", "customer")]);
  expect(await late()).toEqual([]);
  await feed(context, [edit(1, T0 + 2, "stage", "lead")], [edit(1, T0 + 9, "stage", "evangelist")]);
  expect(await late()).toEqual([]);
});

test("a duplicate counts as the last arrival, however many came before it", async () => {
  const context = await newContext();
  const late = async () =>
    (await getRecordProfile(context, contact(1))).lateValues.map(({ entry }) => entry.propertyValue);
  const [lead, customer] = [edit(1, T0, "stage", "lead"), edit(1, T0 + 5, "stage", "customer")];

  await feed(context, [lead], Array(25).fill(lead), [customer]);
  expect(await late()).toEqual([]);
  await feed(context, [lead]);
  expect(await late()).toEqual(["lead"]);
  await feed(context, [customer]);
  expect(await late()).toEqual([]);
  await feed(context, [edit(1, T0 + 1, "stage", "subscriber")], [customer]);
  expect(await late()).toEqual([]);
});

test("a merge is once in the timeline of each record that it joined or made, on the page of its time", async () => {
  const context = await newContext();
  const merged = merge(2, 1, T0 + 2, { newObjectId: 3 });
  await feed(context, [merged, ...[0, 2, 4, 6].map((ms) => edit(3, T0 + ms, "n", String(ms))), merge(3, 4, T0 + 5)]);
  const page = (id, query) => getTimeline(context, notificationsQuery.parse({ ...contact(id), limit: 1, ...query }));
  const merges = async (id, query) =>
    (await everyItem((cursor) => page(id, { ...query, cursor })))
      .filter(({ kind }) => kind === "merge")
      .map(({ change }) => change);

  for (const id of [1, 2]) expect(await merges(id)).toEqual(["Merged 1, 2 into 3"]);
  expect(await merges(3)).toEqual(["Merged 3 into 4", "Merged 1, 2 into 3"]);
  expect(await merges(3, { propertyName: "n" })).toEqual([]);
});

test("an opt-out is waiting until it has an address, also once the old address was cleared", async () => {
  const context = await newContext();
  const waiting = async () =>
    (await getContactConsent(context, { portalId: PORTAL, contactId: "1" })).waiting.map(({ emailType }) => emailType);
  await feed(context, [edit(1, T0, "email", "old@example.test"), edit(1, T0 + 1, "email", "")]);
  await feed(context, [edit(1, T0 + 60_000, "hs_email_optout", "true")]);
  expect(await waiting()).toEqual(["all"]);
  await feed(context, [edit(1, T0 + 120_000, "email", "new@example.test")]);
  expect(await waiting()).toEqual([]);
});

import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { parseConfig } from "@/lib/config/parse-config";
import { chooseTypes } from "@/lib/features/tables/choose-types";
import { describeTables } from "@/lib/features/tables/describe";
import { reviewLayouts } from "@/lib/features/tables/review";
import { newHubSpot } from "../support/hubspot";
import { drain, feed, item, T0 } from "../support/notifications";
import { rowsRead } from "../support/rows-read";
import {
  define,
  feedTables,
  retryTables,
  TABLE_JOBS,
  typesOf,
  unfinished,
  valuesOf,
  withContacts,
} from "../support/tables";

const incompressible = (length) => randomBytes(length / 2).toString("hex");

test("any name gets a column, which hubspot.properties gives", async () => {
  const context = await withContacts();
  await feedTables(context);
  await context.sql`alter table hubspot.contacts add column mine text default 'kept'`;
  const [long, odd] = ["é".repeat(40), `a"; drop table ratchet.records; --$1 'b' \\`];
  const names = [
    "id",
    "more",
    "xmin",
    "primary_company_id",
    "mine",
    `${long}1`,
    `${long}2`,
    odd,
    "__proto__",
    "Up",
    "order",
  ];
  await feedTables(context, valuesOf(1, Object.fromEntries(names.map((name) => [name, `of ${name}`]))));

  const rows = await context.sql`
    select name, column_name, to_jsonb(contacts) ->> column_name as value from hubspot.properties, hubspot.contacts
    where name <> 'email'`;
  expect(rows.map(({ value }) => value).sort()).toEqual(names.map((name) => `of ${name}`).sort());
  const kept = rows.filter(({ name, column_name }) => name === column_name).map(({ name }) => name);
  expect(kept.sort()).toEqual(["Up", "__proto__", odd, "order"]);
  expect(await context.sql`select mine, more from hubspot.contacts`).toEqual([{ mine: "kept", more: null }]);
});

test("what is past the limits on columns and row size is in `more`, and an indexed value of any length is not", async () => {
  const context = await withContacts({ indexes: ["p999"] });
  const names = Array.from({ length: 1700 }, (_, n) => `p${n}`);
  const kinds = ["string", "number", "datetime", "checkbox"];
  await define(context, "0-1", Object.fromEntries(names.map((name, n) => [name, n < 800 ? kinds[n % 4] : "string"])));
  const values = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const long = incompressible(65_000);
  const records = { 1: values("1234567"), 2: { ...values("1".repeat(23)), p999: long, email: long }, 3: { p998: "x" } };
  await feedTables(context, ...Object.entries(records).map(([id, all]) => valuesOf(Number(id), all)));

  expect(await unfinished(context)).toBe(0);
  const [first] = await context.sql`select to_jsonb(contacts) as cells, more from hubspot.contacts where id = 1`;
  expect(names.filter((name) => (first.cells[name] != null) === name in first.more)).toEqual([]);
  expect(await context.sql`select id from hubspot.contacts where p999 = ${long} and email = ${long}`).toEqual([
    { id: "2" },
  ]);
  expect(await context.sql`select more from hubspot.contacts where id = 3`).toEqual([{ more: { p998: "x" } }]);
  expect(await context.sql`select column_name from hubspot.properties where name = 'p998'`).toEqual([
    { column_name: null },
  ]);

  context.config = parseConfig({ objects: { contact: { properties: "all", indexes: ["p998"] } } });
  await feedTables(context);
  expect(await context.sql`select p998, more from hubspot.contacts where id = 3`).toEqual([{ p998: "x", more: null }]);
});

test("choosing the types of many columns reads each definition a few times, not once for each column", async () => {
  const context = await withContacts();
  await define(context, "0-1", Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`p${n}`, "number"])));
  await reviewLayouts(context.db, context.config);
  const [{ id }] = await context.sql`select id::int from ratchet.layouts`;

  expect(await rowsRead(context, (counted) => chooseTypes(counted, id, "0-1"))).toBeLessThan(500 * 20);
});

test("a column that the config adds is filled from the mirror, and none is ever taken away or retyped", async () => {
  const context = await withContacts({ properties: ["city"] });
  const link = { associationType: "CONTACT_TO_COMPANY", fromObjectId: 1, toObjectId: 50, isPrimaryAssociation: true };
  await feedTables(context, [
    ...valuesOf(1, { city: "1", zip: "0150" }),
    item("contact.associationChange", undefined, T0, { ...link, associationRemoved: false }),
  ]);
  await define(context, "0-1", { city: "number" });

  context.config = parseConfig({ objects: { contact: { properties: ["zip"], links: ["company"] } } });
  await feedTables(context);
  const read = () => context.sql`select city, zip, primary_company_id from hubspot.contacts`.values();
  expect([...(await read())]).toEqual([["1", "0150", "50"]]);

  await feedTables(context, [
    item("contact.associationChange", undefined, T0 + 1, { ...link, associationRemoved: true }),
  ]);
  expect([...(await read())]).toEqual([["1", "0150", null]]);
});

test("a table or a column that a user drops is made again, with its present type", async () => {
  const context = await withContacts({ properties: ["size", "age"] });
  await feedTables(context, valuesOf(1, { size: "5", age: "6" }));
  await define(context, "0-1", { size: "number", age: "number" });

  await context.sql`alter table hubspot.contacts drop column size`;
  await feedTables(context);
  expect(await typesOf(context)).toMatchObject({ size: "numeric", age: "text" });
  expect(await context.sql`select size, more from hubspot.contacts`).toEqual([{ size: "5", more: null }]);

  await context.sql`drop table hubspot.contacts`;
  await feedTables(context);
  expect(await context.sql`select size + age as sum from hubspot.contacts`).toEqual([{ sum: "11" }]);
});

test("a name that HubSpot does not list gets no column until it has a definition or a value", async () => {
  const fake = await newHubSpot();
  const context = await withContacts({ properties: ["email", "emial", "later", "unlisted"] }, fake.environment);
  await feedTables(context, valuesOf(1, { email: "ada@example.test" }));
  expect(Object.keys(await typesOf(context)).sort()).toEqual(["email", "id", "more", "portal_id"]);
  expect([await unfinished(context), (await describeTables(context))[0].state]).toEqual([0, "current"]);

  await context.sql`update ratchet.table_columns set wanted_at = now() - interval '1 day'`;
  fake.portal.define("0-1", ["later"]);
  fake.portal.traits.set("later", { type: "number" });
  await feedTables(context, valuesOf(1, { later: "5", unlisted: "x" }));
  await retryTables(context);
  expect(await context.sql`select later + 1 as later, unlisted, more from hubspot.contacts`).toEqual([
    { later: "6", unlisted: "x", more: null },
  ]);
  expect(await context.sql`select from hubspot.properties where name = 'emial'`).toHaveLength(0);
});

test("a scope that is granted late still gives typed columns", async () => {
  const fake = await newHubSpot();
  fake.portal.define("0-1", ["size"]);
  fake.portal.traits.set("size", { type: "number" });
  const context = await withContacts({ properties: ["size"] }, fake.environment);
  fake.replyWith({ status: 403, body: {} }, /0-1/, Number.POSITIVE_INFINITY);
  await feedTables(context);
  expect(await unfinished(context)).toBe(0);

  fake.intercept = undefined;
  await drain(context, "definitions", ...TABLE_JOBS);
  expect(await typesOf(context)).toMatchObject({ size: "numeric" });
});

test("with a token a new column waits for its definition, but no row does", async () => {
  const fake = await newHubSpot();
  fake.portal.define("0-1", ["size"]);
  fake.portal.traits.set("size", { type: "number" });
  const context = await withContacts({ properties: ["size"] }, fake.environment);
  fake.replyWith({ status: 500, body: {} }, /properties/, Number.POSITIVE_INFINITY);
  await feedTables(context, valuesOf(1, { size: "5" }));
  expect(await context.sql`select more from hubspot.contacts`).toEqual([{ more: { size: "5" } }]);
  expect(await unfinished(context)).toBe(1);

  fake.intercept = undefined;
  await retryTables(context);
  expect(await typesOf(context)).toMatchObject({ size: "numeric" });
  expect(await context.sql`select size, more from hubspot.contacts`).toEqual([{ size: "5", more: null }]);
});

test("a column is text once HubSpot has been away for two minutes, if there are records to show", async () => {
  const context = await withContacts({ properties: ["size"] }, { HUBSPOT_ACCESS_TOKEN: "pat-unanswered" });
  await feedTables(context);
  await context.sql`update ratchet.table_columns set wanted_at = now() - interval '121 s'`;
  await retryTables(context);
  expect(await typesOf(context)).not.toHaveProperty("size");

  await feed(context, valuesOf(1, { size: "5" }));
  await retryTables(context);
  expect(await typesOf(context)).toMatchObject({ size: "text" });
});

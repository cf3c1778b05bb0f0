import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { emptySensitiveValues } from "@/lib/features/definitions/empty-values";
import { subjectSchema } from "@/lib/features/privacy/subject";
import { searchChore } from "@/lib/features/search/feature";
import { readSearch } from "@/lib/features/search/read-search";
import { search } from "@/lib/features/search/search";
import { followChanges } from "@/lib/features/search/write-terms";
import { hubspotUrlOf } from "@/lib/hubspot/record-links";
import { readAddress } from "@/lib/platform/pasted";
import { countLog } from "@/lib/store/walk-log";
import { newContext } from "../support/database";
import { drain, edit, edits, feed, item, merge, PORTAL, store, T0 } from "../support/notifications";
import { newReleasedDatabase } from "../support/released-database";
import { tablesHolding } from "../support/traces";

const person = (id, firstname, lastname, more) => edits("contact", id, { firstname, lastname }, more);
const idsFound = async (context, typed) =>
  (await search(context, typed)).records.map(({ objectId }) => Number(objectId));

test.each([
  ["https://app.hubspot.com/contacts/7/record/0-1/42", "0-1"],
  [" APP-EU1.HubSpot.com/contacts/7/record/2-99/42/view/1?eschref=%2Fcontacts%2F7#top\n", "2-99"],
  ["https://app.hubspot.com/contacts/7/company/42/", "0-2"],
  ["<https://app-na2.hubspot.com/help-desk/7/view/1234/ticket/42/thread/9>", "0-5"],
  [hubspotUrlOf({ portalId: "7", objectType: "0-11", objectId: "42" }), "0-11"],
])("%j opens a record", (link, objectType) => {
  expect(readSearch(link)).toEqual({ key: { portalId: "7", objectType, objectId: "42" } });
});

test.each([
  " 1234 ",
  "#1234",
  "Batch 1234",
  "1,234",
  "001234\u200B",
  "Record ID 1234",
  "“Record ID: 1234”.",
  "hs_object_id=1234",
])("%j is an id", (typed) => {
  expect(readSearch(typed)).toMatchObject({ id: "1234" });
});

test.each([
  "“mira@example.test”",
  "Mira Holt (mira@example.test)",
  "Email: mira@example.test?",
  "Can you check 'mira@example.test'. Thanks",
  "mira @ example.test",
  "**mira@example.test**",
  "[mira@example.test](mailto:mira@example.test?subject=Hi)",
])("%j is an address", (typed) => {
  expect(readSearch(typed)).toEqual({ address: "mira@example.test" });
  expect(readAddress(typed)).toBe("mira@example.test");
});

test.each(["+mira@example.test", "'mira@example.test", '"mira holt"@example.test'])(
  "%j may be meant as it is",
  (typed) => {
    expect(readAddress(` ${typed}\n`)).toBe(typed);
  },
);

test.each([
  ["“mira@example.test”", "mira@example.test"],
  ["Mira <+mira@example.test>", "+mira@example.test"],
  ["mira@example.test, noor@example.test", undefined],
  ["Mira", undefined],
])("a request to erase %j is about %s", (email, expected) => {
  expect(subjectSchema.safeParse({ email }).data?.email).toBe(expected);
});

test.each([
  ["https://app.hubspot.com/contacts/7/objects/0-1/views/all/list", "does not open one record"],
  ["9223372036854775808", "too long to be an id"],
  ["a@example.test, b@example.test", "one at a time"],
  ["3.1E+11", "A spreadsheet has rounded"],
  ["x".repeat(2001), "at most 2000 characters"],
])("a search that cannot work says why (%#)", (typed, cause) => {
  expect(() => readSearch(typed)).toThrow(cause);
});

test("a contact is found by any address that it has had, however that is typed", async () => {
  const context = await newContext();
  await feed(context, [
    ...[edit(11, T0, "email", "Old@Example.test"), edit(11, T0 + 1, "email", "mira@example.test")],
    ...[edit(11, T0, "firstname", "Mira"), edit(12, T0, "email", "mira@example.test.uk")],
  ]);
  const ids = async (typed) => (await search(context, typed)).records.map(({ objectId }) => objectId);

  for (const typed of [
    " MIRA@example.test\u00A0",
    "Mira <mira@example.test>,",
    "mailto:old@example.test",
    '"old@example.test";',
  ]) {
    expect(await ids(typed), typed).toEqual(["11"]);
  }
  expect((await search(context, "old@example.test")).records).toMatchObject([
    { name: "Mira", email: "mira@example.test", address: "old@example.test" },
  ]);
  expect(await ids("mira@")).toEqual(["11", "12"]);
  for (const typed of ["%", "_", "...", "\0", "nobody@example.test"]) expect(await ids(typed), typed).toEqual([]);

  await feed(context, [item("contact.privacyDeletion", 11, T0 + 2)]);
  expect(await ids("old@example.test")).toEqual([]);
  expect((await search(context, "11")).records).toMatchObject([{ status: "erased", name: null, email: null }]);
});

test("an id finds every record and the batch that have it", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "a", "b"), item("deal.creation", 1, T0)]);
  const { records, batches } = await search(context, "1");
  expect(records.map(({ objectType }) => objectType).sort()).toEqual(["0-1", "0-3"]);
  expect(batches).toMatchObject([{ id: "1" }]);
  expect((await search(context, `https://app.hubspot.com/contacts/${PORTAL}/deal/1`)).records).toHaveLength(1);
  expect(await search(context, "9223372036854775807")).toMatchObject({ records: [], batches: [] });
});

test("records are found by name, domain and secondary address, in every portal", async () => {
  const context = await newContext();
  await feed(context, [
    ...person(1, "Mira", "Holt"),
    ...person(2, "Mirabel", "Holtz", { portalId: 7 }),
    ...person(3, "José María", "Sørensen-Weiß"),
    ...person(4, "Seán", "O’Brien"),
    ...person(5, "太郎", "山田"),
    ...edits("company", 6, { name: "Birch & Söhne", domain: "birch-soehne.test" }),
    ...edits("company", 7, { website: "https://www.xn--bcher-kva.test/de" }),
    ...edits("deal", 8, { dealname: "Renewal 2027 @ Expo" }),
    ...edits("ticket", 9, { subject: "Can't download the invoice" }),
    ...edits("contact", 2027, { email: "kay@example.test", hs_additional_emails: "a@home.test;Kay@Work.test" }),
  ]);
  for (const [ids, ...searches] of [
    [[1, 2], "mira", "HOLT", "Holt, Mira", "mi ho", "“Mira Holt”"],
    [[2], "mirab", "holtz m"],
    [[3], "jose sorensen", "WEISS MARÍA", "Jose\u0301"],
    [[4], "o'brien", "sean obrien", "Brien"],
    [[5], "山田太郎", "太郎 山田", "山田"],
    [[6], "sohne birch", "birch-soehne.test", "https://www.Birch-Soehne.test/a?b=c", "shop.birch-soehne.test"],
    [[6], "@birch-soehne.test", "See <https://birch-soehne.test>."],
    [[7], "bücher.test", "http://xn--bcher-kva.test"],
    [[8], "Renewal 2027", "renewal 2027 @ expo"],
    [[9], "invoice", "cant download"],
    [[2027], "kay@work.test", "kay@w"],
    [[], "ira", "mira brien", "https://birch.test", "100%"],
  ]) {
    for (const typed of searches) expect.soft(await idsFound(context, typed), typed).toEqual(ids);
  }
  expect((await search(context, "kay@work.test")).records).toMatchObject([{ secondary: true }]);
});

test("a custom object goes by the property that HubSpot shows as its name", async () => {
  const context = await newContext();
  await feed(context, edits("object", 1, { plate: "RT-415", model: "Kombi" }, { objectTypeId: "2-4417" }));
  const names = async (typed) => (await search(context, typed)).records.map(({ name }) => name);
  expect(await names("rt-415")).toEqual([]);
  await context.sql`insert into ratchet.custom_types values (${PORTAL}, '2-4417', 'cars', 'Car', 'plate')`;
  expect([await names("rt-415"), await names("kombi")]).toEqual([["RT-415"], []]);
  await context.sql`update ratchet.custom_types set named_by = 'model'`;
  expect([await names("rt-415"), await names("kombi")]).toEqual([[], ["Kombi"]]);
});

test("search follows a new name, a merge, a property that turns sensitive, and an erasure", async () => {
  const context = await newContext();
  await feed(context, [...person(1, "Mira", "Holt"), ...person(2, "Ben", "Quist"), ...person(3, "Cleo", "Zorn")]);
  await searchChore.run(context);

  await feed(context, [edit(1, T0 + 1, "lastname", "Okafor"), merge(2, 1, T0 + 1, { newObjectId: 1 })]);
  expect([await idsFound(context, "holt"), await idsFound(context, "okafor")]).toEqual([[], [1]]);
  expect((await search(context, "quist")).records).toMatchObject([{ status: "merged", mergedInto: "1" }]);

  await feed(context, [item("contact.privacyDeletion", 1, T0 + 2)]);
  await drain(context, "erasures");
  for (const name of ["okafor", "quist"]) expect(await tablesHolding(context, name)).toEqual([]);

  await context.sql`insert into ratchet.definitions (portal_id, object_type, name, sensitive, empty_from)
    values (${PORTAL}, '0-1', 'lastname', true, 0)`;
  await emptySensitiveValues(context);
  await searchChore.run(context);
  expect(await context.sql`select term from ratchet.search_terms`).toEqual([{ term: "cleo" }]);
});

test("search says when it is behind, and meanwhile gives away no name that has gone", async () => {
  const context = await newContext();
  await feed(context, edits("deal", 1, { dealname: "Secret" }));
  await searchChore.run(context);
  await feed(
    context,
    Array.from({ length: 1200 }, (_, id) => edits("deal", id + 2, { dealname: `Lot${id}x` })).flat(),
    edits("deal", 1, { dealname: "Open" }, { occurredAt: T0 + 1 }),
  );
  expect(await search(context, "secret")).toMatchObject({ records: [], behind: true });

  for (let count = 0; count < 10; count++) await store(context, []);
  await searchChore.run(context);
  expect(await search(context, "open"), "an import goes first").toMatchObject({ records: [], behind: true });

  await drain(context, "batches");
  expect(await searchChore.run(context)).toBe("done");
  expect(await search(context, "open")).toMatchObject({ records: [{ objectId: "1" }], behind: false, cut: false });
  expect(await search(context, "lot")).toMatchObject({ records: { length: 50 }, cut: true });
});

test("common words that are not all tried are not reported as absent", async () => {
  const context = await newContext();
  await feed(context, person(1, "Anna", "Berg"));
  await context.sql`insert into ratchet.search_terms
    select id, 7, '0-1', word from generate_series(1, 30000) as id, unnest(array['ann', 'ber']) as word`;
  expect(await search(context, "ann ber")).toMatchObject({ records: [], cut: true });
  expect(await search(context, "anna ber")).toMatchObject({ records: [{ objectId: "1" }], cut: false });
});

test("a portal that is being purged gets no new terms", async () => {
  const context = await newContext();
  await feed(context, person(1, "Mira", "Holt"));
  await context.sql`update ratchet.portals set purged_at = now()`;
  expect(await search(context, "mira")).toMatchObject({ records: [], behind: false });
});

test("what 0.1.0 stored is found by name, and by when it occurred", async () => {
  const context = await newContext({ DATABASE_URL: await newReleasedDatabase() });
  await migrate(context.db, "db");
  const named = await context.sql`select object_id::int as id, value from ratchet.properties
    where name in ('firstname', 'lastname', 'name', 'dealname') and value is not null`;
  expect(named.length).toBeGreaterThan(0);
  for (const { id, value } of named) expect(await idsFound(context, value)).toContain(id);
  const logged = await context.sql`select from ratchet.notifications`;
  expect(await countLog(context.db, { by: "occurred", from: new Date(0) })).toBe(logged.length);
});

test("indexing reads a page of an import that the planner has no statistics for", async () => {
  const context = await newContext();
  await context.sql`insert into ratchet.portals (id) values (${PORTAL})`;
  await context.sql`insert into ratchet.records (object_id, portal_id, object_type, properties)
    select generate_series(1, 100000), ${PORTAL}, '0-1', jsonb_build_object('note', array['0', repeat('x', 700)])`;
  const read = await context.db.transaction(async (tx) => {
    await followChanges(tx, 2000);
    return tx.execute(sql`select pg_stat_get_xact_tuples_returned('ratchet.records'::regclass)
      + pg_stat_get_xact_tuples_returned('ratchet.records_changes'::regclass) as rows`);
  });
  expect(Number(read[0].rows)).toBeLessThan(5000);
});

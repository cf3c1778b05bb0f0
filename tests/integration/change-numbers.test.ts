import fc from "fast-check";
import { expect, test } from "vitest";
import { emptySensitiveValues } from "@/lib/features/definitions/empty-values";
import { transact } from "@/lib/platform/platform";
import { readChanges } from "@/lib/store/changes";
import { getRecords } from "@/lib/store/get-record";
import { lockMirror } from "@/lib/store/locks";
import { readBatch } from "@/lib/store/read-batch";
import { keyText } from "@/lib/store/record-keys";
import { writeLog, writeToMirror } from "@/lib/store/write-changes";
import { newContext } from "../support/database";
import { drain, edit, feed, item, link, merge, PORTAL, T0 } from "../support/notifications";
import { tablesHolding } from "../support/traces";
import { untilBlocked } from "../support/wait";

const id = fc.integer({ min: 1, max: 6 });
const at = fc.integer({ min: T0, max: T0 + 3 });
const made = (weight, parts, make) => ({ weight, arbitrary: fc.tuple(...parts).map((values) => make(...values)) });
const change = fc.oneof(
  made(6, [id, at, fc.constantFrom("x", "y"), fc.constantFrom("a", "b", "", "REDACTED")], edit),
  made(3, [fc.constantFrom("contact.creation", "contact.deletion", "contact.restore"), id, at], item),
  made(5, [id, id, at, fc.boolean()], link),
  made(3, [id, id, at], (into, from, at) => merge(from, into, at)),
  made(1, [id, at], (id, at) => item("contact.privacyDeletion", id, at)),
  made(1, [id, at], (id, at) => edit(id, at, "y", "secret", { isSensitive: true })),
);

const itemsOf = (list) =>
  readBatch({ id: 1, source: "hubspot", receivedAt: new Date(), body: Buffer.from(JSON.stringify(list)) }).items;

test("whoever follows the change numbers has what the API shows, after every step of any history", async () => {
  const context = await newContext();
  let portals = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(change, { minLength: 1, maxLength: 4 }), { minLength: 5 }), async (batches) => {
      const portalId = String(++portals);
      const copy = {};
      let after = 0;
      async function follow() {
        const changed = await readChanges(context.db, { portalId, after, limit: 100 });
        const records = await getRecords(context.db, changed);
        expect(changed.map(({ status }) => status)).toEqual(records.map(({ status }) => status));
        for (const record of records) copy[keyText(record)] = record;
        after = changed.at(-1)?.changeNumber ?? after;
        const keys = await context.sql`
          select portal_id as "portalId", object_type as "objectType", object_id as "objectId"
          from hubspot_records where portal_id = ${portalId}`;
        const shown = (await getRecords(context.db, keys)).map((record) => [keyText(record), record]);
        expect(copy).toEqual(Object.fromEntries(shown));
      }
      for (const batch of batches) {
        await feed(
          context,
          batch.map((one) => ({ ...one, portalId })),
        );
        await follow();
      }
      await drain(context, "erasures");
      while ((await emptySensitiveValues(context)) === "more");
      await follow();
    }),
    { seed: 20270102, numRuns: 20 },
  );
});

test("changes are read in order, across types or of one, and what changes nothing takes no number", async () => {
  const context = await newContext();
  const read = async (query) =>
    (await readChanges(context.db, { portalId: PORTAL, after: 0, limit: 10, ...query })).map(keyText);
  const [first, company, second] = [`${PORTAL}/0-1/1`, `${PORTAL}/0-2/7`, `${PORTAL}/0-1/2`];
  await feed(context, [edit(2, T0, "x", "old")], [edit(1, T0, "x", "a")], [item("company.creation", 7, T0)]);
  await feed(context, [edit(3, T0, "x", "a", { portalId: 5 })]);
  await transact(context, async (tx) =>
    writeToMirror(await lockMirror(tx, [PORTAL]), [itemsOf([edit(2, T0 + 1, "x", "synced")])[0].change]),
  );
  await feed(context, [edit(1, T0, "x", "a"), edit(1, T0 - 1, "x", "stale"), item("contact.creation", 1, T0)]);

  expect(await read()).toEqual([first, company, second]);
  expect(await read({ limit: 2 })).toEqual([first, company]);
  expect(await read({ objectType: "0-1" })).toEqual([first, second]);
  const [{ changeNumber }] = await readChanges(context.db, { portalId: PORTAL, after: 0, limit: 1 });
  expect(await read({ after: changeNumber })).toEqual([company, second]);
});

test("a value is withheld if its property turns sensitive while step 1 waits for the lock", async () => {
  const context = await newContext();
  const { writing } = await transact(context, async (tx) => {
    await lockMirror(tx, [PORTAL]);
    const writing = transact(context, (other) => writeLog(other, itemsOf([edit(1, T0, "illness", "gout")])));
    await untilBlocked(context);
    await context.sql`
      insert into ratchet.definitions (portal_id, object_type, name, sensitive) values (${PORTAL}, '0-1', 'illness', true)`;
    return { writing };
  });
  await writing;
  expect(await tablesHolding(context, "gout")).toEqual([]);
  expect([...(await context.sql`select name, withheld from ratchet.properties`)]).toEqual([
    { name: "illness", withheld: true },
  ]);
});

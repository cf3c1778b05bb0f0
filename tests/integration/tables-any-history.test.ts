import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "@/lib/config/parse-config";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { startReplay } from "@/lib/features/replay/manage";
import { closeContext } from "@/lib/ratchet";
import { readChanges } from "@/lib/store/changes";
import { getRecords } from "@/lib/store/get-record";
import { drain, feed, PORTAL } from "../support/notifications";
import { ADMIN, newSyncedPortal } from "../support/syncs";
import { retryTables, TABLE_JOBS, unfinished } from "../support/tables";

const [CONTACT, COMPANY] = ["0-1", "0-2"];
const NAMES = ["x", "y", "z"];

const step = fc.record({
  kind: fc.constantFrom(
    ...["edit", "edit", "edit", "edit", "create", "delete", "restore", "merge", "link", "link", "unlink", "erase"],
    ...["deliver", "deliver", "delay", "lose", "sync", "replay", "request", "write", "write", "follow", "follow"],
  ),
  one: fc.nat(),
  other: fc.nat(),
  name: fc.constantFrom(...NAMES),
  value: fc.constantFrom("a", "B", "é😀", '"{,}\\', "NULL", null),
});

/** A reader of the feed, which keeps the values that each record had when it came by. */
function newFollower({ db }) {
  const copy = new Map();
  let after = 0;
  async function readPage() {
    const changed = await readChanges(db, { portalId: PORTAL, objectType: CONTACT, after, limit: 3 });
    for (const { objectId, status, properties, associations } of await getRecords(db, changed)) {
      const primaries = associations.filter(({ primary }) => primary).map((link) => link.objectId);
      const values = NAMES.map((name) => properties[name]?.value ?? null);
      copy.set(objectId, { id: objectId, status, values, primaries: primaries.sort() });
    }
    after = changed.at(-1)?.changeNumber ?? after;
    return changed.length > 0;
  }
  return { readPage, records: () => [...copy.values()].sort((a, b) => a.id - b.id) };
}

async function play(steps) {
  const { context, portal, sync, skipWaits } = await newSyncedPortal();
  const declare = (properties) => parseConfig({ objects: { contact: { properties, links: ["company"] } } });
  context.config = declare(["x"]);
  portal.define(CONTACT, NAMES);
  const companies = [1, 2].map(() => portal.create(COMPANY));
  const first = ["1", "2", "3", "4"].map((value) => portal.create(CONTACT, { x: value, z: value }));
  const follower = newFollower(context);
  const [late, batchIds] = [[], await feed(context, portal.outbox.take())];

  for (const [place, { kind, one, other, name, value }] of steps.entries()) {
    if (place === steps.length >> 1) context.config = declare(NAMES);
    const every = portal.recordsOf(CONTACT);
    const live = every.filter(({ archivedAt }) => !archivedAt);
    const [contact, second, company] = [live[one % live.length], live[other % live.length], companies[other % 2]];
    const actions = {
      create: () => portal.create(CONTACT, { [name]: value }),
      edit: () => portal.edit(contact, { [name]: value }),
      delete: () => portal.delete(contact),
      restore: () => every.filter(({ archivedAt }) => archivedAt).map((deleted) => portal.restore(deleted)),
      merge: () => contact !== second && portal.merge(contact, second, { newId: one % 2 === 0 }),
      link: () => portal.link(contact, company, "primary"),
      unlink: () => contact.links.has(company) && portal.unlink(contact, company),
      erase: () => portal.erase(contact),
      deliver: async () => batchIds.push(...(await feed(context, portal.outbox.take().reverse()))),
      delay: () => late.push(portal.outbox.take()),
      lose: () => portal.outbox.take(),
      sync: () => skipWaits().then(() => sync("backfill", { objectType: "contact" })),
      replay: () => startReplay(context, ADMIN, { kind: "batch", batchId: batchIds[one % batchIds.length] }),
      request: () => requestErasure(context, ADMIN, { portalId: PORTAL, contactId: String(first[one % 4].id) }),
      write: () => Promise.all([drain(context, ...TABLE_JOBS), drain(context, "replays", "batches", "erasures")]),
      follow: () => follower.readPage(),
    };
    await (contact ? actions[kind]() : actions.create());
  }
  await feed(context, ...late, portal.outbox.take());
  await drain(context, "replays", "batches");
  for (let round = 0; round < 3; round++) await retryTables(context);
  while (await follower.readPage());
  return { context, follower };
}

test("after any history, with syncs, replays and erasures, the table and a follower of the feed equal the mirror", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 60 }), async (steps) => {
      const { context, follower } = await play(steps);
      const mirror = await context.sql`
        select object_id as id, status, jsonb_build_array(properties -> 'x', properties -> 'y', properties -> 'z') as values,
          array(
            select to_object_id::text from hubspot_associations as link
            where (link.object_type, link.object_id) = ('0-1', record.object_id) and is_primary order by 1) as primaries
        from hubspot_records as record where object_type = '0-1' order by object_id`;
      const rows = await context.sql`
        select id, jsonb_build_array(x, y, z) as values, more, primary_company_id as company from hubspot.contacts order by id`;

      expect(await unfinished(context)).toBe(0);
      expect(follower.records()).toEqual([...mirror]);
      expect([...rows]).toEqual(
        mirror
          .filter(({ status }) => status === "active")
          .map(({ id, values, primaries }) => ({
            ...{ id, values, more: null },
            company: primaries.length > 0 ? expect.toBeOneOf(primaries) : null,
          })),
      );
      await closeContext(context);
    }),
    { seed: 20270102, numRuns: 8, endOnFailure: true },
  );
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { deliveriesJob } from "@/lib/features/relay/job";
import { deleteEndpoint } from "@/lib/features/relay/manage-endpoints";
import { edit, feed, item, merge, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, deliver, newRelayContext, skipWaits } from "../support/relay";
import { closeAndCountReads } from "../support/rows-read";

const link = (from, to, at, associationRemoved, associationType = "CONTACT_TO_COMPANY") =>
  item(`${associationType.split("_")[0].toLowerCase()}.associationChange`, undefined, at, {
    ...{ fromObjectId: from, toObjectId: to, associationType, associationRemoved },
  });
// Few records, values and times, so that ties and conflicts are the rule.
const [id, at] = [fc.integer({ min: 1, max: 3 }), fc.integer({ min: T0, max: T0 + 3 })];
const changes = fc.oneof(
  {
    weight: 6,
    arbitrary: fc
      .tuple(id, at, fc.constantFrom("stage", "name"), fc.constantFrom("a", "B", "é", ""))
      .map((args) => edit(...args)),
  },
  {
    weight: 3,
    arbitrary: fc
      .tuple(fc.constantFrom("contact.creation", "contact.deletion", "contact.restore"), id, at)
      .map((args) => item(...args)),
  },
  { weight: 2, arbitrary: fc.tuple(id, at, fc.boolean()).map(([contact, ...rest]) => link(contact, 2, ...rest)) },
  {
    weight: 2,
    arbitrary: fc
      .tuple(id, at, fc.boolean())
      .map(([contact, ...rest]) => link(2, contact, ...rest, "COMPANY_TO_CONTACT")),
  },
  { weight: 1, arbitrary: at.map((time) => merge(1, 2, time)) },
);
const sourced = fc
  .tuple(changes, fc.constantFrom("API", "CRM_UI"))
  .map(([change, changeSource]) => ({ ...change, changeSource }));

const FILTERS = [
  [{}, () => true],
  [{ changeSource: "API" }, (change) => change.changeSource === "API"],
  [{ objectType: "contact" }, (change) => change.subscriptionType.startsWith("contact")],
  [{ propertyName: "stage" }, (change) => change.propertyName === "stage"],
];

/** What a handler that never looks at a timestamp makes of what it is sent. */
function unguardedCopy(items) {
  const [records, links] = [{}, new Set()];
  for (const { subscriptionType, objectId, fromObjectId, toObjectId, ...change } of items) {
    const [type, kind] = subscriptionType.split(".");
    if (kind === "associationChange") {
      links[change.associationRemoved ? "delete" : "add"](type === "contact" ? fromObjectId : toObjectId);
      continue;
    }
    records[objectId] ??= { status: "active", properties: {} };
    if (kind === "propertyChange") records[objectId].properties[change.propertyName] = change.propertyValue || null;
    else if (kind === "merge") records[change.mergedObjectIds[0]] = { status: "merged", properties: {} };
    else records[objectId].status = kind === "deletion" ? "deleted" : "active";
  }
  return { records, links: [...links].sort() };
}

test("a handler with no guard ends equal to the mirror, whatever the order, failures, ties, merges and filter", async () => {
  const context = await newRelayContext();
  let portalId = 0;
  const property = fc.asyncProperty(
    fc.array(fc.array(sourced, { minLength: 1, maxLength: 5 }), { minLength: 3, maxLength: 7 }),
    fc.constantFrom(...FILTERS),
    fc.array(fc.constantFrom("accept", "refuse", "apply, then fail"), { minLength: 3, maxLength: 6 }),
    async (drawn, [filter, passes], moods) => {
      // A repeat from another source would be a duplicate, and so pass or miss the filter by its order of arrival.
      const sources = new Map(drawn.flat().map(({ changeSource, ...what }) => [JSON.stringify(what), changeSource]));
      const batches = drawn.map((batch) =>
        batch.map(({ changeSource, ...what }) => ({ ...what, changeSource: sources.get(JSON.stringify(what)) })),
      );
      const [live, filtered] = [++portalId, ++portalId];
      const applied = [];
      const endpoint = await addEndpoint(
        context,
        { mode: "latest", filter: { ...filter, portalId: live } },
        ({ body }) => {
          const mood = moods[endpoint.requests.length - 1] ?? "accept";
          if (mood !== "refuse") applied.push(...JSON.parse(body));
          return mood === "accept" ? 200 : 500;
        },
      );
      // A second portal gets only what passes the filter: its mirror is what the handler should end with.
      for (const batch of batches) {
        await skipWaits(context, { probeOnly: true });
        await feed(context, [
          ...batch.map((change) => ({ ...change, portalId: live })),
          ...batch.filter(passes).map((change) => ({ ...change, portalId: filtered })),
        ]);
        await deliveriesJob.run(context, String(endpoint.id));
      }
      while ((await deliveriesJob.run(context, String(endpoint.id))) !== null) await skipWaits(context);
      await deleteEndpoint(context, ADMIN, endpoint.id);

      const copy = unguardedCopy(applied);
      const { sql } = context;
      const links =
        await sql`select object_id::int from hubspot_associations where portal_id = ${filtered} and object_type = '0-1' order by 1`;
      expect(copy.links).toEqual(links.map(({ object_id }) => object_id));
      const records = await sql`
        select object_id, wanted.status, wanted.properties, actual.status = 'merged' as merged
        from hubspot_records as wanted join hubspot_records as actual using (object_type, object_id)
        where wanted.portal_id = ${filtered} and actual.portal_id = ${live} and object_type = '0-1'`;
      for (const { object_id, status, properties, merged } of records) {
        const held = copy.records[object_id] ?? { status: "active", properties: {} };
        if (!merged) expect(held).toEqual({ status, properties });
        else if (status === "merged") expect(held.status).not.toBe("active");
      }
      expect(endpoint.mostInFlight).toBeLessThanOrEqual(1);
    },
  );
  await fc.assert(property, { seed: 20260921, numRuns: 20 });
});

test("an edit to a merged record is left out, but its merge and deletion are sent", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest" });
  await feed(context, [merge(1, 2, T0 + 1), item("contact.deletion", 1, T0 + 2)], [edit(1, T0, "stage", "late")]);
  await deliver(context);
  expect(endpoint.accepted().map(({ subscriptionType }) => subscriptionType)).toEqual([
    "contact.merge",
    "contact.deletion",
  ]);
  expect(await context.sql`select status from ratchet.deliveries order by id`).toEqual([
    { status: "done" },
    { status: "skipped" },
  ]);
});

test("what was read ahead yields to a newer value that overtakes it, to an erasure and to a withholding", async () => {
  const context = await newRelayContext();
  const meanwhile = {
    // By the fifth request, the deliveries up to the eleventh have been read.
    5: async () => {
      await feed(context, [
        item("contact.privacyDeletion", 7, T0 + 1),
        edit(99, T0, "p6", "REDACTED", { isSensitive: true }),
      ]);
    },
    8: async () => {
      await context.sql`update ratchet.deliveries set background = true where status = 'pending'`;
      await feed(context, [edit(10, T0 + 1, "p10", "new")]);
    },
  };
  const endpoint = await addEndpoint(context, { mode: "latest", maxItems: 1 }, async () => {
    await meanwhile[endpoint.requests.length]?.();
    return 200;
  });
  await feed(
    context,
    Array.from({ length: 11 }, (_, i) => edit(i + 1, T0, `p${i + 1}`, "old")),
  );
  await deliver(context);
  const sentOf = (id) =>
    endpoint.accepted().flatMap(({ objectId, propertyValue }) => (objectId === id && propertyValue) || []);
  expect([6, 7, 10, 11].map(sentOf)).toEqual([["REDACTED"], [], ["new"], ["old"]]);
});

test("one hot record costs a few reads of the log for each notification", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { mode: "latest" });
  const many = (make) => Array.from({ length: 1000 }, (_, i) => make(i));
  const links = (removed) => many((i) => link(1, i + 1, T0 + i + (removed ? 5000 : 0), removed));
  await feed(
    context,
    many((i) => edit(1, T0 + i, "stage", `step ${i}`)),
    links(false),
    links(true),
  );
  await context.sql`analyze`;
  await deliver(context);
  expect(endpoint.accepted()).toHaveLength(1001);

  const reads = await closeAndCountReads(context, "notifications");
  expect(reads).toBeGreaterThan(3000);
  expect(reads).toBeLessThan(60_000);
});

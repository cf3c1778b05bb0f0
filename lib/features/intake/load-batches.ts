import { setImmediate } from "node:timers/promises";
import { sql } from "drizzle-orm";
import { type Queryable, withoutJit } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { batches, faultyItems } from "@/db/schema/intake";
import { duplicates, notifications } from "@/db/schema/notifications";
import type { Config } from "@/lib/config/config";
import { isListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { readId } from "@/lib/hubspot/ids";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";
import { listPurgedPortalIds } from "@/lib/hubspot/portals";
import { transact } from "@/lib/platform/platform";
import { inBatch } from "@/lib/store/notification";
import { findPossiblePortals } from "@/lib/store/possible-portals";
import type { FaultyItem, ReadBatch } from "@/lib/store/read-batch";
import { readBatch } from "@/lib/store/read-batch";
import { bodyKey } from "@/lib/store/recent-bodies";
import { dropItems } from "./drop-items";

/** Reading lets HubSpot's requests in after this much, so that they do not wait for a whole claim. */
const BYTES_AT_A_STRETCH = 100_000;

/** Reads batches for step 1. It drops the items of purged portals, and so leaves out a batch that held nothing else. */
export async function loadBatches(context: Context, ids: readonly number[]): Promise<ReadBatch[]> {
  const [list, purged] = await Promise.all([readUnlogged(context, ids), listPurgedPortalIds(context.db)]);
  const isPurged = new Set(purged);
  const suspects = list
    .filter(({ items, faults }) => faults.length > 0 || items.some(({ change }) => isPurged.has(change.portalId)))
    .map(({ id }) => id);
  const hasChanged =
    purged.length > 0 &&
    suspects.length > 0 &&
    (await transact(context, (tx) => dropItems(tx, context, suspects, isPurged))).length > 0;
  return (hasChanged ? await readUnlogged(context, ids) : list).map((batch) => markUnlisted(context.config, batch));
}

/** Reads batches, less the items that an earlier attempt has logged. */
async function readUnlogged({ db, recentBodies }: Context, ids: readonly number[]): Promise<ReadBatch[]> {
  const itsOwn = inBatch(sql`item.id`, sql`batches.id`);
  const logged = sql<string[]>`array(
    select id from ${notifications} as item where ${itsOwn} union all select id from ${duplicates} as item where ${itsOwn})`;
  const faulty = sql<string[]>`array(select id from ${faultyItems} as item where ${itsOwn})`;
  const recent = recentBodies.take(ids);
  const isRecent = sql`${bodyKey} = any(${arrayOf([...recent.keys()], "text")})`;
  const stored = sql<Buffer>`case when ${isRecent} then '' else body end`;
  // The planner takes a batch's range of ids for a share of the whole log.
  const rows = await withoutJit(db, (tx) =>
    tx
      .select({
        id: batches.id,
        source: batches.source,
        receivedAt: batches.receivedAt,
        key: bodyKey,
        stored,
        logged,
        faulty,
      })
      .from(batches)
      .where(sql`${batches.id} = any(${arrayOf(ids, "bigint")})`)
      .orderBy(batches.id),
  );

  const list: ReadBatch[] = [];
  let bytes = 0;
  for (const row of rows) {
    const body = recent.get(row.key) ?? row.stored;
    const batch = { ...readBatch({ ...row, body }), earlierFaultIds: row.faulty.map(Number) };
    if (batch.faults.some(({ portalId }) => !portalId)) {
      batch.unreadablePortalIds.push(...(await unnamedPortalsIn(db, body)));
    }
    const done = new Set(row.logged.map(Number));
    const isNew = ({ id }: { id: number }): boolean => !done.has(id);
    list.push(
      done.size === 0 ? batch : { ...batch, items: batch.items.filter(isNew), faults: batch.faults.filter(isNew) },
    );

    bytes += body.length;
    if (bytes > BYTES_AT_A_STRETCH) bytes = await setImmediate(0);
  }
  return list;
}

/** Known beforehand, their locks are tried with the others, and not waited for while those are held. */
async function unnamedPortalsIn(db: Queryable, body: Buffer): Promise<string[]> {
  const ids = looseItems(body).flatMap(({ fields }) =>
    readId(fields.portalId) ? [] : (readId(fields.objectId) ?? []),
  );
  return [...new Set((await findPossiblePortals(db, ids)).map(({ portalId }) => portalId))];
}

function markUnlisted(config: Config, batch: ReadBatch): ReadBatch {
  if (!config.portals) return batch;
  const unlisted = batch.items.filter(({ change }) => !isListed(config, change.portalId));
  const faults = unlisted.map(
    ({ id, change }): FaultyItem => ({
      id,
      outcome: "unlisted",
      field: null,
      portalId: change.portalId,
      attemptNumber: change.attemptNumber,
      cause: `portal ${change.portalId} was not among the config's portals`,
    }),
  );
  const items = batch.items.filter(({ change }) => isListed(config, change.portalId));
  return { ...batch, items, unlisted, faults: [...batch.faults, ...faults] };
}

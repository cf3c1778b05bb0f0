import { sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { readId } from "@/lib/hubspot/ids";
import { isObject, splitBody } from "@/lib/hubspot/payloads/body";
import { namedPortals } from "@/lib/hubspot/payloads/named-portals";
import type { Transaction } from "@/lib/platform/platform";
import type { Body } from "@/lib/store/bodies";
import { batchesWithIds, lockBodies, rewriteBodies, spansOf } from "@/lib/store/bodies";
import { itemId } from "@/lib/store/notification";
import { isPurgedItem, PURGED_ITEM } from "@/lib/store/read-batch";

/**
 * Takes these portals' items out of these batches, with all that is kept by their ids, and deletes a batch that has
 * no others. Returns the ids of the batches that had some.
 */
export async function dropItems(
  tx: Transaction,
  { features }: Context,
  batchIds: readonly number[],
  portalIds: ReadonlySet<string>,
): Promise<number[]> {
  const changed: number[] = [];
  await lockBodies(tx, batchIds);
  for await (const rows of batchesWithIds(tx, batchIds)) {
    const bodies = rows.map((row) => findItems(row, portalIds)).filter(({ items }) => items.length > 0);
    if (bodies.length === 0) continue;
    const itemIds = bodies.flatMap(({ items }) => items.map(({ id }) => id));
    for (const { purge } of features.flatMap(({ tables }) => tables)) {
      if (typeof purge === "object") await purge.deleteItems?.(tx, itemIds);
    }
    const emptied = bodies.filter(({ hasOthers }) => !hasOthers).map(({ batchId }) => batchId);
    await tx.execute(sql`delete from ${batches} where id = any(${arrayOf(emptied, "bigint")})`);
    await rewriteBodies(
      tx,
      bodies.filter(({ hasOthers }) => hasOthers),
      () => PURGED_ITEM,
    );
    changed.push(...bodies.map(({ batchId }) => batchId));
  }
  await tx.execute(sql`
    update ${batches} set lane = default
    where id = any(${arrayOf(batchIds, "bigint")}) and lane = any(${arrayOf([...portalIds], "bigint")})`);
  return changed;
}

/** What cannot be read belongs to every portal that its text names. */
function findItems(batch: typeof batches.$inferSelect, portalIds: ReadonlySet<string>): Body & { hasOthers: boolean } {
  const split = splitBody(batch.source, batch.body);
  const found = { batchId: batch.id, source: batch.source, bytes: batch.body, hasOthers: false };
  const items: Body["items"] = [];
  for (const [position, span] of spansOf(batch).entries()) {
    const raw = Array.isArray(split) ? split[position] : undefined;
    if (isPurgedItem(raw)) continue;
    const stated = isObject(raw) ? readId(raw.portalId) : undefined;
    const named = stated ? [stated] : namedPortals(batch.body.subarray(...span));
    if (named.some((portalId) => portalIds.has(portalId))) items.push({ id: itemId(batch.id, position), span });
    else found.hasOthers = true;
  }
  return { ...found, items };
}

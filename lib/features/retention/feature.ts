import { and, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import { notifications } from "@/db/schema/notifications";
import type { Context, Feature } from "@/lib/features/feature";
import { tableRulesOf } from "@/lib/features/feature";
import { holdOffNewReplays } from "@/lib/features/replay/progress";
import { tolerating } from "@/lib/hubspot/faults";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import type { Chore } from "@/lib/queue/job";
import type { Holding } from "@/lib/store/locks";
import { limitWaits, lockMirror, PORTAL_BUSY } from "@/lib/store/locks";
import { idsIn, pruneCounts } from "@/lib/store/prune-log";

/** One step holds the mirror's lock, so it is about as large as one of step 1's transactions. */
const [BATCHES_AT_ONCE, ITEMS_AT_ONCE] = [500, 5000];

export const retentionChore: Chore<Context> = { name: "retention", everyMs: 600_000, run: prune };

export const retentionFeature: Feature = { tables: [], chores: [retentionChore] };

/** Deletes a step's worth of the finished history that was received before the retention period. */
async function prune(context: Context): Promise<"done" | "more"> {
  const { db, settings, log } = context;
  const days = settings.RATCHET_RETENTION_DAYS;
  if (days === undefined) return "done";
  const cutOff = sql`now() - ${days}::int * interval '24 hours'`;
  const rules = tableRulesOf(context);
  const prunings = rules.flatMap(({ prune }) => (prune === "kept" ? [] : prune));
  const unneeded = and(...prunings.map(({ needsBatch }) => needsBatch && sql`not (${needsBatch(cutOff)})`));

  const old = await db.execute<{ id: string }>(sql`
    select id from (
      select id, sum(size) over (order by received_at, id) - size as ahead from (
        select id, received_at, coalesce(size, 0) as size from ${batches} as batch
        where received_at < ${cutOff} and ${unneeded}
        order by received_at limit ${BATCHES_AT_ONCE}) as oldest
    ) as weighed where ahead < ${ITEMS_AT_ONCE}`);
  if (old.length === 0) {
    for (const { deleteOlder } of prunings) if ((await deleteOlder?.(db, cutOff)) === "more") return "more";
    await pruneCounts(db, cutOff);
    return "done";
  }

  const pruned = await transact(context, async (begun) => {
    const tx = await lockPortalsOf(begun, idsOf(old));
    // A replay takes no lock of a portal's, and may have started since. One that starts later finds the batches gone.
    await holdOffNewReplays(tx);
    const finished = await tx.execute<{ id: string }>(sql`
      select id from ${batches} as batch where id = any(${arrayOf(idsOf(old), "bigint")}) and ${unneeded} for update`);
    for (const { deleteBatches } of prunings) await deleteBatches?.(tx, idsOf(finished), context);
    return finished;
  }).catch(tolerating(PORTAL_BUSY));
  if (!pruned) return "done";
  log.debug({ batches: pruned.length }, "history pruned");
  return "more";
}

async function lockPortalsOf(tx: Transaction, batchIds: string[]): Promise<Holding<"mirror">> {
  const portals = await tx.execute<{ id: string }>(sql`
    select distinct portal_id as id from ${notifications} where id = any(${idsIn(batchIds, notifications, sql`id`)})`);
  // A long wait for one portal, with others locked, would hold up their webhooks. The next round tries again.
  limitWaits(tx, { mirrorMs: 500 });
  return lockMirror(tx, idsOf(portals));
}

function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}

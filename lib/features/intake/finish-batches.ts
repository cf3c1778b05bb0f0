import { sql } from "drizzle-orm";
import { arrayOf, rowsOf } from "@/db/fragments";
import { batches, faultyItems } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import type { Transaction } from "@/lib/platform/platform";
import type { Claim } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { all, settle } from "@/lib/queue/settle";
import { IDS_PER_BATCH } from "@/lib/store/notification";
import type { Item, ReadBatch } from "@/lib/store/read-batch";

/**
 * Records what reading these batches found, in place of what an earlier attempt did, and settles them.
 */
export async function finishBatches(
  tx: Transaction,
  context: Context,
  claim: Claim,
  list: readonly ReadBatch[],
  verdict: Verdict,
): Promise<void> {
  for (const feature of context.features.toReversed()) await feature.afterBatches?.(tx, context, list);
  const earlier = list.flatMap(({ earlierFaultIds = [] }) => earlierFaultIds);
  if (earlier.length > 0) await deleteFaults(tx, earlier);
  await recordFaults(tx, list);
  const byId = new Map(list.map((batch) => [batch.id, batch]));
  await settle(tx, claim, all([...byId.keys()], verdict), {
    size: ["integer", ([id]) => byId.get(id)?.size ?? null],
    highest_attempt_number: ["integer", ([id]) => byId.get(id)?.highestAttemptNumber ?? null],
    alone: ["boolean", () => verdict.outcome === "failed"],
  });
}

export async function deleteFaults(tx: Transaction, itemIds: readonly number[]): Promise<void> {
  await tx.execute(sql`delete from ${faultyItems} where id = any(${arrayOf(itemIds, "bigint")})`);
}

async function recordFaults(tx: Transaction, list: readonly ReadBatch[]): Promise<void> {
  const faults = list.flatMap((batch) => batch.faults);
  if (faults.length === 0) return;
  const readable = new Map(list.flatMap(({ items }) => items.map((item) => [item.id, item])));
  const given = rowsOf(faults, {
    id: ["bigint", ({ id }) => id],
    outcome: ["text", ({ outcome }) => outcome],
    field: ["text", ({ field }) => field],
    cause: ["text", ({ cause }) => cause],
    subject: ["text", ({ id }) => subjectOf(readable.get(id))],
    portal_id: ["bigint", (fault) => (readable.get(fault.id)?.change ?? fault).portalId ?? null],
    attempt_number: ["integer", (fault) => (readable.get(fault.id)?.change ?? fault).attemptNumber ?? 0],
  });
  await tx.execute(sql`
    insert into ${faultyItems} (id, outcome, field, cause, subject, portal_id, attempt_number, received_at)
    select id, outcome, field, cause, subject::jsonb, portal_id, attempt_number,
      (select received_at from ${batches} where batches.id = given.id / ${IDS_PER_BATCH})
    from ${given}`);
}

function subjectOf(item: Item | undefined): string | null {
  if (!item) return null;
  const { change, receivedAt } = item;
  return JSON.stringify({
    portal_id: change.portalId,
    object_type: change.objectType,
    kind: change.kind,
    property_name: change.kind === "propertyChange" ? change.propertyName : null,
    change_source: change.changeSource,
    occurred_at: change.occurredAt,
    received_at: receivedAt,
  });
}

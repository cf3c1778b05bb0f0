import { sql } from "drizzle-orm";
import { records as mirrored } from "@/db/schema/mirror";
import { erasures } from "@/db/schema/privacy";
import { isListed } from "@/lib/config/config";
import { addAlert } from "@/lib/features/alerts/episodes";
import type { Context } from "@/lib/features/feature";
import { logRepairs } from "@/lib/features/intake/ingest";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { ERASURE, ownChange } from "@/lib/hubspot/payloads/change";
import { audit } from "@/lib/platform/audit";
import { groupBy } from "@/lib/platform/lists";
import type { Transaction } from "@/lib/platform/platform";
import { reopen } from "@/lib/queue/queue";
import { numberErasures } from "@/lib/store/changes";
import { erasureQueue, notErased, RATCHET_ITSELF } from "@/lib/store/erased";
import type { Erasing, Holding } from "@/lib/store/locks";
import { AS_RECORD_KEY, KEY, keyText, recordRows } from "@/lib/store/record-keys";
import { withMerged } from "@/lib/store/related";
import type { Mirrored } from "@/lib/store/write-changes";

/**
 * Erases records as HubSpot would, by a privacy deletion that processors and endpoints get too. One that is erased
 * already is only scrubbed again.
 */
export async function markErased(tx: Erasing, context: Context, records: readonly RecordKey[]): Promise<void> {
  await reopen(tx, erasureQueue, sql`id in (select id from ${recordRows(records)} join ${erasures} using (${KEY}))`);
  const now = Date.now();
  const fresh = await notErased(tx, records);
  const listed = fresh.filter(({ portalId }) => isListed(context.config, portalId));
  await logRepairs(
    tx,
    context,
    listed.map((key) => ownChange(key, now, ERASURE, { kind: "privacyDeletion" })),
  );
  await markUnlisted(
    tx,
    fresh.filter(({ portalId }) => !isListed(context.config, portalId)),
  );
  tx.wake(erasureQueue.name);
}

/** Nothing is logged of a portal that the config leaves out. The mirror may have its records from when it was listed. */
async function markUnlisted(tx: Erasing, records: readonly RecordKey[]): Promise<void> {
  if (records.length === 0) return;
  const known = await tx.execute<RecordKey>(sql`
    with marked as (insert into ${erasures} (${KEY}) select * from ${recordRows(records)} on conflict do nothing returning ${KEY})
    select ${AS_RECORD_KEY} from marked join ${mirrored} using (${KEY})`);
  await numberErasures(tx, known);
}

/**
 * Marks the ids that these changes have joined to an erased one, so that nothing about them is shown, processed or sent
 * before the job has scrubbed them.
 */
export async function widenErasures(tx: Holding<"mirror">, { changes, touchesErased }: Mirrored): Promise<void> {
  if (!touchesErased) return;
  tx.wake(erasureQueue.name);
  const merged = changes.flatMap((change) =>
    change.kind === "merge"
      ? [change.survivorId, ...change.mergedIds].map((objectId) => ({ ...change, objectId }))
      : [],
  );
  const inTime = merged.toSorted((one, other) => one.occurredAt.getTime() - other.occurredAt.getTime());
  const lastMergedAt = new Map(inTime.map((merge) => [keyText(merge), merge.occurredAt]));
  // Whoever deleted a contact meant the ids that had been merged with it by then. Nobody chose to erase any other.
  const meant = changes.filter(
    (change) => change.kind === "privacyDeletion" && change.occurredAt >= (lastMergedAt.get(keyText(change)) ?? 0),
  );
  await markMergedWith(tx, meant);
  const spread = await markMergedWith(tx, merged);
  for (const [portalId, own] of groupBy(spread, (record) => record.portalId)) {
    const ids = own.map(({ objectId }) => objectId);
    await reportSpread(tx, portalId, ids);
  }
}

/** Returns the records that were not erased before. */
async function markMergedWith(tx: Holding<"mirror">, named: readonly RecordKey[]): Promise<RecordKey[]> {
  if (named.length === 0) return [];
  const erased = await tx.execute<RecordKey>(
    sql`select ${AS_RECORD_KEY} from ${recordRows(named)} join ${erasures} using (${KEY})`,
  );
  const marked = await tx.execute<RecordKey>(sql`
    insert into ${erasures} (${KEY}) select * from ${recordRows(await withMerged(tx, erased))}
    on conflict do nothing returning ${AS_RECORD_KEY}`);
  await numberErasures(tx, marked);
  return marked;
}

async function reportSpread(tx: Transaction, portalId: string, ids: string[]): Promise<void> {
  await audit(
    tx,
    RATCHET_ITSELF,
    "Erased what was merged with an erased record",
    `Portal ${portalId}: ${ids.join(", ")}`,
  );
  await addAlert(tx, {
    kind: "erasure-spread",
    subject: portalId,
    title: `A merge spread an erasure to ${ids.length === 1 ? "another record" : `${ids.length} more records`} in portal ${portalId}`,
    advice:
      "Ratchet keeps no values of a record that is merged with an erased one. The audit log has the ids: remove them from your own systems too, or if this is someone else, give them a new record in HubSpot.",
    path: "/audit",
  });
}

import { and, gt, min, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { syncs } from "@/db/schema/sync";
import { endEpisode, raiseEpisode } from "@/lib/features/alerts/episodes";
import type { Context } from "@/lib/features/feature";
import { isLabel } from "@/lib/hubspot/association-types";
import { type Change, REPAIR } from "@/lib/hubspot/payloads/change";
import { plural } from "@/lib/platform/words";
import { inPortal } from "@/lib/queue/queue";
import { countLog } from "@/lib/store/walk-log";
import type { SyncRow } from "./get-syncs";
import { syncQueue } from "./queues";
import type { Snapshot } from "./read";
import { subjectOfChange, subscribedSince } from "./seen";

/** How many of a snapshot's repairs a webhook should have brought. */
export async function countDrift(db: Queryable, sync: SyncRow, snapshot: Snapshot, repairs: Change[]): Promise<number> {
  if (repairs.length === 0) return 0;
  const { bySubject } = await subscribedSince(db, sync.portalId, snapshot.plan.objectType);
  return repairs.filter((repair) => {
    const at = repair.occurredAt.getTime();
    // In a busy portal, every hourly pass overtakes a few webhooks that are on their way.
    if (sync.scheduled && at > snapshot.cutOff) return false;
    // A classic subscription reports no labels.
    if (repair.kind === "associationChange" && isLabel(repair.associationType)) return false;
    const since = bySubject.get(subjectOfChange(repair));
    return since !== undefined && at >= since;
  }).length;
}

/** Raises an alert when a reconcile finds drift, and no other until one has found none. */
export async function reportDrift(context: Context, { kind, portalId, drift }: SyncRow): Promise<void> {
  if (kind !== "reconcile") return;
  if (drift === 0) return endEpisode(context, "drift", portalId);
  await raiseEpisode(context, {
    kind: "drift",
    subject: portalId,
    title: `A reconcile repaired ${plural(drift, "change")} that no webhook brought, in portal ${portalId}`,
    advice:
      "The mirror is right again. If this keeps happening, look on the set-up page for a missing subscription or rejected requests.",
    path: "/syncs",
  });
}

/** The log's repairs since the first of the last day's syncs that found drift; undefined if none did. */
export async function getRecentDrift(
  { db }: Context,
  portalId?: string,
): Promise<{ since: Date; repairs: number } | undefined> {
  const isRecent = sql`coalesce(${syncs.finishedAt}, now()) > now() - interval '24 hours'`;
  const [first] = await db
    .select({ since: min(syncs.createdAt) })
    .from(syncs)
    .where(and(gt(syncs.drift, 0), inPortal(syncQueue, portalId), isRecent));
  if (!first?.since) return undefined;
  const { since } = first;
  return { since, repairs: await countLog(db, { portalId, changeSource: REPAIR, by: "received", from: since }) };
}

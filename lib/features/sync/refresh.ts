import { eq, inArray } from "drizzle-orm";
import { refreshes } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import { listConnectedPortals, requireHubSpot } from "@/lib/hubspot/gateway";
import { OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { RatchetError } from "@/lib/platform/errors";
import { groupBy } from "@/lib/platform/lists";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { pendingLanes } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { all, settle } from "@/lib/queue/settle";
import { applySnapshot } from "./apply";
import { settleFault } from "./job";
import { planRecords } from "./plan";
import { refreshQueue } from "./queues";
import type { Snapshot } from "./read";
import { readWhole } from "./read";

export const NOT_IN_HUBSPOT = "HubSpot does not have this record, even among the recently deleted ones.";

/** A portal is a lane only while it is connected. The refreshes of any other wait for that, at no cost. */
export const refreshesJob: Job<Context> = {
  title: "Read records again from HubSpot",
  queue: refreshQueue,
  callsHubSpot: true,
  concurrency: 1,
  async lanes(context) {
    const waiting = await pendingLanes(context.db, refreshQueue, refreshes.portalId);
    const connected = new Set(waiting.length > 0 ? await listConnectedPortals(context) : []);
    return waiting.filter((portalId) => connected.has(portalId));
  },
  run: (context, portalId) =>
    workOn(context.db, refreshQueue, { where: eq(refreshes.portalId, portalId), limit: 100 }, async (claim) => {
      const rows = await context.db.select().from(refreshes).where(inArray(refreshes.id, claim.ids));
      for (const [objectType, ofType] of groupBy(rows, (row) => row.objectType)) {
        const part = { ...claim, ids: ofType.map(({ id }) => id) };
        await refresh(context, part, portalId, objectType, ofType).catch((error) => settleFault(context, part, error));
      }
    }),
};

/** Reconciles one record now. */
export async function refreshRecord(
  context: Context,
  actor: Actor,
  key: RecordKey,
): Promise<{ repaired: number; postponed: boolean }> {
  const { portalId, objectType, objectId } = key;
  const snapshot = await read(context, await requireHubSpot(context, portalId, "live"), objectType, [objectId]);
  if (snapshot.records.length === 0) throw new RatchetError("not-found", "not-in-hubspot", NOT_IN_HUBSPOT);
  const { repairs, postponed } = await applySnapshot(context, snapshot, {
    alongside: (tx) =>
      audit(tx, actor, "Refreshed a record", `${typeInWords(objectType)} ${objectId} in portal ${portalId}`),
  });
  return { repaired: repairs.length, postponed: postponed > 0 };
}

async function refresh(
  context: Context,
  claim: Claim,
  portalId: string,
  objectType: string,
  rows: { id: number; objectId: string }[],
): Promise<void> {
  if (objectType === OBJECT_TYPES.conversation) {
    return settle(context.db, claim, all(claim.ids, { outcome: "skipped", note: "A conversation is no CRM object." }));
  }
  const ids = rows.map(({ objectId }) => objectId);
  const snapshot = await read(context, await requireHubSpot(context, portalId), objectType, ids);
  const verdicts = rows.map(({ id, objectId }): [number, Verdict] => [
    id,
    snapshot.absentIds.includes(objectId) ? { outcome: "skipped", note: NOT_IN_HUBSPOT } : { outcome: "done" },
  ]);
  await applySnapshot(context, snapshot, { alongside: (tx) => settle(tx, claim, verdicts) });
}

async function read(context: Context, hubspot: HubSpot, objectType: string, ids: string[]): Promise<Snapshot> {
  return readWhole(context, hubspot, await planRecords(context, hubspot, objectType, { ids }), ids);
}

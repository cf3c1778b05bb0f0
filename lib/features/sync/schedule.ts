import { isDeepStrictEqual } from "node:util";
import { and, eq, gt, inArray, sql } from "drizzle-orm";
import { arrayOf, milliseconds } from "@/db/fragments";
import { portals } from "@/db/schema/hubspot";
import { polledRecords, polls, schedules, syncCoverage, syncs } from "@/db/schema/sync";
import { getDefinitions } from "@/lib/features/definitions/definitions";
import { listSyncedPortals } from "@/lib/features/definitions/job";
import type { Context } from "@/lib/features/feature";
import { requireHubSpot } from "@/lib/hubspot/gateway";
import { typeInWords } from "@/lib/hubspot/object-types";
import { isRatchetError } from "@/lib/platform/errors";
import { type Transaction, transact } from "@/lib/platform/platform";
import type { Job } from "@/lib/queue/job";
import { type Claim, isPending, type Queue, reopened } from "@/lib/queue/queue";
import { all, settle } from "@/lib/queue/settle";
import { getCoverage, notePlanned, unloadedTopics } from "./coverage";
import { declaredParts, hashOfDeclaration, unreadableProperties } from "./declared";
import type { SyncOrder, SyncRow } from "./get-syncs";
import { isTypeFault, planSync } from "./plan-sync";
import { syncQueue } from "./queues";
import { ALMOST_A_MINUTE_MS, IS_DUE, NEXT_MINUTE, workOnRecurring } from "./recurring";
import { seenTypes } from "./seen";
import { addSync, findSameBackfill } from "./start-sync";

type Schedule = typeof schedules.$inferSelect;

const scheduleQueue: Queue = { name: "schedules", table: schedules, retryWaits: [], page: "/syncs" };

/** Starts the syncs that each portal is due: every minute, and at once for a new portal or a changed config. */
export const schedulesJob: Job<Context> = {
  title: "Start the syncs that are due",
  recurring: true,
  queue: scheduleQueue,
  callsHubSpot: true,
  concurrency: 1,
  async lanes(context) {
    const synced = await listSyncedPortals(context);
    if (synced.length === 0) return [];
    const due = await context.db.execute<{ id: string }>(sql`
      select unnest(${arrayOf(synced, "bigint")}) as id
      except select portal_id from ${schedules} where declaration = ${hashOfDeclaration(context.config)} and not (${IS_DUE})`);
    return due.map(({ id }) => id);
  },
  async run(context, portalId) {
    const { db, config } = context;
    await db.execute(sql`
      insert into ${schedules} (portal_id, declaration)
      select id, ${hashOfDeclaration(config)} from ${portals} where id = ${portalId} and purged_at is null
      on conflict (portal_id) do update
      set declaration = excluded.declaration, declared_at = now(), left_out = null, ${reopened(false)}
      where schedules.declaration <> excluded.declaration`);
    return workOnRecurring(context, scheduleQueue, eq(schedules.portalId, portalId), async (claim) => {
      const [schedule] = await db.select().from(schedules).where(inArray(schedules.id, claim.ids));
      if (schedule) await startDueSyncs(context, claim, schedule);
    });
  },
};

async function startDueSyncs(context: Context, claim: Claim, schedule: Schedule): Promise<void> {
  const leftOut: string[] = [];
  const faults: unknown[] = [];
  for (const { objectType } of context.config.objects) {
    try {
      leftOut.push(...(await backfillIfDue(context, schedule, objectType)));
    } catch (error) {
      // HubSpot may fail for one type alone, which must not hold back the others.
      if (!isRatchetError(error, "hubspot-unavailable")) throw error;
      faults.push(error);
    }
  }
  await alignPolls(context, schedule.portalId);
  await reconcileIfDue(context, schedule.portalId);
  if (faults.length > 0) throw faults[0];
  const verdicts = all(claim.ids, NEXT_MINUTE);
  if (isDeepStrictEqual(leftOut, schedule.leftOut)) return settle(context.db, claim, verdicts);
  await transact(context, async (tx) => {
    await settle(tx, claim, verdicts);
    await tx.update(schedules).set({ leftOut }).where(eq(schedules.id, schedule.id));
  });
}

/**
 * Backfills what is declared of a type and not yet loaded, and returns words for what cannot be. It plans first, so a
 * part that HubSpot refuses is asked after every minute without leaving a failed sync each time.
 */
async function backfillIfDue(context: Context, schedule: Schedule, objectType: string): Promise<string[]> {
  const { db, config } = context;
  const { portalId } = schedule;
  // A backfill that failed or was cancelled is tried again after an hour, or once the config or the token is mended.
  const [busy] = await db
    .select({ warnings: syncs.warnings })
    .from(syncs)
    .where(sql`
    portal_id = ${portalId} and kind = 'backfill' and scheduled and object_type = ${objectType}
    and (${isPending()} or status <> 'done' and cause is distinct from 'hubspot-token-refused'
      and finished_at > greatest(now() - interval '1 hour', ${schedule.declaredAt.toISOString()}))`);
  if (busy) return busy.warnings;

  const defined = await getDefinitions(db, portalId, objectType);
  const unreadable = unreadableProperties(config, objectType, defined);
  const unloaded = unloadedTopics(
    declaredParts(context, objectType, defined),
    await getCoverage(db, portalId, objectType),
  );
  // A new config may name a property that is newer than the stored definitions, which planning refreshes.
  if (unloaded.length === 0 && (unreadable.length === 0 || schedule.leftOut)) return unreadable;

  const order: SyncOrder = { portalId, kind: "backfill", scheduled: true, objectType, properties: null, full: true };
  try {
    const planned = await planSync(context, await requireHubSpot(context, portalId), order);
    if (planned.plans.every(({ properties, linkedTypes }) => properties.length + linkedTypes.length === 0))
      return planned.warnings;
    await transact(context, async (tx) => {
      if (await findSameBackfill(tx, order)) return;
      await notePlanned(tx, config, order, planned.plans);
      await addSync(tx, { ...order, ...planned });
    });
    return planned.warnings;
  } catch (error) {
    if (!isTypeFault(error)) throw error;
    return [`The type ${typeInWords(objectType)} is left out. ${error.message}`];
  }
}

/**
 * Gives a poll to each declared type that has been found readable, from where its last pass began. Any other type falls
 * behind, so it loses its poll and is backfilled if it is declared again.
 */
async function alignPolls({ db, config }: Context, portalId: string): Promise<void> {
  const types = arrayOf(
    config.objects.map(({ objectType }) => objectType),
    "text",
  );
  const isUndeclared = sql`portal_id = ${portalId} and object_type <> all(${types})`;
  await db.execute(sql`
    with dropped as (delete from ${polls} where ${isUndeclared} returning object_type),
      forgotten as (delete from ${polledRecords} where portal_id = ${portalId} and object_type = any(array(table dropped))),
      unloaded as (
        update ${syncCoverage} set loaded = '{}', passed_at = null
        where portal_id = ${portalId} and object_type = any(array(table dropped)))
    insert into ${polls} (portal_id, object_type, polled_at, due_at)
    select portal_id, object_type, coalesce(passed_at, now()), now() + ${milliseconds(ALMOST_A_MINUTE_MS)} from ${syncCoverage}
    where portal_id = ${portalId} and object_type = any(${types}) on conflict do nothing`);
}

/** If the config has changed since a backfill began, what it has gained has waited for this one to end. */
export async function lookAgainAfter(tx: Transaction, { portalId, kind, createdAt }: SyncRow): Promise<void> {
  if (kind !== "backfill") return;
  await tx
    .update(schedules)
    .set({ leftOut: null, dueAt: sql`case when claim is null then now() else due_at end` })
    .where(and(eq(schedules.portalId, portalId), gt(schedules.declaredAt, createdAt)));
}

/** Every hour, first an hour after the portal is first seen. */
async function reconcileIfDue(context: Context, portalId: string): Promise<void> {
  const { db } = context;
  const hasDeclaredTypes = (await db.$count(polls, eq(polls.portalId, portalId))) > 0;
  if (!hasDeclaredTypes && (await seenTypes(db, portalId)).length === 0) return;
  const { count } = await db.execute(sql`
    insert into ${syncs} (portal_id, kind, scheduled, background)
    select id, 'reconcile', true, true from ${portals}
    where id = ${portalId} and first_seen_at <= now() - interval '1 hour' and not exists (
      select from ${syncs} where portal_id = ${portalId}
        and (${isPending()} or scheduled and kind = 'reconcile' and created_at > now() - interval '1 hour'))`);
  if (count > 0) context.wake(syncQueue.name, portalId);
}

import { and, eq, inArray, lt, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { fromEpochMs, rowsOf } from "@/db/fragments";
import { polledRecords, polls } from "@/db/schema/sync";
import { listSyncedPortals } from "@/lib/features/definitions/job";
import type { Context } from "@/lib/features/feature";
import { requireHubSpot } from "@/lib/hubspot/gateway";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { transact } from "@/lib/platform/platform";
import type { Job } from "@/lib/queue/job";
import type { Claim, Queue } from "@/lib/queue/queue";
import { all, settle } from "@/lib/queue/settle";
import { isOfType } from "@/lib/store/record-keys";
import { applySnapshot } from "./apply";
import { planPoll } from "./plan";
import { readWhole } from "./read";
import { IS_DUE, NEXT_MINUTE, workOnRecurring } from "./recurring";
import { subscribedSince } from "./seen";

type Poll = typeof polls.$inferSelect;

/** How far search usually lags, at most. The hourly reconcile finds what it shows later still. */
const OVERLAP_MS = 600_000;

const pollQueue: Queue = { name: "polls", table: polls, retryWaits: [], page: "/syncs" };

/** Each call reads one page of the records of a declared type that were modified lately. */
export const pollsJob: Job<Context> = {
  title: "Search for modified records",
  recurring: true,
  callsHubSpot: true,
  queue: pollQueue,
  concurrency: 1,
  async lanes(context) {
    if (context.config.objects.length === 0) return [];
    const due = await context.db.selectDistinct({ portalId: polls.portalId }).from(polls).where(IS_DUE);
    const synced = new Set(due.length > 0 ? await listSyncedPortals(context) : []);
    return due.map(({ portalId }) => portalId).filter((portalId) => synced.has(portalId));
  },
  run: (context, portalId) =>
    workOnRecurring(context, pollQueue, eq(polls.portalId, portalId), async (claim) => {
      const [poll] = await context.db.select().from(polls).where(inArray(polls.id, claim.ids));
      if (poll) await pollPage(context, claim, poll);
    }),
};

async function pollPage(context: Context, claim: Claim, poll: Poll): Promise<void> {
  const { portalId, objectType } = poll;
  const hubspot = await requireHubSpot(context, portalId);
  const beganAt = poll.beganAt ?? new Date();
  const since = new Date(poll.polledAt.getTime() - OVERLAP_MS);
  const { records, after } = await hubspot.searchModified(objectType, since, poll.cursor ?? undefined);
  const unread = await keepUnread(context.db, poll, records);

  async function advance(tx: Queryable): Promise<void> {
    await settle(tx, claim, all(claim.ids, after ? { outcome: "waiting", ms: 0 } : NEXT_MINUTE));
    const position = after ? { beganAt, cursor: after } : { polledAt: beganAt, beganAt: null, cursor: null };
    await tx.update(polls).set(position).where(eq(polls.id, poll.id));
    await noteRead(tx, poll, unread);
    const isBehind = and(isOfType(polledRecords, portalId, objectType), lt(polledRecords.modifiedAt, since));
    if (!after) await tx.delete(polledRecords).where(isBehind);
  }

  if (unread.length === 0) return transact(context, advance);
  const plan = await planPoll(context, portalId, objectType);
  const snapshot = await readWhole(
    context,
    hubspot,
    plan,
    unread.map(({ id }) => id),
  );
  const { bySubject } = await subscribedSince(context.db, portalId, objectType);
  await applySnapshot(context, snapshot, {
    // A webhook brings a subscribed property, and a repair beside it would have processors act twice.
    mends: ({ particulars, quiet }) =>
      quiet === true || particulars.kind !== "propertyChange" || !bySubject.has(particulars.propertyName),
    retryAbsent: true,
    alongside: advance,
  });
}

const MODIFICATION = {
  id: ["bigint", ({ id }: HubSpotRecord) => id],
  ms: ["bigint", ({ updatedAt }: HubSpotRecord) => updatedAt.getTime()],
} as const;

async function keepUnread(db: Queryable, poll: Poll, records: HubSpotRecord[]): Promise<HubSpotRecord[]> {
  if (records.length === 0) return [];
  const read = await db.execute<{ id: string }>(sql`
    select id from ${rowsOf(records, MODIFICATION)}
    where ${fromEpochMs(sql`ms`)} <= (
      select modified_at from ${polledRecords}
      where (portal_id, object_type, object_id) = (${poll.portalId}, ${poll.objectType}, given.id))`);
  const readIds = new Set(read.map(({ id }) => id));
  return records.filter(({ id }) => !readIds.has(id));
}

async function noteRead(tx: Queryable, poll: Poll, records: HubSpotRecord[]): Promise<void> {
  if (records.length === 0) return;
  await tx.execute(sql`
    insert into ${polledRecords} (portal_id, object_type, object_id, modified_at)
    select ${poll.portalId}, ${poll.objectType}, id, ${fromEpochMs(sql`ms`)} from ${rowsOf(records, MODIFICATION)}
    on conflict (portal_id, object_type, object_id) do update set modified_at = excluded.modified_at`);
}

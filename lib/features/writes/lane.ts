import { eq, inArray, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { writes, writeValues } from "@/db/schema/writes";
import type { Context } from "@/lib/features/feature";
import { UPDATES_PER_CALL } from "@/lib/hubspot/writes";
import type { ErrorSummary } from "@/lib/platform/errors";
import { lockNamed, type Transaction, transact } from "@/lib/platform/platform";
import { claimDue } from "@/lib/queue/claim";
import { type Claim, isPending, type NextDue } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { awaitRepair, GO_ON, writeQueue } from "./queue";

// Which of a lane's writes go next. A call that HubSpot leaves unanswered may mean an outage, or one record that it
// chokes on. So those records' writes are tried again apart from the others, one call for each wait, in ever smaller calls.

const MOST_WRITES = 1000;

/** Claims the writes of as many records as the next call takes, or says when to ask again. */
export async function claimNext(context: Context, lane: string): Promise<Claim | NextDue> {
  // No write passes those that another server is sending, or that wait for a rate limit, a scope or credentials.
  const busyFor = (db: Queryable): Promise<NextDue> =>
    timeUntil(db, lane, sql`(claim is not null or failures = 0 and most_records is null)`);
  return (
    (await busyFor(context.db)) ??
    transact(context, async (tx) => {
      await lockNamed(tx, `writes ${lane}`);
      return (await busyFor(tx)) ?? claimRecords(tx, lane);
    })
  );
}

/** A record's writes go together, which keeps them in order. */
async function claimRecords(tx: Transaction, lane: string): Promise<Claim | NextDue> {
  const retriesWait = (await timeUntil(tx, lane, sql`failures = 0`)) !== null;
  const due = await tx.execute<{ id: string; most: number | null }>(sql`
    select object_id as id, most from ${writes} as own, lateral (
      select min(most_records) as most from ${writes}
      where ${isPending(sql`(object_id, lane) = (own.object_id, own.lane)`)}) as record
    where ${isPending(sql`lane = ${lane} and due_at <= now()`)}
      and ${retriesWait ? sql`most_records is null and most is null` : sql`true`}
    order by background, due_at, own.id limit ${MOST_WRITES}`);
  const [first] = due;
  if (!first) return timeUntil(tx, lane, sql`true`);
  const alike = new Set(due.filter(({ most }) => most === first.most).map(({ id }) => id));
  const records = arrayOf([...alike].slice(0, first.most ?? UPDATES_PER_CALL), "bigint");
  // Written so that the planner goes by the records, and not through the whole lane.
  const where = sql`object_id = any(${records}) and (lane = ${lane}) is true`;
  const claim = await claimDue(tx, writeQueue, { where, order: sql`id + 0`, limit: MOST_WRITES });
  return claim.ids.length > 0 ? claim : LOCKED_MS;
}

/** An erasure or a replay has the rows for a moment. */
const LOCKED_MS = 20;

/** How long until the first of the matching writes that is not yet due. */
async function timeUntil(db: Queryable, lane: string, where: SQL): Promise<NextDue> {
  const [row] = await db.execute<{ ms: number | null }>(sql`
    select ceil(extract(epoch from min(due_at) - clock_timestamp()) * 1000)::float8 as ms from ${writes}
    where ${isPending(eq(writes.lane, lane))} and background in (false, true) and due_at > now() and ${where}`);
  return row?.ms == null ? null : Math.max(row.ms, 1);
}

/**
 * Notes that a call for these writes got no answer, and gives the verdict on them. If HubSpot has taken another write
 * since their last try, it is not down: the search goes on at once, and a record that was alone uses up an attempt.
 */
export async function noteUnanswered(
  tx: Transaction,
  lane: string,
  ids: number[],
  error: ErrorSummary,
): Promise<Verdict> {
  const [call] = await tx.execute<{ records: number; isRetry: boolean; isUp: boolean; since: string }>(sql`
    select records, last_try is not null as "isRetry", (taken_at > last_try) is true as "isUp",
      to_json(greatest(queued_at, taken_at)) as since
    from (
      select count(distinct object_id)::int as records, min(queued_at) as queued_at, max(unanswered_at) as last_try
      from ${writes} where ${inArray(writes.id, ids)}) as call
    left join lateral (
      select finished_at as taken_at from ${writes}
      where status = 'done' and finished_at > call.queued_at and lane = ${lane}
        and exists (select from ${writeValues} where write_id = id and sent_until is not null offset 0)
      order by finished_at desc limit 1) as latest on true`);
  const mostRecords = call?.isRetry ? Math.ceil(call.records / 2) : UPDATES_PER_CALL;
  await tx.update(writes).set({ unansweredAt: sql`now()`, mostRecords }).where(inArray(writes.id, ids));
  if (!call?.isUp) return awaitRepair(error, new Date(call?.since ?? Date.now()));
  return call.records === 1 ? { outcome: "failed", error } : GO_ON;
}

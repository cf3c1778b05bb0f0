import { desc, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { runs } from "@/db/schema/processors";
import type { Context } from "@/lib/features/feature";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import { groupBy } from "@/lib/platform/lists";
import { type Page, type PageQuery, readPage } from "@/lib/platform/page";
import type { Transaction } from "@/lib/platform/platform";
import type { ListedQueue } from "@/lib/queue/queue";
import { growingWaits, inPortal, isPending, reopened } from "@/lib/queue/queue";
import type { Notification } from "@/lib/store/notification";
import { type Match, matchAll } from "./match";

export const runQueue: ListedQueue = {
  name: "runs",
  page: "/failures",
  backlog: "runs",
  reportsOwnFailures: true,
  listing: {
    noun: "run",
    path: sql`'/notifications/' || notification_id`,
    owner: { id: sql`processor`, lead: "of" },
    notificationId: sql`notification_id`,
    members: sql`array[notification_id]`,
    overwritten: ["processor"],
  },

  table: runs,
  retryWaits: growingWaits({ first: 2000, factor: 3, longest: 3 * HOUR_MS, total: DAY_MS }),
};

/** A lane is named `processor/portal`. */
export function processorOfLane(lane: string): string {
  return lane.replace(/\/\d+$/, "");
}

/** A run that the job has claimed. */
export interface ClaimedRun {
  id: number;
  notification: Notification;
  replayed: boolean;
  /** It is to be tried by itself. */
  alone: boolean;
}

export function idsOf(list: readonly { id: number }[]): number[] {
  return list.map(({ id }) => id);
}

/** Gives each notification a run for each processor that takes it. */
export function createRuns(tx: Transaction, context: Context, notifications: readonly Notification[]): Promise<void> {
  const matches = matchAll(context.processors, notifications);
  const unmatched = notifications.length - new Set(matches.map(({ notification }) => notification)).size;
  if (unmatched > 0) context.log.debug({ count: unmatched }, "no processor matched");
  return queueRuns(tx, matches, false);
}

/** Creates runs, or starts them afresh where they exist. */
export async function queueRuns(tx: Transaction, matches: readonly Match[], background: boolean): Promise<void> {
  if (matches.length === 0) return;
  const lanes = await tx.execute<{ lane: string }>(sql`
    with queued as (
      insert into ${runs} (notification_id, processor, portal_id, background) select *, ${background} from ${rowsOfMatches(matches)}
      on conflict (notification_id, processor) do update set ${reopened(background)} returning lane)
    select distinct lane from queued`);
  for (const { lane } of lanes) tx.wake(runQueue.name, lane);
}

/** The condition that a run is for one of these matches. */
export function isRunOf(matches: readonly Match[]): SQL {
  return sql`id = any(array(
    select (select id from ${runs} where (notification_id, processor) = (given.notification_id, given.processor))
    from ${rowsOfMatches(matches)}))`;
}

function rowsOfMatches(matches: readonly Match[]): SQL {
  return rowsOf(matches, {
    notification_id: ["bigint", ({ notification }) => notification.id],
    processor: ["text", ({ processor }) => processor.name],
    portal_id: ["bigint", ({ notification }) => notification.portalId],
  });
}

export type StoredRun = typeof runs.$inferSelect;

/** The runs of these notifications, oldest first, by notification id. One that no processor matched has no entry. */
export async function getRuns(db: Queryable, notificationIds: readonly number[]): Promise<Map<number, StoredRun[]>> {
  const rows = await db
    .select()
    .from(runs)
    .where(sql`${runs.notificationId} = any(${arrayOf(notificationIds, "bigint")})`);
  rows.sort((one, other) => one.id - other.id);
  return groupBy(rows, (run) => run.notificationId);
}

/** Unfinished runs that have said what they wait for, such as HubSpot's rate limit. Newest first. */
export async function listWaitingRuns({ db }: Context, query: PageQuery, portalId?: string): Promise<Page<StoredRun>> {
  // Materialized, so that the few unfinished runs are found by their index, not by going through every run by id.
  return readPage(query, ({ before, limit }) =>
    db
      .select()
      .from(runs)
      .where(sql`id in (
      with waiting as materialized (
        select id from ${runs} where ${isPending(sql`failures = 0 and note is not null`)} and ${inPortal(runQueue, portalId)})
      select id from waiting where id < ${before} order by id desc limit ${limit})`)
      .orderBy(desc(runs.id)),
  );
}

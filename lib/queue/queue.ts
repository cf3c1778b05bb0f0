import { and, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { PgColumn, PgTable } from "drizzle-orm/pg-core";
import type { Database, Queryable } from "@/db/client";
import { arrayOf, distinctValues } from "@/db/fragments";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import type { Transaction } from "@/lib/platform/platform";

/** How long until more is due, in milliseconds: 0 for now, null for nothing waiting. */
export type NextDue = number | null;

/** The lane of a job that has only one. */
export const ONLY_LANE = "all";

/** A table with `workColumns`, and how its rows are retried, counted and shown. */
export interface Queue {
  /** A plural noun, which wake-ups, alerts and the API call it by. */
  name: string;
  table: PgTable & { id: PgColumn; portalId?: PgColumn };
  /** The condition that a row is of a portal, if its table has no `portalId` to say so. With neither, it is of none. */
  ofPortal?(portalId: string): SQL;
  /** The wait in milliseconds after each failure in a row. One failure more than it lists is final. */
  retryWaits: readonly number[];
  /** The console's page that shows its work. */
  page: string;
  /** The part of the backlog that its unfinished rows count under, if any. */
  backlog?: string;
  /** Nobody can pause it, so work that is long overdue has stopped. */
  punctual?: boolean;
  /** Which of its failures still matter, if not all. */
  matters?: SQL;
  /** Its failures raise no alert about the queue, since the processor, endpoint or channel is reported as itself. */
  reportsOwnFailures?: boolean;
  /** The queue whose kind of alert it raises, if not its own. */
  alertsAs?: string;
  /** Lists its failed rows under Failures, where they can be replayed. */
  listing?: Listing;
}

/** The SQL is about one row of the queue's table, under the table's own name. */
interface Listing {
  /** What one row is called. */
  noun: string;
  /** The console's page about it. */
  path: SQL;
  /** Whose work it is, as text, and the words that lead up to that: "to endpoint". `name` looks up what people call it. */
  owner?: { id: SQL; lead: string; name?(id: SQL): SQL };
  /** The notification that it is for, if each row is for one. */
  notificationId?: SQL;
  /** The ids of the notifications that it is about, as an array. What is about none counts as one. */
  members: SQL;
  /** Columns that a replay overwrites, besides those that every queue has. */
  overwritten?: string[];
  /** For work that needs more than its queue's columns reset. */
  reopen?(tx: Transaction, where: SQL, background: boolean): Promise<unknown>;
}

export type ListedQueue = Queue & { listing: Listing };

/** What the functions that look across all work are given. */
export interface Queues {
  db: Database;
  queues: readonly Queue[];
}

/** Rows that one caller has taken. Only the holder of the token can settle them. */
export interface Claim {
  queue: Queue;
  token: string;
  ids: number[];
  startedAt: Date;
}

/** Waits that start at `first` and grow by `factor` up to `longest`, until together they last `total`. */
export function growingWaits(plan: { first: number; factor: number; longest: number; total: number }): number[] {
  const waits: number[] = [];
  for (let wait = plan.first, sum = 0; sum < plan.total; wait = Math.min(wait * plan.factor, plan.longest)) {
    waits.push(wait);
    sum += wait;
  }
  return waits;
}

/** For waiting that uses up no attempt: the longer it has lasted, the less often the work is looked at. */
export function waitSince(start: Date, { least, most }: { least: number; most: number }): number {
  return Math.min(Math.max((Date.now() - start.getTime()) / 4, least), most);
}

/** For work that is owed, and so is not given up on within a year. */
export const YEAR_OF_WAITS = growingWaits({ first: 1000, factor: 2, longest: 6 * HOUR_MS, total: 365 * DAY_MS });

/** The condition that a row of the queue is of this portal. Without one, every row passes. */
export function inPortal({ table, ofPortal }: Queue, portalId: string | undefined): SQL {
  if (portalId === undefined) return sql`true`;
  return ofPortal?.(portalId) ?? (table.portalId ? sql`${table.portalId} = ${portalId}` : sql`false`);
}

export function isPending(where?: SQL): SQL | undefined {
  return and(sql`status = 'pending'`, where);
}

export async function nextDue(db: Queryable, { table }: Queue, where?: SQL): Promise<NextDue> {
  const first = (background: SQL): SQL =>
    sql`(select min(due_at) from ${table} where ${isPending(where)} and background = ${background})`;
  const [row] = await db.execute<{ ms: number | null }>(sql`
    select (extract(epoch from least(${first(sql`false`)}, ${first(sql`true`)}) - now()) * 1000)::float8 as ms`);
  // Rows that are due but could not be claimed are locked by someone else: look again soon, without spinning.
  return row?.ms == null ? null : Math.max(Math.ceil(row.ms), 20);
}

/** The lanes of a queue that has only one. */
export async function onlyLane(db: Queryable, queue: Queue): Promise<string[]> {
  return (await nextDue(db, queue)) === null ? [] : [ONLY_LANE];
}

/** The values of `lane` that have unfinished rows. */
export async function pendingLanes(db: Queryable, { table }: Queue, lane: PgColumn): Promise<string[]> {
  const rows = await db.execute<{ value: unknown }>(distinctValues(table, lane, sql`${isPending()}`));
  return rows.map(({ value }) => String(value));
}

export async function countPending(db: Queryable, { table }: Queue, where?: SQL): Promise<number> {
  return db.$count(table, isPending(where));
}

/**
 * The assignments that make a row due again with a fresh schedule; its attempts are kept. Whoever holds a claim on it
 * loses that claim, so what they were doing is done again.
 */
export function reopened(background: boolean | SQLWrapper): SQL {
  return sql`status = 'pending', due_at = now(), background = ${background}, claim = null, finished_at = null,
    failures = 0, cause = null, note = null`;
}

/** Makes the matching rows due again, and returns their ids. */
export async function reopen(db: Queryable, { table }: Queue, where: SQL, background = false): Promise<number[]> {
  const rows = await db.execute<{ id: string }>(
    sql`update ${table} set ${reopened(background)} where ${where} returning id`,
  );
  return rows.map((row) => Number(row.id));
}

/** Brings waiting rows forward to now, because what they waited for has happened. Returns how many. */
export async function hasten(db: Queryable, { table }: Queue, where: SQL): Promise<number> {
  const result = await db.execute(
    sql`update ${table} set due_at = now() where ${isPending(where)} and claim is null and due_at > now()`,
  );
  return result.count;
}

/** Ends the matching unfinished rows, and returns how many. Work on them that is under way cannot commit. */
export async function cancel(db: Queryable, { table }: Queue, where: SQL, note: string | null = null): Promise<number> {
  const result = await db.execute(sql`
    update ${table} set status = 'cancelled', finished_at = now(), claim = null, failures = 0, cause = null, note = ${note}
    where ${isPending(where)}`);
  return result.count;
}

/** Locks rows in the order of their ids. An update takes them in any order, so two that overlap can deadlock. */
export async function lockRows(tx: Transaction, { table }: Queue, ids: readonly number[]): Promise<void> {
  await tx.execute(sql`
    select count(*) from (select from ${table} where id = any(${arrayOf(ids, "bigint")}) order by id for update) as locked`);
}

/** The condition that a row is still to be done, by itself or by a replay. */
export const isUnfinished = sql`status in ('pending', 'failed')`;

/** The condition that a row is no longer tried. Its first half lets the index of failures serve. */
export const isOutOfRetries = sql`(failures > 0 and status = 'failed')`;

import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, milliseconds, rowsOf } from "@/db/fragments";
import type { Attempt } from "@/db/schema/jobs";
import { type ErrorSummary, isOutage, isRatchetError, RatchetError, summarize } from "@/lib/platform/errors";
import type { Platform } from "@/lib/platform/platform";
import type { Claim } from "./queue";
import type { Settled } from "./tally";
import { noteSettled } from "./tally";

/** What became of one claimed row. */
export type Verdict =
  | { outcome: "done"; detail?: Attempt["detail"] }
  | { outcome: "skipped"; note: string }
  /** Uses up an attempt. It is tried again on the queue's schedule, but not before `notBeforeMs`, unless `final`. */
  | { outcome: "failed"; error: ErrorSummary; notBeforeMs?: number; final?: boolean; detail?: Attempt["detail"] }
  /** Uses up no attempt: for a rate limit, or for long work that continues in the next call. A `cause` makes it count as stuck. */
  | { outcome: "waiting"; ms: number; note?: string; cause?: string; progressed?: boolean };

/** Gives the same verdict to many rows. */
export function all(ids: readonly number[], verdict: Verdict): [number, Verdict][] {
  return ids.map((id) => [id, verdict]);
}

/**
 * Records verdicts and ends the claim on their rows. Call it in the transaction that holds the work's writes:
 * it throws if the claim has been lost, so that those writes roll back and nothing takes effect twice.
 * `own` gives values for other columns of those rows, which spares a second update.
 */
export async function settle(
  db: Queryable,
  claim: Claim,
  verdicts: [number, Verdict][],
  own: Parameters<typeof rowsOf<[number, Verdict]>>[1] = {},
): Promise<void> {
  if (verdicts.length === 0) return;
  const timing = { at: claim.startedAt.toISOString(), ms: Date.now() - claim.startedAt.getTime() };
  const given = rowsOf(verdicts, {
    id: ["bigint", ([id]) => id],
    outcome: ["text", ([, verdict]) => verdict.outcome],
    note: ["text", ([, verdict]) => ("note" in verdict && verdict.note) || null],
    cause: ["text", ([, verdict]) => causeOf(verdict) ?? null],
    wait_ms: ["bigint", ([, verdict]) => Math.ceil(waitOf(verdict))],
    final: ["boolean", ([, verdict]) => verdict.outcome === "failed" && verdict.final === true],
    progressed: ["boolean", ([, verdict]) => verdict.outcome === "waiting" && verdict.progressed === true],
    attempt: ["text", ([, verdict]) => attemptOf(verdict, timing)],
    ...own,
  });
  const ownAssignments = Object.keys(own).map((name) => sql`${sql.identifier(name)} = given.${sql.identifier(name)},`);
  const scheduledWait = sql`(${arrayOf(claim.queue.retryWaits, "bigint")})[work.failures + 1]`;
  const retries = sql`(given.outcome = 'failed' and not given.final and ${scheduledWait} is not null)`;
  const continues = sql`(given.outcome = 'waiting' or ${retries})`;
  const unchanged = sql`(given.outcome = 'waiting' and not given.progressed)`;
  // The jitter spreads out rows that failed together. It only shortens, so the schedule's waits are upper bounds.
  const wait = sql`greatest(given.wait_ms, case when ${retries} then ${scheduledWait} * (1 - random() / 10) end)`;

  // The ids are said twice, so that the planner goes by the primary key rather than hashing the table. The token is
  // hidden in a coalesce, or it would expect one row and compare each with every verdict.
  const ids = arrayOf(
    verdicts.map(([id]) => id),
    "bigint",
  );

  const { count } = await db.execute(sql`
    update ${claim.queue.table} as work set ${sql.join(ownAssignments, sql` `)}
      claim = null,
      status = (case when ${continues} then 'pending' else given.outcome end)::ratchet.work_status,
      finished_at = case when not ${continues} then now() end,
      due_at = clock_timestamp() + ${milliseconds(wait)},
      failures = case when given.outcome = 'failed' then work.failures + 1 when ${unchanged} then work.failures else 0 end,
      cause = case when ${unchanged} and work.failures > 0 then work.cause else given.cause end,
      note = given.note,
      attempts = work.attempts || given.attempt::jsonb
    from ${given}
    where work.id = given.id and work.id = any(${ids}) and coalesce(work.claim = ${claim.token}, false)`);
  if (count !== verdicts.length) {
    throw new RatchetError("conflict", "claim-lost", "The work was taken over, reopened or cancelled meanwhile.");
  }
  for (const [id, verdict] of verdicts) noteSettled(claim, id, settledBy(verdict));
}

/** Work that is stuck has failed too, though it uses up no attempt. */
function settledBy(verdict: Verdict): Settled {
  const cause = causeOf(verdict);
  if (verdict.outcome !== "waiting") return { outcome: verdict.outcome, cause };
  return { outcome: cause ? "failed" : "continuing", cause };
}

export function isClaimLost(error: unknown): boolean {
  return isRatchetError(error, "claim-lost");
}

function causeOf(verdict: Verdict): string | undefined {
  if (verdict.outcome === "waiting") return verdict.cause;
  return verdict.outcome === "failed" ? verdict.error.code : undefined;
}

function waitOf(verdict: Verdict): number {
  if (verdict.outcome === "waiting") return verdict.ms;
  return verdict.outcome === "failed" ? (verdict.notBeforeMs ?? 0) : 0;
}

/** What to append to the row's attempts, as a JSON array. */
function attemptOf(verdict: Verdict, timing: Pick<Attempt, "at" | "ms">): string {
  if (verdict.outcome === "waiting") return "[]";
  const attempt: Attempt = {
    ...timing,
    error: "error" in verdict ? verdict.error : undefined,
    detail: "detail" in verdict ? verdict.detail : undefined,
  };
  return JSON.stringify([attempt]);
}

/**
 * Tries `attempt` on the whole list, and after a throw on each half, down to single items, so that a fault stays with
 * the item that causes it. `attempt` must undo its own writes when it throws. An outage is no item's fault.
 */
export async function isolate<Item>(
  items: readonly Item[],
  attempt: (items: readonly Item[]) => Promise<void>,
  blame: (item: Item, error: unknown) => Promise<void> | void,
): Promise<void> {
  const [first] = items;
  if (first === undefined) return;
  try {
    await attempt(items);
  } catch (error) {
    throwIfInterrupted(error);
    if (items.length === 1) return blame(first, error);
    const middle = items.length >> 1;
    await isolate(items.slice(0, middle), attempt, blame);
    await isolate(items.slice(middle), attempt, blame);
  }
}

/** An outage or a lost claim ends the call, and is blamed on no item. */
export function throwIfInterrupted(error: unknown): void {
  if (isOutage(error) || isClaimLost(error)) throw error;
}

/** Logs what a row's work threw, and uses up one of its attempts. */
export async function failRow({ db, log }: Platform, claim: Claim, id: number, error: unknown): Promise<void> {
  throwIfInterrupted(error);
  log.error({ queue: claim.queue.name, id, error }, "work failed");
  await settle(db, claim, [[id, { outcome: "failed", error: summarize(error) }]]);
}

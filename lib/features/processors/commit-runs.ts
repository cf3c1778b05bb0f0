import { and, eq, sql } from "drizzle-orm";
import { runCounts } from "@/db/schema/processors";
import type { Ending, Process, Processor } from "@/lib/config/processor";
import type { Context } from "@/lib/features/feature";
import { within } from "@/lib/platform/durations";
import { isLockWait, isRatchetError } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import type { Claim } from "@/lib/queue/queue";
import { lockRows } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { isClaimLost, settle } from "@/lib/queue/settle";
import { allowSilence } from "@/lib/queue/silent-sessions";
import type { Holding } from "@/lib/store/locks";
import { holdOffErasure, LOCK_WAIT_MS, limitLockWaits } from "@/lib/store/locks";
import { withConnection } from "./connections";
import { ProcessorFault, watchingLocks } from "./fault";
import { prepareRuns } from "./prepare-runs";
import { scrubLateTexts } from "./privacy";
import type { ClaimedRun } from "./runs";

/** Runs of one processor and one portal. */
interface RunList {
  processor: Processor;
  portalId: string;
  runs: readonly ClaimedRun[];
}

const DONE: Verdict = { outcome: "done" };
const ERASED: Verdict = { outcome: "skipped", note: "The record has been erased." };

/** Processes runs in one transaction, which also holds their status. If it throws, nothing has been written. */
export async function commitRuns(context: Context, claim: Claim, list: RunList, process: Process): Promise<Verdict[]> {
  const { processor, portalId, runs } = list;
  const { processorDb: db } = context;
  const log = context.log.child({ processor: processor.name });
  let processorHasRun = false;
  // Kept here, since the transaction throws another error if its rollback fails too.
  let fault: unknown;

  async function work(begun: Transaction): Promise<Verdict[]> {
    const tx = await holdOffErasure(begun, [portalId]);
    const backend = await lockLane(tx, list);
    const given = await prepareRuns(tx, context.config, processor, runs);
    const verdictOf = new Map(given.map(({ notification }) => [notification.id, DONE]));

    processorHasRun = given.length > 0;
    const processing = processorHasRun
      ? watchingLocks(tx, (tx) => process({ tx, runs: given, log }))
      : Promise.resolve([]);
    const endings: Ending[] = await within(processor.timeoutMs, processing).catch(async (error: unknown) => {
      if (!isLockWait(error)) fault = error;
      // A rollback would queue behind the processor's queries.
      if (isRatchetError(error, "timed-out")) {
        await context.db.execute(sql`select pg_terminate_backend(${backend})`);
      }
      throw error;
    });

    for (const { run, verdict } of endings) verdictOf.set(run.notification.id, verdict);
    const verdicts = runs.map(({ id, notification }): [number, Verdict] => [
      id,
      verdictOf.get(notification.id) ?? ERASED,
    ]);
    await recordVerdicts(tx, claim, list, verdicts);
    await scrubLateTexts(
      tx,
      endings.map(({ run }) => run.notification.id),
    );
    return verdicts.map(([, verdict]) => verdict);
  }

  try {
    const borrower = { processor: processor.name, portalId, timeoutMs: processor.timeoutMs };
    return await withConnection(db, borrower, () => transact({ ...context, db }, work));
  } catch (error) {
    if (!processorHasRun || (!fault && (isLockWait(error) || isClaimLost(error)))) throw error;
    // A processor can end its own connection. In a true outage its failure cannot be recorded, so it costs no attempt.
    throw new ProcessorFault(fault ?? error);
  }
}

async function recordVerdicts(
  tx: Transaction,
  claim: Claim,
  list: RunList,
  verdicts: [number, Verdict][],
): Promise<void> {
  // A replay may be queueing or taking back the same runs.
  await lockRows(
    tx,
    claim.queue,
    verdicts.map(([id]) => id),
  );
  await settle(tx, claim, verdicts);
  const count = (outcome: string): number => verdicts.filter(([, verdict]) => verdict.outcome === outcome).length;
  await tx
    .update(runCounts)
    .set({ done: sql`done + ${count("done")}`, skipped: sql`skipped + ${count("skipped")}` })
    .where(and(eq(runCounts.processor, list.processor.name), eq(runCounts.portalId, list.portalId)));
}

/** Makes this the lane's only transaction, and fits its time limits to the processor's. Returns its backend's id. */
async function lockLane(
  tx: Holding<"gate">,
  { processor: { name, timeoutMs }, portalId }: RunList,
): Promise<number | undefined> {
  await tx.execute(sql`
    select ${allowSilence(timeoutMs)}, set_config('statement_timeout', '0', true), ${limitLockWaits(timeoutMs + LOCK_WAIT_MS)}`);
  // With this row locked, none can overwrite what a newer run wrote on the strength of a `stale` that it read before.
  await tx
    .insert(runCounts)
    .values({ processor: name, portalId })
    .onConflictDoUpdate({ target: [runCounts.processor, runCounts.portalId], set: { lastRunAt: sql`now()` } });
  // Well inside the time-out, so that a locked table is not taken for a processor that hangs.
  const [session] = await tx.execute<{ pid: number }>(sql`
    select pg_backend_pid() as pid, ${limitLockWaits(Math.min(timeoutMs / 2, LOCK_WAIT_MS))}`);
  return session?.pid;
}

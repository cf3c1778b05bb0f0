import { eq } from "drizzle-orm";
import { replays } from "@/db/schema/replay";
import type { Context } from "@/lib/features/feature";
import { transact } from "@/lib/platform/platform";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { onlyLane, waitSince } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { failRow, settle } from "@/lib/queue/settle";
import { planOf } from "./plan";
import { lockReplay, progressOf, replayQueue, type StoredReplay } from "./progress";
import { requestSchema } from "./request";
import type { Advance } from "./stages";

/** A replay stays this far ahead, which bounds what it costs to check on its work or to cancel. */
const MOST_UNTRIED = { rows: 10_000, notifications: 100_000 };
/** While nothing moves, as behind a paused processor. */
const WAIT_MS = { least: 200, most: 600_000 };

export const replaysJob: Job<Context> = {
  title: "Replay",
  queue: replayQueue,
  concurrency: 1,
  lanes: ({ db }) => onlyLane(db, replayQueue),
  run: (context) =>
    workOn(context.db, replayQueue, { limit: 1 }, async (claim) => {
      for (const id of claim.ids) {
        await advanceReplay(context, claim, id).catch((error) => failRow(context, claim, id, error));
      }
    }),
};

/** Sees how far the work has got, and queues the next chunk if there is room. */
async function advanceReplay(context: Context, claim: Claim, id: number): Promise<void> {
  await transact(context, async (tx) => {
    const replay = await lockReplay(tx, id);
    const { counts, untried } = await progressOf(tx, context, replay);
    const stage = planOf(context, requestSchema.parse(replay.request))[replay.stage];
    const finished = !stage && untried.rows === 0;
    const hasRoom = untried.rows < MOST_UNTRIED.rows && untried.notifications < MOST_UNTRIED.notifications;
    const advance = stage && hasRoom ? await stage.advance(tx, replay) : undefined;
    const progressedAt = advance || counts.done > replay.done ? new Date() : replay.progressedAt;

    // Once all is queued, what was counted at the start and not found since, say after an erasure, leaves the total.
    const total = Math.min(replay.total, replay.queued);
    const settled = !stage && { total, exact: true, done: finished ? total : Math.min(counts.done, total) };
    await tx
      .update(replays)
      .set({ ...counts, ...(advance && movedOn(replay, advance)), ...settled, progressedAt })
      .where(eq(replays.id, id));
    const ms = advance ? 0 : waitSince(progressedAt, WAIT_MS);
    const waiting: Verdict = { outcome: "waiting", ms, progressed: true };
    await settle(tx, claim, [[id, finished ? { outcome: "done" } : waiting]]);
    if (advance && stage) tx.wake(stage.queue.name);
  });
}

function movedOn(replay: StoredReplay, { queued, untaken = 0, cursor }: Advance): Partial<StoredReplay> {
  return {
    queued: replay.queued + queued,
    total: replay.exact ? replay.total : Math.max(replay.total - untaken, replay.queued + queued),
    stage: replay.stage + Number(cursor === null),
    cursor: cursor ?? 0,
  };
}

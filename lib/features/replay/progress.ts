import { eq, sql } from "drizzle-orm";
import { batches } from "@/db/schema/intake";
import { replays } from "@/db/schema/replay";
import type { Context } from "@/lib/features/feature";
import { holdsPortal } from "@/lib/features/intake/list-batches";
import { noSuch } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { lockNamed } from "@/lib/platform/platform";
import type { Queue } from "@/lib/queue/queue";
import { YEAR_OF_WAITS } from "@/lib/queue/queue";
import { findUntried, forgetTried } from "./items";

/** A replay only queues other work, so it keeps trying until it is done or cancelled. */
export const replayQueue: Queue = {
  name: "replays",
  page: "/replays",
  punctual: true,

  table: replays,
  // One that names no portal is of every one.
  ofPortal: (portalId) => sql`case request ->> 'kind'
    when 'batch' then exists (select from ${batches} where id = (request ->> 'batchId')::bigint and ${holdsPortal(portalId)})
    else coalesce(request #>> '{range,filter,portalId}', request #>> '{failures,portalId}', ${portalId}) = ${portalId} end`,
  retryWaits: YEAR_OF_WAITS,
};

export type StoredReplay = typeof replays.$inferSelect;

/** Reads a replay, and keeps anyone else from advancing or cancelling it until the transaction ends. */
export async function lockReplay(tx: Transaction, id: number): Promise<StoredReplay> {
  // Compiling the set-based statements that follow would take longer than running them.
  await tx.execute(sql`set local jit = off`);
  const [replay] = await tx.select().from(replays).where(eq(replays.id, id)).for("update");
  if (!replay) noSuch("replay", id);
  return replay;
}

interface Progress {
  counts: Pick<StoredReplay, "done" | "failed" | "partlyFailed">;
  /** How much of its work is still to be tried. */
  untried: { rows: number; notifications: number };
}

/** A notification is done once all the work that was queued for it has been tried, and failed if any of that failed. */
export async function progressOf(tx: Transaction, context: Context, replay: StoredReplay): Promise<Progress> {
  const failing = new Set([...replay.partlyFailed, ...(await forgetTried(tx, context, replay.id))]);
  const { including: partlyFailed, ...untried } = await findUntried(tx, replay.id, [...failing]);
  // More can be queued than was counted at the start, if more has failed since.
  const tried = Math.min(replay.queued - untried.notifications, replay.total - Math.sign(untried.rows));
  const failed = replay.failed + failing.size - partlyFailed.length;
  return { counts: { done: Math.max(tried, replay.done), failed, partlyFailed }, untried };
}

/** No other transaction can start a replay until this one ends. Take it after a portal's locks. */
export async function holdOffNewReplays(tx: Transaction): Promise<void> {
  await lockNamed(tx, "replays");
}

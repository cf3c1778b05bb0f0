import { type SQL, sql } from "drizzle-orm";
import type { Context } from "@/lib/features/feature";
import { verdictFor } from "@/lib/hubspot/faults";
import { claimDue, holding } from "@/lib/queue/claim";
import type { Claim, NextDue, Queue } from "@/lib/queue/queue";
import { all, settle, throwIfInterrupted, type Verdict } from "@/lib/queue/settle";

// What schedules and polls share. Their rows never finish, and only a sweep starts them, so that a portal costs nothing
// between its minutes, and Inngest sleeps for none.

/** A minute, less the time until the next sweep. */
export const ALMOST_A_MINUTE_MS = 55_000;

export const NEXT_MINUTE: Verdict = { outcome: "waiting", ms: ALMOST_A_MINUTE_MS };

export const IS_DUE = sql`status = 'pending' and due_at <= now()`;

/** Has `work` settle one due row. If it throws, the row says why and waits, and counts as stuck from the second time. */
export async function workOnRecurring(
  context: Context,
  queue: Queue,
  where: SQL,
  work: (claim: Claim) => Promise<void>,
): Promise<NextDue> {
  const { db, log } = context;
  const claim = await claimDue(db, queue, { where, limit: 1 });
  if (claim.ids.length === 0) return null;
  await holding(db, claim, async () => {
    try {
      await work(claim);
    } catch (error) {
      throwIfInterrupted(error);
      let verdict = verdictFor(error);
      if (verdict.outcome === "failed") {
        log.warn({ queue: queue.name, error }, "could not read from HubSpot");
        const isRepeat = (await db.$count(queue.table, sql`claim = ${claim.token} and note is not null`)) > 0;
        const { code, message } = verdict.error;
        verdict = {
          outcome: "waiting",
          ms: isRepeat ? ALMOST_A_MINUTE_MS : 5000,
          note: message,
          cause: isRepeat ? code : undefined,
        };
      }
      await settle(db, claim, all(claim.ids, verdict));
    }
  });
  return 0;
}

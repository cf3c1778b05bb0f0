import { eq, inArray, sql } from "drizzle-orm";
import { purges } from "@/db/schema/purge";
import type { Context } from "@/lib/features/feature";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import { transact } from "@/lib/platform/platform";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim, ListedQueue } from "@/lib/queue/queue";
import { growingWaits, onlyLane } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { failRow, settle } from "@/lib/queue/settle";
import { addToPurgedList } from "./purged-list";
import type { PurgeStage, PurgeStep } from "./stages";
import { phasesOf } from "./stages";

export const purgeQueue: ListedQueue = {
  name: "purges",
  table: purges,
  page: "/failures",
  backlog: "batches",
  punctual: true,
  listing: { noun: "purge", path: sql`'/portals'`, members: sql`array[id]` },
  retryWaits: growingWaits({ first: 1000, factor: 2, longest: HOUR_MS, total: 365 * DAY_MS }),
};

/** Each call takes one purge one step further, and commits that step with the purge's new position. */
export const purgesJob: Job<Context> = {
  title: "Purge portals",
  queue: purgeQueue,
  concurrency: 1,
  lanes: ({ db }) => onlyLane(db, purgeQueue),
  run: (context) =>
    workOn(context.db, purgeQueue, { limit: 1 }, async (claim) => {
      for (const purge of await context.db.select().from(purges).where(inArray(purges.id, claim.ids))) {
        await takeStep(context, claim, purge).catch((error) => failRow(context, claim, purge.id, error));
      }
    }),
};

type Purge = typeof purges.$inferSelect;
type Place = Pick<Purge, "stage" | "position" | "found">;

async function takeStep(context: Context, claim: Claim, purge: Purge): Promise<void> {
  if (purge.stage === null) await addToPurgedList(context, [purge]);
  const phases = await phasesOf(context, purge.portalId);
  // At the start, or if its table has gone meanwhile, it goes on from the first.
  const stage = phases.flat().find(({ name }) => name === purge.stage);
  await transact(context, async (tx) => {
    // A user's lock on a typed table must not keep a connection, or other purges, for long.
    await tx.execute(sql`select set_config('lock_timeout', '2s', true), set_config('statement_timeout', '20s', true)`);
    const place = stage ? after(phases, stage, purge, await stage.step(tx, purge.position)) : startOf(phases[0]?.[0]);
    const verdict: Verdict = place ? { outcome: "waiting", ms: 0, progressed: true } : { outcome: "done" };
    await settle(tx, claim, [[purge.id, verdict]]);
    if (place) await tx.update(purges).set(place).where(eq(purges.id, purge.id));
  });
}

/** Undefined if nothing is left to do. */
function after(phases: PurgeStage[][], stage: PurgeStage, place: Place, step: PurgeStep): Place | undefined {
  const found = place.found || step.found === true;
  if (step.next !== undefined) return { stage: stage.name, position: step.next, found };
  const phase = phases.find((stages) => stages.includes(stage)) ?? [];
  const following = phases.flat()[phases.flat().indexOf(stage) + 1];
  return stage === phase.at(-1) ? startOf(found ? phase[0] : following) : startOf(following, found);
}

function startOf(stage: PurgeStage | undefined, found = false): Place | undefined {
  return stage && { stage: stage.name, position: 0, found };
}

import { eq, inArray } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { type Plan, syncs } from "@/db/schema/sync";
import { requireListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { verdictFor } from "@/lib/hubspot/faults";
import { requireHubSpot } from "@/lib/hubspot/gateway";
import { isRatchetError } from "@/lib/platform/errors";
import { transact } from "@/lib/platform/platform";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { pendingLanes } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { all, settle, throwIfInterrupted } from "@/lib/queue/settle";
import { applySnapshot } from "./apply";
import { notePassed, notePlanned } from "./coverage";
import type { Difference } from "./differences";
import { countDrift, reportDrift } from "./drift";
import type { SyncRow } from "./get-syncs";
import { planSync } from "./plan-sync";
import { syncQueue } from "./queues";
import { lookAgainAfter } from "./schedule";
import { nextStep, type Step } from "./steps";
import { countLeft } from "./work-list";

/** What only a person can mend, so that trying again would just hide it. */
const NEEDS_A_PERSON =
  /^(no-hubspot-token|hubspot-(token-refused|scope-missing|400)|unknown-(object-type|property)|nothing-to-load|portal-not-listed)$/;

/** Each call takes one of a portal's syncs one step further, and commits that step with the sync's new position. */
export const syncsJob: Job<Context> = {
  title: "Sync with HubSpot",
  inline: true,
  queue: syncQueue,
  callsHubSpot: true,
  concurrency: 1,
  lanes: ({ db }) => pendingLanes(db, syncQueue, syncs.portalId),
  run: (context, portalId) =>
    workOn(context.db, syncQueue, { where: eq(syncs.portalId, portalId), limit: 1 }, async (claim) => {
      const [sync] = await context.db.select().from(syncs).where(inArray(syncs.id, claim.ids));
      try {
        if (sync) await takeStep(context, claim, sync);
      } catch (error) {
        await settleFault(context, claim, error);
      }
    }),
};

export async function settleFault({ db, log }: Context, claim: Claim, error: unknown): Promise<void> {
  throwIfInterrupted(error);
  const verdict = verdictFor(error);
  if (verdict.outcome === "failed") {
    log.warn({ ids: claim.ids, error }, "could not read from HubSpot");
    verdict.final = NEEDS_A_PERSON.test(verdict.error.code);
  }
  await settle(db, claim, all(claim.ids, verdict));
}

const NEXT_PLAN = { sourcesDone: 0, cursor: null };

async function takeStep(context: Context, claim: Claim, sync: SyncRow): Promise<void> {
  requireListed(context.config, sync.portalId);
  const hubspot = await requireHubSpot(context, sync.portalId);
  const { plans } = sync;
  if (!plans) {
    const planned = await planSync(context, hubspot, sync);
    return transact(context, async (tx) => {
      await notePlanned(tx, context.config, sync, planned.plans);
      await advance(tx, claim, planned);
    });
  }

  const plan = plans[sync.plansDone];
  if (!plan) {
    // Before the sync ends, so that a crash in between repeats the report, which raises its alert only once.
    await reportDrift(context, sync);
    return transact(context, async (tx) => {
      await settle(tx, claim, all(claim.ids, { outcome: "done" }));
      await lookAgainAfter(tx, sync);
    });
  }

  try {
    const step = await nextStep(context, hubspot, sync, plan);
    if (step) return await commit(context, claim, sync, plan, step);
    await transact(context, async (tx) => {
      await notePassed(tx, sync, plan);
      await advance(tx, claim, { plansDone: sync.plansDone + 1, ...NEXT_PLAN });
    });
  } catch (error) {
    if (plans.length === 1 || !isRatchetError(error, "hubspot-scope-missing")) throw error;
    // The token has lost a scope since the sync was planned, which must not hold back the other types.
    const left = await countLeft(context.db, sync.id, plan);
    const rest = { plans: plans.filter((one) => one !== plan), total: sync.total - left.values - left.history };
    const warnings = [...sync.warnings, error.message];
    await transact(context, (tx) => advance(tx, claim, { ...rest, warnings, ...NEXT_PLAN }));
  }
}

async function commit(context: Context, claim: Claim, sync: SyncRow, plan: Plan, step: Step): Promise<void> {
  const { snapshot, save } = step;
  if (!snapshot) return transact(context, async (tx) => advance(tx, claim, await save(tx, new Set())));
  await applySnapshot(context, snapshot, {
    silent: sync.kind === "backfill",
    mends: plan.topUp ? isValueOrLink : undefined,
    retryAbsent: true,
    fullPassId: plan.full && !plan.topUp ? sync.id : undefined,
    async alongside(tx, { repairs, needHistory }) {
      await advance(tx, claim, {
        ...(await save(tx, needHistory)),
        repaired: sync.repaired + repairs.length,
        drift: sync.drift + (await countDrift(tx, sync, snapshot, repairs)),
      });
    },
  });
}

/** Any other difference that a top-up comes across is news, and must not be loaded in silence. */
function isValueOrLink({ particulars: { kind } }: Difference): boolean {
  return kind === "propertyChange" || kind === "associationChange";
}

async function advance(tx: Queryable, claim: Claim, progress: Partial<SyncRow>): Promise<void> {
  const carryOn: Verdict = { outcome: "waiting", ms: 0, progressed: true };
  await settle(tx, claim, all(claim.ids, carryOn));
  await tx.update(syncs).set(progress).where(inArray(syncs.id, claim.ids));
}

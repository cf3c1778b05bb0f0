import { and, eq, inArray, sql } from "drizzle-orm";
import { batches } from "@/db/schema/intake";
import { erasures } from "@/db/schema/privacy";
import type { Context, Erasure } from "@/lib/features/feature";
import { tableRulesOf } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { transact } from "@/lib/platform/platform";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { onlyLane } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { failRow, isolate, settle } from "@/lib/queue/settle";
import { erasureQueue } from "@/lib/store/erased";
import type { Erasing } from "@/lib/store/locks";
import { lockForErasure } from "@/lib/store/locks";
import { keyText } from "@/lib/store/record-keys";
import { withMerged } from "@/lib/store/related";
import { findKept, findUnscrubbed, valuesOf } from "@/lib/store/scrub";
import { addToErasedList } from "./erased-list";
import { findMentions } from "./mentions";

/** An erasure is not done while an older batch, which may hold the person, is still to be read. */
const isAheadOfStepOne = sql<boolean>`exists (
  select from ${batches} as batch
  where batch.status = 'pending' and batch.failures = 0 and batch.size is null and batch.received_at < erasures.erased_at)`;
const AWAIT_STEP_ONE: Verdict = { outcome: "waiting", ms: 1000, note: "Waiting for older batches to be read." };
const AWAIT_TABLES: Verdict = { outcome: "waiting", ms: 1000, note: "Waiting for the row to leave its table." };

export const erasuresJob: Job<Context> = {
  title: "Erase people",
  queue: erasureQueue,
  concurrency: 1,
  lanes: ({ db }) => onlyLane(db, erasureQueue),
  run: (context) =>
    workOn(context.db, erasureQueue, { limit: 250 }, async (claim) => {
      const claimed = await context.db.select().from(erasures).where(inArray(erasures.id, claim.ids));
      // Every try locks its portals, so one that has failed before is not searched for again among the rest.
      const suspects = claimed.filter(({ failures }) => failures > 0).map((erasure) => [erasure]);
      for (const list of [claimed.filter(({ failures }) => failures === 0), ...suspects]) {
        await isolate(
          list,
          (part) => erase(context, claim, part),
          ({ id }, error) => failRow(context, claim, id, error),
        );
      }
    }),
};

async function erase(context: Context, claim: Claim, list: readonly (RecordKey & { id: number })[]): Promise<void> {
  await addToErasedList(context, list);
  await transact(context, async (begun) => {
    const tx = await lockForErasure(
      begun,
      list.map(({ portalId }) => portalId),
    );
    const lingering = new Set<string>();
    for (const feature of context.features) {
      for (const record of (await feature.stillHolds?.(tx, list)) ?? []) lingering.add(keyText(record));
    }
    const lingeringIds = new Set(list.filter((record) => lingering.has(keyText(record))).map(({ id }) => id));
    const result = await scrub(tx, context, list);
    // A late arrival may have reopened some while this waited for the lock. That must not undo the work on the rest.
    const ids = list.map(({ id }) => id);
    const stillClaimed = await tx
      .select({ id: erasures.id, isAheadOfStepOne })
      .from(erasures)
      .where(and(inArray(erasures.id, ids), eq(erasures.claim, claim.token)));
    const verdicts = stillClaimed.map(({ id, isAheadOfStepOne }): [number, Verdict] => {
      if (result === "more") return [id, { outcome: "waiting", ms: 0, progressed: true }];
      if (lingeringIds.has(id)) return [id, AWAIT_TABLES];
      return [id, isAheadOfStepOne ? AWAIT_STEP_ONE : { outcome: "done" }];
    });
    await settle(tx, claim, verdicts);
  });
}

/** Bounds one transaction, and so how long the portal's other writers wait. */
const NOTIFICATIONS_AT_ONCE = 2000;

/** Takes one round of an erasure through every table's rule. */
export async function eraseEverywhere(tx: Erasing, context: Context, erasure: Erasure): Promise<void> {
  for (const { erase } of tableRulesOf(context)) {
    if (erase !== "holds-no-values") await erase(tx, erasure);
  }
}

/** Removes a round's worth of what is held about these records and those merged with them. */
async function scrub(tx: Erasing, context: Context, erased: readonly RecordKey[]): Promise<"done" | "more"> {
  const records = await withMerged(tx, erased);
  const logged = await findUnscrubbed(tx, records, NOTIFICATIONS_AT_ONCE);
  const isLast = logged.length < NOTIFICATIONS_AT_ONCE;
  await eraseEverywhere(tx, context, {
    records,
    itemIds: [...logged, ...(await findMentions(tx, records))],
    keptIds: await findKept(tx, records),
    values: await valuesOf(tx, records),
    isLast,
  });
  return isLast ? "done" : "more";
}

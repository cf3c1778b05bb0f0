import { eq, inArray } from "drizzle-orm";
import { batches } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { portalPurged } from "@/lib/hubspot/portals";
import { isLockWait, isRatchetError, isTooSlow, summarize } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import type { Claim } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { all, settle, throwIfInterrupted } from "@/lib/queue/settle";
import { LOCK_WAIT_MS, limitWaits, lockMirror, PORTAL_BUSY, tryLockMirror } from "@/lib/store/locks";
import type { FaultyItem, Item, ReadBatch } from "@/lib/store/read-batch";
import { finishBatches } from "./finish-batches";
import { ingest } from "./ingest";
import { lanesOf } from "./lanes";
import { loadBatches } from "./load-batches";
import { narrow } from "./narrow";

/** About ten times what a list takes when nothing is in its way. */
const allowanceMs = (items: readonly Item[]): number => Math.ceil(400 + items.length * 0.4);

/** Small lanes, together. It waits for no portal's lock and has little time, so it cannot keep others waiting for long. */
export async function ingestQuickly(context: Context, claim: Claim, lanes: readonly string[]): Promise<void> {
  let list: ReadBatch[] | undefined;
  try {
    list = await loadBatches(context, claim.ids);
    await ingestUnlocked(context, claim, list, (tx, portalIds, ms) => {
      limitWaits(tx, { statementMs: ms });
      return tryLockMirror(tx, portalIds);
    });
  } catch (error) {
    const isHeldUp = isTooSlow(error) || isLockWait(error);
    if (!isHeldUp) throwIfInterrupted(error);
    const ids = list?.map(({ id }) => id) ?? claim.ids;
    if (lanes.length === 1 && !isHeldUp) return tryEachAlone(context, claim, ids);
    for (const lane of lanes) lanesOf(context.db).stateOf(lane).pace = lanes.length > 1 ? "suspect" : "slow";
    await settle(context.db, claim, all(ids, { outcome: "waiting", ms: 0 }));
  }
}

/** One lane that is large, slow or locked. It waits a little for its portal's lock, but never while it has another's. */
export async function ingestPatiently(context: Context, claim: Claim): Promise<void> {
  let list: ReadBatch[] | undefined;
  try {
    list = await loadBatches(context, claim.ids);
    await ingestUnlocked(context, claim, list, async (tx, [first, ...others], ms) => {
      limitWaits(tx, { mirrorMs: ms });
      // `ingest` takes the lock at the last moment, so that this list is made ready while the one before it is written.
      if (first === undefined || others.length === 0) return new Set();
      const busy = await tryLockMirror(tx, [first, ...others]);
      if (busy.size <= others.length) return busy;
      await lockMirror(tx, [first]);
      return tryLockMirror(tx, others);
    });
  } catch (error) {
    const ids = list?.map(({ id }) => id) ?? claim.ids;
    if (list && isRatchetError(error, PORTAL_BUSY)) {
      return ingestUnlocked(context, claim, list, async (_, portalIds) => new Set(portalIds));
    }
    throwIfInterrupted(error);
    await tryEachAlone(context, claim, ids);
  }
}

/** One batch that has failed, or was in a list that did. */
export async function ingestAlone(context: Context, claim: Claim): Promise<void> {
  try {
    for (const batch of await loadBatches(context, claim.ids)) {
      await transact(context, async (tx) => {
        await ingestUnlessPurged(tx, context, batch.items);
        await finishBatches(tx, context, claim, [batch], { outcome: "done" });
      }).catch((error: unknown) => ingestInParts(context, claim, batch, error));
    }
  } catch (error) {
    throwIfInterrupted(error);
    context.log.error({ batchId: claim.ids[0], error }, "batch failed");
    await settle(context.db, claim, all(claim.ids, { outcome: "failed", error: summarize(error) }));
  }
}

/** Takes in all items but those of the portals that `findLocked` gives. Their batches move to those portals' lanes. */
async function ingestUnlocked(
  context: Context,
  claim: Claim,
  list: readonly ReadBatch[],
  findLocked: (tx: Transaction, portalIds: string[], allowedMs: number) => Promise<Set<string>>,
): Promise<void> {
  if (list.length === 0) return;
  const lanes = lanesOf(context.db);
  const items = list.flatMap((batch) => batch.items);
  const portalIds = portalsOf(list);
  async function write(tx: Transaction): Promise<{ free: readonly Item[]; locked: Set<string> }> {
    const locked = await findLocked(tx, portalIds, allowanceMs(items));
    const free = locked.size === 0 ? items : items.filter(({ change }) => !locked.has(change.portalId));
    await ingestUnlessPurged(tx, context, free);

    const finished: ReadBatch[] = [];
    const waiting = new Map<string, number[]>();
    for (const batch of list) {
      const portalId = locked.size > 0 ? portalsOf([batch]).find((id) => locked.has(id)) : undefined;
      if (portalId === undefined) finished.push(batch);
      else waiting.set(portalId, [...(waiting.get(portalId) ?? []), batch.id]);
    }
    if (finished.length > 0) await finishBatches(tx, context, claim, finished, { outcome: "done" });
    for (const [portalId, ids] of waiting) await awaitLock(tx, context, claim, portalId, ids);
    return { free, locked };
  }

  await lanes.afterMixedLists(portalIds, allowanceMs([]), async () => {
    const startedAt = Date.now();
    const { free, locked } = await transact(context, write);
    const pace = Date.now() - startedAt < allowanceMs(free) ? "quick" : "slow";
    for (const portalId of portalIds) {
      if (!locked.has(portalId)) Object.assign(lanes.stateOf(portalId), { pace, lockedSince: undefined });
    }
  });
}

/** It uses up no attempt. Once the wait is long, it counts as stuck, like any other wait for a lock. */
async function awaitLock(tx: Transaction, { db }: Context, claim: Claim, lane: string, ids: number[]): Promise<void> {
  const state = lanesOf(db).stateOf(lane);
  state.pace = "slow";
  state.lockedSince ??= Date.now();
  const isStuck = Date.now() - state.lockedSince > LOCK_WAIT_MS;
  await settle(tx, claim, all(ids, { outcome: "waiting", ms: 0, cause: isStuck ? "database:55P03" : undefined }));
  await tx.update(batches).set({ lane }).where(inArray(batches.id, ids));
}

/** A purge may have begun since the items were read. */
async function ingestUnlessPurged(tx: Transaction, context: Context, items: readonly Item[]): Promise<void> {
  const { purgedId } = await ingest(tx, context, items);
  if (purgedId) throw portalPurged(purgedId);
}

/** Those whose locks these batches may need. An item that is not understood may count for consent. */
function portalsOf(list: readonly ReadBatch[]): string[] {
  const portalIds = new Set<string>();
  for (const { items, unsupported, unreadablePortalIds } of list) {
    for (const { change } of [...items, ...unsupported]) portalIds.add(change.portalId);
    for (const portalId of unreadablePortalIds) portalIds.add(portalId);
  }
  return [...portalIds];
}

async function tryEachAlone(context: Context, claim: Claim, ids: number[]): Promise<void> {
  await transact(context, async (tx) => {
    await settle(tx, claim, all(ids, { outcome: "waiting", ms: 0 }));
    await tx.update(batches).set({ alone: true }).where(inArray(batches.id, ids));
  });
}

/** For a batch that failed by itself: commits the items that it can, and marks the others. */
async function ingestInParts(context: Context, claim: Claim, batch: ReadBatch, error: unknown): Promise<void> {
  throwIfInterrupted(error);
  const { db, log } = context;
  const [row] = await db.select({ failures: batches.failures }).from(batches).where(eq(batches.id, batch.id));
  const left = await narrow({ items: batch.items, error }, row?.failures ?? 0, (items) =>
    transact(context, (tx) => ingestUnlessPurged(tx, context, items)),
  );

  const failed = left.flatMap(({ items, error }): FaultyItem[] => {
    const { message } = summarize(error);
    const cause = items.length === 1 ? message : `It, or an item tried with it, failed. ${message}`;
    return items.map(({ id }) => ({ id, outcome: "failed", field: null, cause }));
  });
  const [first] = left;
  if (first) log.error({ batchId: batch.id, items: failed.length, error: first.error }, "items failed");
  const verdict: Verdict = first ? { outcome: "failed", error: summarize(first.error) } : { outcome: "done" };
  const list = [{ ...batch, faults: [...batch.faults, ...failed] }];
  await transact(context, (tx) => finishBatches(tx, context, claim, list, verdict));
}

import { and, eq, inArray, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { writes } from "@/db/schema/writes";
import type { Context } from "@/lib/features/feature";
import { listPurgedPortalIds } from "@/lib/hubspot/portals";
import { transact } from "@/lib/platform/platform";
import { holding } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import { type Claim, pendingLanes } from "@/lib/queue/queue";
import { settle, type Verdict } from "@/lib/queue/settle";
import { KEY } from "@/lib/store/record-keys";
import { SUPERSEDED } from "./get-writes";
import { claimNext, noteUnanswered } from "./lane";
import { scrubWrites } from "./privacy";
import { GO_ON, unansweredIn, withHubSpot, writeQueue } from "./queue";
import { sendValues } from "./send";
import { failValue, loadValues, redirect, saveValues, type WriteValue } from "./values";
import { typesWithWrites, writableOf } from "./writable";

const LONGEST_SEARCH_MS = 10_000;

/** Sends writes, with a lane for each portal and object type. */
export const writesJob: Job<Context> = {
  title: "Write to HubSpot",
  queue: writeQueue,
  callsHubSpot: true,
  concurrency: 1,
  pollMs: ({ config }) => (typesWithWrites(config).length > 0 ? 1000 : undefined),
  lanes: ({ db }) => pendingLanes(db, writeQueue, writes.lane),
  async run(context, lane) {
    const claim = await claimNext(context, lane);
    if (claim === null || typeof claim === "number") return claim;
    await holding(context.db, claim, () => work(context, claim, lane));
    return 0;
  },
};

async function work(context: Context, claim: Claim, lane: string): Promise<void> {
  const { db, config } = context;
  const [portalId = "", objectType = ""] = lane.split("/");
  // The caller's transaction may have outlasted the purge.
  if ((await listPurgedPortalIds(db, [portalId])).length > 0) {
    return void (await db.delete(writes).where(inArray(writes.id, claim.ids)));
  }
  await followRecords(context, claim);
  const values = await loadValues(db, claim.ids, writableOf(config, objectType));
  const open = values.filter(({ outcome }) => outcome === null);
  for (const value of open) {
    if (value.isReplaced) value.outcome = "superseded";
    else if (value.unwritable) failValue(value, "not-writable", value.unwritable);
  }
  const toSend = open.filter(({ outcome }) => outcome === null);
  const left = toSend.length > 0 ? await send(context, portalId, objectType, toSend) : GO_ON;

  await transact(context, async (tx) => {
    // An erasure or a replay may have taken some away meanwhile.
    const isOurs = and(inArray(writes.id, claim.ids), eq(writes.claim, claim.token));
    const ours = await tx.select({ id: writes.id }).from(writes).where(isOurs).orderBy(writes.id).for("update");
    const valuesOf = (id: number): WriteValue[] => values.filter(({ writeId }) => writeId === id);
    const unsent = ours.flatMap(({ id }) => valuesOf(id)).filter((value) => !toSend.includes(value));
    await saveValues(tx, unsent);
    const openIds = ours.map(({ id }) => id).filter((id) => !verdictOn(valuesOf(id)));
    const error = openIds.length > 0 && unansweredIn(left);
    const unfinished = error ? await noteUnanswered(tx, lane, openIds, error) : left;
    await settle(
      tx,
      claim,
      ours.map(({ id }) => [id, verdictOn(valuesOf(id)) ?? unfinished]),
    );
  });
}

/** A record may have been merged or erased while its write waited, or before the caller's transaction committed. */
async function followRecords(context: Context, claim: Claim): Promise<void> {
  const rows = await context.db.execute<{ id: string; status: string; survivorId: string | null }>(sql`
    select id, state.status, merged_into as "survivorId" from ${writes} as write, lateral (
      select status, merged_into from ratchet.record_states
      where (${KEY}) = (write.object_id, write.portal_id, write.object_type) offset 0) as state
    where id = any(${arrayOf(claim.ids, "bigint")}) and state.status in ('merged', 'erased')`);
  const moves = rows.flatMap(({ id, survivorId }) => (survivorId ? { id: Number(id), survivorId } : []));
  await redirect(context.db, moves);
  const erased = rows.filter(({ status }) => status === "erased").map(({ id }) => id);
  if (erased.length > 0) await transact(context, (tx) => scrubWrites(tx, erased));
}

/** Returns the verdict on whatever it leaves open. */
function send(context: Context, portalId: string, objectType: string, values: WriteValue[]): Promise<Verdict> {
  const queuedAt = new Date(Math.min(...values.map((value) => value.queuedAt)));
  const deadline = Date.now() + LONGEST_SEARCH_MS;
  const isOutOfTime = (): boolean => Date.now() > deadline && values.some(({ outcome }) => outcome !== null);
  return withHubSpot(context, { portalId, queuedAt }, async (hubspot) => {
    await sendValues({ context, hubspot, objectType, isOutOfTime }, values);
    return GO_ON;
  });
}

/** Undefined while any value is open. */
function verdictOn(values: WriteValue[]): Verdict | undefined {
  if (values.some(({ outcome }) => outcome === null)) return undefined;
  const failures = values.flatMap(({ failure }) => failure ?? []);
  if (failures[0]) {
    const message = [...new Set(failures.map(({ error }) => error.message))].join(" ");
    return { outcome: "failed", error: { ...failures[0].error, message }, final: failures.every(({ final }) => final) };
  }
  const isSuperseded = values.every(({ outcome }) => outcome === "superseded");
  return isSuperseded ? { outcome: "skipped", note: SUPERSEDED } : { outcome: "done" };
}

import { and, count, eq, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { type Plan, type recordStages, syncRecords, syncs } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import { HOUR_MS } from "@/lib/platform/durations";
import type { Chore } from "@/lib/queue/job";
import { isPending } from "@/lib/queue/queue";
import { linkOwnerOf, type Snapshot } from "./read";

// The records that a sync has found of one type, each with what is left to read of it.

export type RecordStage = (typeof recordStages)[number];

const isLeft = sql`stage <> 'done'`;

function isOf(syncId: number, { objectType }: Plan): SQL | undefined {
  return and(eq(syncRecords.syncId, syncId), eq(syncRecords.objectType, objectType));
}

/** Adds the ids and stages that a query gives. Returns how many of them are new and to be read. */
export async function addFound(tx: Queryable, syncId: number, plan: Plan, found: SQL): Promise<number> {
  const [row] = await tx.execute<{ count: number }>(sql`
    with added as (
      insert into ${syncRecords} (sync_id, object_type, object_id, stage)
      select ${syncId}, ${plan.objectType}, id, stage from (${found}) as found (id, stage)
      on conflict do nothing returning stage)
    select count(*)::int from added where ${isLeft}`);
  return row?.count ?? 0;
}

export async function countLeft(
  db: Queryable,
  syncId: number,
  plan: Plan,
): Promise<Record<Exclude<RecordStage, "done">, number>> {
  const rows = await db
    .select({ stage: syncRecords.stage, count: count() })
    .from(syncRecords)
    .where(and(isOf(syncId, plan), isLeft))
    .groupBy(syncRecords.stage);
  return { values: 0, history: 0, links: 0, ...Object.fromEntries(rows.map((row) => [row.stage, row.count])) };
}

export function listAt(
  db: Queryable,
  syncId: number,
  plan: Plan,
  stage: RecordStage,
  limit: number,
): Promise<(typeof syncRecords.$inferSelect)[]> {
  const where = and(isOf(syncId, plan), isLeft, eq(syncRecords.stage, stage));
  return db.select().from(syncRecords).where(where).orderBy(syncRecords.objectId).limit(limit);
}

/** Moves on the ids whose values have been asked for. Returns how many of them now count as read. */
export async function noteValuesRead(
  tx: Queryable,
  syncId: number,
  ids: string[],
  snapshot: Snapshot,
  needHistory: Set<string>,
): Promise<number> {
  const { plan, records, absentIds } = snapshot;
  const byId = new Map(records.flatMap((record) => [record.id, ...record.mergedIds].map((id) => [id, record])));
  const moves = ids.map((id) => {
    const record = byId.get(id);
    if (record && needHistory.has(record.id)) return { id, stage: "history" };
    const owner = record && plan.linkedTypes.length > 0 ? linkOwnerOf(record) : undefined;
    return { id, stage: owner ? "links" : "done", owner };
  });
  const given = rowsOf(moves, {
    id: ["bigint", ({ id }) => id],
    stage: ["text", ({ stage }) => stage],
    owner: ["text", ({ owner }) => (owner ? JSON.stringify(owner) : null)],
  });
  // An upsert goes by the key, whereas an update from a list would scan this sync's rows until they have statistics.
  await tx.execute(sql`
    insert into ${syncRecords} (sync_id, object_type, object_id, stage, owner)
    select ${syncId}, ${plan.objectType}, id, stage, owner::jsonb from ${given}
    on conflict (sync_id, object_type, object_id) do update set stage = excluded.stage, owner = excluded.owner`);
  return moves.filter(({ stage }) => stage !== "history").length - absentIds.length;
}

export async function noteLinksRead(tx: Queryable, syncId: number, plan: Plan, ids: string[]): Promise<void> {
  const where = and(isOf(syncId, plan), isLeft, sql`stage = 'links' and object_id = any(${arrayOf(ids, "bigint")})`);
  await tx.update(syncRecords).set({ stage: "done", owner: null }).where(where);
}

export const dropEndedWorkLists: Chore<Context> = {
  name: "drop-ended-work-lists",
  everyMs: HOUR_MS,
  async run({ db }) {
    const dropped = await db.execute(sql`
      delete from ${syncRecords} where ctid = any(array(
        select ctid from ${syncRecords} where sync_id not in (select id from ${syncs} where ${isPending()}) limit 50000))`);
    return dropped.count > 0 ? "more" : "done";
  },
};

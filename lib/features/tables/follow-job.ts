import { and, eq, type SQL, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { portals } from "@/db/schema/hubspot";
import { records } from "@/db/schema/mirror";
import { refusedRows, tableCursors } from "@/db/schema/tables";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Change, RecordKey } from "@/lib/hubspot/payloads/change";
import { isTooSlow } from "@/lib/platform/errors";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { reopened } from "@/lib/queue/queue";
import { all, settle } from "@/lib/queue/settle";
import { numberDependents } from "@/lib/store/changes";
import type { Holding } from "@/lib/store/locks";
import type { Mirrored } from "@/lib/store/write-changes";
import { layoutStates } from "./layout";
import { cursorQueue, delay, refusalQueue, transactOnTables } from "./queues";
import { readRecords } from "./read-records";
import type { SourceRecord } from "./row";
import type { TableLane, Writer } from "./write-rows";
import { BUSY_MS, beginWriting, writeRows } from "./write-rows";

const PAGE_SIZE = 2000;

/** A query for the lanes that have rows to write. It goes by the mirror itself, so step 1 has nothing to queue. */
export const lanesBehind: SQL = sql`
  select states.layout_id, name, portals.id as portal_id, cursors.id as cursor_id, cause
  from ${layoutStates} as states cross join ${portals}
  left join ${tableCursors} as cursors on (cursors.layout_id, cursors.portal_id) = (states.layout_id, portals.id)
  where state = 'made' and purged_at is null and (refill_below is not null or cause is not null or coalesce(cursors.change_number, 0) < (
    select max(change_number) from ${records} where (portal_id, object_type) = (portals.id, states.object_type)))`;

/** Each table follows the feed of its type, with a cursor and a lane for each portal. */
export const tablesJob: Job<Context> = {
  queue: cursorQueue,
  title: "Write rows to tables",
  inline: true,
  concurrency: 1,
  behind: () => ({ backlog: "batches", rows: lanesBehind }),
  async lanes({ db }) {
    const rows = await db.execute<{ name: string; portal_id: string }>(lanesBehind);
    return rows.map(({ name, portal_id }) => laneName(name, portal_id));
  },
  async run(context, lane) {
    const [name, portalId = "0"] = lane.split("/");
    const [behind] = await context.db.execute<{ layoutId: number }>(sql`
      with behind as (select * from (${lanesBehind}) as lanes where name = ${name} and portal_id = ${portalId}),
      begun as (
        insert into ${tableCursors} (layout_id, portal_id) select layout_id, portal_id from behind where cursor_id is null
        on conflict do nothing)
      select layout_id::int as "layoutId" from behind`);
    if (!behind) return null;
    const { layoutId } = behind;
    const where = and(eq(tableCursors.layoutId, layoutId), eq(tableCursors.portalId, portalId));
    return workOn(context.db, cursorQueue, { where, limit: 1 }, (claim) =>
      follow(context, claim, { layoutId, portalId }),
    );
  },
};

function laneName(table: string, portalId: string): string {
  return `${table}/${portalId}`;
}

export async function wakeTables(tx: Holding<"mirror">, { config }: Context, { changes }: Mirrored): Promise<void> {
  if (config.objects.length === 0) return;
  // Whether a company is active decides `primary_company_id` in other records' rows.
  const companies = changes.filter(({ objectType }) => objectType === OBJECT_TYPES.company).flatMap(withNewStatus);
  await numberDependents(tx, companies);
  for (const { table, objectType } of config.objects) {
    const portalIds = new Set<string>();
    for (const change of changes) {
      const isOtherEnd = change.kind === "associationChange" && change.toObjectType === objectType;
      if (isOtherEnd || change.objectType === objectType) portalIds.add(change.portalId);
    }
    for (const portalId of portalIds) tx.wake(cursorQueue.name, laneName(table, portalId));
  }
}

function withNewStatus(change: Change): RecordKey[] {
  if (change.kind === "merge") return change.mergedIds.map((objectId) => ({ ...change, objectId }));
  return ["deletion", "restore", "privacyDeletion"].includes(change.kind) ? [change] : [];
}

async function follow(context: Context, claim: Claim, lane: TableLane): Promise<void> {
  const isClaimed = sql`id = ${claim.ids[0]}`;
  try {
    await transactOnTables(context, async (tx) => {
      const writer = await beginWriting(tx, context, lane);
      if (writer) await writePage(writer, isClaimed);
      await settle(tx, claim, all(claim.ids, { outcome: "waiting", ms: writer ? 0 : BUSY_MS }));
    });
  } catch (error) {
    const pageSize = sql`greatest(coalesce(page_size, ${PAGE_SIZE}) / 20, 1)`;
    if (isTooSlow(error)) await context.db.update(tableCursors).set({ pageSize }).where(isClaimed);
    await delay(context, claim, error);
  }
}

/** New changes go first. What is left of the page goes to the rows that lack a new column's values. */
async function writePage(writer: Writer, isClaimed: SQL): Promise<void> {
  const { tx, layout, portalId } = writer;
  const [cursor] = await tx.select().from(tableCursors).where(isClaimed);
  if (!cursor) return;
  const limit = cursor.pageSize ?? PAGE_SIZE;
  const where = sql`change_number > ${cursor.changeNumber}`;
  const changed = await readRecords(tx, layout, portalId, { where, order: "asc", limit });
  const refills = cursor.refillBelow !== null && changed.length < limit;
  const older = refills
    ? await readRecords(tx, layout, portalId, {
        where: sql`change_number < ${cursor.refillBelow}`,
        order: "desc",
        limit: limit - changed.length,
      })
    : [];

  const page = [...changed, ...older];
  await noteRefusals(writer, page, [...(await writeRows(writer, page)).keys()]);
  const lastOf = (list: SourceRecord[]): number | null => Number(list.at(-1)?.changeNumber) || null;
  await tx
    .update(tableCursors)
    .set({
      changeNumber: lastOf(changed) ?? cursor.changeNumber,
      refillBelow: refills ? lastOf(older) : cursor.refillBelow,
      pageSize: limit < PAGE_SIZE ? Math.ceil(limit * 1.1) : null,
    })
    .where(isClaimed);
}

async function noteRefusals({ tx, layout, portalId }: Writer, page: SourceRecord[], refused: string[]): Promise<void> {
  const isRefused = new Set(refused);
  const written = page.map(({ id }) => id).filter((id) => !isRefused.has(id));
  await tx.execute(sql`
    with mended as (
      delete from ${refusedRows}
      where layout_id = ${layout.id} and portal_id = ${portalId} and object_id = any(${arrayOf(written, "bigint")}))
    insert into ${refusedRows} as known (layout_id, portal_id, object_id)
    select ${layout.id}::bigint, ${portalId}::bigint, unnest(${arrayOf(refused, "bigint")})
    on conflict (object_id, portal_id, layout_id) do update set ${reopened(false)} where known.status <> 'pending'`);
  if (refused.length > 0) tx.wake(refusalQueue.name, String(layout.id));
}

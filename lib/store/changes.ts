import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, distinctValues } from "@/db/fragments";
import { associations, records } from "@/db/schema/mirror";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { MirrorRecord } from "./get-record";
import type { Holding } from "./locks";
import { AS_RECORD_KEY, KEY, mirroredStatus, PERSON, recordRows } from "./record-keys";
import { otherEnds } from "./related";

/** The queue that follows change numbers, which whoever gives new ones outside step 1's statement must wake. */
export const FOLLOWERS = "tables";

/** A record at its latest change. */
export type ChangedRecord = RecordKey & {
  status: MirrorRecord["status"];
  changeNumber: number;
};

export interface ChangesQuery {
  portalId: string;
  objectType?: string;
  /** The last change number that the reader has seen, or 0. */
  after: number;
  limit: number;
}

/**
 * Runs a query for the first records by change number, in a transaction. Until an import has been analyzed, the planner
 * takes it for a few rows, and would fetch and sort all of it for each page.
 */
export async function alongChanges<Row>(tx: Queryable, read: () => Promise<Row[]>): Promise<Row[]> {
  await tx.execute(sql`set local enable_bitmapscan = off`);
  const rows = await read();
  await tx.execute(sql`set local enable_bitmapscan to default`);
  return [...rows];
}

/**
 * A portal's records in order of their latest change. Numbers are taken under the mirror's lock, so within a portal
 * they follow the order of commits: no change can turn up behind one that has been read.
 */
export function readChanges(tx: Queryable, query: ChangesQuery): Promise<ChangedRecord[]> {
  const { portalId, objectType, after, limit } = query;
  const types = objectType === undefined ? typesIn(portalId) : sql`select ${objectType}::text`;
  const page = sql`
    select ${AS_RECORD_KEY}, change_number::float8 as "changeNumber",
      ${mirroredStatus(PERSON)} as status
    from (
      select changed.* from (${types}) as types (type), lateral (
        select ${KEY}, change_number from ${records}
        where portal_id = ${portalId} and object_type = type collate "C" and change_number > ${after}
        order by change_number limit ${limit}) as changed
      order by change_number limit ${limit}) as person
    order by change_number`;
  return alongChanges(tx, () => tx.execute<ChangedRecord>(page));
}

/** The types of which a portal has records. */
export async function listTypes(db: Queryable, portalId: string): Promise<string[]> {
  const rows = await db.execute<{ value: string }>(typesIn(portalId));
  return rows.map(({ value }) => value).sort(new Intl.Collator("en", { numeric: true }).compare);
}

/** Steps from type to type along the index, which spares every change an entry in a second one. */
function typesIn(portalId: string): SQL {
  return distinctValues(records, records.objectType, sql`portal_id = ${portalId} and change_number is not null`);
}

/** A query for the keys in `erased`, a relation named `person`, and those of the records that lose a link to them. */
export function changedByErasure(erased: SQL): SQL {
  return sql`
    select changed.* from ${erased}, lateral (
      select ${PERSON} union all ${otherEnds(sql`not removed`)} offset 0) as changed`;
}

/** For records that have just been marked as erased, other than by a privacy deletion of their own. */
export async function numberErasures(tx: Holding<"mirror">, erased: readonly RecordKey[]): Promise<void> {
  if (erased.length === 0) return;
  await renumber(tx, changedByErasure(recordRows(erased)));
}

/** For the records that may have one of these as their primary. A plain link says nothing of that. */
export async function numberDependents(tx: Holding<"mirror">, primaries: readonly RecordKey[]): Promise<void> {
  if (primaries.length === 0) return;
  const ends = otherEnds(sql`association_type <> 'plain' and not removed`);
  await renumber(tx, sql`select linked.* from ${recordRows(primaries)}, lateral (${ends} offset 0) as linked`);
}

/** For both ends of the links of these association types, whose meaning has just changed. It reads every link. */
export async function numberLinks(tx: Holding<"mirror">, portalId: string, types: readonly string[]): Promise<void> {
  if (types.length === 0) return;
  await renumber(
    tx,
    sql`
      select ends.id, portal_id, ends.type
      from ${associations}, lateral (values (object_id, object_type), (to_object_id, to_object_type)) as ends (id, type)
      where portal_id = ${portalId} and association_type = any(${arrayOf(types, "text")})`,
  );
}

async function renumber(tx: Holding<"mirror">, keys: SQL): Promise<void> {
  await tx.execute(sql`
    insert into ${records} (${KEY}) select distinct * from (${keys}) as changed
    on conflict (${KEY}) do update set change_number = excluded.change_number`);
  tx.wake(FOLLOWERS);
}

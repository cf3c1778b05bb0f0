import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { records } from "@/db/schema/mirror";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { alongChanges } from "@/lib/store/changes";
import { mirroredStatus } from "@/lib/store/record-keys";
import type { Layout } from "./layout";
import type { SourceRecord } from "./row";

/** Of the records' stored size, so that a page of very large ones is a shorter one. */
const BYTES_AT_ONCE = 2_000_000;

/** Only an active company, as in `hubspot.links`. Of two primaries, the older has a removal that is yet to arrive. */
const primaryCompany = sql`(
  select to_object_id from ratchet.links
  where (object_id, portal_id, object_type, to_object_type)
      = (page.object_id, page.portal_id, page.object_type, ${OBJECT_TYPES.company})
    and is_primary and not exists (
      select from ratchet.gone_records
      where is_gone and (object_id, portal_id, object_type) = (to_object_id, page.portal_id, to_object_type))
  order by occurred_at desc, to_object_id desc limit 1)`;

interface RecordSelection {
  where: SQL;
  /** By change number. */
  order: "asc" | "desc";
  limit: number;
}

/** The first of the selected records of a table's type in one portal: always one, if there is any. */
export function readRecords(
  tx: Queryable,
  layout: Layout,
  portalId: string,
  { where, order, limit }: RecordSelection,
): Promise<SourceRecord[]> {
  const inOrder = sql`order by change_number ${sql.raw(order)}`;
  const page = sql`
    select object_id as id, change_number as "changeNumber", properties,
      ${mirroredStatus(sql`page.object_id, page.portal_id, page.object_type`)},
      ${layout.hasPrimaryCompany ? primaryCompany : sql`null`} as "primaryCompanyId"
    from (
      select *, sum(pg_column_size(properties)) over (${inOrder}) - pg_column_size(properties) as bytes_ahead
      from (
        select * from ${records} where portal_id = ${portalId} and object_type = ${layout.objectType} and ${where}
        ${inOrder} limit ${limit}) as selected
    ) as page
    where bytes_ahead < ${BYTES_AT_ONCE} ${inOrder}`;
  return alongChanges(tx, () => tx.execute<SourceRecord>(page));
}

import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import {
  addresses,
  associations,
  deletions,
  records as mirrored,
  nextChangeNumber,
  pastValues,
  properties,
} from "@/db/schema/mirror";
import { duplicates, notifications } from "@/db/schema/notifications";
import { secondaryAddresses } from "@/db/schema/privacy";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Transaction } from "@/lib/platform/platform";
import { isKept } from "./erased";
import type { Erasing } from "./locks";
import { KEY, PERSON, recordRows } from "./record-keys";
import { otherEnds } from "./related";
import { hashSecondaryAddresses } from "./secondary-addresses";
import { tallyWrites } from "./tally";

const holdsValues = sql`(not ${isKept} and not scrubbed)`;

/** Up to `limit` notifications about these records that are still to be scrubbed, links seen from the other end included. */
export async function findUnscrubbed(tx: Transaction, records: readonly RecordKey[], limit: number): Promise<number[]> {
  // `offset 0` keeps each look-up on its index, however many records there are.
  const rows = await tx.execute<{ id: string }>(sql`
    with person as (select * from ${recordRows(records)}),
    other_end as (
      select link.* from person, lateral (${otherEnds()}) as link
      except select * from person)
    select own.id from person, lateral (
      select id from ${notifications}
      where (${KEY}) = (${PERSON}) and ${holdsValues} offset 0) as own
    union all
    select link.id from other_end, lateral (
      select id, (details ->> 'toObjectId')::bigint as to_id, (details ->> 'toObjectType') collate "C" as to_type
      from ${notifications}
      where (${KEY}) = (other_end.object_id, other_end.portal_id, other_end.object_type)
        and kind = 'associationChange' and outcome <> 'erased' offset 0) as link
    where (to_id, other_end.portal_id, to_type) in (select * from person)
    limit ${limit}`);
  return rows.map(({ id }) => Number(id));
}

export async function findKept(tx: Transaction, records: readonly RecordKey[]): Promise<number[]> {
  const rows = await tx.execute<{ id: string }>(sql`
    select id from ${recordRows(records)},
      lateral (select id from ${notifications} where (${KEY}) = (${PERSON}) and ${isKept} offset 0) as own`);
  return rows.map(({ id }) => Number(id));
}

/** Takes the values out of those of these items that are in the log. */
export async function scrubLog(tx: Erasing, itemIds: readonly number[]): Promise<void> {
  const chosen = sql`id = any(${arrayOf(itemIds, "bigint")})`;
  await tx.execute(
    sql`with before as (select * from ${notifications} where ${chosen}), ${tallyWrites(sql`before`, -1)} select`,
  );
  await tx.execute(sql`
    with scrubbed as (
      update ${notifications} set outcome = 'erased', property_value = null, source_id = null, scrubbed = true,
        details = case kind
          when 'unsupported' then details || '{"fields": "{}"}'
          when 'newMessage' then details || '{"messageId": null, "messageType": null}'
          else details end
      where ${chosen} returning *),
    ${tallyWrites(sql`scrubbed`)} select`);
}

/** Every value that is stored of these records. */
export async function valuesOf(tx: Transaction, records: readonly RecordKey[]): Promise<string[]> {
  const theirs = sql`(${KEY}) = (${PERSON})`;
  const rows = await tx.execute<{ value: string }>(sql`
    select distinct value from ${recordRows(records)}, lateral (
      select value from ${properties} where ${theirs}
      union all select value from ${pastValues} where ${theirs}
      union all select property_value from ${notifications} where ${theirs}
      union all select value from ${addresses} where (contact_id, portal_id, ${OBJECT_TYPES.contact}) = (${PERSON})
      union all select address from ${secondaryAddresses}
      where (contact_id, portal_id, ${OBJECT_TYPES.contact}) = (${PERSON}) and not hashed
    ) as known where value is not null`);
  return rows.map(({ value }) => value);
}

export async function scrubMirror(tx: Erasing, records: readonly RecordKey[]): Promise<void> {
  const theirs = sql`in (select * from ${recordRows(records)})`;
  await tx.execute(sql`
    update ${mirrored} set properties = '{}', change_number = ${nextChangeNumber}
    where (${KEY}) ${theirs} and properties <> '{}'`);
  for (const table of [pastValues, deletions, associations]) {
    await tx.execute(sql`delete from ${table} where (${KEY}) ${theirs}`);
  }
  await tx.execute(sql`delete from ${associations} where (to_object_id, portal_id, to_object_type) ${theirs}`);
  await hashSecondaryAddresses(tx, records);
}

/** Those of these items that are in the log, and their duplicates. */
export async function findLogged(db: Queryable, itemIds: readonly number[]): Promise<number[]> {
  const rows = await db.execute<{ id: string }>(sql`
    with logged as (select id from ${notifications} where id = any(${arrayOf(itemIds, "bigint")}))
    select id from logged
    union all
    select id from ${duplicates} where notification_id = any(array(select id from logged))`);
  return rows.map(({ id }) => Number(id));
}

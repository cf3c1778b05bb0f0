import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, fromEpochMs, names, rowsOf, toEpochMs } from "@/db/fragments";
import { records } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import { writes, writeValues } from "@/db/schema/writes";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { ErrorSummary } from "@/lib/platform/errors";
import { RECORD_KEY } from "@/lib/store/facts";
import { KEY } from "@/lib/store/record-keys";
import type { Typed } from "./compare";

/** One property of a claimed write. Times are in epoch milliseconds. */
export type WriteValue = Typed &
  RecordKey & {
    writeId: number;
    name: string;
    queuedAt: number;
    askedAt: number;
    byProcessor: boolean;
    /** Null while it is open. One that had failed is open again, since its write is being retried. */
    outcome: (typeof writeValues.$inferSelect)["outcome"];
    failure?: { error: ErrorSummary; final: boolean };
    sentFrom: number | null;
    sentUntil: number | null;
    /** Why it may not be written any more. */
    unwritable: string | null;
    /** Whether a write that was asked for later has taken its place. */
    isReplaced: boolean;
    /** The change that its run was for, if that is to the same property. */
    trigger: { value: string | null } | null;
    isRecordMirrored: boolean;
    mirrored: { value: string | null; at: number } | null;
  };

/** The values of these writes, in the order in which they were asked for. */
export async function loadValues(db: Queryable, ids: readonly number[], writable: string[]): Promise<WriteValue[]> {
  const ownKey = names(RECORD_KEY, "write");
  const rows = await db.execute<WriteValue>(sql`
    select write.id::float8 as "writeId", write.portal_id as "portalId", write.object_type as "objectType",
      write.object_id as "objectId", name, kind, value, nullif(outcome, 'failed') as outcome,
      ${toEpochMs("queued_at")} as "queuedAt", ${toEpochMs("asked_at")} as "askedAt", source = 'processor' as "byProcessor",
      ${toEpochMs("sent_from")} as "sentFrom", ${toEpochMs("sent_until")} as "sentUntil",
      ratchet.why_unwritable(write.portal_id, write.object_type, name, ${arrayOf(writable, "text")}) as unwritable,
      exists (
        select from ${writes} as later, lateral (
          select outcome from ${writeValues} where (write_id, name) = (later.id, own.name) offset 0) as rival
        where (${KEY}) = (${ownKey}) and later.asked_at >= write.asked_at and (later.asked_at, later.id) > (write.asked_at, write.id)
          and (later.status = 'pending' or rival.outcome <> 'failed')) as "isReplaced",
      (select json_build_object('value', property_value) from ${notifications}
        where id = write.notification_id and (${KEY}, property_name) = (${ownKey}, own.name)) as trigger,
      record.properties is not null as "isRecordMirrored",
      case when record.properties ? name then json_build_object(
        'at', record.properties -> name -> 0, 'value', record.properties -> name -> 1) end as mirrored
    from ${writes} as write
    cross join lateral (select * from ${writeValues} where write_id = write.id offset 0) as own
    left join lateral (select properties from ${records} where (${KEY}) = (${ownKey}) offset 0) as record on true
    where write.id = any(${arrayOf(ids, "bigint")}) order by write.asked_at, write.id, name`);
  return [...rows];
}

/** Stores what has become of these values. Returns how many there still are: an erasure takes them away. */
export async function saveValues(db: Queryable, values: readonly WriteValue[]): Promise<number> {
  if (values.length === 0) return 0;
  const given = rowsOf(values, {
    write_id: ["bigint", ({ writeId }) => writeId],
    name: ["text", ({ name }) => name],
    value: ["text", ({ value }) => value],
    outcome: ["text", ({ outcome }) => outcome],
    from_ms: ["bigint", ({ sentFrom }) => sentFrom],
    until_ms: ["bigint", ({ sentUntil }) => sentUntil],
  });
  const ids = values.map(({ writeId }) => writeId);
  const { count } = await db.execute(sql`
    update ${writeValues} as own set value = given.value, outcome = given.outcome,
      sent_from = ${fromEpochMs(sql`from_ms`)}, sent_until = ${fromEpochMs(sql`until_ms`)}
    from ${given}
    where (own.write_id, own.name) = (given.write_id, given.name) and own.write_id = any(${arrayOf(ids, "bigint")})`);
  return count;
}

export function failValue(value: WriteValue, code: string, message: string, final = true): void {
  value.outcome = "failed";
  value.failure = { error: { code, message }, final };
}

export function failAsLeftOut(value: WriteValue): void {
  failValue(value, "hubspot-incomplete", "HubSpot left the record out of its reply.", false);
}

/** Points these writes at the records that theirs have been merged into. */
export async function redirect(db: Queryable, moves: readonly { id: number; survivorId: string }[]): Promise<void> {
  if (moves.length === 0) return;
  const given = rowsOf(moves, { id: ["bigint", ({ id }) => id], survivor_id: ["bigint", (move) => move.survivorId] });
  await db.execute(sql`
    with given as (select * from ${given}),
    moved as (update ${writes} set object_id = survivor_id from given where writes.id = given.id)
    update ${writeValues} set object_id = survivor_id from given where write_id = given.id`);
}

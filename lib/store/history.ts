import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { fromEpochMs, rowsOf } from "@/db/fragments";
import { pastValues, properties } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { hasErasure } from "./erased";
import { isSensitive } from "./facts";
import type { Holding } from "./locks";
import { idsIn } from "./prune-log";
import { isAbout, KEY, KEY_COLUMNS, PERSON, recordRows } from "./record-keys";

/** A value that a property was given. Null or empty if it was cleared. */
export type PastValue = RecordKey & { property: string; value: string | null; occurredAt: Date };

/** Keeps what HubSpot's history tells, in any order and any number of times. It shows once the mirror has the record. */
export async function addHistory(tx: Holding<"mirror">, entries: readonly PastValue[]): Promise<void> {
  if (entries.length === 0) return;
  const given = rowsOf(entries, {
    ...KEY_COLUMNS,
    name: ["text", ({ property }) => property],
    value: ["text", ({ value }) => value || null],
    ms: ["bigint", ({ occurredAt }) => occurredAt.getTime()],
  });
  await keep(
    tx,
    sql`
      select object_id, portal_id, object_type collate "C", name as property_name, value as property_value,
        ${fromEpochMs(sql`ms`)} as occurred_at
      from ${given}`,
  );
}

/** Copies these types' `history` properties from batches that are about to leave the log. */
export async function spareHistory(
  tx: Holding<"mirror">,
  batchIds: readonly string[],
  types: readonly { objectType: string; history: readonly string[] }[],
): Promise<void> {
  const spared = types.flatMap(({ objectType, history }) => history.map((name) => ({ objectType, name })));
  if (spared.length === 0) return;
  const given = rowsOf(spared, { type: ["text", ({ objectType }) => objectType], name: ["text", ({ name }) => name] });
  await keep(
    tx,
    sql`
      select * from ${notifications}
      where id = any(${idsIn(batchIds, notifications, sql`id`)}) and kind = 'propertyChange'
        and outcome in ('applied', 'stale') and (object_type, property_name) in (select * from ${given})`,
  );
}

async function keep(tx: Holding<"mirror">, changes: SQL): Promise<void> {
  await tx.execute(sql`
    insert into ${pastValues} (${KEY}, name, occurred_at, value, digest)
    select ${KEY}, property_name, occurred_at, property_value, md5(coalesce(property_value, ''))::uuid
    from (${changes}) as person
    where not ${isSensitive} and not ${hasErasure(PERSON)}
    on conflict do nothing`);
}

/** For a person's export: the history of these records that the log does not have. */
export async function pastValuesOf(db: Queryable, records: readonly RecordKey[]): Promise<unknown[]> {
  const rows = await db.execute(sql`
    select portal_id as "portalId", object_id as "contactId", occurred_at as "occurredAt", name as "propertyName",
      value as "propertyValue"
    from ${recordRows(records)} join ${pastValues} using (${KEY}) order by occurred_at, name`);
  return [...rows];
}

/** A record's values as they were at a time, by name, each with when it was set. An erased record has none. */
export async function valuesAt(
  db: Queryable,
  key: RecordKey,
  time: Date,
): Promise<Record<string, { value: string | null; occurredAt: string; withheld: boolean }>> {
  const at = time.toISOString();
  const rows = await db.execute<{ name: string; value: string | null; since: string; withheld: boolean }>(sql`
    select name, value, to_json(valid_from) as since, withheld from ratchet.value_periods
    where ${isAbout(key)} and valid_from <= ${at} and (valid_to > ${at}) is not false
    order by name`);
  return Object.fromEntries(
    rows.map(({ name, value, since, withheld }) => [
      name,
      { value, occurredAt: new Date(since).toISOString(), withheld },
    ]),
  );
}

/** When the oldest value that `valuesAt` can give of a record was set; undefined if it has none. */
export async function valuesKnownSince(db: Queryable, key: RecordKey): Promise<string | undefined> {
  const ofRecord = isAbout(key);
  const [row] = await db.execute<{ since: string | null }>(sql`
    select to_json(least(
      (select min(occurred_at) from ${notifications}
        where ${ofRecord} and kind = 'propertyChange' and outcome in ('applied', 'stale')),
      (select min(occurred_at) from ${pastValues} where ${ofRecord}),
      (select min(occurred_at) from ${properties} where ${ofRecord}))) as since`);
  return row?.since ?? undefined;
}

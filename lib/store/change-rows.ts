import { hash } from "node:crypto";
import { type SQL, sql } from "drizzle-orm";
import { commas, fromEpochMs, names, rowsOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import type { PackedValue } from "@/db/schema/mirror";
import { records } from "@/db/schema/mirror";
import { erasures } from "@/db/schema/privacy";
import type { Change } from "@/lib/hubspot/payloads/change";
import { WITHHELD } from "@/lib/hubspot/payloads/change";
import { isSensitive, RECORD_KEY } from "./facts";
import { detailsOf } from "./notification";
import type { Item } from "./read-batch";
import { KEY } from "./record-keys";

// What step 1's statement is given: changes, as relations.

/** Items as a query with the log's column names. `earlier_id` is that of the first among them with the same key. */
export function itemRows(items: readonly Item[]): SQL {
  const firstIds = new Map<string, number>();
  const keyed = items.map((item) => {
    const fingerprint = fingerprintOf(item);
    const earlierId = firstIds.get(fingerprint) ?? null;
    if (earlierId === null) firstIds.set(fingerprint, item.id);
    return { id: item.id, change: item.change, item, fingerprint, earlierId };
  });
  return changeRows(keyed, {
    fingerprint: ["uuid", ({ fingerprint }) => fingerprint],
    earlier_id: ["bigint", ({ earlierId }) => earlierId],
    received_ms: ["bigint", ({ item }) => item.receivedAt.getTime()],
    test: ["boolean", ({ item }) => item.test],
    attempt_number: ["integer", ({ change }) => change.attemptNumber],
    change_source: ["text", ({ change }) => change.changeSource],
    source_id: ["text", ({ change }) => change.sourceId],
  });
}

/** Changes as a query with the log's column names, and any `more` columns. */
export function changeRows<Row extends { id: number; change: Change }>(
  rows: readonly Row[],
  more: Parameters<typeof rowsOf<Row>>[1] = {},
): SQL {
  const given = rowsOf(rows, {
    id: ["bigint", ({ id }) => id],
    portal_id: ["bigint", ({ change }) => change.portalId],
    object_type: ["text", ({ change }) => change.objectType],
    object_id: ["bigint", ({ change }) => change.objectId],
    occurred_ms: ["bigint", ({ change }) => change.occurredAt.getTime()],
    kind: ["text", ({ change }) => change.kind],
    property_name: ["text", ({ change }) => (change.kind === "propertyChange" ? change.propertyName : null)],
    property_value: ["text", ({ change }) => (change.kind === "propertyChange" ? change.propertyValue : null)],
    details: ["text", ({ change }) => detailsOf(change)],
    ...more,
  });
  // A property may have turned sensitive while the caller waited for the lock.
  const value = sql`case when property_value is not null and ${isSensitive} then ${WITHHELD} else property_value end`;
  const columns = [
    sql`id, portal_id, object_type collate "C", object_id, ${fromEpochMs(sql`occurred_ms`)} as occurred_at`,
    sql`kind::ratchet.kind, property_name collate "C", ${value} collate "C" as property_value, details::jsonb`,
    ...Object.keys(more).map((column) => sql.identifier(column)),
  ];
  return sql`select ${commas(columns)} from ${given}`;
}

/** 128 bits of a hash of the dedupe key, which is explained beside the table. */
function fingerprintOf({ change, test }: Item): string {
  const what =
    change.kind === "propertyChange" ? `${change.propertyName}\0${change.propertyValue ?? ""}` : detailsOf(change);
  const { portalId, objectType, objectId, kind, occurredAt } = change;
  const key = `${portalId}/${objectType}/${objectId}/${kind}/${occurredAt.getTime()}/${test}/${what}`;
  return hash("sha256", key).slice(0, 32);
}

type NewRecord = [objectId: string, portalId: string, objectType: string, properties: Record<string, PackedValue>];

/**
 * The records that these changes create, with their `properties` as the mirror stores them, where there is nothing to
 * judge: the record is new to the mirror, and none of its values has a rival or is sensitive. That is most of an import.
 */
export function newRecordRows(changes: readonly Change[]): SQL {
  // By the id alone, which is quicker. Of two records that share one, the first is left out.
  const found = new Map<string, NewRecord>();
  for (const { kind, objectId, portalId, objectType } of changes) {
    if (kind === "creation") found.set(objectId, [objectId, portalId, objectType, {}]);
  }
  for (const change of changes) {
    const record = found.get(change.objectId);
    if (change.kind !== "propertyChange" || record?.[1] !== change.portalId || record[2] !== change.objectType)
      continue;
    const [properties, ms] = [record[3], change.occurredAt.getTime()];
    // What every object inherits, such as `__proto__`, passes for a rival too.
    const earlier = properties[change.propertyName];
    const hasRival = earlier && (earlier[0] !== ms || earlier[1] !== change.propertyValue);
    if (hasRival || change.propertyValue === WITHHELD) found.delete(change.objectId);
    else properties[change.propertyName] = [ms, change.propertyValue];
  }

  const isItsOwn = sql`(${KEY}) = (${names(RECORD_KEY, "given")})`;
  return sql`
    select * from (
      select (one ->> 0)::bigint, (one ->> 1)::bigint, (one ->> 2) collate "C", one -> 3
      from (select jsonb_array_elements(${JSON.stringify([...found.values()])}::jsonb)) as list (one)
      offset 0) as given (${KEY}, properties)
    where not exists (select from ${records} where ${isItsOwn} offset 0)
      and not exists (select from ${erasures} where ${isItsOwn} offset 0)
      and not properties ?| array(select distinct name from ${definitions} where sensitive)`;
}

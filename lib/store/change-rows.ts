import { type SQL, sql } from "drizzle-orm";
import { commas, fromEpochMs, names, rowsOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import type { PackedValue } from "@/db/schema/mirror";
import { records } from "@/db/schema/mirror";
import { erasures } from "@/db/schema/privacy";
import type { Change } from "@/lib/hubspot/payloads/change";
import { WITHHELD } from "@/lib/hubspot/payloads/change";
import { groupBy } from "@/lib/platform/lists";
import { isSensitive, RECORD_KEY } from "./facts";
import { detailsOf } from "./notification";
import type { Item } from "./read-batch";
import { KEY } from "./record-keys";

// What step 1's statement is given: changes, as relations.

/** Items as a query with the log's column names. `earlier_id` is that of the first among them with the same key. */
export function itemRows(items: readonly Item[]): SQL {
  const earlierIds = findRepeats(items);
  return changeRows(items, {
    earlier_id: ["bigint", (item) => earlierIds.get(item) ?? null],
    received_at: ["timestamptz", ({ receivedAt }) => receivedAt, "few"],
    test: ["boolean", ({ test }) => test],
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
    kind: ["ratchet.kind", ({ change }) => change.kind, "few"],
    property_name: ["text", ({ change }) => (change.kind === "propertyChange" ? change.propertyName : null)],
    property_value: ["text", ({ change }) => (change.kind === "propertyChange" ? change.propertyValue : null)],
    details: ["text", ({ change }) => detailsOf(change)],
    ...more,
  });
  // A property may have turned sensitive while the caller waited for the lock.
  const value = sql`case when property_value is not null and ${isSensitive} then ${WITHHELD} else property_value end`;
  const columns = [
    sql`id, portal_id, object_type collate "C", object_id, ${fromEpochMs(sql`occurred_ms`)} as occurred_at`,
    sql`kind, property_name collate "C", ${value} collate "C" as property_value, details::jsonb`,
    ...Object.keys(more).map((column) => sql.identifier(column)),
  ];
  return sql`select ${commas(columns)} from ${given}`;
}

/** The items that repeat an earlier one, each with the id of the first. */
function findRepeats(items: readonly Item[]): Map<Item, number> {
  const repeats = new Map<Item, number>();
  // Spelling out every key would cost three times as much, and few items share even this much of it.
  const alike = groupBy(
    items,
    ({ change }) => change.objectId + (change.kind === "propertyChange" ? change.propertyValue : ""),
  );
  for (const suspects of alike.values()) {
    if (suspects.length === 1) continue;
    for (const [first, ...later] of groupBy(suspects, dedupeKey).values()) {
      if (first) for (const item of later) repeats.set(item, first.id);
    }
  }
  return repeats;
}

/** It is explained beside the log's table. */
function dedupeKey({ change, test }: Item): string {
  const what =
    change.kind === "propertyChange" ? `${change.propertyName}\0${change.propertyValue ?? ""}` : detailsOf(change);
  const { portalId, objectType, objectId, kind, occurredAt } = change;
  return `${portalId}/${objectType}/${objectId}/${kind}/${occurredAt.getTime()}/${test}/${what}`;
}

type Offer = [objectId: string, portalId: string, objectType: string, properties: Record<string, PackedValue>];

/**
 * The records for which these changes leave nothing to judge, with `is_new` and their new `properties` as the mirror
 * stores them. No value has a rival among the changes or is sensitive, and each is newer than the mirror's. That is
 * most of an import, and of a bulk edit.
 */
export function uncontestedRows(changes: readonly Change[]): SQL {
  const isItsOwn = sql`(${KEY}) = (${names(RECORD_KEY, "given")})`;
  return sql`
    select given.*, stored is null as is_new from (
      select (one ->> 0)::bigint, (one ->> 1)::bigint, (one ->> 2) collate "C", one -> 3
      from (select jsonb_array_elements(${JSON.stringify(gatherOffers(changes))}::jsonb)) as list (one)
      offset 0) as given (${KEY}, properties)
    left join lateral (select properties || '{}' from ${records} where ${isItsOwn} offset 0) as record (stored) on true
    where not exists (select from ${erasures} where ${isItsOwn} offset 0)
      and not properties ?| array(select distinct name from ${definitions} where sensitive)
      and (stored is null or properties <> '{}' and not exists (
        select from (select jsonb_object_keys(properties)) as offered (name)
        where stored -> name -> 0 >= properties -> name -> 0))`;
}

/** Each record's values, unless one of them has a rival or is withheld. */
function gatherOffers(changes: readonly Change[]): Offer[] {
  // By the id alone, which is quicker. Of two records that share one, the second is left out.
  const offers = new Map<string, Offer>();
  const contested = new Set<Offer>();
  for (const change of changes) {
    const { kind, objectId, portalId, objectType } = change;
    if (kind !== "propertyChange" && kind !== "creation") continue;
    let offer = offers.get(objectId);
    if (!offer) {
      offer = [objectId, portalId, objectType, {}];
      offers.set(objectId, offer);
    }
    if (kind === "creation" || offer[1] !== portalId || offer[2] !== objectType) continue;
    const [properties, ms] = [offer[3], change.occurredAt.getTime()];
    // What every object inherits, such as `__proto__`, passes for a rival too.
    const earlier = properties[change.propertyName];
    const hasRival = earlier && (earlier[0] !== ms || earlier[1] !== change.propertyValue);
    if (hasRival || change.propertyValue === WITHHELD) contested.add(offer);
    else properties[change.propertyName] = [ms, change.propertyValue];
  }
  return [...offers.values()].filter((offer) => !contested.has(offer));
}

import { type SQL, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { notifications } from "@/db/schema/notifications";
import { deliveries, endpoints } from "@/db/schema/relay";
import type { Transaction } from "@/lib/platform/platform";
import { isReal } from "@/lib/store/log-filter";
import type { Notification } from "@/lib/store/notification";
import { deliveryQueue } from "./deliveries";

/** Queues new notifications for the endpoints that existed when they arrived. */
export async function createDeliveries(tx: Transaction, fresh: readonly Notification[]): Promise<void> {
  if (fresh.length === 0 || (await tx.$count(endpoints, isTarget())) === 0) return;
  const ids = fresh.map(({ id }) => id);
  return insertDeliveries(tx, ids, sql`${isTarget()} and item.received_at >= ${endpoints.createdAt}`, false);
}

/** Queues logged notifications again, behind live work, for one endpoint or all. */
export function replayToEndpoints(tx: Transaction, ids: readonly number[], endpointId?: number): Promise<void> {
  return insertDeliveries(tx, ids, isTarget(endpointId), true);
}

async function insertDeliveries(
  tx: Transaction,
  ids: readonly number[],
  where: SQL,
  background: boolean,
): Promise<void> {
  const rows = await tx.execute<{ lane: string }>(sql`
    with item as materialized (
      select id, portal_id, object_type, kind, outcome, property_name, change_source, received_at, echo
      from ${notifications} where id = any(${arrayOf(ids, "bigint")})),
    matched as (
      select ${endpoints.id} as endpoint_id, item.portal_id, item.id,
        (row_number() over arrival - 1) / ${endpoints.maxItems} as part
      from ${endpoints} join item on ${passesFilter(sql`item`)} where ${where}
      window arrival as (partition by ${endpoints.id}, item.portal_id order by item.id)),
    created as (
      insert into ${deliveries} (endpoint_id, portal_id, first_id, last_id, notification_ids, background)
      select endpoint_id, portal_id, min(id), max(id), array_agg(id order by id), ${background}
      from matched group by endpoint_id, portal_id, part order by min(id)
      returning endpoint_id)
    select distinct endpoint_id::text as lane from created`);
  for (const { lane } of rows) tx.wake(deliveryQueue.name, lane);
}

/** The condition that `row`, a row of the log, is for the endpoint: the query must also have `endpoints` in scope. */
export function passesFilter(row: SQL): SQL {
  return sql`(${hasWantedTraits(row)} and (${endpoints.echoes} or not ${row}.echo))`;
}

/** The part of the filter that the log's tallies can answer too. */
function hasWantedTraits(row: SQL): SQL {
  const allows = (list: SQL, value: SQL): SQL => sql`(cardinality(${list}) = 0 or ${value} = any(${list}))`;
  // A list of properties narrows the property changes. Other kinds get past it only by being named.
  return sql`(
    ${isReal(row)}
    and ${allows(sql`${endpoints.portalIds}`, sql`${row}.portal_id`)}
    and ${allows(sql`${endpoints.objectTypes}`, sql`${row}.object_type`)}
    and ${allows(sql`${endpoints.kinds}`, sql`${row}.kind`)}
    and ${allows(sql`${endpoints.changeSources}`, sql`${row}.change_source`)}
    and (${allows(sql`${endpoints.propertyNames}`, sql`lower(${row}.property_name)`)}
      or ${row}.kind <> 'propertyChange' and ${row}.kind = any(${endpoints.kinds})))`;
}

/** The condition that `row`, of the log or its tallies, passes today's filter of this endpoint, or of any, `echo` aside. */
export function isRelayed(row: SQL, endpointId?: number): SQL {
  return sql`exists (select from ${endpoints} where ${isTarget(endpointId)} and ${hasWantedTraits(row)})`;
}

function isTarget(endpointId?: number): SQL {
  return sql`${endpoints.deletedAt} is null ${endpointId === undefined ? sql`` : sql`and ${endpoints.id} = ${endpointId}`}`;
}

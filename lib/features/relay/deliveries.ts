import type { SQLWrapper } from "drizzle-orm";
import { eq, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { deliveries, endpoints, senders } from "@/db/schema/relay";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import type { ListedQueue, Queue } from "@/lib/queue/queue";
import { growingWaits, hasten, reopened } from "@/lib/queue/queue";
import { nameOf } from "./names";

export const RETRY_SPAN_MS = 3 * DAY_MS;

export const deliveryQueue: ListedQueue = {
  name: "deliveries",
  page: "/failures",
  backlog: "deliveries",
  reportsOwnFailures: true,
  listing: {
    noun: "delivery",
    path: sql`'/deliveries/' || id`,
    owner: {
      id: sql`endpoint_id::text`,
      lead: "to endpoint",
      name: (id) => sql`(select name from ${endpoints} where id = ${id}::bigint)`,
    },
    members: sql`notification_ids`,
    overwritten: ["queued_at"],
    reopen: reopenDeliveries,
  },

  table: deliveries,
  // Jitter takes a twentieth off the average wait, so the waits add up to a little more than the span.
  retryWaits: growingWaits({ first: 4500, factor: 2, longest: HOUR_MS, total: RETRY_SPAN_MS * 1.06 }),
};

export const senderQueue: Queue = {
  name: "senders",
  page: "/endpoints",
  table: senders,
  retryWaits: [],
};

/** Gives the matching deliveries three more days, and lets their endpoints be tried now. Returns the lanes to wake. */
export async function reopenDeliveries(db: Queryable, where: SQL, background = false): Promise<string[]> {
  const rows = await db.execute<{ lane: string }>(sql`
    with again as (update ${deliveries} set ${reopened(background)}, queued_at = now() where ${where} returning endpoint_id)
    select distinct endpoint_id::text as lane from again`);
  const lanes = rows.map(({ lane }) => lane);
  await hasten(db, senderQueue, sql`${senders.id} = any(${arrayOf(lanes, "bigint")})`);
  return lanes;
}

/** Ends every wait of an endpoint and its deliveries, because there is reason to think that it has been mended. */
export async function tryNow(db: Queryable, endpointId: number): Promise<void> {
  await hasten(db, deliveryQueue, sql`endpoint_id = ${endpointId}`);
  await hasten(db, senderQueue, sql`id = ${endpointId}`);
}

const span = sql`int8range(${deliveries.firstId}, ${deliveries.lastId}, '[]')`;

/** The condition that a delivery holds this notification. */
export function holds(notificationId: SQLWrapper): SQL {
  return sql`(${span} @> ${notificationId} and ${notificationId} = any(${deliveries.notificationIds}))`;
}

/** The condition that a delivery holds any of these notifications. */
export function holdsAny(notificationIds: readonly number[]): SQL {
  return sql`${deliveries.id} = any(array(
    select distinct found.id from unnest(${arrayOf(notificationIds, "bigint")}) as wanted (id),
      lateral (select id from ${deliveries} where ${holds(sql`wanted.id`)} offset 0) as found))`;
}

export interface DeliveryOfNotifications {
  id: number;
  endpointId: number;
  endpointName: string;
  status: (typeof deliveries.$inferSelect)["status"];
  failures: number;
  note: string | null;
  notificationIds: number[];
}

export async function findDeliveries(
  db: Queryable,
  notificationIds: readonly number[],
): Promise<DeliveryOfNotifications[]> {
  const { id, endpointId, status, failures, note } = deliveries;
  const endpoint = { name: endpoints.name, url: endpoints.url };
  const rows = await db
    .select({ id, endpointId, endpoint, status, failures, note, notificationIds: deliveries.notificationIds })
    .from(deliveries)
    .innerJoin(endpoints, eq(endpoints.id, endpointId))
    .where(holdsAny(notificationIds))
    .orderBy(id);
  return rows.map(({ endpoint, ...delivery }) => ({ ...delivery, endpointName: nameOf(endpoint) }));
}

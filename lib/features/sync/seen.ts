import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { associations, merges } from "@/db/schema/mirror";
import { sightings } from "@/db/schema/notifications";
import { syncCoverage } from "@/db/schema/sync";
import { isOfCrmType } from "@/lib/features/definitions/plan-reads";
import type { Particulars } from "@/lib/hubspot/payloads/change";

// What the mirror has seen of a portal, which a sync reads beside what is declared, unless it is told otherwise.

/** Conversations are left out: they are no CRM objects, and that API does not have them. */
export function seenTypes(db: Queryable, portalId: string): Promise<string[]> {
  return column(
    db,
    sql`
      select object_type from ${sightings}
      where portal_id = ${portalId} and ${isOfCrmType}
      union select object_type from ${syncCoverage} where portal_id = ${portalId} and not declared`,
  );
}

/** The properties that a webhook has reported. */
export function sightedProperties(db: Queryable, portalId: string, objectType: string): Promise<string[]> {
  return column(
    db,
    sql`
      select property_name from ${sightings}
      where portal_id = ${portalId} and object_type = ${objectType} and kind = 'propertyChange'`,
  );
}

/** The types that this one has been linked to. With `ids`, only by those records and the ones merged into them. */
export function linkedTypes(db: Queryable, portalId: string, objectType: string, ids?: string[]): Promise<string[]> {
  const given = arrayOf(ids ?? [], "bigint");
  const among = (id: SQL): SQL =>
    ids
      ? sql`${id} = any(${given} || array(select object_id from ${merges} where survivor_id = any(${given})))`
      : sql`true`;
  return column(
    db,
    sql`
      select distinct to_object_type from ${associations}
      where portal_id = ${portalId} and object_type = ${objectType} and ${among(sql`object_id`)}
      union select distinct object_type from ${associations}
      where portal_id = ${portalId} and to_object_type = ${objectType} and ${among(sql`to_object_id`)}`,
  );
}

/** What the subscription that reports a change is known by in `SubscribedSince`. */
export function subjectOfChange(change: Particulars): string {
  return change.kind === "propertyChange" ? change.propertyName : change.kind;
}

/** From when webhooks should have come, in epoch milliseconds. */
export interface SubscribedSince {
  /** For one object type: by a property's name, or for the other notifications, their kind. */
  bySubject: Map<string, number>;
  /** For any subscription; undefined before the first webhook. */
  portal: number | undefined;
}

/** A day before the earliest change that each reported, since HubSpot may have given up on the very first webhooks. */
export async function subscribedSince(db: Queryable, portalId: string, objectType: string): Promise<SubscribedSince> {
  const rows = await db.execute<{ type: string; subject: string; at: number }>(sql`
    select object_type as type, coalesce(nullif(property_name, ''), kind::text) as subject,
      extract(epoch from first_occurred_at - interval '24 hours')::float8 * 1000 as at
    from ${sightings} where portal_id = ${portalId} order by at`);
  const ofType = rows.filter(({ type }) => type === objectType);
  return { bySubject: new Map(ofType.map(({ subject, at }) => [subject, at])), portal: rows[0]?.at };
}

async function column(db: Queryable, query: SQL): Promise<string[]> {
  const rows = await db.execute<{ value: string }>(sql`select value from (${query}) as found (value) order by 1`);
  return rows.map(({ value }) => value);
}

import type { SQL, SQLWrapper } from "drizzle-orm";
import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { notificationOutcome, notifications } from "@/db/schema/notifications";
import type { Change, Kind, Particulars } from "@/lib/hubspot/payloads/change";
import { particulars } from "@/lib/hubspot/payloads/change";
import type { Holding } from "./locks";

/**
 * An item's id is its batch's id followed by six digits for its position: 1234000007 is the eighth item of batch 1234.
 * So ids follow arrival, a batch's items need no index of their own, and reading a batch again gives the same ids.
 */
export const IDS_PER_BATCH = 1_000_000;

export function itemId(batchId: number, position: number): number {
  return batchId * IDS_PER_BATCH + position;
}

export function batchIdOf(id: number): number {
  return Math.floor(id / IDS_PER_BATCH);
}

export function positionOf(id: number): number {
  return id % IDS_PER_BATCH;
}

/** The condition that the item `id` came in the batch `batchId`. */
export function inBatch(id: SQLWrapper, batchId: number | SQLWrapper): SQL {
  const size = sql.raw(String(IDS_PER_BATCH));
  return sql`(${id} >= ${batchId}::bigint * ${size} and ${id} < (${batchId}::bigint + 1) * ${size})`;
}

export const OUTCOMES = notificationOutcome.enumValues;

export type Outcome = (typeof OUTCOMES)[number];

/** A change as it stands in the log. */
export type Notification = Change & {
  id: number;
  receivedAt: Date;
  outcome: Outcome;
  /** Whether it reports one of Ratchet's own writes. */
  echo: boolean;
};

export type NotificationOf<K extends Kind> = Extract<Notification, { kind: K }>;

/** What the log's `details` column holds for a change, as JSON: the particulars that have no column of their own. */
export function detailsOf(change: Change): string | null {
  switch (change.kind) {
    case "merge":
      return JSON.stringify({ survivorId: change.survivorId, mergedIds: change.mergedIds });
    case "associationChange": {
      const { toObjectType, toObjectId, associationType, removed } = change;
      return JSON.stringify({ toObjectType, toObjectId, associationType, removed });
    }
    case "newMessage":
      return JSON.stringify({ messageId: change.messageId, messageType: change.messageType });
    case "unsupported":
      return JSON.stringify({ subscriptionType: change.subscriptionType, fields: change.fields });
    default:
      return null;
  }
}

type Row = typeof notifications.$inferSelect;
type ParticularColumns = Pick<Row, "kind" | "propertyName" | "propertyValue" | "details">;

export function particularsFrom({ kind, propertyName, propertyValue, details }: ParticularColumns): Particulars {
  return particulars.parse(Object.assign({ kind, propertyName, propertyValue }, details));
}

function notificationFrom(row: Row): Notification {
  const { kind, propertyName, propertyValue, details, scrubbed: _, ...common } = row;
  return { ...common, ...particularsFrom({ kind, propertyName, propertyValue, details }) };
}

/** The notifications with these ids that are still in the log, in order of occurrence. */
export async function loadNotifications(db: Queryable, ids: readonly number[]): Promise<Notification[]> {
  const rows = await db
    .select()
    .from(notifications)
    .where(sql`${notifications.id} = any(${arrayOf(ids, "bigint")})`)
    .orderBy(notifications.occurredAt, notifications.id);
  return rows.map(notificationFrom);
}

/** Marks them in the log, and for the rest of step 1. */
export async function markAsEchoes(tx: Holding<"mirror">, echoes: readonly Notification[]): Promise<void> {
  if (echoes.length === 0) return;
  for (const notification of echoes) notification.echo = true;
  const ids = echoes.map(({ id }) => id);
  await tx.execute(sql`update ${notifications} set echo = true where id = any(${arrayOf(ids, "bigint")})`);
}

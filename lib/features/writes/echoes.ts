import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { fromEpochMs, rowsOf, toEpochMs } from "@/db/fragments";
import { writes, writeValues } from "@/db/schema/writes";
import type { Context } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Holding } from "@/lib/store/locks";
import { markAsEchoes, type Notification, type NotificationOf } from "@/lib/store/notification";
import { KEY_COLUMNS } from "@/lib/store/record-keys";
import { resembles, type Typed } from "./compare";
import { typesWithWrites, writableOf } from "./writable";

/** A value that has been sent, whether or not HubSpot answered. Times are in epoch milliseconds. */
export type Sent = Typed & { from: number; until: number; askedAt: number; byProcessor: boolean };

/** One record's property, from a time on. */
type Span = RecordKey & { name: string; since: number };

/** What has been sent within each span, in the order of the spans. */
export async function listSent(db: Queryable, spans: readonly Span[]): Promise<Sent[][]> {
  const lists = spans.map((): Sent[] => []);
  if (spans.length === 0) return lists;
  const placed = spans.map((span, place) => ({ ...span, place }));
  const given = rowsOf(placed, {
    place: ["integer", ({ place }) => place],
    ...KEY_COLUMNS,
    name: ["text", ({ name }) => name],
    since: ["bigint", ({ since }) => since],
  });
  const rows = await db.execute<Sent & { place: number }>(sql`
    select place, sent.* from ${given}, lateral (
      select kind, value, ${toEpochMs("sent_from")} as "from", ${toEpochMs("sent_until")} as until,
        ${toEpochMs("asked_at")} as "askedAt", source = 'processor' and outcome is not distinct from 'done' as "byProcessor"
      from ${writeValues} as own, lateral (select asked_at, source from ${writes} where id = write_id offset 0) as write
      where (own.object_id, own.portal_id, own.object_type, own.name)
          = (given.object_id, given.portal_id, given.object_type collate "C", given.name collate "C")
        and sent_until >= ${fromEpochMs(sql`since`)} offset 0) as sent`);
  for (const { place, ...sent } of rows) lists[place]?.push(sent);
  return lists;
}

export function isEchoOf(sent: Sent, change: { value: string | null; at: number }): boolean {
  return sent.from <= change.at && change.at <= sent.until && resembles(sent, change.value);
}

/** Marks the notifications that report a write, before any processor or endpoint is matched with them. */
export async function findEchoes(
  tx: Holding<"mirror">,
  { config }: Context,
  notifications: readonly Notification[],
): Promise<void> {
  if (typesWithWrites(config).length === 0) return;
  const edits = notifications.filter(
    (one): one is NotificationOf<"propertyChange"> =>
      one.kind === "propertyChange" && writableOf(config, one.objectType).includes(one.propertyName),
  );
  const sent = await listSent(
    tx,
    edits.map((edit) => ({ ...edit, name: edit.propertyName, since: edit.occurredAt.getTime() })),
  );
  const echoes = edits.filter(({ propertyValue, occurredAt }, place) =>
    sent[place]?.some((one) => isEchoOf(one, { value: propertyValue, at: occurredAt.getTime() })),
  );
  await markAsEchoes(tx, echoes);
}

import { and, eq, sql } from "drizzle-orm";
import type { z } from "zod";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { commas } from "@/db/fragments";
import { digestOf, notifications, sightings } from "@/db/schema/notifications";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { RatchetError } from "@/lib/platform/errors";
import { type Page, pageQuery, readPage } from "@/lib/platform/page";
import type { Platform } from "@/lib/platform/platform";
import type { Entry } from "./describe";
import { describe, describeIds } from "./describe";
import { forwards, passes, rangeFields, reachesRange, traitFields } from "./log-filter";
import { walkLog } from "./walk-log";

export const notificationsQuery = pageQuery
  .extend({ ...traitFields, ...rangeFields, objectId: hubspotIdSchema.optional() })
  .check(forwards);

export type NotificationsQuery = z.infer<typeof notificationsQuery>;

/** How much of one record's timeline is searched for one page. A filter that finds too little there gives a short page. */
const TIMELINE_STRIDE = 30_000;

/** The log, from the latest arrival back; or with `objectId`, that record's timeline, from the latest occurrence back. */
export async function listNotifications({ db }: Platform, query: NotificationsQuery): Promise<Page<Entry>> {
  if (query.objectId !== undefined) return listTimeline(db, query, query.objectId);
  return readPage(query, (window) =>
    withoutJit(db, (tx) => describe(tx, walkLog(query, { order: "desc", ...window }))),
  );
}

async function listTimeline(db: Queryable, query: NotificationsQuery, objectId: string): Promise<Page<Entry>> {
  const { portalId, objectType, cursor, limit } = query;
  const [start] = cursor === undefined ? [] : await db.select().from(notifications).where(eq(notifications.id, cursor));
  if (cursor !== undefined && start?.objectId !== objectId) {
    throw new RatchetError(
      "invalid",
      "bad-request",
      "The cursor is not in this record's timeline. Start from the top.",
    );
  }

  // The key's index can start at the cursor only if the comparison begins at the first column that is not fixed.
  const fixed = portalId === undefined ? 0 : objectType === undefined ? 1 : 2;
  const order = [sql`portal_id`, sql`object_type`, sql`occurred_at`, digestOf(), sql`id`].slice(fixed);
  const where = and(
    sql`object_id = ${objectId}`,
    fixed > 0 ? sql`portal_id = ${portalId}` : undefined,
    fixed > 1 ? sql`object_type = ${objectType}` : undefined,
    query.by === "occurred" ? reachesRange(query, sql`occurred_at`) : undefined,
    start && sql`(${commas(order)}) < (select ${commas(order)} from ${notifications} where id = ${start.id})`,
  );
  const rows = await db.execute<{ id: string; passes: boolean; last: boolean }>(sql`
    select id, passes, place = ${TIMELINE_STRIDE} as last from (
      select id, passes, row_number() over () as place from (
        select id, ${passes(query, sql`logged`)} as passes from ${notifications} as logged where ${where}
        order by ${commas(order.map((part) => sql`${part} desc`))} limit ${TIMELINE_STRIDE}) as stride
      ) as numbered
    where passes or place = ${TIMELINE_STRIDE} limit ${limit + 1}`);

  const ids = rows.filter((row) => row.passes).map(({ id }) => id);
  const page = await readPage(query, () => describeIds(db, ids));
  return { ...page, nextCursor: page.nextCursor ?? rows.find(({ last }) => last)?.id ?? null };
}

/** Whether no notification has ever come. A log that is empty may only have been pruned. */
export async function isLogNew({ db }: Platform): Promise<boolean> {
  return (await db.select().from(sightings).limit(1)).length === 0;
}

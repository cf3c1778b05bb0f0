import { and, eq, inArray, isNotNull, isNull, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { portals } from "@/db/schema/hubspot";
import { RatchetError } from "@/lib/platform/errors";
import { someInWords } from "@/lib/platform/words";

export async function notePortal(db: Queryable, id: string): Promise<void> {
  await db.insert(portals).values({ id }).onConflictDoNothing();
}

/** `listed` is the config's `portals`. */
export async function recordListed(db: Queryable, listed: readonly string[] | undefined): Promise<void> {
  const unlisted = listed ? sql`(id <> all(${arrayOf(listed, "bigint")}))` : sql`false`;
  await db.update(portals).set({ unlisted }).where(sql`unlisted <> ${unlisted}`);
}

export async function listPortalIds(db: Queryable): Promise<string[]> {
  const rows = await db.select({ id: portals.id }).from(portals).where(isNull(portals.purgedAt)).orderBy(portals.id);
  return rows.map(({ id }) => id);
}

/** A mistyped or purged portal has no opt-outs, so an answer about it would be a yes for everyone. */
export async function requirePortal(db: Queryable, id: string): Promise<void> {
  const [portal] = await db.select({ purgedAt: portals.purgedAt }).from(portals).where(eq(portals.id, id));
  if (!portal) throw unknownPortal(id);
  if (portal.purgedAt) throw portalPurged(id);
}

export function unknownPortal(id: string): RatchetError {
  const message = `Ratchet has taken in nothing of portal ${id}. Check the id, and that the config's portals do not leave it out.`;
  return new RatchetError("not-found", "unknown-portal", message);
}

/** "portal 1", or "portals 1, 2, 3, 4, 5 and 195 more". */
export function portalsInWords(ids: readonly string[]): string {
  return someInWords("portal", ids, 5);
}

export async function listPurgedPortalIds(db: Queryable, among?: readonly string[]): Promise<string[]> {
  const rows = await db
    .select({ id: portals.id })
    .from(portals)
    .where(and(isNotNull(portals.purgedAt), among && inArray(portals.id, among)));
  return rows.map(({ id }) => id);
}

export async function refusePurged(db: Queryable, ids: readonly string[]): Promise<void> {
  const [purged] = ids.length > 0 ? await listPurgedPortalIds(db, ids) : [];
  if (purged) throw portalPurged(purged);
}

export function portalPurged(id: string): RatchetError {
  const message = `Portal ${id} has been purged. Ratchet knows nothing of it until it gets credentials again.`;
  return new RatchetError("not-found", "portal-purged", message);
}

import { eq, isNull, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { episodes } from "@/db/schema/alerts";
import { deliveries, endpoints, senders } from "@/db/schema/relay";
import { isEpisode } from "@/lib/features/alerts/episodes";
import type { Context } from "@/lib/features/feature";
import { type Actor, may } from "@/lib/platform/actor";
import { noSuch } from "@/lib/platform/errors";
import { canUnseal } from "@/lib/platform/secrets";
import type { Settings } from "@/lib/platform/settings";
import { inPortal, isOutOfRetries, isPending } from "@/lib/queue/queue";
import { deliveryQueue } from "./deliveries";
import type { Endpoint } from "./endpoint-schema";
import { withoutPath } from "./names";

export type EndpointRow = typeof endpoints.$inferSelect;

/** Joins an endpoint to its streak of failures, if it has one. */
export const itsStreak = isEpisode("endpoint-failing", sql`${endpoints.id}::text`);

/** The URLs are whole only if `reader` is an admin. With `portalId`, the figures are of that portal's deliveries. */
export function listEndpoints(context: Context, reader?: Actor, portalId?: string): Promise<Endpoint[]> {
  return selectEndpoints(context, isNull(endpoints.deletedAt), reader, portalId);
}

/** Also finds one that has been deleted, since its deliveries still lead to it. */
export async function getEndpoint(context: Context, id: number, reader?: Actor, portalId?: string): Promise<Endpoint> {
  const [endpoint] = await selectEndpoints(context, eq(endpoints.id, id), reader, portalId);
  return endpoint ?? noSuch("endpoint", id);
}

/** The names of the endpoints that have one, deleted ones too, by id. */
export async function endpointNames({ db }: { db: Queryable }): Promise<Map<string, string>> {
  const rows = await db.select({ id: endpoints.id, name: endpoints.name }).from(endpoints);
  return new Map(rows.flatMap(({ id, name }): [string, string][] => (name ? [[String(id), name]] : [])));
}

/** An endpoint's row, which stays as it is until the caller's transaction ends. */
export async function lockEndpoint(db: Queryable, id: number): Promise<EndpointRow> {
  const [row] = await db.select().from(endpoints).where(eq(endpoints.id, id)).for("update");
  return row && !row.deletedAt ? row : noSuch("endpoint", id);
}

export function isLocked(settings: Settings, { secret, authorization }: EndpointRow): boolean {
  return [secret, authorization].some((sealed) => sealed && !canUnseal(settings, sealed));
}

async function selectEndpoints(
  { db, settings }: Context,
  where: SQL,
  reader?: Actor,
  portalId?: string,
): Promise<Endpoint[]> {
  const its = sql`${deliveries} where endpoint_id = ${endpoints.id} and ${inPortal(deliveryQueue, portalId)}`;
  const rows = await db
    .select({
      row: endpoints,
      failures: episodes.failures,
      sender: { dueAt: senders.dueAt, claim: senders.claim },
      gone: sql<boolean>`exists (select from ${episodes} where ${isEpisode("endpoint-gone", sql`${endpoints.id}::text`)})`,
      backlog: sql<number>`(select count(*)::int from ${its} and ${isPending()})`,
      failed: sql<number>`(select count(*)::int from ${its} and ${isOutOfRetries})`,
      latencyMs: sql<number | null>`(
        select percentile_disc(0.5) within group (order by (attempts -> -1 -> 'detail' ->> 'ms')::int)
        from (select attempts from ${its} and attempts <> '[]' order by id desc limit 100) as latest)`,
    })
    .from(endpoints)
    .innerJoin(senders, eq(senders.id, endpoints.id))
    .leftJoin(episodes, itsStreak)
    .where(where)
    .orderBy(endpoints.id);

  return rows.map(({ row, failures, sender, ...figures }) => ({
    id: row.id,
    version: row.version,
    name: row.name,
    url: reader && may(reader, "admin") ? row.url : withoutPath(row.url),
    format: row.format,
    mode: row.mode,
    maxItems: row.maxItems,
    maxBytes: row.maxBytes,
    filter: filterOf(row),
    hasAuthorization: row.authorization !== null,
    previousSecretUntil: overlapEnds(row).at(-1) ?? null,
    oldSecretsUntil: overlapEnds(row),
    createdAt: row.createdAt,
    health: healthOf(settings, row, failures ?? 0),
    failures: failures ?? 0,
    nextProbeAt: sender.claim ? null : ifAhead(sender.dueAt),
    ...figures,
  }));
}

export function filterOf(row: EndpointRow): Endpoint["filter"] {
  return {
    portalId: row.portalIds,
    objectType: row.objectTypes,
    kind: row.kinds,
    propertyName: row.propertyNames,
    changeSource: row.changeSources,
    ...(!row.echoes && { echo: false }),
  };
}

function healthOf(settings: Settings, row: EndpointRow, failures: number): Endpoint["health"] {
  if (row.deletedAt) return "deleted";
  if (isLocked(settings, row)) return "locked";
  if (row.paused) return "paused";
  return failures > 0 ? "failing" : "healthy";
}

/** The old secrets that still sign, the oldest first. */
export function overlapping({ oldSecrets }: EndpointRow): EndpointRow["oldSecrets"] {
  return oldSecrets.filter(({ until }) => ifAhead(new Date(until)));
}

function overlapEnds(row: EndpointRow): Date[] {
  return overlapping(row)
    .map(({ until }) => new Date(until))
    .sort((a, b) => a.getTime() - b.getTime());
}

function ifAhead(time: Date | null): Date | null {
  return time && time.getTime() > Date.now() ? time : null;
}

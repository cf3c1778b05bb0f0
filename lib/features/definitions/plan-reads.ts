import { and, inArray, isNull, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { definitionReads } from "@/db/schema/definitions";
import { sightings } from "@/db/schema/notifications";
import { syncCoverage } from "@/db/schema/sync";
import type { Config } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES, typeNameOf } from "@/lib/hubspot/object-types";
import type { Part } from "./parts";

type PortalPart = Part & { portalId: string };

const WITH_PIPELINES: string[] = [OBJECT_TYPES.deal, OBJECT_TYPES.ticket, OBJECT_TYPES.lead];

/** The types that the config declares or links to. */
export function typesNamedIn({ objects }: Config): string[] {
  return [...new Set(objects.flatMap(({ objectType, links }) => [objectType, ...links]))];
}

/** Gives the queue a row for each list that these portals need, and drops the others as they come due. */
export async function planReads(context: Context, portalIds: string[]): Promise<void> {
  const { db } = context;
  const seen = await listSeenTypes(context, portalIds);
  const wanted = portalIds.flatMap((portalId) => partsOf(context.config, portalId, seen.get(portalId) ?? []));
  const planned = await db.select().from(definitionReads);
  const [wantedKeys, plannedKeys] = [new Set(wanted.map(keyOf)), new Set(planned.map(keyOf))];

  const missing = wanted.filter((part) => !plannedKeys.has(keyOf(part)));
  if (missing.length > 0) await db.insert(definitionReads).values(missing).onConflictDoNothing();
  const spare = planned.filter((row) => !wantedKeys.has(keyOf(row))).map(({ id }) => id);
  if (spare.length === 0) return;
  await db
    .delete(definitionReads)
    .where(and(inArray(definitionReads.id, spare), isNull(definitionReads.claim), sql`due_at <= now()`));
}

/** The condition that a sighting is of a type that HubSpot's CRM API can be asked about. */
export const isOfCrmType = sql`kind <> 'unsupported' and object_type <> ${OBJECT_TYPES.conversation}`;

type SeenType = { type: string; linked: boolean };

async function listSeenTypes({ db }: Context, portalIds: string[]): Promise<Map<string, SeenType[]>> {
  const isAmong = sql`portal_id = any(${arrayOf(portalIds, "bigint")})`;
  const rows = await db.execute<{ portal_id: string; types: SeenType[] }>(sql`
    select portal_id, json_agg(json_build_object('type', type, 'linked', linked) order by type) as types from (
      select portal_id, object_type as type, kind = 'associationChange' as linked from ${sightings}
      where ${isAmong} and ${isOfCrmType}
      union select portal_id, object_type, false from ${syncCoverage} where ${isAmong}) as seen
    group by portal_id`);
  return new Map(rows.map((row) => [row.portal_id, row.types]));
}

/** In the order in which they are first read. */
function partsOf(config: Config, portalId: string, seen: SeenType[]): PortalPart[] {
  const types = [...new Set([...typesNamedIn(config), ...seen.map(({ type }) => type)])];
  // Only a walk through all the links would show which types a sighted one is linked to.
  const pairs = [
    ...config.objects.flatMap(({ objectType, links }) => links.map((toType) => [objectType, toType])),
    ...seen.filter(({ linked }) => linked).flatMap(({ type }) => types.map((toType) => [type, toType])),
  ];
  const one = (part: Part["part"], objectType = "", toObjectType = ""): PortalPart => ({
    portalId,
    part,
    objectType,
    toObjectType,
  });
  return [
    ...types.map((type) => one("properties", type)),
    one("email-types"),
    one("owners"),
    one("custom-types"),
    ...types.filter((type) => WITH_PIPELINES.includes(type) || !typeNameOf(type)).map((type) => one("stages", type)),
    ...pairs.flatMap(([type, toType]) => [one("link-types", type, toType), one("link-types", toType, type)]),
  ];
}

function keyOf({ portalId, part, objectType, toObjectType }: PortalPart): string {
  return `${portalId} ${part} ${objectType} ${toObjectType}`;
}

import { and, eq, sql } from "drizzle-orm";
import { isOfPortal } from "@/db/fragments";
import { definitionReads, definitions } from "@/db/schema/definitions";
import type { Subscription } from "@/lib/config/processor";
import type { Context } from "@/lib/features/feature";
import { modifiedProperty } from "@/lib/hubspot/object-types";

/** What the config asks for, as far as the definitions show that it can be had. One unknown name fails an app's upload. */
export interface Declared {
  /** The properties that it names: first those whose every change matters. */
  byName: Subscription[];
  /** Those that `"all"` brings, the likeliest to be edited by people first. */
  byAll: Subscription[];
  unknownTypes: string[];
  unlisted: string[];
  has(objectType: string, name: string): boolean;
  isCalculated(objectType: string, name: string): boolean;
}

export async function loadDeclared({ db, config }: Context, portalId?: string): Promise<Declared> {
  const { objectType, name, calculated, readOnly, sensitive } = definitions;
  const listed = await db
    .select({
      objectType,
      name,
      calculated,
      sensitive,
      rank: sql<number>`${readOnly}::int * 2 + starts_with(${name}, 'hs_')::int`,
    })
    .from(definitions)
    .where(and(definitions.listed, isOfPortal(portalId)))
    .orderBy(name);
  const unknown = await db
    .select({ type: definitionReads.objectType })
    .from(definitionReads)
    .where(and(eq(definitionReads.part, "properties"), isOfPortal(portalId)))
    .groupBy(definitionReads.objectType)
    .having(sql`bool_and(answer is not distinct from 'unknown')`);

  const unknownTypes = unknown.map(({ type }) => type);
  const objects = config.objects.filter((one) => !unknownTypes.includes(one.objectType));
  const listedTypes = new Set(listed.map((row) => row.objectType));
  const open = listed.filter((row) => !row.sensitive);
  const openKeys = new Set(open.map((row) => keyOf(row.objectType, row.name)));
  const calculatedKeys = new Set(listed.filter((row) => row.calculated).map((row) => keyOf(row.objectType, row.name)));

  const mayExist = (type: string, name: string): boolean => !listedTypes.has(type) || openKeys.has(keyOf(type, name));
  const named = (type: string, names: string[]): Subscription[] =>
    names.filter((name) => mayExist(type, name)).map((name) => editsOf(type, name));
  const withAll = objects.filter(({ properties }) => properties === "all").map((one) => one.objectType);
  const byName = [
    ...objects.flatMap((one) => named(one.objectType, [...one.history, ...one.writable, ...one.indexes])),
    ...objects.flatMap((one) => named(one.objectType, one.properties === "all" ? [] : one.properties)),
  ];
  // By name within a rank, so that the limit does not fall on one type alone.
  const byAll = open
    .filter((row) => withAll.includes(row.objectType))
    .sort((a, b) => a.rank - b.rank)
    .map((row) => editsOf(row.objectType, row.name));
  const keys = new Set([...byName, ...byAll].map((one) => keyOf(one.objectType, one.propertyName)));
  return {
    byName,
    byAll,
    unknownTypes,
    unlisted: withAll.filter((type) => !listedTypes.has(type)),
    has: (type, name) => keys.has(keyOf(type, name)),
    isCalculated: (type, name) =>
      calculatedKeys.has(keyOf(type, name)) || name === modifiedProperty(type) || UNSUBSCRIBABLE.includes(name),
  };
}

/** HubSpot takes no subscription to these, though its definitions need not call them calculated. */
const UNSUBSCRIBABLE = ["hs_lastmodifieddate", "num_unique_conversion_events"];

function editsOf(objectType: string, propertyName: string): Subscription {
  return { objectType, kind: "propertyChange", propertyName };
}

function keyOf(objectType: string, name = ""): string {
  return `${objectType} ${name}`;
}

import type { Plan } from "@/db/schema/sync";
import { declarationOf } from "@/lib/config/config";
import type { Definitions } from "@/lib/features/definitions/definitions";
import { getDefinitions, refreshDefinitions } from "@/lib/features/definitions/definitions";
import type { Context } from "@/lib/features/feature";
import { modifiedProperty, OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { HubSpot } from "@/lib/hubspot/reads";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import { getCoverage, RECORDS_TOPIC, subjectOf, topicsOf, unloadedTopics } from "./coverage";
import { declaredParts, optOutProperties, type Parts } from "./declared";
import { CUT_OFF_MS } from "./read";
import { linkedTypes, sightedProperties, subscribedSince } from "./seen";

/** HubSpot's search can lag an hour behind its API, so each pass starts this long before the last one did. */
const OVERLAP_MS = HOUR_MS + CUT_OFF_MS;

/** A link can change without either record counting as modified, so now and then a reconcile reads everything. */
const FULL_PASS_EVERY_MS = 7 * DAY_MS;

/** So can a calculated value. An hour short of a day, since the next pass may be that far off. */
const CALCULATED_EVERY_MS = 23 * HOUR_MS;

/** Where the config does not say. */
const USUALLY_LINKED: Record<string, string> = {
  [OBJECT_TYPES.contact]: OBJECT_TYPES.company,
  [OBJECT_TYPES.company]: OBJECT_TYPES.contact,
};

/** Plans the reading of some records. HubSpot is asked for its definitions only if the stored ones may lack one. */
export async function planRecords(
  context: Context,
  hubspot: HubSpot,
  objectType: string,
  { ids, everyProperty = false }: { ids: string[]; everyProperty?: boolean },
): Promise<Plan> {
  const { db } = context;
  const { portalId } = hubspot;
  const stored = await getDefinitions(db, portalId, objectType);
  const sighted = await sightedProperties(db, portalId, objectType);
  const suffice = stored.open.size > 0 && !everyProperty && sighted.every(stored.mayRead);
  const defined = suffice ? stored : await refreshDefinitions(context, hubspot, objectType);
  const parts = await wantedParts(context, portalId, objectType, defined);
  return makePlan(context, portalId, objectType, defined, {
    ...parts,
    properties: union(parts.properties, everyProperty ? defined.open.keys() : []),
    linkedTypes: union(parts.linkedTypes, await linkedTypes(db, portalId, objectType, ids)),
  });
}

/** Plans the reading of what a poll has found, without a call to HubSpot. */
export async function planPoll(context: Context, portalId: string, objectType: string): Promise<Plan> {
  const defined = await getDefinitions(context.db, portalId, objectType);
  return makePlan(context, portalId, objectType, defined, await wantedParts(context, portalId, objectType, defined));
}

/** The properties that are declared or have been seen, and may be read. */
export async function wantedProperties(context: Context, portalId: string, objectType: string): Promise<string[]> {
  const defined = await getDefinitions(context.db, portalId, objectType);
  return (await wantedParts(context, portalId, objectType, defined)).properties;
}

/** What is declared, and the properties that have been seen. */
export async function wantedParts(
  context: Context,
  portalId: string,
  objectType: string,
  defined: Definitions,
): Promise<Parts> {
  const { db, config } = context;
  const declared = declaredParts(context, objectType, defined);
  const synced = (await getCoverage(db, portalId, objectType))?.properties ?? [];
  const seen = union(await sightedProperties(db, portalId, objectType), synced);
  const usual = declarationOf(config, objectType) ? undefined : USUALLY_LINKED[objectType];
  return {
    properties: union(declared.properties, seen, optOutProperties(context, objectType, defined)).filter(
      defined.mayRead,
    ),
    history: declared.history,
    linkedTypes: usual ? [usual] : declared.linkedTypes,
  };
}

export async function makePlan(
  context: Context,
  portalId: string,
  objectType: string,
  defined: Definitions,
  parts: Parts,
  isBackfill = false,
): Promise<Plan> {
  const { db, config } = context;
  const coverage = await getCoverage(db, portalId, objectType);
  const typeOf = (name: string): string => defined.open.get(name)?.type ?? "";
  const calculated = parts.properties.filter((name) => defined.open.get(name)?.calculated);

  const unloaded = unloadedTopics(parts, coverage);
  const since = unloaded.length > 0 ? await subscribedSince(db, portalId, objectType) : undefined;
  const declared = new Set(declarationOf(config, objectType) && topicsOf(declaredParts(context, objectType, defined)));
  const backfillBeganAt = coverage?.backfillBeganAt?.getTime() ?? null;
  const firstHeard = (topic: string): number => {
    // What the config adds is no news, and nor is what an unfinished backfill set out to load.
    const heard = since?.bySubject.get(subjectOf(topic)) ?? (declared.has(topic) ? undefined : since?.portal);
    return Math.max(heard ?? Date.now(), backfillBeganAt ?? 0);
  };
  const heardFrom = Object.fromEntries(unloaded.map((topic) => [topic, firstHeard(topic)]));

  const fullEveryMs = calculated.length > 0 ? CALCULATED_EVERY_MS : FULL_PASS_EVERY_MS;
  const start = isBackfill ? Date.now() : (heardFrom[RECORDS_TOPIC] ?? Date.now());
  return {
    objectType,
    ...parts,
    dates: parts.properties.filter((name) => typeOf(name).startsWith("date")),
    texts: parts.properties.filter((name) => ["string", "enumeration"].includes(typeOf(name))),
    derived: [...calculated, modifiedProperty(objectType), "hs_lastmodifieddate"],
    topUp: false,
    complete: false,
    full: unloaded.length > 0 || (coverage?.fullyPassedAt?.getTime() ?? 0) < Date.now() - fullEveryMs,
    since: coverage?.passedAt ? coverage.passedAt.getTime() - OVERLAP_MS : start,
    afterId: coverage?.loggedUpTo ?? 0,
    heardFrom,
    backfillBeganAt,
    listsHistory: false,
    listsDeleted: false,
    deletedCount: coverage?.deletedCount ?? 0,
    checkedUpTo: coverage?.checkedUpTo ?? null,
    checked: 0,
  };
}

export function union(...lists: Iterable<string>[]): string[] {
  return [...new Set(lists.flatMap((list) => [...list]))];
}

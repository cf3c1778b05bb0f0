import type { Queryable } from "@/db/client";
import type { Plan } from "@/db/schema/sync";
import { declarationOf } from "@/lib/config/config";
import { emailTypeOf } from "@/lib/features/consent/opt-out";
import type { Definitions } from "@/lib/features/definitions/definitions";
import { refreshDefinitions } from "@/lib/features/definitions/definitions";
import type { Context } from "@/lib/features/feature";
import { tolerating } from "@/lib/hubspot/faults";
import { OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";
import type { HubSpot, RecordPage } from "@/lib/hubspot/reads";
import { isRatchetError, RatchetError } from "@/lib/platform/errors";
import { getCoverage, historyTopic, linksTopic, loggedUpTo, RECORDS_TOPIC, unloadedTopics } from "./coverage";
import { declaredParts, type Parts, unreadableProperties } from "./declared";
import { isListingCheaper } from "./gather";
import type { SyncOrder, SyncRow } from "./get-syncs";
import { makePlan, union, wantedParts, wantedProperties } from "./plan";
import { linkOwnerOf, readLinks } from "./read";
import { linkedTypes, seenTypes, subscribedSince } from "./seen";

/** Faults that no retry mends, and that concern only one object type. */
export function isTypeFault(error: unknown): error is RatchetError {
  return isRatchetError(error, "unknown-object-type", "hubspot-scope-missing", "nothing-to-load");
}

export type Planned = Pick<SyncRow, "warnings" | "expected" | "loggedUpTo" | "readingSince"> & { plans: Plan[] };

/** Plans each type of a sync. If none was named, one that cannot be read is left out and holds back no other. */
export async function planSync(context: Context, hubspot: HubSpot, order: SyncOrder): Promise<Planned> {
  const planned: Planned = {
    plans: [],
    warnings: [],
    expected: 0,
    loggedUpTo: await loggedUpTo(context.db),
    readingSince: new Date(),
  };
  const faults: RatchetError[] = [];
  for (const objectType of await typesOf(context, order)) {
    try {
      const { plan, warnings, expected } = await planPass(context, hubspot, objectType, order);
      planned.plans.push(plan);
      planned.warnings.push(...warnings);
      planned.expected += expected;
    } catch (error) {
      if (!isTypeFault(error)) throw error;
      faults.push(error);
      planned.warnings.push(error.message);
    }
  }
  if (planned.plans.length === 0) throw faults[0];
  return planned;
}

/** Says at once what planning would find out: that the records would all be empty. */
export async function refuseIfEmpty(context: Context, order: SyncOrder): Promise<void> {
  if (order.properties) return;
  const types = await typesOf(context, order);
  // A reconcile of a type that has been seen still finds its deletions and links.
  const seen = order.kind === "reconcile" ? await seenTypes(context.db, order.portalId) : [];
  for (const type of types) {
    if (type === OBJECT_TYPES.contact || declarationOf(context.config, type) || seen.includes(type)) return;
    if ((await wantedProperties(context, order.portalId, type)).length > 0) return;
  }
  throw nothingToLoad(types);
}

async function typesOf({ db, config }: Context, { portalId, objectType }: SyncOrder): Promise<string[]> {
  if (objectType) return [objectType];
  const types = union(
    config.objects.map((declared) => declared.objectType),
    await seenTypes(db, portalId),
  );
  return types.length > 0 ? types : [OBJECT_TYPES.contact];
}

/** Plans one type of a sync, and finds out from HubSpot how much of it can be read. */
async function planPass(
  context: Context,
  hubspot: HubSpot,
  objectType: string,
  order: SyncOrder,
): Promise<{ plan: Plan; warnings: string[]; expected: number }> {
  const { db, config } = context;
  const { portalId } = hubspot;
  const page = await hubspot.listRecords(objectType, {}).catch(tolerating("hubspot-400", "hubspot-404"));
  if (!page) throw new RatchetError("invalid", "unknown-object-type", `HubSpot has no object type ${objectType}.`);
  const defined = await refreshDefinitions(context, hubspot, objectType);
  await checkNames(hubspot, objectType, defined, page, order.properties ?? []);

  const { parts, complete, topUp } = await chooseParts(context, objectType, defined, order);
  const isBackfill = order.kind === "backfill";
  if (isBackfill && !topUp && parts.properties.length === 0) throw nothingToLoad([objectType]);

  // One record shows which links HubSpot refuses. Only those that were asked for by name are worth a warning.
  const sample = page.records.slice(0, 1).flatMap((record) => linkOwnerOf(record) ?? []);
  const { refused } = await readLinks(hubspot, await makePlan(context, portalId, objectType, defined, parts), sample);
  const declaredLinks = declarationOf(config, objectType)?.links ?? [];
  const warnings = [
    ...unreadableProperties(config, objectType, defined),
    ...declaredLinks.flatMap((type) => refused.get(type) ?? []),
  ];

  const readable = { ...parts, linkedTypes: parts.linkedTypes.filter((type) => !refused.has(type)) };
  const plan = await makePlan(context, portalId, objectType, defined, readable, isBackfill);
  Object.assign(plan, { complete, topUp, full: plan.full || isBackfill || order.full });
  if (topUp && plan.properties.length + plan.linkedTypes.length === 0) return { plan, warnings, expected: 0 };
  plan.listsDeleted = !topUp && (await listsDeleted(db, hubspot, plan));
  const count = plan.full && page.after ? await hubspot.countRecords(objectType).catch(tolerating("hubspot-400")) : 0;
  return { plan, warnings, expected: plan.full ? Math.max(count ?? 0, page.records.length) : 0 };
}

async function chooseParts(
  context: Context,
  objectType: string,
  defined: Definitions,
  { portalId, kind, scheduled, properties: named }: SyncOrder,
): Promise<{ parts: Parts } & Pick<Plan, "complete" | "topUp">> {
  const { db, config } = context;
  const coverage = await getCoverage(db, portalId, objectType);
  if (kind === "backfill" && scheduled && coverage?.loaded.includes(RECORDS_TOPIC)) {
    const declared = declaredParts(context, objectType, defined);
    const unloaded = new Set(unloadedTopics(declared, coverage));
    const history = declared.history.filter((name) => unloaded.has(historyTopic(name)));
    const properties = declared.properties.filter((name) => unloaded.has(name) || history.includes(name));
    const links = declared.linkedTypes.filter((type) => unloaded.has(linksTopic(type)));
    return { parts: { properties, history, linkedTypes: links }, complete: false, topUp: true };
  }

  const wanted = await wantedParts(context, portalId, objectType, defined);
  const isDeclared = declarationOf(config, objectType) !== undefined;
  const optOuts = objectType === OBJECT_TYPES.contact ? wanted.properties.filter(emailTypeOf) : [];
  const isBare = objectType === OBJECT_TYPES.contact && !isDeclared && optOuts.length === wanted.properties.length;
  const properties = union(named ?? (isBare && kind === "backfill" ? ["email"] : wanted.properties), optOuts);
  // The links that syncs load for the config have two ends, and the other end's type has not asked for them.
  const hearsLinks =
    !isDeclared || (await subscribedSince(db, portalId, objectType)).bySubject.has("associationChange");
  const parts = {
    properties: properties.filter(defined.mayRead),
    history: wanted.history.filter((name) => properties.includes(name)),
    linkedTypes: union(wanted.linkedTypes, hearsLinks ? await linkedTypes(db, portalId, objectType) : []),
  };
  return { parts, complete: wanted.properties.every((name) => properties.includes(name)), topUp: false };
}

async function checkNames(
  hubspot: HubSpot,
  objectType: string,
  defined: Definitions,
  page: RecordPage,
  names: string[],
): Promise<void> {
  if (names.length === 0) return;
  // For a token that cannot list properties, one record shows them: HubSpot leaves out those that it does not know.
  const ids = defined.open.size > 0 ? [] : page.records.slice(0, 1).map(({ id }) => id);
  const [sample] = (await hubspot.readRecords(objectType, ids, { properties: names.filter(defined.mayRead) })).values();
  const unknown = names.filter((name) => !defined.mayRead(name) || (sample && !sample.values.has(name)));
  if (unknown.length > 0) {
    const advice = "Give internal names, such as lifecyclestage, and none that is marked as sensitive.";
    throw new RatchetError("invalid", "unknown-property", `HubSpot has no property ${unknown.join(", ")}. ${advice}`);
  }
}

/** For some types, such as meetings, HubSpot refuses that list. */
async function listsDeleted(db: Queryable, hubspot: HubSpot, plan: Plan): Promise<boolean> {
  if (!plan.full && !(await isListingCheaper(db, hubspot.portalId, plan))) return false;
  return !!(await hubspot.listRecords(plan.objectType, { archived: true }).catch(tolerating("hubspot-400")));
}

function nothingToLoad(types: string[]): RatchetError {
  const names = types.map(typeInWords).join(", ");
  const message = `There is no property of ${names} to load. Declare some that HubSpot has in the config, or name them in the sync.`;
  return new RatchetError("invalid", "nothing-to-load", message);
}

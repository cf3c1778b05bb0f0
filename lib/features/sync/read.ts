import type { LinkOwner, Plan } from "@/db/schema/sync";
import { emailTypeOf } from "@/lib/features/consent/opt-out";
import { getDefinitions, refreshDefinitions } from "@/lib/features/definitions/definitions";
import type { Context } from "@/lib/features/feature";
import { REFUSALS } from "@/lib/hubspot/definitions";
import { tolerating } from "@/lib/hubspot/faults";
import { OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";
import type { Change, Particulars } from "@/lib/hubspot/payloads/change";
import { ownChange, REPAIR } from "@/lib/hubspot/payloads/change";
import { fitsInList, type HubSpot, type ReadOptions, type RecordPage } from "@/lib/hubspot/reads";
import type { HubSpotLink, HubSpotRecord } from "@/lib/hubspot/replies";
import { HOUR_MS } from "@/lib/platform/durations";
import { isRatchetError } from "@/lib/platform/errors";

/** How long HubSpot's API may lag behind its webhooks. */
export const CUT_OFF_MS = 60_000;

/** What HubSpot said about some records of one type. */
export interface Snapshot {
  portalId: string;
  plan: Plan;
  /** What the mirror holds from after this time is newer than anything read here. In epoch milliseconds. */
  cutOff: number;
  records: HubSpotRecord[];
  /** The ids that HubSpot had neither among its live records nor among its deleted ones. */
  absentIds: string[];
  /** Those of them that it said were not found, each time that it answered. */
  notFoundIds: string[];
  /** Whether it refused to read deleted records. */
  hidesDeleted: boolean;
  /** Whether every value came with its history, and not only those that always do. */
  hasAllHistory: boolean;
  /** The records whose links were read. */
  linked: LinkedRecord[];
}

export interface LinkedRecord extends LinkOwner {
  /** By the other end's type. A type is present only if HubSpot gave the whole list. */
  links: Map<string, HubSpotLink[]>;
}

/** HubSpot retries a webhook for a day. */
const RECENT_MS = 25 * HOUR_MS;

/** Whether its webhooks may still come. They would look stale beside values that were stamped with `updatedAt`. */
export function isRecent({ updatedAt }: HubSpotRecord): boolean {
  return updatedAt.getTime() > Date.now() - RECENT_MS;
}

export function bearsOnConsent({ objectType, properties }: Plan): boolean {
  return objectType === OBJECT_TYPES.contact && properties.some((name) => name === "email" || emailTypeOf(name));
}

/** Reads all that a plan asks for of a few records. */
export async function readWhole(context: Context, hubspot: HubSpot, plan: Plan, ids: string[]): Promise<Snapshot> {
  const snapshot = await readValues(context, hubspot, plan, ids, true);
  const owners = snapshot.records.flatMap((record) => linkOwnerOf(record) ?? []);
  return { ...snapshot, linked: (await readLinks(hubspot, plan, owners)).snapshot.linked };
}

export function readValues(
  context: Context,
  hubspot: HubSpot,
  planned: Plan,
  ids: string[],
  hasAllHistory: boolean,
): Promise<Snapshot> {
  return avoidingSensitive(context, hubspot, planned, async (plan) => {
    const begun = beginSnapshot(hubspot, plan);
    const options = optionsFor(plan, hasAllHistory);
    const live = await hubspot.lookUp(plan.objectType, ids, options);
    const notLive = ids.filter((id) => !live.found.has(id));
    const deleted = await hubspot
      .lookUp(plan.objectType, notLive, { ...options, archived: true })
      .catch(tolerating("hubspot-400"));
    const records = new Map(
      [...(deleted?.found.values() ?? []), ...live.found.values()].map((record) => [record.id, record]),
    );
    const absentIds = notLive.filter((id) => !deleted?.found.has(id));
    const notFoundIds = absentIds.filter((id) => live.notFound.has(id) && (!deleted || deleted.notFound.has(id)));
    return { ...begun, records: [...records.values()], absentIds, notFoundIds, hidesDeleted: !deleted, hasAllHistory };
  });
}

/** A page of the live records. It is a snapshot too, unless the plan has more properties than a list can give. */
export function readLivePage(
  context: Context,
  hubspot: HubSpot,
  planned: Plan,
  after: string | undefined,
): Promise<RecordPage & { snapshot?: Snapshot }> {
  if (!fitsInList(optionsFor(planned, false))) return hubspot.listRecords(planned.objectType, { after });
  return avoidingSensitive(context, hubspot, planned, async (plan) => {
    const begun = beginSnapshot(hubspot, plan);
    const hasAllHistory = plan.listsHistory;
    const page = await hubspot.listRecords(plan.objectType, { ...optionsFor(plan, hasAllHistory), after });
    return { ...page, snapshot: { ...begun, records: page.records, hasAllHistory } };
  });
}

/**
 * Whether pages like this one take fewer calls with all their history than if the recent records are read again by id.
 * History halves a page, which costs nothing more where some is read in any case.
 */
export function isCheaperWithHistory(plan: Plan, records: HubSpotRecord[]): boolean {
  const breakEven = optionsFor(plan, false).history?.length ? 0 : records.length / 2;
  return records.filter(isRecent).length > breakEven && fitsInList(optionsFor(plan, true));
}

/** Undefined for a deleted record, whose links HubSpot hides. */
export function linkOwnerOf({ id, createdAt, archivedAt, mergedIds }: HubSpotRecord): LinkOwner | undefined {
  return archivedAt ? undefined : { id, createdAt: createdAt.getTime(), mergedIds };
}

/** A missing scope, or a type that has been removed, leaves out only those links. `refused` says why, by their type. */
export async function readLinks(
  hubspot: HubSpot,
  plan: Plan,
  owners: LinkOwner[],
): Promise<{ snapshot: Snapshot; refused: Map<string, string> }> {
  const begun = beginSnapshot(hubspot, plan);
  const linked = new Map<string, LinkedRecord>(owners.map((owner) => [owner.id, { ...owner, links: new Map() }]));
  const refused = new Map<string, string>();
  for (const toType of plan.linkedTypes) {
    try {
      const byRecord = await hubspot.readLinks(plan.objectType, toType, [...linked.keys()]);
      for (const [id, links] of byRecord) linked.get(id)?.links.set(toType, links);
    } catch (error) {
      if (!isRatchetError(error, ...REFUSALS)) throw error;
      const [from, to] = [plan.objectType, toType].map(typeInWords);
      refused.set(toType, `Links from ${from} to ${to} are left out. ${error.message}`);
    }
  }
  return { snapshot: { ...begun, linked: [...linked.values()] }, refused };
}

function beginSnapshot({ portalId }: HubSpot, plan: Plan): Snapshot {
  const nothing = {
    records: [],
    absentIds: [],
    notFoundIds: [],
    linked: [],
    hidesDeleted: false,
    hasAllHistory: false,
  };
  return { portalId, plan, cutOff: Date.now() - CUT_OFF_MS, ...nothing };
}

function optionsFor(plan: Plan, allHistory: boolean): ReadOptions {
  // An opt-out needs its address, even where the mirror does not keep that. A cleared flag can hide an old address's opt-out.
  const consent = bearsOnConsent(plan) ? ["email", ...plan.properties.filter(emailTypeOf)] : [];
  const properties = [...new Set([...plan.properties, ...consent])];
  const history = properties.filter(
    (name) => consent.includes(name) || plan.history.includes(name) || (allHistory && !plan.derived.includes(name)),
  );
  return { properties, history };
}

/** Leaves out the properties that have turned sensitive since the plan was made, of which a 403 can be the first sign. */
async function avoidingSensitive<Result>(
  context: Context,
  hubspot: HubSpot,
  plan: Plan,
  read: (plan: Plan) => Promise<Result>,
): Promise<Result> {
  const { mayRead } = await getDefinitions(context.db, hubspot.portalId, plan.objectType);
  const allowed = plan.properties.filter(mayRead);
  try {
    return await read({ ...plan, properties: allowed });
  } catch (error) {
    if (!isRatchetError(error, "hubspot-scope-missing")) throw error;
    const properties = allowed.filter((await refreshDefinitions(context, hubspot, plan.objectType)).mayRead);
    if (properties.length === allowed.length) throw error;
    return read({ ...plan, properties });
  }
}

/** A change that a snapshot has shown, and that no webhook brought. */
export function changeFrom(
  { portalId, plan }: Snapshot,
  objectId: string,
  at: number,
  particulars: Particulars,
): Change {
  return ownChange({ portalId, objectType: plan.objectType, objectId }, at, REPAIR, particulars);
}

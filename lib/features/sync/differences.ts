import type { Plan } from "@/db/schema/sync";
import { emailTypeOf } from "@/lib/features/consent/opt-out";
import { isLabel } from "@/lib/hubspot/association-types";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Particulars } from "@/lib/hubspot/payloads/change";
import { asEpochMs, withoutEndZeros } from "@/lib/hubspot/property-values";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { DAY_MS } from "@/lib/platform/durations";
import { groupBy } from "@/lib/platform/lists";
import { LABELS_TOPIC, linksTopic, RECORDS_TOPIC } from "./coverage";
import { typesToChange } from "./links";
import type { MirroredLink, MirroredRecord, MirrorSide } from "./mirror-side";
import { isRecent, type LinkedRecord, type Snapshot } from "./read";

/** One thing that HubSpot has and the mirror does not. Times are in epoch milliseconds. */
export interface Difference {
  objectId: string;
  /** What would mend it. */
  particulars: Particulars;
  /** When it came about in HubSpot, as nearly as can be told. */
  at: number;
  /** When the mirror's word on it occurred; null if the mirror has none. */
  mirroredAt: number | null;
  /** Whether it dates from before Ratchet listened, so that no webhook was missed. */
  predates?: boolean;
  /** Whether it is mended without a notification in any case. */
  quiet?: boolean;
}

/** Whether a record is, or has been merged with, one that is erased. */
export function isErased({ id, mergedIds }: HubSpotRecord | LinkedRecord, mirror: MirrorSide): boolean {
  return [id, ...mergedIds].some((one) => mirror.records.get(one)?.status === "erased");
}

export function differencesOf(record: HubSpotRecord, snapshot: Snapshot, mirror: MirrorSide): Difference[] {
  const mirrored = mirror.records.get(record.id);
  // A record that is merged here and whole in HubSpot was read just before its merge.
  if (!mirrored || mirrored.merged) return [];
  const merges = mergeOf(record, mirror);
  // The merge holds only ids, and it is what makes the erasure reach the survivor.
  if (isErased(record, mirror)) return merges;
  return [
    ...existenceOf(record, mirrored, snapshot),
    ...merges,
    ...snapshot.plan.properties.flatMap((name) => propertyOf(record, mirrored, snapshot, name) ?? []),
  ];
}

/** Whether a record's values cannot be judged, or stamped, without all their history. */
export function needsHistory(record: HubSpotRecord, { plan }: Snapshot, mirror: MirrorSide, silent: boolean): boolean {
  const lacksHistory = (name: string): boolean => !record.history.has(name) && !plan.derived.includes(name);
  if (isRecent(record)) return plan.properties.some(lacksHistory);
  const mirrored = mirror.records.get(record.id);
  return plan.properties.some((name) => {
    const value = record.values.get(name);
    if (value === undefined) return false;
    const ours = mirrored?.values.get(name);
    // Only its own time says whether a new value is from before Ratchet listened, and so no news.
    const heardFrom = silent || value === null ? 0 : (plan.heardFrom[name] ?? 0);
    const matters = ours
      ? !ours.withheld && !isSameValue(plan, name, value, ours.value)
      : record.createdAt.getTime() < heardFrom && heardFrom <= record.updatedAt.getTime();
    return matters && lacksHistory(name);
  });
}

/**
 * The values that the mirror has right only by chance: HubSpot has had another since, whose webhook may be on its way.
 * Writing them with their own time makes that webhook stale.
 */
export function regainedValuesOf(record: HubSpotRecord, { plan }: Snapshot, mirror: MirrorSide): Difference[] {
  const mirrored = mirror.records.get(record.id);
  if (!mirrored || mirrored.merged || isErased(record, mirror)) return [];
  return [...record.history].flatMap(([name, entries]) => {
    if (entries.length === 0 || !plan.properties.includes(name)) return [];
    const ours = mirrored.values.get(name);
    const particulars = { kind: "propertyChange", propertyName: name, propertyValue: ours?.value ?? null } as const;
    const isOurs = ({ value }: { value: string | null }): boolean =>
      isSameValue(plan, name, value, particulars.propertyValue);
    const since = entries.filter(({ timestamp }) => timestamp.getTime() > (ours?.at ?? 0));
    const [latest] = since;
    const agrees = latest && isOurs(latest) && record.values.get(name) === latest.value;
    if (!agrees || ours?.withheld || since.every(isOurs)) return [];
    return { objectId: record.id, particulars, at: latest.timestamp.getTime(), mirroredAt: ours?.at ?? null };
  });
}

function existenceOf(record: HubSpotRecord, mirrored: MirroredRecord, { plan, cutOff }: Snapshot): Difference[] {
  const found: Difference[] = [];
  const { id: objectId, archivedAt } = record;
  const heardFrom = plan.heardFrom[RECORDS_TOPIC] ?? 0;
  const createdAt = record.createdAt.getTime();
  // A new record's link may be read first, from its other end. The log has forgotten no creation of the last day.
  const isNew = createdAt > Math.max(plan.backfillBeganAt ?? Number.POSITIVE_INFINITY, cutOff - DAY_MS);
  if (!mirrored.status || (mirrored.isLinkEnd && isNew)) {
    const predates = createdAt < heardFrom;
    found.push({ objectId, particulars: { kind: "creation" }, at: createdAt, mirroredAt: null, predates });
  }
  if ((archivedAt !== null) !== (mirrored.status === "deleted")) {
    const particulars = { kind: archivedAt ? "deletion" : "restore" } as const;
    const at = archivedAt?.getTime() ?? cutOff;
    found.push({
      objectId,
      particulars,
      at,
      mirroredAt: mirrored.deletionAt,
      predates: !mirrored.status && at < heardFrom,
    });
  }
  return found;
}

function mergeOf(record: HubSpotRecord, mirror: MirrorSide): Difference[] {
  const mergedIds = record.mergedIds.filter((id) => mirror.records.get(id)?.status && !mirror.records.get(id)?.merged);
  if (mergedIds.length === 0) return [];
  const particulars = { kind: "merge", survivorId: record.id, mergedIds } as const;
  return [{ objectId: record.id, particulars, at: record.updatedAt.getTime(), mirroredAt: null }];
}

function propertyOf(
  record: HubSpotRecord,
  mirrored: MirroredRecord,
  { plan, cutOff }: Snapshot,
  name: string,
): Difference | undefined {
  const value = record.values.get(name);
  const ours = mirrored.values.get(name);
  if (value === undefined || ours?.withheld || isSameValue(plan, name, value, ours?.value ?? null)) return undefined;

  const history = record.history.get(name);
  const changedAt = history?.[0]?.timestamp.getTime();
  // Only a whole reply, whose history agrees, clears a value.
  const quiet = plan.derived.includes(name);
  if (value === null && !quiet && (!history || history[0]?.value)) return undefined;
  const lifts = plan.objectType === OBJECT_TYPES.contact && emailTypeOf(name) && value?.trim().toLowerCase() !== "true";
  if (lifts && (changedAt ?? 0) <= (ours?.at ?? 0)) return undefined;

  const propertyValue = asStored(plan, name, value);
  return {
    objectId: record.id,
    particulars: { kind: "propertyChange", propertyName: name, propertyValue },
    at: changedAt ?? Math.min(record.updatedAt.getTime(), cutOff),
    mirroredAt: ours?.at ?? null,
    quiet,
    predates: !ours && (changedAt ?? record.createdAt.getTime()) < (plan.heardFrom[name] ?? 0),
  };
}

export function linkDifferencesOf(record: LinkedRecord, { plan, cutOff }: Snapshot, mirror: MirrorSide): Difference[] {
  if (mirror.records.get(record.id)?.merged || isErased(record, mirror)) return [];
  const found: Difference[] = [];
  for (const [toObjectType, listed] of record.links) {
    const heardFrom = plan.heardFrom[linksTopic(toObjectType)];
    const isOld = record.createdAt < (heardFrom ?? 0);
    const labelsAreNew = LABELS_TOPIC in plan.heardFrom || heardFrom !== undefined;

    // A merge moves every link to the survivor, and leaves the other ids none.
    for (const objectId of [record.id, ...record.mergedIds]) {
      const theirs = new Map(objectId === record.id ? listed.map((link) => [link.toObjectId, link]) : []);
      const ours = byOtherEnd(mirror.records.get(objectId)?.links ?? [], toObjectType);
      for (const toObjectId of new Set([...theirs.keys(), ...ours.keys()])) {
        const [link, rows = []] = [theirs.get(toObjectId), ours.get(toObjectId)];
        if (link && mirror.goneEnds.has(`${toObjectType}/${toObjectId}`)) continue;
        // HubSpot hides a deleted record's links, and brings them back if it is restored.
        if (!link && rows.some(({ toStatus }) => toStatus === "deleted" || toStatus === "erased")) continue;
        const mirroredAt = rows.length > 0 ? Math.max(...rows.map(({ at }) => at)) : null;
        for (const { quiet, ...type } of typesToChange(link, rows)) {
          const particulars = { kind: "associationChange", toObjectType, toObjectId, ...type } as const;
          const isFirstLabel = labelsAreNew && isLabel(type.associationType) && !type.removed;
          const predates = isFirstLabel || (isOld && mirroredAt === null);
          found.push({ objectId, particulars, at: cutOff, mirroredAt, predates, quiet });
        }
      }
    }
  }
  return found;
}

function byOtherEnd(rows: MirroredLink[], toType: string): Map<string, MirroredLink[]> {
  const ofType = rows.filter((row) => row.toType === toType);
  return groupBy(ofType, (row) => row.toId);
}

/** A value of the API's, as the mirror spells it. */
export function asStored({ dates }: Plan, name: string, value: string | null): string | null {
  return value && dates.includes(name) ? asEpochMs(value) : value;
}

/** Whether two values of a property differ at most in how they spell a date, or in the zeros that end a decimal. */
export function isSameValue({ texts }: Plan, name: string, one: string | null, other: string | null): boolean {
  return one === other || (one !== null && other !== null && plain(one) === plain(other) && !texts.includes(name));
}

function plain(value: string): string {
  return withoutEndZeros(asEpochMs(value));
}

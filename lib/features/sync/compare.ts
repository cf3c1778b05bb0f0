import { sightings } from "@/db/schema/notifications";
import { getLabels } from "@/lib/features/definitions/labels";
import type { Context } from "@/lib/features/feature";
import { requireHubSpot } from "@/lib/hubspot/gateway";
import type { Kind, Particulars, RecordKey } from "@/lib/hubspot/payloads/change";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { RatchetError } from "@/lib/platform/errors";
import { getRecord } from "@/lib/store/get-record";
import type { Labels } from "@/lib/store/plain-words";
import { isOfType } from "@/lib/store/record-keys";
import { differencesOf, isErased, isSameValue, linkDifferencesOf } from "./differences";
import type { MirroredRecord } from "./mirror-side";
import { loadMirrorSide } from "./mirror-side";
import { planRecords, wantedProperties } from "./plan";
import { readWhole } from "./read";
import { NOT_IN_HUBSPOT } from "./refresh";

export type Reason =
  "missed" | "differs" | "not-arrived" | "ahead" | "not-loaded" | "not-subscribed" | "withheld" | "same";

export interface Side {
  value: string | null;
  at?: Date;
}

export interface ComparedRow {
  /** A property's name, or words for something else, such as a link. */
  subject: string;
  ours: Side;
  theirs: Side;
  reason: Reason;
}

/** Longer than HubSpot usually takes to send a webhook. */
const ON_ITS_WAY_MS = 300_000;

export interface Comparison {
  /** The record that was compared: the survivor, if HubSpot has merged the one that was asked for. */
  objectId: string;
  rows: ComparedRow[];
}

/** Sets a record in the mirror beside the one in HubSpot, and says why they differ. It stores nothing. */
export async function compareWithHubSpot(context: Context, key: RecordKey): Promise<Comparison> {
  const { portalId, objectType, objectId } = key;
  // Throws for a record that the mirror lacks, so that the token opens no other record to a viewer.
  await getRecord(context, key, 0);
  const hubspot = await requireHubSpot(context, portalId, "live");
  const plan = await planRecords(context, hubspot, objectType, { ids: [objectId], everyProperty: true });
  const snapshot = await readWhole(context, hubspot, plan, [objectId]);
  const [record] = snapshot.records;
  if (!record) throw new RatchetError("not-found", "not-in-hubspot", NOT_IN_HUBSPOT);
  const mirror = await loadMirrorSide(context.db, snapshot);
  const mirrored = mirror.records.get(record.id);
  if (!mirrored || isErased(record, mirror)) throw new RatchetError("not-found", "erased", "This record was erased.");
  const kept = await wantedProperties(context, portalId, objectType);
  const sighted = await context.db
    .select()
    .from(sightings)
    .where(isOfType(sightings, portalId, objectType));

  function why(kind: Kind, propertyName: string, mirroredAt: number, changedAt: Date, predates = false): Reason {
    if (!sighted.some((seen) => seen.kind === kind && seen.propertyName === propertyName)) {
      return kind !== "propertyChange" || mirroredAt > 0 || kept.includes(propertyName) ? "differs" : "not-subscribed";
    }
    if (mirroredAt > Math.max(snapshot.cutOff, changedAt.getTime())) return "ahead";
    if (changedAt.getTime() > Date.now() - ON_ITS_WAY_MS) return "not-arrived";
    return predates ? "not-loaded" : "missed";
  }

  const links = snapshot.linked.flatMap((linked) => linkDifferencesOf(linked, snapshot, mirror));
  const labels = await getLabels(context, [key, ...links.map(({ particulars }) => ({ ...key, details: particulars }))]);
  const others = [...differencesOf(record, snapshot, mirror), ...links].flatMap(
    ({ objectId: id, particulars, mirroredAt, predates, quiet }) => {
      const row = id === record.id && !quiet && inWords(particulars, key, labels);
      if (!row) return [];
      const [subject, ours, theirs] = row;
      const reason = why(particulars.kind, "", mirroredAt ?? 0, record.archivedAt ?? record.updatedAt, predates);
      return { subject, ours: { value: ours }, theirs: { value: theirs }, reason };
    },
  );

  const properties = [...new Set([...plan.properties, ...mirrored.values.keys()])].sort().flatMap((name) => {
    const { ours, theirs } = sidesOf(record, mirrored, name);
    if (mirrored.values.get(name)?.withheld)
      return { subject: name, ours, theirs: { value: null }, reason: "withheld" as const };
    if (!ours.at && theirs.value === null) return [];
    const changedAt = theirs.at ?? record.createdAt;
    const predates = !ours.at && changedAt.getTime() < (plan.heardFrom[name] ?? 0);
    const reason = isSameValue(plan, name, ours.value, theirs.value)
      ? "same"
      : why("propertyChange", name, ours.at?.getTime() ?? 0, changedAt, predates);
    return { subject: name, ours, theirs, reason };
  });
  return { objectId: record.id, rows: [...others, ...properties] };
}

function sidesOf(record: HubSpotRecord, mirrored: MirroredRecord, name: string): { ours: Side; theirs: Side } {
  const ours = mirrored.values.get(name);
  return {
    ours: { value: ours?.value ?? null, at: ours && new Date(ours.at) },
    theirs: { value: record.values.get(name) ?? null, at: record.history.get(name)?.[0]?.timestamp },
  };
}

function inWords(
  change: Particulars,
  key: RecordKey,
  labels: Labels,
): [subject: string, ours: string, theirs: string] | undefined {
  switch (change.kind) {
    case "creation":
      return ["The record", "Unknown", "Exists"];
    case "deletion":
      return ["The record", "Active", "Deleted"];
    case "restore":
      return ["The record", "Deleted", "Active"];
    case "merge":
      return [`Merge of ${change.mergedIds.map((id) => `${labels.type(key)} ${id}`).join(", ")}`, "Apart", "Merged"];
    case "associationChange": {
      const to = labels.record({ ...key, objectType: change.toObjectType, objectId: change.toObjectId });
      const subject = `Link to ${to} (${labels.link({ ...key, ...change }) ?? change.associationType})`;
      return change.removed ? [subject, "Linked", "Not linked"] : [subject, "Not linked", "Linked"];
    }
    default:
      return undefined;
  }
}

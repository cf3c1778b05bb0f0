import type { Context } from "@/lib/features/feature";
import { loadSilently } from "@/lib/features/intake/ingest";
import type { Change } from "@/lib/hubspot/payloads/change";
import { ownChange } from "@/lib/hubspot/payloads/change";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { updateRecords } from "@/lib/hubspot/writes";
import { transact } from "@/lib/platform/platform";
import { lockUnpurged } from "@/lib/store/locks";
import { asMirrored, isSame, resembles } from "./compare";
import { type Cleared, clearForSending } from "./judge";
import { failAsLeftOut, failValue, saveValues, type WriteValue } from "./values";

/** How far HubSpot's clock may be behind, and how long after a call that got no answer its change may still be made. */
const [EARLIEST_MS, LATEST_MS] = [10_000, 60_000];

/** How much later than the end of a call HubSpot may date the record's modification. */
const MODIFIED_LAG_MS = 250;

export interface Sending {
  context: Context;
  hubspot: HubSpot;
  objectType: string;
  /** Whether to leave what is still open for the next call of the job. */
  isOutOfTime(): boolean;
}

/** Tries values of up to 100 records. After a refusal it tries each half, down to the value at fault. */
export async function sendValues(sending: Sending, values: WriteValue[]): Promise<void> {
  if (values.length === 0 || sending.isOutOfTime()) return;
  const { context, hubspot, objectType } = sending;
  const cleared = await clearForSending(context.db, hubspot, objectType, values);
  // An earlier try went through, though its answer never came.
  const landed = values.filter(({ outcome, sentFrom }) => outcome === "done" && sentFrom !== null);
  for (const value of landed) value.sentUntil = Math.min(value.sentUntil ?? 0, Date.now());
  await keep(sending, values, new Map(landed.map((value) => [value, value.sentFrom ?? 0])));
  if (cleared.length === 0) return;

  const refused = await update(sending, cleared);
  for (const part of halves(refused)) await sendValues(sending, part);
}

/** Returns the values that were refused along with others. */
async function update(sending: Sending, cleared: Cleared[]): Promise<WriteValue[]> {
  const { context, hubspot, objectType } = sending;
  const values = cleared.map(({ value }) => value);
  const sentAt = Date.now();
  for (const { value, record } of cleared) {
    value.sentFrom = Math.min(Math.max(record.updatedAt.getTime() + 1, sentAt - EARLIEST_MS), sentAt);
    value.sentUntil = sentAt + LATEST_MS;
  }
  // Before the call, since its echo can beat the reply.
  if ((await saveValues(context.db, values)) < values.length) return [];
  const { records, refusal } = await updateRecords(hubspot, objectType, values);
  const tookMs = Date.now() - sentAt;

  const accepted = new Map<WriteValue, number>();
  for (const { value, record: before } of cleared) {
    const after = records.find(({ id }) => id === value.objectId);
    if (after) {
      if (accept(value, before, after)) accepted.set(value, earliestTime(value, before, after, tookMs));
    } else if (refusal === undefined) {
      failAsLeftOut(value);
    } else {
      value.sentFrom = value.sentUntil = null;
      if (values.length === 1) failValue(value, "hubspot-refused", `HubSpot refused "${value.name}": ${refusal}`);
    }
  }
  await keep(sending, values, accepted);
  return values.filter(({ outcome }) => outcome === null);
}

function accept(value: WriteValue, before: HubSpotRecord, after: HubSpotRecord): boolean {
  const [old = null, stored = value.value] = [before, after].map(({ values }) => values.get(value.name));
  if (!resembles(value, stored) && isSame({ ...value, value: old }, stored)) {
    value.sentFrom = value.sentUntil = null;
    failValue(value, "hubspot-kept-value", `HubSpot took the call, but kept the old value of "${value.name}".`);
    return false;
  }
  value.outcome = "done";
  value.value = stored;
  value.sentUntil = Math.max(after.updatedAt.getTime(), Date.now());
  return true;
}

/** The mirror's time for an accepted value: after every earlier change, and never after its echo, which would look stale. */
function earliestTime({ sentFrom }: WriteValue, before: HubSpotRecord, after: HubSpotRecord, tookMs: number): number {
  const callBegan = after.updatedAt > before.updatedAt ? after.updatedAt.getTime() - tookMs - MODIFIED_LAG_MS : 0;
  return Math.max(sentFrom ?? 0, callBegan);
}

/** Stores the values' outcomes, and with them puts those that HubSpot has accepted in the mirror, at the given times. */
async function keep(
  { context, hubspot }: Sending,
  values: WriteValue[],
  accepted: Map<WriteValue, number>,
): Promise<void> {
  // A record that the mirror lacks is left for a webhook or a sync to bring whole.
  const changes = [...accepted].flatMap(([value, at]) => (value.isRecordMirrored ? changeOf(value, at) : []));
  if (changes.length === 0) return void (await saveValues(context.db, values));
  await transact(context, async (begun) => {
    const tx = await lockUnpurged(begun, hubspot.portalId);
    await saveValues(tx, values);
    await loadSilently(tx, context, changes);
  });
}

function changeOf(value: WriteValue, at: number): Change {
  return ownChange(value, at, null, {
    kind: "propertyChange",
    propertyName: value.name,
    propertyValue: asMirrored(value),
  });
}

/** A record's values stay together until it is alone, since some are valid only together: a pipeline and its stage. */
function halves(values: WriteValue[]): WriteValue[][] {
  for (const groupOf of GROUPINGS) {
    const groups = [...new Set(values.map(groupOf))];
    if (groups.length < 2) continue;
    const first = new Set(groups.slice(0, groups.length >> 1));
    return [true, false].map((side) => values.filter((value) => first.has(groupOf(value)) === side));
  }
  return [values];
}

const GROUPINGS: ((value: WriteValue) => string | number)[] = [
  ({ objectId }) => objectId,
  ({ writeId }) => writeId,
  ({ name }) => name,
];

import type { Queryable } from "@/db/client";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { isSame, resembles } from "./compare";
import { isEchoOf, listSent, type Sent } from "./echoes";
import { failAsLeftOut, failValue, redirect, type WriteValue } from "./values";

const LOOP = { changes: 10, withinMs: 600_000 };

/** A record's `updatedAt`, and a change's time in its history, can be this much later than its notification's. */
const NOTIFICATION_LAG_MS = 1000;

/** A value that is to be sent, and its record as HubSpot has it now. */
export interface Cleared {
  value: WriteValue;
  record: HubSpotRecord;
}

/** Reads the values' records, and gives an outcome to each that must not or need not be sent. Returns the others. */
export async function clearForSending(
  db: Queryable,
  hubspot: HubSpot,
  type: string,
  values: WriteValue[],
): Promise<Cleared[]> {
  const read = await readRecords(hubspot, type, values);
  const merged = read.filter(({ value, record }) => record.id !== value.objectId);
  // These stay open, and are next tried in order with the survivor's own.
  await redirect(
    db,
    merged.map(({ value, record }) => ({ id: value.writeId, survivorId: record.id })),
  );

  const found = read.filter((one) => !merged.includes(one));
  const loopStart = Date.now() - LOOP.withinMs;
  const sentLists = await listSent(
    db,
    found.map(({ value }) => ({ ...value, since: Math.min(value.askedAt, loopStart) })),
  );
  for (const [place, { value, record }] of found.entries()) {
    const sent = sentLists[place] ?? [];
    const changes = sent.filter(({ byProcessor, until }) => byProcessor && until >= loopStart).length;
    if (isShown(value, record)) value.outcome = "done";
    else if (isSuperseded(value, record, sent)) value.outcome = "superseded";
    else if (value.byProcessor && changes >= LOOP.changes) {
      const message = `Processors have changed "${value.name}" of this record ten times in ten minutes. They may be in a loop.`;
      failValue(value, "write-loop", message);
    }
  }
  return found.filter(({ value }) => value.outcome === null);
}

/** History halves the records that a call gives, so it is read only where a property may have changed. */
async function readRecords(hubspot: HubSpot, type: string, values: WriteValue[]): Promise<Cleared[]> {
  const lookUp = (list: WriteValue[], withHistory: boolean): ReturnType<HubSpot["lookUp"]> => {
    const properties = [...new Set(list.map(({ name }) => name))];
    const ids = list.map(({ objectId }) => objectId);
    return hubspot.lookUp(type, ids, { properties, history: withHistory ? properties : [] });
  };
  const plain = await lookUp(values, false);
  const doubtful = values.filter((value) => {
    const record = plain.found.get(value.objectId);
    return record?.id === value.objectId && !isShown(value, record) && mayHaveChanged(value, record);
  });
  const detailed = await lookUp(doubtful, true);

  return values.flatMap((value) => {
    const { found, notFound } = doubtful.includes(value) ? detailed : plain;
    const record = found.get(value.objectId);
    if (record) return { value, record };
    if (notFound.has(value.objectId))
      failValue(value, "not-in-hubspot", "HubSpot has no such record, or it is deleted.");
    else failAsLeftOut(value);
    return [];
  });
}

function mayHaveChanged(value: WriteValue, { updatedAt, values }: HubSpotRecord): boolean {
  const { askedAt, mirrored, name } = value;
  // The change that a run is for has itself moved `updatedAt`, and the mirror can vouch for that moment.
  const mirrorAgrees =
    (mirrored?.at ?? 0) <= askedAt && isSame({ ...value, value: mirrored?.value ?? null }, values.get(name) ?? null);
  return updatedAt.getTime() > askedAt + (value.byProcessor && mirrorAgrees ? NOTIFICATION_LAG_MS : 0);
}

/** The mirror's value, if HubSpot's API has not caught up with it. */
function aheadOfRead({ mirrored }: WriteValue, { updatedAt }: HubSpotRecord): NonNullable<WriteValue["mirrored"]>[] {
  return mirrored && mirrored.at > updatedAt.getTime() ? [mirrored] : [];
}

function isShown(value: WriteValue, record: HubSpotRecord): boolean {
  const current = record.values.get(value.name);
  if (current === undefined || !isSame(value, current)) return false;
  return aheadOfRead(value, record).every((newer) => isSame(value, newer.value));
}

function isSuperseded(value: WriteValue, record: HubSpotRecord, sent: Sent[]): boolean {
  const { askedAt, trigger } = value;
  const history = (record.history.get(value.name) ?? []).map((entry) => ({ ...entry, at: entry.timestamp.getTime() }));
  const earlierWrites = sent.filter((one) => one.askedAt <= askedAt);
  const isExcused = (change: { value: string | null; at: number }): boolean =>
    // The values that a record starts with are part of its creation.
    change.at <= Math.max(askedAt, record.createdAt.getTime()) ||
    (trigger !== null &&
      change.at <= askedAt + NOTIFICATION_LAG_MS &&
      resembles({ ...value, ...trigger }, change.value)) ||
    earlierWrites.some((one) => isEchoOf(one, change));
  return ![...history, ...aheadOfRead(value, record)].every(isExcused);
}

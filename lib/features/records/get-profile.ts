import { and, eq, sql } from "drizzle-orm";
import { batches } from "@/db/schema/intake";
import { records } from "@/db/schema/mirror";
import { duplicates, notifications } from "@/db/schema/notifications";
import { refreshes } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { WITHHELD } from "@/lib/hubspot/payloads/change";
import type { Entry } from "@/lib/store/describe";
import { describeIds } from "@/lib/store/describe";
import type { MirrorRecord, RecordCard } from "@/lib/store/get-record";
import { getRecord, getRecordCards, isSameRecord } from "@/lib/store/get-record";
import { IDS_PER_BATCH } from "@/lib/store/notification";
import { isAbout } from "@/lib/store/record-keys";
import { findLeftOut, type LeftOut } from "./left-out";

/** An older value that arrived last, and the one that the mirror kept. */
export interface LateValue {
  entry: Entry;
  kept: string | null;
  /** For a duplicate, this is later than the entry's own time. */
  arrivedAt: string;
}

/** A record, with what a person needs beside it. */
export interface RecordProfile extends Pick<RecordCard, "name" | "email"> {
  record: MirrorRecord;
  /** The records that were merged into it, until a refresh has brought what the merge moved. */
  merged: MirrorRecord[];
  hasMoreMerged: boolean;
  lateValues: LateValue[];
  leftOut: LeftOut;
  /** Of every record that is mentioned. */
  cards: RecordCard[];
}

const MOST_LINKS = 25;
const MOST_MERGED = 10;
const MOST_LATE = 3;

export async function getRecordProfile(context: Context, key: RecordKey): Promise<RecordProfile> {
  const [record, allMerged, lateValues, refreshed, leftOut] = await Promise.all([
    getRecord(context, key, MOST_LINKS),
    getMergedRecords(context, key, { records: MOST_MERGED + 1, links: MOST_LINKS }),
    findLateValues(context, key),
    isRefreshed(context, key),
    findLeftOut(context, key),
  ]);
  const merged = record.status === "erased" || refreshed ? [] : allMerged.slice(0, MOST_MERGED);
  const survivor = record.mergedInto ? [{ ...key, objectId: record.mergedInto }] : [];
  const shown = [record, ...merged];
  const cards = await getRecordCards(context.db, [...shown, ...survivor, ...shown.flatMap(linkedKeys)]);

  const { name = null, email = null } = cards.find((card) => isSameRecord(card, key)) ?? {};
  return {
    record,
    name,
    email,
    merged,
    hasMoreMerged: allMerged.length > merged.length && merged.length > 0,
    lateValues,
    leftOut,
    cards,
  };
}

/** Each merge reopens its survivor's refresh, so a finished one is newer than them all. */
async function isRefreshed({ db }: Context, key: RecordKey): Promise<boolean> {
  return (await db.$count(refreshes, and(isAbout(key), eq(refreshes.status, "done")))) > 0;
}

export function linkedKeys({ portalId, associations }: MirrorRecord): (RecordKey & { primary: boolean })[] {
  return associations.map((link) => ({ ...link, portalId }));
}

/** The records that were merged into this one, directly or along a chain, the nearest first. */
async function getMergedRecords(
  context: Context,
  key: RecordKey,
  most: { records: number; links: number },
): Promise<MirrorRecord[]> {
  const rows = await context.db.execute<{ id: string }>(sql`
    select id from ratchet.merge_chain(
      ${key.portalId}, ${key.objectType}, array[${key.objectId}::bigint], onward => false, back => true)
    offset 1 limit ${most.records}`);
  return Promise.all(rows.map(({ id }) => getRecord(context, { ...key, objectId: id }, most.links)));
}

/** How many of a record's latest changes are looked at. */
const LATEST = 5000;

/**
 * The changes that arrived last for their property, stale or as duplicates, with a value other than the mirror's:
 * what an app without a guard was left with.
 */
async function findLateValues({ db }: Context, key: RecordKey): Promise<LateValue[]> {
  const ofRecord = isAbout(key);
  // The planner takes any record for a quiet one, and would run a join to `repeats` once for each change.
  const rows = await db.execute<{ id: string; kept: string | null; arrived_at: string }>(sql`
    with latest as (
      select id, kind, property_name, property_value, outcome, received_at from ${notifications}
      where ${ofRecord} order by occurred_at desc limit ${LATEST}),
    repeats as (
      select notification_id, max(id) from ${duplicates}
      where notification_id = any(array(select id from latest)) group by notification_id)
    select id, kept, to_json(arrived_at) as arrived_at
    from (
      select distinct on (property_name) *, greatest(id, repeat_id) as arrival
      from (
        select *, ((select jsonb_object_agg(notification_id, max) from repeats) ->> id::text)::bigint as repeat_id
        from latest) as repeated
      where kind = 'propertyChange' and outcome in ('applied', 'stale')
      order by property_name, arrival desc) as last,
      lateral (
        select case when withheld then ${WITHHELD} else value end as kept, stored.occurred_at as kept_at,
          coalesce((select received_at from ${batches} where id = repeat_id / ${IDS_PER_BATCH}), received_at) as arrived_at
        from ${records}, ratchet.unpack_value(properties -> property_name) as stored
        where ${ofRecord} and (outcome = 'stale' or repeat_id is not null)) as mirrored
    where kept is distinct from property_value and kept_at is not null and (outcome = 'stale' or kept_at < arrived_at)
    order by arrival desc limit ${MOST_LATE}`);
  const entries = await describeIds(
    db,
    rows.map(({ id }) => id),
  );
  return rows.flatMap(({ id, kept, arrived_at }) => {
    const entry = entries.find((entry) => entry.id === id && !entry.erased);
    return entry ? [{ entry, kept, arrivedAt: new Date(arrived_at).toISOString() }] : [];
  });
}

import type { SQL } from "drizzle-orm";
import { sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { customTypes } from "@/db/schema/definitions";
import { type PackedValue, records } from "@/db/schema/mirror";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { objectTypeSchema } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { RatchetError } from "@/lib/platform/errors";
import type { Platform } from "@/lib/platform/platform";
import { recordInWords } from "./plain-words";
import { firstLinks, linkSchema } from "./read-links";
import { AS_RECORD_KEY, KEY, PERSON, recordRows } from "./record-keys";

export const recordKeySchema = z.object({
  portalId: hubspotIdSchema,
  objectType: objectTypeSchema,
  objectId: hubspotIdSchema,
});

const valueSchema = z.object({
  value: z.string().nullable().describe("Null if cleared or withheld"),
  occurredAt: z.iso.datetime(),
  withheld: z.boolean(),
});

export const recordSchema = z.object({
  portalId: z.string(),
  objectType: z.string(),
  objectId: z.string(),
  status: z.enum(["active", "deleted", "merged", "erased"]),
  mergedInto: z.string().nullable().describe("The end of its merge chain"),
  properties: z.record(z.string(), valueSchema),
  associations: z.array(linkSchema),
  moreAssociations: z.boolean().describe("Whether it has links beyond these. Its own primary links are never left out"),
});

export type MirrorRecord = z.infer<typeof recordSchema>;

/** How many links a record brings with it when many records are read. */
const LINKS_OF_EACH = 1000;

const STATE = sql`select status, merged_into from ratchet.record_states where (${KEY}) = (${PERSON}) offset 0`;

type Row = Omit<MirrorRecord, "properties"> & { packed: Record<string, PackedValue> };

/** Those of these records that the mirror knows, in the order given, in one statement. Run it `withoutJit`. */
export async function getRecords(
  db: Queryable,
  keys: readonly RecordKey[],
  mostLinks: number | "all" = LINKS_OF_EACH,
): Promise<MirrorRecord[]> {
  if (keys.length === 0) return [];
  const rows = await db.execute<Row>(sql`
    select ${AS_RECORD_KEY}, status, merged_into as "mergedInto", links as associations, more as "moreAssociations",
      coalesce((select properties from ${records} where (${KEY}) = (${PERSON}) and status <> 'erased'), '{}') as packed
    from ${recordRows(keys)},
      lateral (${STATE}) as state,
      lateral (${firstLinks(mostLinks)} offset 0) as linked`);
  return rows.map(({ packed, ...record }) => ({ ...record, properties: unpack(packed) }));
}

/** Under the 4.5 MB that a serverless host lets a reply have. */
const PAGE_BYTES = 4_000_000;

/** As many of these records as fit in a page, from the first on, and one at least. */
export async function getRecordsThatFit(db: Queryable, keys: readonly RecordKey[]): Promise<MirrorRecord[]> {
  const page: MirrorRecord[] = [];
  let bytes = 0;
  // In growing steps, so that small records take few statements, and large ones are not read for nothing.
  for (let start = 0, count = 25; start < keys.length; start += count, count *= 4) {
    for (const record of await getRecords(db, keys.slice(start, start + count))) {
      bytes += Buffer.byteLength(JSON.stringify(record));
      if (bytes > PAGE_BYTES && page.length > 0) return page;
      page.push(record);
    }
  }
  return page;
}

function unpack(packed: Record<string, PackedValue>): MirrorRecord["properties"] {
  const byName = Object.entries(packed).sort(([one], [other]) => (one < other ? -1 : 1));
  // A record's values mostly share a few times, and spelling one out costs more than all the rest.
  const times = new Map<number, string>();
  // `fromEntries` defines its keys, so a property may be named `__proto__`.
  return Object.fromEntries(
    byName.map(([name, [ms, value, withheld = false]]) => {
      const occurredAt = times.get(ms) ?? new Date(ms).toISOString();
      times.set(ms, occurredAt);
      return [name, { value, occurredAt, withheld }];
    }),
  );
}

/** A record as the mirror has it. */
export async function getRecord(
  { db }: Platform,
  key: RecordKey,
  mostLinks: number | "all" = "all",
): Promise<MirrorRecord> {
  const [record] = await withoutJit(db, (tx) => getRecords(tx, [key], mostLinks));
  if (record) return record;
  const message = `Ratchet has heard nothing about ${recordInWords(key.objectType, key.objectId)} in portal ${key.portalId}.`;
  throw new RatchetError("not-found", "unknown-record", message);
}

/** Enough about a record for a person to know it in a list. */
export type RecordCard = Pick<MirrorRecord, keyof RecordKey | "status" | "mergedInto"> & {
  name: string | null;
  email: string | null;
  domain: string | null;
};

/** A record's name, from its properties' values, in a query with its key as `person`. */
export function nameFrom(value: (property: string | SQL) => SQL): SQL {
  const custom = sql`(
    select named_by from ${customTypes} as own where (own.portal_id, own.object_type) = (person.portal_id, person.object_type))`;
  return sql`coalesce(nullif(concat_ws(' ', ${value("firstname")}, ${value("lastname")}), ''),
    ${value(custom)}, ${value("name")}, ${value("dealname")}, ${value("subject")})`;
}

/** The cards of those of these records that the mirror knows, in the order given. */
export async function getRecordCards(db: Queryable, keys: readonly RecordKey[]): Promise<RecordCard[]> {
  const value = (name: string | SQL): SQL => sql`(
    select left(value, 100) from ${records}, ratchet.unpack_value(properties -> ${name}::text)
    where (${KEY}) = (${PERSON}) and status <> 'erased')`;
  const rows = await db.execute<RecordCard>(sql`
    select ${AS_RECORD_KEY}, status, merged_into as "mergedInto", ${value("email")} as email,
      ${value("domain")} as domain, ${nameFrom(value)} as name
    from ${recordRows(keys)}, lateral (${STATE}) as state`);
  return [...rows];
}

/** What people know a record by, if Ratchet has that. */
export function nameOfRecord({ name, email, domain }: RecordCard): string | null {
  return name ?? email ?? domain;
}

export function isSameRecord(one: RecordKey, other: RecordKey): boolean {
  return one.objectId === other.objectId && one.portalId === other.portalId && one.objectType === other.objectType;
}

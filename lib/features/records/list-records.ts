import { and, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { addresses, records } from "@/db/schema/mirror";
import type { Context } from "@/lib/features/feature";
import { findIndexedIds, type IndexedIds } from "@/lib/features/tables/look-up";
import { readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { type Page, pageQueryWith } from "@/lib/platform/page";
import { storable } from "@/lib/platform/storable";
import { getRecordsThatFit, type MirrorRecord } from "@/lib/store/get-record";
import { mirroredStatus } from "@/lib/store/record-keys";

const MOST_CONDITIONS = 20;

// A blank is refused, since a program that looks up a missing address must not get the first contact.
const valueSchema = z.string("must be given once").regex(/\S/, "must not be blank").transform(storable);

const conditionsSchema = z
  .preprocess(
    (given, context) => {
      // zod would drop that condition, and so widen the list.
      if (Object.hasOwn(Object(given), "__proto__")) context.addIssue("cannot take the name __proto__");
      return given;
    },
    z.record(z.string(), valueSchema, "must be written where[NAME]=VALUE"),
  )
  .transform((where) =>
    Object.entries(where).map(([name, value]) => ({ name: storable(name).trim().toLowerCase(), value })),
  )
  .refine(({ length }) => length <= MOST_CONDITIONS, `must have at most ${MOST_CONDITIONS} conditions`);

export const recordsQuery = pageQueryWith(readId).extend({
  where: conditionsSchema
    .optional()
    .describe("Values that a record must have, by property. `email` ignores letter case"),
});

type RecordType = Omit<RecordKey, "objectId">;

/** A property's exact value, which an index may serve, or else a test of the mirror's text. */
export type Condition = { name: string; value: string } | { name: string; test(mirrored: SQL): SQL };

/** The next `size` records after an id: an index's hits, or else all. Each is then checked against the mirror. */
interface Stride {
  index?: IndexedIds;
  after: string;
  size: number;
  isFirst: boolean;
}

/** The most records that one statement looks at. A search starts with a page's worth, since those may all match. */
const LONGEST_STRIDE = 10_000;

/** After this long a search gives what it has found, and a cursor to go on from. */
const SEARCH_MS = 2000;

/** The active records of a type that have these values, lowest id first. */
export function listRecords(
  context: Context,
  type: RecordType,
  { where = [], cursor = "-1", limit }: Omit<z.infer<typeof recordsQuery>, "where"> & { where?: Condition[] },
  searchMs = SEARCH_MS,
): Promise<Page<MirrorRecord>> {
  const deadline = performance.now() + searchMs;
  return withoutJit(context.db, async (tx) => {
    // So that a record is shown as it was when it matched.
    await tx.execute(sql`set transaction isolation level repeatable read; set local enable_seqscan = off`);
    const index = await chooseIndex(tx, type, where, cursor);
    const ids: string[] = [];
    let after: string | undefined = cursor;
    for (let size = limit + 1; after !== undefined; size = Math.min(size * 4, LONGEST_STRIDE)) {
      const found = await searchStride(
        tx,
        type,
        where,
        { index, after, size, isFirst: after === cursor },
        limit + 1 - ids.length,
      );
      ids.push(...found.ids);
      after = found.lastId;
      // However slow the machine, each page gets a good way further.
      if (ids.length > limit || (size === LONGEST_STRIDE && performance.now() >= deadline)) break;
    }

    const items = await getRecordsThatFit(
      tx,
      ids.slice(0, limit).map((objectId) => ({ ...type, objectId })),
    );
    return { items, nextCursor: (items.length < ids.length ? items.at(-1)?.objectId : after) ?? null };
  });
}

/** Of the indexes that can serve, the one whose first hits are fewest, or else furthest apart. */
async function chooseIndex(
  db: Queryable,
  type: RecordType,
  where: Condition[],
  cursor: string,
): Promise<IndexedIds | undefined> {
  const values = where.filter((condition) => "value" in condition);
  const email = values.find(({ name }) => name === "email");
  if (email && type.objectType === OBJECT_TYPES.contact) {
    return (after, limit) => sql`
      select distinct contact_id as id from (
        select contact_id from ${addresses}
        where address = ratchet.normal_address(${email.value}) and portal_id = ${type.portalId} offset 0) as ever
      where contact_id > ${after} order by id limit ${limit}`;
  }
  // A table's index tells letter cases apart.
  const exact = values.filter(({ name }) => name !== "email");
  const found = await Promise.all(exact.map((condition) => findIndexedIds(db, type, condition)));
  const indexes = found.filter((index) => index !== undefined);
  if (indexes.length < 2) return indexes[0];
  const samples = indexes.map(
    (index, place) => sql`select ${place}::int as place, count(*), max(id) from (${index(cursor, 100)}) as hits`,
  );
  const [best] = await db.execute<{ place: number }>(
    sql`${sql.join(samples, sql` union all `)} order by count, max desc`,
  );
  return best && indexes[best.place];
}

/** A query for the `object_id` and `properties` of the records in a stride, in order. */
function candidatesIn({ index, after, size, isFirst }: Stride, { portalId, objectType }: RecordType): SQL {
  const ofType = sql`from ${records} where portal_id = ${portalId} and object_type = ${objectType}`;
  if (index) {
    return sql`select id as object_id, (select properties ${ofType} and object_id = id) from (${index(after, size)}) as hits`;
  }
  // This is always true, and lets a rare type be found by the index of changes. Later strides go by the key: until the
  // table has been analyzed, the planner would sort every record of the type for each.
  const mayBeRare = isFirst ? sql`and change_number is not null` : sql``;
  return sql`select object_id, properties ${ofType} and object_id > ${after} ${mayBeRare} order by object_id limit ${size}`;
}

/** The first `most` candidates that match. `lastId` is where to go on from, if the stride ended before they did. */
async function searchStride(
  db: Queryable,
  type: RecordType,
  where: Condition[],
  stride: Stride,
  most: number,
): Promise<{ ids: string[]; lastId?: string }> {
  const status = mirroredStatus(sql`candidate.object_id, ${type.portalId}, ${type.objectType}`);
  const rows = await db.execute<{ id: string; matches: boolean; last: boolean }>(sql`
    select * from (
      select object_id as id, row_number() over () = ${stride.size} as last,
        case when ${and(...where.map(holds)) ?? sql`true`} then ${status} = 'active' end as matches
      from (${candidatesIn(stride, type)}) as candidate) as judged
    where matches or last limit ${most}`);
  return { ids: rows.filter(({ matches }) => matches).map(({ id }) => id), lastId: rows.find(({ last }) => last)?.id };
}

function holds(condition: Condition): SQL {
  const mirrored = sql`properties -> ${condition.name}::text ->> 1`;
  if ("test" in condition) return condition.test(mirrored);
  const { name, value } = condition;
  return name === "email"
    ? sql`ratchet.normal_address(${mirrored}) = ratchet.normal_address(${value})`
    : sql`${mirrored} = ${value}`;
}

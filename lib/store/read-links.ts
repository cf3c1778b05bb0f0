import { type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { associations } from "@/db/schema/mirror";
import { readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { type Page, pageQueryWith } from "@/lib/platform/page";
import { KEY, PERSON, recordRows } from "./record-keys";

export const linkSchema = z.object({ objectType: z.string(), objectId: z.string(), primary: z.boolean() });

type RecordLink = z.infer<typeof linkSchema>;

/** The other end of a link. Links are read in order of its id, then its type, as both ends' indexes have them. */
type End = Omit<RecordLink, "primary">;

const FIRST: End = { objectId: "0", objectType: "" };

export const linksQuery = pageQueryWith((cursor): End | undefined => {
  const [, id, objectType] = /^(\d+):([\w-]+)$/.exec(cursor) ?? [];
  const objectId = readId(id);
  return objectId && objectType ? { objectId, objectType } : undefined;
});

/** A record's links, page by page. A page is short if some of its links lead to erased records. */
export async function listLinks(
  db: Queryable,
  key: RecordKey,
  { cursor = FIRST, limit }: z.infer<typeof linksQuery>,
): Promise<Page<RecordLink>> {
  const [page] = await withoutJit(db, (tx) =>
    tx.execute<Pick<Page<RecordLink>, "items" | "nextCursor">>(sql`
      select ${asJson(linksUntilNext(cursor), sql`to_object_id, to_object_type`)} as items,
        next.id || ':' || next.type as "nextCursor"
      from ${recordRows([key])} left join lateral (${endAfter(cursor, limit)}) as next (id, type) on true`),
  );
  return page ?? { items: [], nextCursor: null };
}

/**
 * A query for `links`, the first `most` of the record `person` as JSON, and whether it has `more`. Its own primary
 * links are always among them. A company has none: its links are primary for the other end, and may be a million.
 */
export function firstLinks(most: number | "all"): SQL {
  const primaries = ends(FIRST, most, sql`association_type = 'primary'`);
  const laterPrimaries = sql`
    select link.* from (${primaries}) as other (id, type),
      lateral (${LINKS} and (to_object_id, to_object_type) = (other.id, other.type) and is_primary offset 0) as link
    where (other.id, other.type) >= (next.id, next.type) and person.object_type <> ${OBJECT_TYPES.company}`;
  const links = sql`${linksUntilNext(FIRST)} union all ${laterPrimaries}`;
  const next = most === "all" ? sql`select null::bigint, null::text` : endAfter(FIRST, most);
  return sql`
    select ${asJson(links, sql`to_object_type, to_object_id`)} as links, next.id is not null as more
    from (select) as one left join (${next}) as next (id, type) on true`;
}

const LINKS = sql`
  select to_object_id, to_object_type, is_primary from ratchet.unerased_links where (${KEY}) = (${PERSON})`;

function linksUntilNext({ objectId, objectType }: End): SQL {
  return sql`
    ${LINKS} and to_object_id between ${objectId} and coalesce(next.id, 9223372036854775807)
      and (to_object_id, to_object_type) >= (${objectId}, ${objectType})
      and ((to_object_id, to_object_type) < (next.id, next.type)) is not false`;
}

/** The end that comes `count` places after `start`. The view of links cannot be read in order, so this bounds it. */
function endAfter(start: End, count: number): SQL {
  return sql`${ends(start, count + 1)} order by 1, 2 offset ${count} limit 1`;
}

/** The first `most` other ends of the links that are stored from `person`, and of those that are stored to it. */
function ends({ objectId, objectType }: End, most: number | "all", where = sql`true`): SQL {
  const side = (own: SQL, other: SQL): SQL => sql`(
    select distinct on (${other}) ${other} from ${associations}
    where (${own}) = (${PERSON}) and (${other}) >= (${objectId}, ${objectType}) and not removed and ${where}
    order by ${other} limit ${most === "all" ? null : most})`;
  return sql`${side(KEY, sql`to_object_id, to_object_type`)}
    union ${side(sql`to_object_id, portal_id, to_object_type`, sql`object_id, object_type`)}`;
}

function asJson(links: SQL, order: SQL): SQL {
  return sql`to_json(array(
    select json_build_object('objectType', to_object_type, 'objectId', to_object_id::text, 'primary', is_primary)
    from (${links}) as links order by ${order}))`;
}

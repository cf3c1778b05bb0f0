import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { customTypes } from "@/db/schema/definitions";
import { portals } from "@/db/schema/hubspot";
import { records } from "@/db/schema/mirror";
import { searchCursors, searchTerms } from "@/db/schema/search";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Erasing } from "@/lib/store/locks";
import { KEY, KEY_COLUMNS, PERSON, recordRows } from "@/lib/store/record-keys";
import { AS_NAMED_RECORD, NAMED_TYPES, type NamedRecord, termsOf } from "./terms";

/** One writer at a time, so that none brings back what another has removed. Only an erasure waits for it. */
const TERMS_LOCK = sql`hashtextextended('ratchet search terms', 0)`;

/** It goes by the mirror itself, so step 1 has nothing to queue. A portal's lock keeps its purge from starting. */
const cursorsBehind = sql`
  select portals.id as portal, type, named.named_by, coalesce(cursors.change_number, 0) as after
  from ${portals} cross join lateral (
    select unnest(${arrayOf(NAMED_TYPES, "text")}), null
    union all select object_type, named_by from ${customTypes} where portal_id = portals.id and named_by is not null
  ) as named (type, named_by)
  left join ${searchCursors} as cursors on (cursors.portal_id, cursors.object_type) = (portals.id, type)
    and cursors.named_by is not distinct from named.named_by
  where purged_at is null and coalesce(cursors.change_number, 0) < (
    select max(change_number) from ${records} where (portal_id, object_type) = (portals.id, type))
  for share of portals`;

type ChangedName = NamedRecord & { changeNumber: string; namedBy: string | null };

/** Writes the terms of up to `limit` changed records. "done" means that they cover all that had been committed. */
export function followChanges(db: Queryable, limit: number): Promise<"done" | "more"> {
  return withoutJit(db, async (tx) => {
    // Until an import has been analyzed, the planner would read and sort all of it for each page.
    await tx.execute(sql`set local enable_bitmapscan = off`);
    const { length: locked } = await tx.execute(sql`select where pg_try_advisory_xact_lock(${TERMS_LOCK})`);
    if (!locked) return (await tx.execute(sql`${cursorsBehind} limit 1`)).length > 0 ? "more" : "done";
    // The lateral subquery can only be run as a nested loop, so the outer limit cuts off only a cursor's latest changes.
    const page = await tx.execute<ChangedName>(sql`
      select ${AS_NAMED_RECORD}, change_number as "changeNumber", named_by as "namedBy"
      from (${cursorsBehind}) as behind, lateral (
        select * from ${records} where (portal_id, object_type) = (portal, type) and change_number > after
        order by change_number limit ${limit}) as person
      limit ${limit}`);
    if (page.length > 0) await writePage(tx, page);
    return page.length < limit ? "done" : "more";
  });
}

async function writePage(tx: Queryable, page: ChangedName[]): Promise<void> {
  const changed = rowsOf(page, {
    ...KEY_COLUMNS,
    change_number: ["bigint", ({ changeNumber }) => changeNumber],
    named_by: ["text", ({ namedBy }) => namedBy],
  });
  const terms = rowsOf(
    page.flatMap((record) => termsOf(record).map((term) => ({ ...record, term }))),
    { ...KEY_COLUMNS, term: ["text", ({ term }) => term] },
  );
  // Most changes are to other properties, and so write nothing here.
  await tx.execute(sql`
    with wanted as (select * from ${terms}),
    stored as (
      select own.* from ${recordRows(page)},
        lateral (select ctid as place, * from ${searchTerms} where (${KEY}) = (${PERSON}) offset 0) as own),
    removed as (
      delete from ${searchTerms}
      where ctid = any(array(select place from stored where (${KEY}, term) not in (select * from wanted)))),
    added as (
      insert into ${searchTerms} (${KEY}, term) select * from wanted except select ${KEY}, term from stored)
    insert into ${searchCursors} (portal_id, object_type, named_by, change_number)
    select portal_id, object_type, named_by, max(change_number) from ${changed} group by 1, 2, 3
    on conflict (portal_id, object_type) do update set change_number = excluded.change_number, named_by = excluded.named_by`);
}

/** A writer that comes after this sees that they are erased. */
export async function eraseTerms(tx: Erasing, erased: readonly RecordKey[]): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(${TERMS_LOCK})`);
  await tx.execute(sql`delete from ${searchTerms} where (${KEY}) in (select * from ${recordRows(erased)})`);
}

import { and, eq, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { isOfPortal } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import { addresses, records } from "@/db/schema/mirror";
import { secondaryAddresses } from "@/db/schema/privacy";
import type { Context } from "@/lib/features/feature";
import type { BatchSummary } from "@/lib/features/intake/list-batches";
import { summarizeBatches } from "@/lib/features/intake/list-batches";
import { batchQueue } from "@/lib/features/intake/store-batch";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { inPortal } from "@/lib/queue/queue";
import type { RecordCard } from "@/lib/store/get-record";
import { getRecordCards } from "@/lib/store/get-record";
import { keyText } from "@/lib/store/record-keys";
import { beginsWith, findNamed } from "./find-named";
import { readSearch } from "./read-search";
import { followChanges } from "./write-terms";

/** The address that a contact was found by, which it may no longer have. */
type FoundBy = { address: string; secondary: boolean };

export interface SearchResult {
  records: (RecordCard & Partial<FoundBy>)[];
  batches: BatchSummary[];
  /** More records may match than these. */
  cut: boolean;
  /** Some changes had yet to be indexed, so a record may be missing that would be found by its name or domain. */
  behind: boolean;
}

const MOST_FOUND = 50;

/** How many changed records a search indexes first, so that it is behind only after an import or an upgrade. */
const RECORDS_TAKEN_IN = 500;

/** Finds records by a name, a domain, an email address, an id or a link, and a batch by its id: in one portal, or all. */
export async function search({ db }: Context, typed: string, portalId?: string): Promise<SearchResult> {
  const sought = readSearch(typed);
  const { key, id, address, domain, words = [] } = sought;
  const behind = (domain !== undefined || words.length > 0) && (await followChanges(db, RECORDS_TAKEN_IN)) === "more";
  const ofPortal = isOfPortal(portalId);
  const batch = sql`select id from ${batches} where id = ${id}::bigint and ${inPortal(batchQueue, portalId)}`;
  return withoutJit(db, async (tx) => {
    const identified = key
      ? [key].filter((one) => one.portalId === (portalId ?? one.portalId))
      : id
        ? await findById(tx, ofPortal, id)
        : [];
    const named = await findNamed(tx, sought, ofPortal);
    const holders = address ? await findHolders(tx, ofPortal, address) : [];

    const keys = [...new Map([...identified, ...named.keys, ...holders].map((one) => [keyText(one), one])).values()];
    const cards = await getRecordCards(tx, keys.slice(0, MOST_FOUND));
    const foundBy = new Map(holders.map((holder) => [keyText(holder), holder]));
    return {
      records: cards
        .filter((card) => card.status !== "erased" || card.objectId === (key?.objectId ?? id))
        .map((card) => ({ ...foundBy.get(keyText(card)), ...card })),
      batches: id ? await summarizeBatches(tx, batch) : [],
      cut: named.cut || keys.length > MOST_FOUND,
      behind,
    };
  });
}

function findById(db: Queryable, ofPortal: SQL, id: string): Promise<RecordKey[]> {
  return db
    .select({ portalId: records.portalId, objectType: records.objectType, objectId: records.objectId })
    .from(records)
    .where(and(eq(records.objectId, id), ofPortal))
    .limit(MOST_FOUND + 1);
}

type Holder = RecordKey & FoundBy & { exact: boolean };

/** The contacts that have had this address, or if there are none, one that begins with it. */
async function findHolders(db: Queryable, ofPortal: SQL, text: string): Promise<Holder[]> {
  const start = sql`ratchet.normal_address(${text}) collate "C"`;
  const first = sql`where ${beginsWith(sql`address`, start)} and ${ofPortal} order by address limit ${MOST_FOUND * 10}`;
  const holders = await db.execute<Holder>(sql`
    select distinct on (portal_id, contact_id) portal_id as "portalId", ${OBJECT_TYPES.contact}::text as "objectType",
      contact_id as "objectId", address, secondary, address = ${start} as exact
    from (
      (select portal_id, contact_id, address, false as secondary from ${addresses} ${first})
      union all
      (select portal_id, contact_id, address, true from ${secondaryAddresses} ${first})) as had
    order by portal_id, contact_id, address, secondary`);
  const exact = holders.filter((holder) => holder.exact);
  return exact.length > 0 ? exact : holders;
}

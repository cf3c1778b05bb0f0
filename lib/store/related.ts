import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { associations } from "@/db/schema/mirror";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { AS_RECORD_KEY, KEY, PERSON, recordRows } from "./record-keys";

/** A query for the key of the other end of each link of `person` that passes `where`, whichever end it is stored from. */
export function otherEnds(where = sql`true`): SQL {
  return sql`
    select to_object_id as object_id, portal_id, to_object_type as object_type from ${associations}
    where (${KEY}) = (${PERSON}) and ${where}
    union all
    select ${KEY} from ${associations} where (to_object_id, portal_id, to_object_type) = (${PERSON}) and ${where}`;
}

/** A query for the keys in `records`, and those of all that were merged into them; or with them, in either direction. */
export function mergeChains(records: SQL, direction: "back" | "both ways"): SQL {
  return sql`
    select chain.id as object_id, portal_id, object_type
    from (select portal_id, object_type, array_agg(object_id) as ids from ${records} group by 1, 2) as starts,
      ratchet.merge_chain(portal_id, object_type, ids, onward => ${direction === "both ways"}, back => true) as chain`;
}

/** These records and all that have been merged with them, in either direction and over any number of steps. */
export async function withMerged(db: Queryable, records: readonly RecordKey[]): Promise<RecordKey[]> {
  const rows = await db.execute<RecordKey>(sql`
    select ${AS_RECORD_KEY} from (${mergeChains(recordRows(records), "both ways")}) as found order by ${KEY}`);
  return [...rows];
}

import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, names } from "@/db/fragments";
import { erasures } from "@/db/schema/privacy";
import type { Kind, RecordKey } from "@/lib/hubspot/payloads/change";
import type { Actor } from "@/lib/platform/actor";
import type { ListedQueue } from "@/lib/queue/queue";
import { YEAR_OF_WAITS } from "@/lib/queue/queue";
import { RECORD_KEY } from "./facts";
import { AS_RECORD_KEY, KEY, PERSON, recordRows } from "./record-keys";

/** In the audit log, for an erasure that nobody asked for just then. */
export const RATCHET_ITSELF: Actor = { name: "Ratchet", role: "admin" };

/** These hold only ids, and whoever keeps a copy needs them to follow the erasure. */
export const KEPT_KINDS: readonly Kind[] = ["deletion", "privacyDeletion", "merge"];

export const isKept = sql`(kind::text = any(${arrayOf(KEPT_KINDS, "text")}))`;

/** The condition that a record has been erased. `key` gives the columns of `KEY`. */
export function hasErasure(key: SQL): SQL {
  return sql`exists (select from ${erasures} where (${KEY}) = (${key}))`;
}

const otherEnd = sql`(item.details ->> 'toObjectId')::bigint, item.portal_id, item.details ->> 'toObjectType'`;

/** The condition that `item`, a row of the log, is about an erased record or a link to one. */
export const concernsErased = sql`(
  item.outcome = 'erased'
  or ${hasErasure(names(RECORD_KEY, "item"))}
  or item.kind = 'associationChange' and ${hasErasure(otherEnd)})`;

/** The condition that no processor or endpoint may be given `item`. */
export const isOffLimits = sql`(not ${isKept} and ${concernsErased})`;

export function notErased(db: Queryable, records: readonly RecordKey[]): Promise<RecordKey[]> {
  return db.execute<RecordKey>(sql`
    select distinct ${AS_RECORD_KEY} from ${recordRows(records)}
    where not ${hasErasure(PERSON)}`);
}

/** An erasure is owed to someone, so it is tried for a year; an admin can try it again at any time. */
export const erasureQueue: ListedQueue = {
  name: "erasures",
  page: "/privacy",
  // An erasure is the rest of the work of the batch that caused it.
  backlog: "batches",
  punctual: true,
  listing: { noun: "erasure", path: sql`'/privacy'`, members: sql`array[id]` },

  table: erasures,
  retryWaits: YEAR_OF_WAITS,
};

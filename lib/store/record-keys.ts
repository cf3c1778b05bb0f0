import { type SQL, sql } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import { names, rowsOf } from "@/db/fragments";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { RECORD_KEY } from "./facts";

export const KEY = names(RECORD_KEY);
export const AS_RECORD_KEY = sql`portal_id as "portalId", object_type as "objectType", object_id as "objectId"`;
export const PERSON = names(RECORD_KEY, "person");

/** The console's page for the record that a row with the columns of `KEY` is about. */
export const RECORD_PATH = sql`concat_ws('/', '/records', portal_id, object_type, object_id)`;

/** The columns of `KEY`, for `rowsOf`. */
export const KEY_COLUMNS = {
  object_id: ["bigint", ({ objectId }: RecordKey) => objectId],
  portal_id: ["bigint", ({ portalId }: RecordKey) => portalId],
  object_type: ["text", ({ objectType }: RecordKey) => objectType],
} as const;

/** The condition that a row with the columns of `KEY` is about this record. */
export function isAbout({ objectId, portalId, objectType }: RecordKey): SQL {
  return sql`(${KEY}) = (${objectId}, ${portalId}, ${objectType})`;
}

/** A record's status; null if the mirror lacks it. `key` gives the columns of `KEY`. */
export function mirroredStatus(key: SQL): SQL {
  return sql`(select status from ratchet.record_states where (${KEY}) = (${key}))`;
}

/** The condition that a row of `table` is about this object type of this portal. */
export function isOfType(
  table: Record<"portalId" | "objectType", PgColumn>,
  portalId: string,
  objectType: string,
): SQL {
  return sql`(${table.portalId} = ${portalId} and ${table.objectType} = ${objectType})`;
}

/** Records as a relation named `person`, with the columns of `KEY`. */
export function recordRows(records: readonly RecordKey[]): SQL {
  return sql`(select object_id, portal_id, object_type collate "C" from ${rowsOf(records, KEY_COLUMNS)}) as person`;
}

export function keyText({ portalId, objectType, objectId }: RecordKey): string {
  return `${portalId}/${objectType}/${objectId}`;
}

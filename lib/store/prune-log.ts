import { type SQL, sql } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { duplicates, notifications, occurrences, tallies, traffic } from "@/db/schema/notifications";
import type { Transaction } from "@/lib/platform/platform";
import type { Holding } from "./locks";
import { inBatch } from "./notification";
import { tallyWrites } from "./tally";
import { addToTraffic } from "./traffic";

/** An array of the item ids in `column` that belong to these batches, by one index range for each. */
export function idsIn(batchIds: readonly string[], table: PgTable, column: SQL): SQL {
  return sql`array(
    select item.id from unnest(${arrayOf(batchIds, "bigint")}) as batch (id),
      lateral (select ${column} from ${table} where ${inBatch(column, sql`batch.id`)} offset 0) as item (id))`;
}

/** Deletes the rows whose item, in `column`, came in one of these batches. */
export async function deleteItems(
  tx: Transaction,
  table: PgTable,
  column: SQL,
  batchIds: readonly string[],
): Promise<void> {
  await tx.execute(sql`delete from ${table} where ${column} = any(${idsIn(batchIds, table, column)})`);
}

export async function pruneLog(tx: Holding<"mirror">, batchIds: readonly string[]): Promise<void> {
  await tx.execute(sql`
    with gone as (delete from ${duplicates} where id = any(${idsIn(batchIds, duplicates, sql`id`)}) returning *)
    ${addToTraffic(sql`(
      select date_bin('1 minute', received_at, 'epoch') as minute, portal_id, 'duplicate' as outcome,
        -1 as count, -(attempt_number > 0)::int as retries
      from gone where portal_id is not null) as sums`)}`);
  await tx.execute(sql`
    with gone as (delete from ${notifications} where id = any(${idsIn(batchIds, notifications, sql`id`)}) returning *),
    ${tallyWrites(sql`gone`, -1)} select`);
}

/** Drops the counts that pruning has emptied. A duplicate's own row lacks its traits, so its tallies go by age. */
export async function pruneCounts(db: Queryable, cutOff: SQL): Promise<void> {
  await db.execute(
    sql`delete from ${tallies} where last_received_at < ${cutOff} and (count = 0 or outcome = 'duplicate')`,
  );
  await db.execute(sql`delete from ${occurrences} where count = 0`);
  // An emptied minute still shows that its day was a busy one, which the alert about a silent day needs.
  await db.execute(sql`delete from ${traffic} where minute < now() - interval '30 days' and count = 0`);
}

import { sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import { writes, writeValues } from "@/db/schema/writes";
import type { Context, DataSubject, Erasure, Exported, Pruning } from "@/lib/features/feature";
import { type Transaction, transact } from "@/lib/platform/platform";
import { cancel, isUnfinished, reopen } from "@/lib/queue/queue";
import { scrubAttempts } from "@/lib/queue/scrub-texts";
import type { Erasing } from "@/lib/store/locks";
import { KEY, recordRows } from "@/lib/store/record-keys";
import { listWrites } from "./get-writes";
import { writeQueue } from "./queue";

export async function eraseWrites(tx: Erasing, { records }: Erasure): Promise<void> {
  const rows = await tx.execute<{ id: string }>(
    sql`select id from ${recordRows(records)} join ${writes} using (${KEY})`,
  );
  const ids = rows.map(({ id }) => id);
  if (ids.length > 0) await scrubWrites(tx, ids);
}

/** Leaves only who asked and when. Those that had not gone through never will, and leave the list of failures. */
export async function scrubWrites(tx: Transaction, ids: readonly string[]): Promise<void> {
  const theirs = sql`id = any(${arrayOf(ids, "bigint")})`;
  await scrubAttempts(tx, writes, theirs, () => true);
  await reopen(tx, writeQueue, sql`${theirs} and failures > 0`);
  await cancel(tx, writeQueue, theirs, "The record has been erased.");
  await tx.execute(sql`delete from ${writeValues} where write_id = any(${arrayOf(ids, "bigint")})`);
}

export async function exportWrites({ db }: Context, { contacts }: DataSubject): Promise<Exported> {
  return { sections: { writes: await listWrites(db, contacts) } };
}

/** Empties what was written to a property before it turned sensitive, and what HubSpot said of that. */
export async function emptySensitiveWrites(context: Context): Promise<"done"> {
  await transact(context, async (tx) => {
    const emptied = await tx.execute<{ id: string }>(sql`
      update ${writeValues} set value = null
      where value is not null and outcome is not null and exists (select from ${definitions} where sensitive)
        and (portal_id, object_type, name) in (select portal_id, object_type, name from ${definitions} where sensitive)
      returning write_id as id`);
    const ids = emptied.map(({ id }) => id);
    await scrubAttempts(tx, writes, sql`id = any(${arrayOf(ids, "bigint")})`, (text) => text.includes("refused"));
  });
  return "done";
}

const PRUNED_AT_ONCE = 5000;

export const writePruning: Pruning = {
  part: "writes",
  async deleteOlder(db, cutOff) {
    const { count } = await db.execute(sql`
      delete from ${writes} where id = any(array(
        select id from ${writes} where not ${isUnfinished} and finished_at < ${cutOff} limit ${PRUNED_AT_ONCE}))`);
    return count === PRUNED_AT_ONCE ? "more" : "done";
  },
};

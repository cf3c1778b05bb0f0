import { getTableName, type SQL, sql } from "drizzle-orm";
import { getTableConfig } from "drizzle-orm/pg-core";
import { arrayOf } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { tableRulesOf } from "@/lib/features/feature";
import { dropItems } from "@/lib/features/intake/drop-items";
import { batchQueue } from "@/lib/features/intake/store-batch";
import type { Transaction } from "@/lib/platform/platform";
import { reopen } from "@/lib/queue/queue";
import { lockMirror } from "@/lib/store/locks";

/** One part of a purge, done a bounded step at a time. */
export interface PurgeStage {
  name: string;
  step(tx: Transaction, position: number): Promise<PurgeStep>;
}

export interface PurgeStep {
  /** Where the next step starts; undefined after the last. */
  next?: number;
  /** Whether there was anything, so that its phase must be gone through again. */
  found?: boolean;
}

/**
 * A purge's phases, in order. Each is repeated until a pass finds nothing, since work that was under way may have added
 * rows, or moved some. Such work then ends, because its own row has gone.
 */
export async function phasesOf(context: Context, portalId: string): Promise<PurgeStage[][]> {
  const rules = tableRulesOf(context);
  const byPortal = sql`portal_id = ${portalId}`;
  const own: PurgeStage[] = [];
  const made: PurgeStage[] = [];
  for (const { tables, purge } of rules) {
    if (purge === "kept") continue;
    const where = purge === "by-portal" ? byPortal : purge.where?.(portalId);
    if (where) own.push(...tables.map((table) => ofRows(getTableConfig(table), where)));
    const more = purge === "by-portal" ? [] : ((await purge.madeTables?.(context.db)) ?? []);
    made.push(...more.map((table) => ofRows(table, byPortal)));
  }
  // Whoever takes the mirror after this sees that the portal is purged.
  const awaitWriters: PurgeStage = { name: "writers", step: (tx) => lockMirror(tx, [portalId]).then(() => ({})) };
  return [[awaitWriters, ...own], [ofItems(context, portalId)], made];
}

/** 4 MB of a table. */
const PAGES_AT_ONCE = 500;

/** Few tables have an index that starts with the portal, so this goes through a table by its pages. */
function ofRows({ schema = "public", name }: { schema?: string; name: string }, where: SQL): PurgeStage {
  const table = sql`${sql.identifier(schema)}.${sql.identifier(name)}`;
  return {
    name: `${schema}.${name}`,
    async step(tx, from) {
      const to = from + PAGES_AT_ONCE;
      const { count } = await tx.execute(
        sql`delete from ${table} where ctid >= ${`(${from},0)`}::tid and ctid < ${`(${to},0)`}::tid and ${where}`,
      );
      const { length: hasMore } = await tx.execute(sql`
        select where pg_relation_size(format('%I.%I', ${schema}::text, ${name}::text)::regclass)
          > ${to}::bigint * current_setting('block_size')::int`);
      return { next: hasMore ? to : undefined, found: count > 0 };
    },
  };
}

const [BATCHES_AT_ONCE, BYTES_AT_ONCE] = [1000, 4_000_000];

/** Nothing leads from a portal to its unread and unreadable items, so this looks in every body. Step 1 drops later ones. */
function ofItems(context: Context, portalId: string): PurgeStage {
  return {
    name: getTableName(batches),
    async step(tx, after) {
      const rows = await tx.execute<{ id: string; mentions: boolean }>(sql`
        select id, position(convert_to(${portalId}, 'UTF8') in body) > 0 as mentions from (
          select *, sum(octet_length(body)) over (order by id) - octet_length(body) as ahead
          from (select id, body from ${batches} where id > ${after} order by id limit ${BATCHES_AT_ONCE}) as next
        ) as weighed where ahead < ${BYTES_AT_ONCE} order by id`);
      const suspects = rows.filter(({ mentions }) => mentions).map(({ id }) => Number(id));
      const changed = arrayOf(await dropItems(tx, context, suspects, new Set([portalId])), "bigint");
      // Step 1 may have the old body in memory, or have failed on an item that is now gone.
      const reopened = await reopen(tx, batchQueue, sql`id = any(${changed}) and (claim is not null or failures > 0)`);
      if (reopened.length > 0) tx.wake(batchQueue.name);
      const last = rows.at(-1);
      return { next: last && Number(last.id) };
    },
  };
}

import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { withoutJit } from "@/db/client";
import { duplicates, notifications } from "@/db/schema/notifications";
import type { LogFilter } from "@/lib/store/log-filter";
import { isReal } from "@/lib/store/log-filter";
import { inBatch } from "@/lib/store/notification";
import { countLog, walkLog } from "@/lib/store/walk-log";

/** The notifications that a replay goes through. */
export interface Source {
  count(db: Queryable): Promise<number>;
  /** The first `limit` of their ids between these two, in order. */
  next(db: Queryable, walk: { after: number; before: number; limit: number }): Promise<number[]>;
}

/** About a row of the log or of the tallies. */
export type RowCondition = (row: SQL) => SQL;

export interface Count {
  total: number;
  /** If false, `total` is an upper limit. */
  exact: boolean;
}

export function ofLog(filter: LogFilter, where: RowCondition): Source {
  const whole: LogFilter = { ...filter, where: (row) => sql`${isReal(row)} and ${where(row)}` };
  return {
    count: (db) => countLog(db, whole),
    next: (db, walk) => idsFrom(db, walkLog(whole, { ...walk, order: "asc" })),
  };
}

/** What a batch brought, and what it repeated. */
export function ofBatch(batchId: number, where: RowCondition): Source {
  const every = sql`
    select id from ${notifications} as logged where ${isReal(sql`logged`)} and ${where(sql`logged`)} and id = any(array(
      select id from ${notifications} as item where ${inBatch(sql`item.id`, batchId)} union all
      select notification_id from ${duplicates} as item where ${inBatch(sql`item.id`, batchId)}))`;
  return {
    count: (db) => countOf(db, every),
    next: (db, { after, before, limit }) =>
      idsFrom(db, sql`${every} and id > ${after} and id < ${before} order by id limit ${limit}`),
  };
}

export async function countOf(db: Queryable, rows: SQL): Promise<number> {
  const [row] = await withoutJit(db, (tx) =>
    tx.execute<{ count: number }>(sql`select count(*)::int from (${rows}) as counted`),
  );
  return row?.count ?? 0;
}

async function idsFrom(db: Queryable, query: SQL): Promise<number[]> {
  const rows = await withoutJit(db, (tx) => tx.execute<{ id: string }>(query));
  return rows.map(({ id }) => Number(id));
}

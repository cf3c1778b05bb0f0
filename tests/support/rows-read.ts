import { drizzle } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import { closeContext } from "@/lib/ratchet";
import { eventually } from "./wait";

/** Runs each query of `read(context)` again under EXPLAIN ANALYZE, and gives its `text` with what Postgres says. */
export async function explain(context, read) {
  const queries = [];
  const logger = { logQuery: (text, values) => queries.push([text, values]) };
  await read({ ...context, db: drizzle(context.sql, { casing: "snake_case", logger }) });

  const plans = [];
  await context.sql.begin(async (sql) => {
    for (const [text, values] of queries) {
      if (text.startsWith("set local ")) await sql.unsafe(text);
      if (text.startsWith("set ")) continue;
      const [[[plan]]] = await sql.unsafe(`explain (analyze, timing off, format json) ${text}`, values).values();
      plans.push({ text, ...plan });
    }
  });
  return plans;
}

/** How many rows the queries of `read(context)` take from tables. */
export async function rowsRead(context, read) {
  return (await explain(context, read)).reduce((sum, { Plan }) => sum + rowsUnder(Plan), 0);
}

function rowsUnder(node, parent) {
  // The indexes under a BitmapAnd may be read far more widely than their table is.
  const isRead = node["Relation Name"] || parent?.["Node Type"] === "BitmapAnd";
  const own = isRead ? node["Actual Rows"] + (node["Rows Removed by Filter"] ?? 0) : 0;
  return (node.Plans ?? []).reduce((sum, child) => sum + rowsUnder(child, node), own * node["Actual Loops"]);
}

/** Closes the context, since a connection hands in its counts when it ends, and gives the rows ever read from these tables. */
export async function closeAndCountReads(context, tablesLike = "%") {
  await closeContext(context);
  const sql = postgres(context.settings.DATABASE_URL, { max: 1 });
  const sessions = () => sql`select from pg_stat_activity where datname = current_database()`;
  await eventually(async () => (await sessions()).length === 1);
  const [{ rows }] = await sql`
    select sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::int as rows
    from pg_stat_user_tables where relname like ${tablesLike}`.finally(() => sql.end());
  return rows;
}

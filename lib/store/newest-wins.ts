import { type SQL, sql } from "drizzle-orm";
import { commas, names } from "@/db/fragments";
import type { Fact, TableFact } from "./facts";

/** What decides between two rows about the same thing: the greater wins. */
function precedence(fact: Fact, row: SQL): SQL[] {
  return [sql`${row}.occurred_at`, ...fact.tiebreak(row)];
}

function bestFirst(fact: Fact): SQL {
  return commas(precedence(fact, sql`offered`).map((part) => sql`${part} desc`));
}

/** The mirror's one rule: the condition that one row wins over another about the same thing. */
export function beats(fact: Fact, winner: SQL, loser: SQL): SQL {
  return sql`(${commas(precedence(fact, winner))}) > (${commas(precedence(fact, loser))})`;
}

/**
 * A query for the fact's rows in `changes`, a relation with the log's columns, each with three verdicts:
 * - `stale`: the mirror, or a row that arrived before it, beats it, just as if they had been written one at a time;
 * - `wins`: it is to take the place of what the mirror has;
 * - `tied`: it is the best of those offered, and has a rival in the same millisecond.
 */
export function judge(fact: Fact, changes: SQL): SQL {
  const [offered, stored] = [sql`offered`, sql`stored`];
  return sql`
    select id, ${names(fact.columns)},
      (min(id) over best_first < id or is_worse) is true as stale,
      row_number() over best_first = 1 and is_better is not false as wins,
      row_number() over best_first = 1
        and (stored_at = occurred_at and (is_better or is_worse) or lead(occurred_at) over best_first = occurred_at) is true as tied
    from (
      select id, ${names(fact.columns, "offered")}, stored.occurred_at as stored_at,
        ${beats(fact, offered, stored)} as is_better, ${beats(fact, stored, offered)} as is_worse
      from ${fact.besideStored(fact.rowsFrom(changes))} offset 0) as offered
    window best_first as (partition by ${names(fact.key)} order by ${bestFirst(fact)}, id desc rows unbounded preceding)`;
}

/** A statement that stores the winners among `judged`. The mirror's lock keeps the verdicts true until then. */
export function storeWinners(fact: TableFact, judged: SQL): SQL {
  return upsert(fact, sql`select ${names(fact.columns)} from ${judged} where wins`);
}

/** A statement that stores the winners among the fact's rows in `changes`, for a caller that needs no verdicts. */
export function offer(fact: TableFact, changes: SQL): SQL {
  const best = sql`
    select distinct on (${names(fact.key)}) ${names(fact.columns)} from (${fact.rowsFrom(changes)} offset 0) as offered
    order by ${names(fact.key)}, ${bestFirst(fact)}`;
  return sql`${upsert(fact, best)} where ${beats(fact, sql`excluded`, sql`stored`)}`;
}

function upsert({ table, key, columns }: TableFact, rows: SQL): SQL {
  const rest = columns.filter((column) => !key.includes(column));
  return sql`
    insert into ${table} as stored (${names(columns)}) ${rows}
    on conflict (${names(key)}) do update set (${names(rest)}) = row(${names(rest, "excluded")})`;
}

/** A query for the fact's rows in `changes` that the mirror beats, each with `stored_at`, the time of the mirror's. */
export function overtaken(fact: Fact, changes: SQL): SQL {
  return sql`
    select id, ${names(fact.columns, "offered")}, stored.occurred_at as stored_at
    from ${fact.besideStored(fact.rowsFrom(changes))} where ${beats(fact, sql`stored`, sql`offered`)}`;
}

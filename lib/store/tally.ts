import { type SQL, sql } from "drizzle-orm";
import { occurrences, tallies } from "@/db/schema/notifications";
import { IDS_PER_BATCH } from "./notification";
import { addToTraffic } from "./traffic";

/**
 * How many ids a block spans, by level. Small blocks bound how much of the log a filter reads for one match when
 * batches are full. Large ones bound how many tallies it reads when each batch holds a single notification.
 */
export const IDS_PER_BLOCK = [64 * IDS_PER_BATCH, 8192 * IDS_PER_BATCH] as const;

const [small, large] = IDS_PER_BLOCK.map((size) => sql.raw(String(size)));

const TRAITS = sql`portal_id, object_type, kind, property_name, change_source, outcome`;

/** A query that sums `items`, a relation with the log's columns, by their traits, block and two minutes. */
function summed(items: SQL, sign: 1 | -1): SQL {
  return sql`
    select date_bin('1 minute', received_at, 'epoch') as minute, portal_id, object_type, kind,
      coalesce(property_name, '') as property_name, coalesce(change_source, '') as change_source,
      outcome::text collate "C" as outcome, min(id) as first_id, max(id) as last_id,
      min(occurred_at) as first_occurred_at, max(occurred_at) as last_occurred_at,
      min(received_at) as first_received_at, max(received_at) as last_received_at,
      count(*) * ${sign}::int as count, count(*) filter (where attempt_number > 0) * ${sign}::int as retries
    from ${items} group by id / ${small}, date_bin('1 minute', occurred_at, 'epoch'), 1, 2, 3, 4, 5, 6, 7`;
}

function addToTallies(sums: SQL): SQL {
  return sql`
    insert into ${tallies} as known (level, block, ${TRAITS}, first_id, last_id,
      first_occurred_at, last_occurred_at, first_received_at, last_received_at, count)
    select level, first_id / size, ${TRAITS}, min(first_id), max(last_id),
      min(first_occurred_at), max(last_occurred_at), min(first_received_at), max(last_received_at), sum(count)
    from ${sums}, (values (0, ${small}), (1, ${large})) as levels (level, size) group by 1, 2, ${TRAITS}
    on conflict (level, block, ${TRAITS}) do update set
      first_id = least(known.first_id, excluded.first_id),
      last_id = greatest(known.last_id, excluded.last_id),
      first_occurred_at = least(known.first_occurred_at, excluded.first_occurred_at),
      last_occurred_at = greatest(known.last_occurred_at, excluded.last_occurred_at),
      first_received_at = least(known.first_received_at, excluded.first_received_at),
      last_received_at = greatest(known.last_received_at, excluded.last_received_at),
      count = known.count + excluded.count`;
}

function addToOccurrences(sums: SQL): SQL {
  return sql`
    insert into ${occurrences} as known (minute, block, portal_id, first_id, last_id, count)
    select date_bin('1 minute', first_occurred_at, 'epoch'), first_id / ${small}, portal_id, min(first_id), max(last_id), sum(count)
    from ${sums} where outcome <> 'duplicate' group by 1, 2, 3
    on conflict (minute, block, portal_id) do update set first_id = least(known.first_id, excluded.first_id),
      last_id = greatest(known.last_id, excluded.last_id), count = known.count + excluded.count`;
}

/** Common table expressions that count `items` by way of `sums`, or with `sign` -1 take them out. They need the mirror's lock. */
export function tallyWrites(items: SQL, sign: 1 | -1 = 1): SQL {
  return sql`
    sums as (${summed(items, sign)}),
    tallies_written as (${addToTallies(sql`sums`)}),
    occurrences_written as (${addToOccurrences(sql`sums`)}),
    traffic_written as (${addToTraffic(sql`sums`)})`;
}

/**
 * A query for the `first_id` and `last_id` of a portal's items in each small block, from the id `last` back. As in
 * `walkLog`, the limits of null keep the order, so that a caller's limit stops it early.
 */
export function spansOfPortal(portalId: string, last: SQL): SQL {
  const spans = (level: 0 | 1, from: SQL, to: SQL): SQL => {
    const size = sql.raw(String(IDS_PER_BLOCK[level]));
    return sql`
      select min(first_id) as first_id, least(max(last_id), ${to}) as last_id from ${tallies}
      where level = ${sql.raw(String(level))} and block between ${from} / ${size} and ${to} / ${size}
        and portal_id = ${portalId} and count > 0
      group by block order by block desc limit (select null::int)`;
  };
  return sql`
    select fine.* from (${spans(1, sql`0`, last)}) as coarse,
      lateral (${spans(0, sql`coarse.first_id`, sql`coarse.last_id`)}) as fine`;
}

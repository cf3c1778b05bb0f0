import { type SQL, sql } from "drizzle-orm";
import { isOfPortal, milliseconds, toEpochMs } from "@/db/fragments";
import { traffic } from "@/db/schema/notifications";
import { MINUTE_MS } from "@/lib/platform/durations";
import type { Platform } from "@/lib/platform/platform";

/** The minutes in a long row of the traffic. By single minutes, a week of 200 busy portals is millions of rows. */
const HALF_HOUR = 30;

export function addToTraffic(sums: SQL): SQL {
  return sql`
    insert into ${traffic} as known (minutes, minute, portal_id, outcome, count, retries)
    select minutes, date_bin(minutes * interval '1 minute', minute, 'epoch'), portal_id, outcome, sum(count), sum(retries)
    from ${sums}, (values (1), (${sql.raw(String(HALF_HOUR))})) as lengths (minutes) group by 1, 2, 3, 4
    on conflict (minutes, minute, portal_id, outcome) do update
    set count = known.count + excluded.count, retries = known.retries + excluded.retries`;
}

export type ItemOutcome = (typeof traffic.$inferSelect)["outcome"];

export interface Bar {
  from: Date;
  to: Date;
  counts: Partial<Record<ItemOutcome, number>>;
  total: number;
  /** How many of them HubSpot marked as a retry. */
  retries: number;
}

/**
 * What arrived, by outcome, from the minute that was `minutes` ago until now. Bars end at round times, so the first
 * and the last are only parts of one.
 */
export async function getTraffic(
  { db }: Platform,
  { minutes, minutesPerBar, portalId }: { minutes: number; minutesPerBar: number; portalId?: string },
): Promise<Bar[]> {
  const step = minutesPerBar * MINUTE_MS;
  const start = (Math.floor(Date.now() / MINUTE_MS) - minutes) * MINUTE_MS;
  const longest = minutesPerBar % HALF_HOUR === 0 ? HALF_HOUR : 1;
  const firstWhole = new Date(Math.ceil(start / MINUTE_MS / longest) * longest * MINUTE_MS).toISOString();
  const rows = await db.execute<{ start: number; outcome: ItemOutcome; count: number; retries: number }>(sql`
    select ${toEpochMs("bar")} as start, outcome, count, retries from (
      select date_bin(${milliseconds(step)}, minute, 'epoch') as bar, outcome,
        sum(count)::float8 as count, sum(retries)::float8 as retries
      from (
        select * from ${traffic} where minutes = 1 and minute >= ${new Date(start).toISOString()} and minute < ${firstWhole}
        union all
        select * from ${traffic} where minutes = ${longest} and minute >= ${firstWhole}) as arrived
      where ${isOfPortal(portalId)} group by 1, 2) as summed`);

  return Array.from({ length: minutes / minutesPerBar + 1 }, (_, index) => {
    const edge = (Math.floor(start / step) + index) * step;
    const own = rows.filter((row) => row.start === edge);
    return {
      from: new Date(Math.max(edge, start)),
      to: new Date(edge + step),
      counts: Object.fromEntries(own.map(({ outcome, count }) => [outcome, count])),
      total: own.reduce((sum, { count }) => sum + count, 0),
      retries: own.reduce((sum, { retries }) => sum + retries, 0),
    };
  });
}

import { sql } from "drizzle-orm";
import { layouts, misfits, refusedRows, tableColumns } from "@/db/schema/tables";
import type { Context } from "@/lib/features/feature";
import { plural } from "@/lib/platform/words";
import { isFailing } from "@/lib/queue/failures";
import { lanesBehind } from "./follow-job";
import { lacksColumn, layoutStates } from "./layout";
import { declaredTables } from "./review";

interface Misfits {
  property: string;
  type: string;
  count: number;
  /** One of the records. */
  example: { portalId: string; objectId: string };
}

export type TableDescription = {
  name: string;
  objectType: string;
  /** `taken`: the name is someone else's. `behind`: it, a column or some rows are yet to be written. */
  state: "current" | "behind" | "delayed" | "taken";
  /** The code of what delays it. */
  cause: string | null;
  columns: number;
  /** How many properties have found no room for a column. */
  overflowing: number;
  refusedRows: number;
  misfits: Misfits[];
};

/** A table can be current before its first backfill has ended. */
export const MEANING_OF_CURRENT = "Current means level with what Ratchet has loaded so far.";

/** Every table that is declared or kept. It reads none of them, so no user's lock can hold it up. */
export function describeTables({ db, config }: Context): Promise<TableDescription[]> {
  const itsColumns = sql`${tableColumns} where layout_id = states.layout_id`;
  return db.execute<TableDescription>(sql`
    with lanes as (select layout_id, max(cause) as cause from (${lanesBehind}) as behind group by layout_id)
    select name, object_type as "objectType", coalesce(lanes.cause, layout.cause) as cause, refused.count as "refusedRows",
      case
        when state = 'taken' then 'taken'
        when coalesce(lanes.cause, layout.cause) is not null then 'delayed'
        when state = 'made' and lanes.layout_id is null and refused.count = 0
          and not exists (select from ${itsColumns} and ${lacksColumn}) then 'current'
        else 'behind'
      end as state,
      (select count(column_name)::int from ${itsColumns}) as columns,
      (select count(*)::int from ${itsColumns} and type is not null and column_name is null) as overflowing,
      to_json(array(
        select json_build_object('property', property, 'type', type, 'count', count(*),
          'example', json_build_object(
            'portalId', (min(array[portal_id, object_id]))[1]::text, 'objectId', (min(array[portal_id, object_id]))[2]::text))
        from ${misfits} join ${tableColumns} using (layout_id, property) where layout_id = states.layout_id
        group by property, type order by count(*) desc, property)) as misfits
    from ${declaredTables(config)} full join ${layoutStates} as states using (name, object_type)
    left join (select id, cause from ${layouts}) as layout on layout.id = states.layout_id
    left join lanes on lanes.layout_id = states.layout_id,
    lateral (select count(*)::int from ${refusedRows} where layout_id = states.layout_id and ${isFailing}) as refused
    order by name`);
}

/** What to tell the user about a table that needs their attention. */
export function troubleOf({ state, cause, refusedRows }: TableDescription): string | undefined {
  if (state === "taken")
    return "Something else has this name, and is left alone. Rename it, or set `table` in the config.";
  if (cause?.startsWith("database:55P03")) return "Another session holds a lock on it. It goes on when that ends.";
  if (cause) return `It is held up (${cause}), and is being retried. Check its triggers.`;
  return refusedRows > 0 ? `${plural(refusedRows, "refused row")}: see Failures.` : undefined;
}

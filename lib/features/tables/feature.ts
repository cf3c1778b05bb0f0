import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { records } from "@/db/schema/mirror";
import { layouts, misfits, refusedRows, tableColumns, tableCursors } from "@/db/schema/tables";
import type { Context, Feature, Finding } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { AS_RECORD_KEY, KEY, recordRows } from "@/lib/store/record-keys";
import { tablesJob, wakeTables } from "./follow-job";
import { layoutStates } from "./layout";
import { layoutsJob } from "./layout-job";
import { cursorQueue } from "./queues";
import { grantReader } from "./reader-role";
import { refusedRowsJob } from "./retry-job";

export const tablesFeature: Feature = {
  tables: [
    { tables: [layouts, tableColumns], erase: "holds-no-values", prune: "kept", purge: { madeTables } },
    {
      tables: [tableCursors, refusedRows, misfits],
      // An erasure holds the mirror's lock, so it must not wait for a table. The row leaves as any other does.
      erase: async (tx) => tx.wake(cursorQueue.name),
      prune: "kept",
      purge: "by-portal",
    },
  ],
  jobs: [layoutsJob, tablesJob, refusedRowsJob],
  chores: [{ name: "grant-reader", everyMs: 60_000, run: grantReader }],
  watches: [{ kind: "table-taken", find: findTakenName }],
  afterMirror: wakeTables,
  stillHolds,
};

function madeTables(db: Queryable): Promise<{ schema: string; name: string }[]> {
  return db.execute<{ schema: string; name: string }>(
    sql`select 'hubspot' as schema, name from ${layoutStates} where state = 'made' order by layout_id`,
  );
}

function stillHolds(db: Queryable, erased: readonly RecordKey[]): Promise<RecordKey[]> {
  return db.execute<RecordKey>(sql`
    select ${AS_RECORD_KEY} from ${recordRows(erased)} join ${records} using (${KEY})
    where exists (
      select from ${layoutStates} as states join ${tableCursors} as cursors using (layout_id)
      where state = 'made' and (states.object_type, cursors.portal_id) = (records.object_type, records.portal_id)
        and (cursors.change_number < records.change_number or exists (
          select from ${refusedRows} as refused where status <> 'done'
            and (object_id, portal_id, layout_id) = (records.object_id, records.portal_id, states.layout_id))))`);
}

async function findTakenName({ db }: Context): Promise<Finding | undefined> {
  const [taken] = await db.execute<{ name: string }>(sql`select name from ${layoutStates} where state = 'taken'`);
  if (!taken) return undefined;
  return {
    title: `The name hubspot.${taken.name} is taken, so that type has no table`,
    advice: "Ratchet leaves what is there alone, and the mirror goes on. Rename it, or set `table` in the config.",
    path: "/setup",
  };
}

import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { notifications } from "@/db/schema/notifications";
import type { Config } from "@/lib/config/config";
import type { Processor, Run } from "@/lib/config/processor";
import { writeFor } from "@/lib/features/writes/ask";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { isOffLimits } from "@/lib/store/erased";
import { deletionFact, linkFact, valueFact } from "@/lib/store/facts";
import { getRecords, type MirrorRecord } from "@/lib/store/get-record";
import type { Holding } from "@/lib/store/locks";
import { overtaken } from "@/lib/store/newest-wins";
import { keyText } from "@/lib/store/record-keys";
import type { ClaimedRun } from "./runs";

/** The runs as their processor gets them, by the mirror as it is now. Those about someone since erased are left out. */
export async function prepareRuns(
  tx: Holding<"gate">,
  config: Config,
  { name, withRecord }: Processor,
  claimed: readonly ClaimedRun[],
): Promise<Run[]> {
  const { stale, erased } = await findOvertaken(
    tx,
    claimed.map(({ notification }) => notification.id),
  );
  const allowed = claimed.filter(({ notification }) => !erased.has(notification.id));
  const keys = new Map(withRecord ? allowed.map(({ notification }) => [keyText(notification), notification]) : []);
  const found = await getRecords(tx, [...keys.values()]);
  const records = new Map(found.map((record) => [keyText(record), record]));
  return allowed.map(({ notification, replayed }) => ({
    notification,
    record: withRecord ? (records.get(keyText(notification)) ?? blankRecord(notification)) : undefined,
    stale: stale.has(notification.id),
    replayed,
    write: writeFor(tx, config, name, notification),
  }));
}

/** For a notification that leaves nothing in the mirror, such as an unsupported one. */
function blankRecord({ portalId, objectType, objectId }: RecordKey): MirrorRecord {
  return {
    portalId,
    objectType,
    objectId,
    status: "active",
    mergedInto: null,
    properties: {},
    associations: [],
    moreAssociations: false,
  };
}

/** Which of these notifications the mirror has overtaken by now, and which are about someone since erased. */
async function findOvertaken(db: Queryable, ids: readonly number[]): Promise<Record<"stale" | "erased", Set<number>>> {
  const stale = [valueFact, deletionFact, linkFact].map(
    (fact) => sql`select id, false as erased from (${overtaken(fact, sql`item`)}) as overtaken`,
  );
  const rows = await db.execute<{ id: string; erased: boolean }>(sql`
    with item as materialized (select * from ${notifications} where id = any(${arrayOf(ids, "bigint")}))
    ${sql.join(stale, sql` union all `)}
    union all
    select id, true from item where ${isOffLimits}`);
  const idsWith = (erased: boolean): Set<number> =>
    new Set(rows.filter((row) => row.erased === erased).map(({ id }) => Number(id)));
  return { stale: idsWith(false), erased: idsWith(true) };
}

import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, fromEpochMs, rowsOf } from "@/db/fragments";
import { deletions, merges, records } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import type { Plan } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import { typeInWords } from "@/lib/hubspot/object-types";
import { REPAIR } from "@/lib/hubspot/payloads/change";
import type { HubSpot } from "@/lib/hubspot/reads";
import { plural } from "@/lib/platform/words";
import { mirroredStatus } from "@/lib/store/record-keys";
import { isCheaperWithHistory, isRecent, readLivePage, type Snapshot } from "./read";
import type { RecordStage } from "./work-list";

/** One page of a source. */
export interface SourcePage {
  /** A query for ids, each with its stage. What an earlier page has found stays as it is. */
  found: SQL;
  /** Their values, if those came with the page. */
  snapshot?: Snapshot;
  after: string | undefined;
  /** What the page has shown that belongs in the plan. */
  learnt?: Partial<Plan>;
  warning?: string;
}

type Source = (from: { context: Context; hubspot: HubSpot; plan: Plan; after?: string }) => Promise<SourcePage>;

const ROWS_PER_PAGE = 20_000;

/** How many records of a type the usual pass goes through in search of deletions, at 100 a call. */
const MOST_CHECKED = 10_000;
const CHECKED_PER_PAGE = 500;

const everyRecord: Source = async ({ context, hubspot, plan, after }) => {
  const page = await readLivePage(context, hubspot, plan, after);
  const found = staged(page.records, (record) => (isRecent(record) ? "history" : "values"));
  const listsHistory = isCheaperWithHistory(plan, page.records);
  return { ...page, found, ...(listsHistory !== plan.listsHistory && { learnt: { listsHistory } }) };
};

/** Those that HubSpot's lists lack are so asked after by id. */
const activeInTheMirror: Source = async ({ context: { db }, hubspot, plan, after = "-1" }) => {
  const isNext = sql`portal_id = ${hubspot.portalId} and object_type = ${plan.objectType} and object_id > ${after}`;
  const [last] = await db.execute<{ id: string }>(
    sql`select object_id as id from ${records} where ${isNext} order by object_id offset ${ROWS_PER_PAGE} limit 1`,
  );
  const found = sql`
    select object_id, 'values' from ratchet.record_states
    where ${isNext} and status = 'active' ${last ? sql`and object_id <= ${last.id}` : sql``}`;
  return { found, after: last?.id };
};

const modifiedInHubSpot: Source = async ({ hubspot, plan, after }) => {
  const page = await hubspot.searchModified(plan.objectType, new Date(plan.since), after);
  return { found: staged(page.records, () => "history"), after: page.after };
};

/** A webhook that comes late can bring back a value or link whose removal was missed, and HubSpot shows no change. */
const changedInTheLog: Source = async ({ context: { db }, hubspot, plan, after = String(plan.afterId) }) => {
  const [next] = await db.execute<{ id: string }>(
    sql`select id from ${notifications} where id > ${after} order by id offset ${ROWS_PER_PAGE} limit 1`,
  );
  const found = sql`
    select object_id, 'history' from ${notifications}
    where id > ${after} and id <= ${next?.id ?? Number.MAX_SAFE_INTEGER}
      and portal_id = ${hubspot.portalId} and object_type = ${plan.objectType}
      and outcome in ('applied', 'stale') and change_source is distinct from ${REPAIR}`;
  return { found, after: next?.id };
};

/** Any that HubSpot's list of deleted records did not have may have been restored. */
const deletedInTheMirror: Source = async ({ hubspot, plan }) => ({
  found: sql`
    select object_id, 'values' from ${deletions} left join ${merges} using (object_id, portal_id, object_type)
    where portal_id = ${hubspot.portalId} and object_type = ${plan.objectType} and deleted and survivor_id is null
      and ${isRestorable(plan)}`,
  after: undefined,
});

/** This list cannot be filtered by time. */
const deletedInHubSpot: Source = async ({ hubspot, plan, after }) => {
  const page = await hubspot.listRecords(plan.objectType, { after, archived: true });
  const given = rowsOf(page.records, {
    id: ["bigint", ({ id }) => id],
    recent: ["boolean", ({ archivedAt }) => (archivedAt?.getTime() ?? 0) >= plan.since],
  });
  const status = mirroredStatus(sql`given.id, ${hubspot.portalId}, ${plan.objectType}`);
  const wanted = sql`(recent or ${status} = any(${arrayOf(plan.full ? ["active", "deleted"] : ["active"], "text")}))`;
  return {
    found: sql`select id, case when ${wanted} then 'values' else 'done' end from ${given}`,
    after: page.after,
    learnt: { deletedCount: (after ? plan.deletedCount : 0) + page.records.length },
  };
};

/** The records that are live on only one side, found by id. Past `MOST_CHECKED`, the next pass carries on. */
const checkedById: Source = async ({ context: { db }, hubspot, plan }) => {
  const { objectType } = plan;
  const rows = await db.execute<{ id: string; active: boolean }>(sql`
    ${checkable(hubspot.portalId, plan)} and object_id > ${plan.checkedUpTo ?? "-1"}
    order by object_id limit ${CHECKED_PER_PAGE + 1}`);
  const page = rows.slice(0, CHECKED_PER_PAGE);
  const ids = page.map(({ id }) => id);
  const live = await hubspot.readRecords(objectType, ids, { properties: [] });
  const differing = page.filter(({ id, active }) => active !== (live.get(id)?.id === id));

  const checkedUpTo = rows.length > page.length ? (ids.at(-1) ?? null) : null;
  const checked = plan.checked + page.length;
  const after = checkedUpTo !== null && checked < MOST_CHECKED ? checkedUpTo : undefined;
  const isPartial = !after && (await countCheckable(db, hubspot.portalId, plan)) > checked;
  const warning = `Only ${plural(checked, "record")} of type ${typeInWords(objectType)} could be checked for a missed deletion. The next passes check the rest, and a full one checks all.`;
  return {
    found: staged(differing, () => "history"),
    after,
    learnt: { checkedUpTo, checked },
    ...(isPartial && { warning }),
  };
};

/** The records that may since have been deleted or restored. */
function checkable(portalId: string, plan: Plan): SQL {
  return sql`
    select object_id as id, status = 'active' as active
    from ratchet.record_states left join ${deletions} using (object_id, portal_id, object_type)
    where portal_id = ${portalId} and object_type = ${plan.objectType}
      and (status = 'active' or status = 'deleted' and ${isRestorable(plan)})`;
}

/** HubSpot allows 90 days. */
function isRestorable(plan: Plan): SQL {
  return sql`deletions.occurred_at > ${fromEpochMs(plan.since)} - interval '90 days'`;
}

/** It stops counting just past `MOST_CHECKED`. */
async function countCheckable(db: Queryable, portalId: string, plan: Plan): Promise<number> {
  const [row] = await db.execute<{ count: number }>(
    sql`select count(*)::int from (${checkable(portalId, plan)} limit ${MOST_CHECKED + 1}) as some_records`,
  );
  return row?.count ?? 0;
}

/** Whether the usual pass finds deletions in fewer calls through HubSpot's list of them than by id. */
export async function isListingCheaper(db: Queryable, portalId: string, plan: Plan): Promise<boolean> {
  return plan.deletedCount <= (await countCheckable(db, portalId, plan));
}

/** Where a plan finds the records to read. */
export function sourcesOf({ full, topUp, listsDeleted }: Plan): Source[] {
  if (topUp) return [everyRecord];
  if (full) return [everyRecord, activeInTheMirror, ...(listsDeleted ? [deletedInHubSpot] : [])];
  return [
    modifiedInHubSpot,
    changedInTheLog,
    ...(listsDeleted ? [deletedInHubSpot, deletedInTheMirror] : [checkedById]),
  ];
}

function staged<Item extends { id: string }>(items: Item[], stageOf: (item: Item) => RecordStage): SQL {
  return sql`select * from ${rowsOf(items, { id: ["bigint", ({ id }) => id], stage: ["text", stageOf] })}`;
}

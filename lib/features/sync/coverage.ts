import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import { notifications } from "@/db/schema/notifications";
import { type Plan, syncCoverage } from "@/db/schema/sync";
import type { Config } from "@/lib/config/config";
import { declarationOf } from "@/lib/config/config";
import type { Transaction } from "@/lib/platform/platform";
import { isPending } from "@/lib/queue/queue";
import { IDS_PER_BATCH } from "@/lib/store/notification";
import { isOfType } from "@/lib/store/record-keys";
import type { Parts } from "./declared";
import type { SyncOrder, SyncRow } from "./get-syncs";

export const RECORDS_TOPIC = "records:";

export function linksTopic(toType: string): string {
  return `links:${toType}`;
}

export const LABELS_TOPIC = "labels:";

export function historyTopic(name: string): string {
  return `history:${name}`;
}

export function topicsOf({ properties, history, linkedTypes }: Parts): string[] {
  return [RECORDS_TOPIC, LABELS_TOPIC, ...properties, ...history.map(historyTopic), ...linkedTypes.map(linksTopic)];
}

/** The topics of these parts that no pass over every record has read. */
export function unloadedTopics(parts: Parts, coverage: Coverage | undefined): string[] {
  const loaded = new Set(coverage?.loaded);
  return topicsOf(parts).filter((topic) => !loaded.has(topic));
}

/** What webhooks about a topic are sighted as: a property's name, or a kind. */
export function subjectOf(topic: string): string {
  return topic.startsWith(linksTopic("")) ? "associationChange" : topic;
}

export type Coverage = typeof syncCoverage.$inferSelect;

export async function getCoverage(db: Queryable, portalId: string, objectType: string): Promise<Coverage | undefined> {
  const [coverage] = await db
    .select()
    .from(syncCoverage)
    .where(isOfType(syncCoverage, portalId, objectType));
  return coverage;
}

/** The id up to which the log has no gap that an unfinished batch will fill. */
export async function loggedUpTo(db: Queryable): Promise<number> {
  const [row] = await db.execute<{ id: string | null }>(sql`
    with waiting as materialized (select id from ${batches} where ${isPending()})
    select least((select max(id) from ${notifications}), (select min(id) * ${IDS_PER_BATCH} - 1 from waiting)) as id`);
  return Number(row?.id);
}

/** From now on, these plans' types and properties count as seen, unless they are read only for being declared. */
export async function notePlanned(tx: Transaction, config: Config, sync: SyncOrder, plans: Plan[]): Promise<void> {
  for (const plan of plans) {
    const declared = declarationOf(config, plan.objectType) !== undefined;
    const properties = declared ? (sync.properties ?? []) : plan.properties;
    const noted = { declared, ...(sync.kind === "backfill" && !plan.topUp && { backfillBeganAt: new Date() }) };
    await tx
      .insert(syncCoverage)
      .values({ portalId: sync.portalId, objectType: plan.objectType, properties, ...noted })
      .onConflictDoUpdate({
        target: [syncCoverage.portalId, syncCoverage.objectType],
        set: { properties: adding(sql`${syncCoverage.properties}`, properties), ...noted },
      });
  }
}

/** Notes what a sync has covered of one type, so that the next need not. */
export async function notePassed(tx: Transaction, sync: SyncRow, plan: Plan): Promise<void> {
  await tx
    .update(syncCoverage)
    .set({
      // What is no longer kept up to date has to be loaded again if it is wanted again.
      loaded: plan.complete ? topicsOf(plan) : adding(sql`${syncCoverage.loaded}`, topicsOf(plan)),
      deletedCount: plan.deletedCount,
      checkedUpTo: plan.checkedUpTo,
      ...(plan.complete && { passedAt: sync.createdAt, loggedUpTo: sync.loggedUpTo }),
      ...(plan.complete && plan.full && { fullyPassedAt: sync.createdAt }),
    })
    .where(isOfType(syncCoverage, sync.portalId, plan.objectType));
}

function adding(list: SQL, more: string[]): SQL {
  return sql`array(select distinct unnest(${list} || ${arrayOf(more, "text")}))`;
}

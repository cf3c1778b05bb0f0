import type { Queryable } from "@/db/client";
import type { Plan } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import { typeInWords } from "@/lib/hubspot/object-types";
import { type HubSpot, LINK_READS_PER_CALL } from "@/lib/hubspot/reads";
import { type SourcePage, sourcesOf } from "./gather";
import type { SyncRow } from "./get-syncs";
import { readLinks, readValues, type Snapshot } from "./read";
import { addFound, countLeft, listAt, noteLinksRead, noteValuesRead } from "./work-list";

/** A few calls to HubSpot that have been made, and what is to be stored of them. */
export interface Step {
  snapshot?: Snapshot;
  /** Updates the work list, in the transaction that applies the snapshot, and gives the sync's new position. */
  save(tx: Queryable, needHistory: Set<string>): Promise<Partial<SyncRow>>;
}

/** Past this many properties a step reads half as many records, which bounds its memory and time. */
const MANY_PROPERTIES = 50;

/**
 * Takes a plan one step further; undefined if it is carried out. Calls are what a sync waits for, so a record waits at
 * each stage until there are enough to fill one, or no more will come.
 */
export async function nextStep(
  context: Context,
  hubspot: HubSpot,
  sync: SyncRow,
  plan: Plan,
): Promise<Step | undefined> {
  const left = await countLeft(context.db, sync.id, plan);
  const size = plan.properties.length > MANY_PROPERTIES ? 100 : 200;
  const source = sourcesOf(plan)[sync.sourcesDone];
  const isDue = (waiting: number, enough: number): boolean => waiting >= (source ? enough : 1);

  if (left.links >= LINK_READS_PER_CALL) return linksStep(context, hubspot, sync, plan);
  if (isDue(left.values, size)) return valuesStep(context, hubspot, sync, plan, "values", size);
  if (isDue(left.history, size)) return valuesStep(context, hubspot, sync, plan, "history", size);
  if (source) return sourceStep(sync, plan, await source({ context, hubspot, plan, after: sync.cursor ?? undefined }));
  return left.links > 0 ? linksStep(context, hubspot, sync, plan) : undefined;
}

function sourceStep(sync: SyncRow, plan: Plan, { found, snapshot, after, learnt, warning }: SourcePage): Step {
  return {
    snapshot,
    async save(tx, needHistory) {
      const added = await addFound(tx, sync.id, plan, found);
      const ids = snapshot?.records.map(({ id }) => id) ?? [];
      return {
        total: sync.total + added,
        read: sync.read + (snapshot ? await noteValuesRead(tx, sync.id, ids, snapshot, needHistory) : 0),
        sourcesDone: sync.sourcesDone + (after ? 0 : 1),
        cursor: after ?? null,
        ...(learnt && amended(sync, plan, learnt)),
        ...(warning && warned(sync, [warning])),
      };
    },
  };
}

async function valuesStep(
  context: Context,
  hubspot: HubSpot,
  sync: SyncRow,
  plan: Plan,
  stage: "values" | "history",
  size: number,
): Promise<Step> {
  const ids = (await listAt(context.db, sync.id, plan, stage, size)).map(({ objectId }) => objectId);
  const snapshot = await readValues(context, hubspot, plan, ids, stage === "history");
  const unsure = `HubSpot does not show deleted records of type ${typeInWords(plan.objectType)}. Those that it no longer has are marked deleted only after two full passes.`;
  return {
    snapshot,
    save: async (tx, needHistory) => ({
      total: sync.total - snapshot.absentIds.length,
      read: sync.read + (await noteValuesRead(tx, sync.id, ids, snapshot, needHistory)),
      ...(snapshot.hidesDeleted && warned(sync, [unsure])),
    }),
  };
}

async function linksStep({ db }: Context, hubspot: HubSpot, sync: SyncRow, plan: Plan): Promise<Step> {
  const rows = await listAt(db, sync.id, plan, "links", LINK_READS_PER_CALL);
  const { snapshot, refused } = await readLinks(
    hubspot,
    plan,
    rows.flatMap(({ owner }) => owner ?? []),
  );
  return {
    snapshot,
    async save(tx) {
      await noteLinksRead(
        tx,
        sync.id,
        plan,
        rows.map(({ objectId }) => objectId),
      );
      if (refused.size === 0) return {};
      const linkedTypes = plan.linkedTypes.filter((type) => !refused.has(type));
      return { ...amended(sync, plan, { linkedTypes }), ...warned(sync, [...refused.values()]) };
    },
  };
}

function amended({ plans }: SyncRow, plan: Plan, changes: Partial<Plan>): Partial<SyncRow> {
  return { plans: plans?.map((one) => (one === plan ? { ...plan, ...changes } : one)) };
}

function warned({ warnings }: SyncRow, more: string[]): Partial<SyncRow> {
  return { warnings: [...new Set([...warnings, ...more])] };
}

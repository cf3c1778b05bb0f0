import { sql } from "drizzle-orm";
import { fromEpochMs, rowsOf } from "@/db/fragments";
import { refreshes } from "@/db/schema/sync";
import { requireListed } from "@/lib/config/config";
import { recordHistoriesHidingErased } from "@/lib/features/consent/privacy";
import { wordsIn } from "@/lib/features/consent/record";
import { findWaiting } from "@/lib/features/consent/waiting";
import { getDefinitions } from "@/lib/features/definitions/definitions";
import type { Context } from "@/lib/features/feature";
import { loadSilently, logRepairs } from "@/lib/features/intake/ingest";
import type { Change } from "@/lib/hubspot/payloads/change";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import { addHistory } from "@/lib/store/history";
import type { Holding } from "@/lib/store/locks";
import { lockUnpurged } from "@/lib/store/locks";
import {
  asStored,
  type Difference,
  differencesOf,
  isErased,
  linkDifferencesOf,
  needsHistory,
  regainedValuesOf,
} from "./differences";
import { loadMirrorSide } from "./mirror-side";
import { deleteMissing } from "./missing";
import { queueRefreshes } from "./queues";
import type { Snapshot } from "./read";
import { bearsOnConsent, CUT_OFF_MS, changeFrom } from "./read";

export interface Applied {
  repairs: Change[];
  /** How many records have something too recent to judge. A refresh is queued for each. */
  postponed: number;
  /** The records that were left as they are, to be read again with all their history. */
  needHistory: Set<string>;
}

export interface Application {
  /** A backfill logs nothing, so it triggers no processor and no delivery. */
  silent?: boolean;
  /** Which differences to mend, if not all. */
  mends?(difference: Difference): boolean;
  /** Queues a refresh for the records that HubSpot did not return, in case its reply was incomplete. */
  retryAbsent?: boolean;
  /** The sync that this is part of, if it reads every record. */
  fullPassId?: number;
  /** The caller's own writes, such as settling its claim. They commit or roll back with the rest. */
  alongside(tx: Transaction, applied: Applied): Promise<void>;
}

/**
 * Brings the mirror in line with a snapshot. Comparing and writing are one transaction under the portal's lock,
 * so a webhook that arrived during the read is seen, and none can arrive in between.
 */
export async function applySnapshot(context: Context, snapshot: Snapshot, application: Application): Promise<Applied> {
  requireListed(context.config, snapshot.portalId);
  return transact(context, async (begun) => {
    const tx = await lockUnpurged(begun, snapshot.portalId);
    // A property may have turned sensitive during the read.
    const { mayRead } = await getDefinitions(tx, snapshot.portalId, snapshot.plan.objectType);
    snapshot.plan.properties = snapshot.plan.properties.filter(mayRead);
    const mirror = await loadMirrorSide(tx, snapshot);

    /** For each record to read again, the time that the cut-off must first pass. */
    const tooRecent = new Map<string, number>();
    const postpone = (id: string, at: number | null): boolean => {
      if (at === null || at <= snapshot.cutOff) return false;
      tooRecent.set(id, Math.max(at, tooRecent.get(id) ?? 0));
      return true;
    };
    // The API may not yet show what a merge has moved.
    for (const { id, survivedAt } of mirror.records.values()) postpone(id, survivedAt);

    const { silent = false, mends = () => true } = application;
    const needHistory = new Set<string>();
    const records = snapshot.records.filter((record) => {
      // A new record is news, which a poll brings.
      if (snapshot.plan.topUp && !mirror.records.get(record.id)?.status) return false;
      if (!snapshot.hasAllHistory && needsHistory(record, snapshot, mirror, silent)) needHistory.add(record.id);
      return !needHistory.has(record.id);
    });

    const loaded: Change[] = [];
    const repairs: Change[] = [];
    const mend = (id: string, differences: Difference[]): void => {
      for (const { objectId, particulars, at, mirroredAt, predates, quiet } of differences.filter(mends)) {
        if (postpone(id, mirroredAt)) continue;
        const stamp = mirroredAt === null ? at : Math.max(at, mirroredAt + 1);
        (silent || predates || quiet ? loaded : repairs).push(changeFrom(snapshot, objectId, stamp, particulars));
      }
    };
    for (const record of records) {
      mend(record.id, differencesOf(record, snapshot, mirror));
      // A reconcile lets such a webhook in and mends it on its next pass, since endpoints need that repair too.
      if (silent) mend(record.id, regainedValuesOf(record, snapshot, mirror));
    }
    for (const record of snapshot.linked) {
      // HubSpot shows no links for a record that has been deleted since its values were read.
      const isLive = records.some(({ id }) => id === record.id) || mirror.records.get(record.id)?.status === "active";
      if (isLive) mend(record.id, linkDifferencesOf(record, snapshot, mirror));
    }
    (silent ? loaded : repairs).push(...(await deleteMissing(tx, snapshot, mirror, application.fullPassId)));
    const applied = { repairs, postponed: tooRecent.size, needHistory };
    // First, because what follows can reopen a refresh, and that would take a refresh's own claim away.
    await application.alongside(tx, applied);

    await loadSilently(tx, context, loaded);
    const kept = records.filter((record) => !isErased(record, mirror));
    await loadHistory(tx, snapshot, kept);
    await loadConsent(tx, snapshot, records);
    await logRepairs(tx, context, repairs);
    if (application.retryAbsent) for (const id of snapshot.absentIds) postpone(id, Date.now());
    await refreshLater(tx, snapshot, tooRecent);

    return applied;
  });
}

async function loadHistory(
  tx: Holding<"mirror">,
  { portalId, plan }: Snapshot,
  records: HubSpotRecord[],
): Promise<void> {
  const entries = records.flatMap(({ id, history }) =>
    plan.history.flatMap((property) =>
      (history.get(property) ?? []).map(({ value, timestamp }) => ({
        ...{ portalId, objectType: plan.objectType, objectId: id, property },
        value: asStored(plan, property, value),
        occurredAt: timestamp,
      })),
    ),
  );
  await addHistory(tx, entries);
}

async function refreshLater(tx: Transaction, { portalId, plan }: Snapshot, times: Map<string, number>): Promise<void> {
  if (times.size === 0) return;
  const given = rowsOf([...times], {
    id: ["bigint", ([id]) => id],
    due: ["bigint", ([, at]) => Math.ceil(at) + CUT_OFF_MS + 1000],
  });
  const keys = [...times.keys()].map((objectId) => ({ portalId, objectType: plan.objectType, objectId }));
  await queueRefreshes(tx, keys, true);
  await tx.execute(sql`
    update ${refreshes} set due_at = ${fromEpochMs(sql`given.due`)} from ${given}
    where (object_id, portal_id, object_type) = (given.id, ${portalId}, ${plan.objectType})`);
}

/**
 * Keeps the words in these contacts' histories, with the addresses that they belong to. The whole
 * history counts, because an address stays opted out after its contact has moved on. So does that of an erased
 * contact, which may live on in HubSpot.
 */
async function loadConsent(
  tx: Holding<"mirror">,
  { portalId, plan }: Snapshot,
  contacts: HubSpotRecord[],
): Promise<void> {
  if (!bearsOnConsent(plan) || contacts.length === 0) return;
  const histories = contacts.map(({ id, history }) => ({ portalId, contactId: id, history }));
  const waiting = await findWaiting(
    tx,
    portalId,
    contacts.map(({ id }) => id),
  );
  await recordHistoriesHidingErased(
    tx,
    portalId,
    histories.filter((history) => waiting.has(history.contactId) || wordsIn(history).length > 0),
  );
}

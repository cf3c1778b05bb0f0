import { and, eq, inArray, sql } from "drizzle-orm";
import { addressLookups } from "@/db/schema/consent";
import type { Context } from "@/lib/features/feature";
import { runQueue } from "@/lib/features/processors/runs";
import { hubspotFor } from "@/lib/hubspot/gateway";
import { transact } from "@/lib/platform/platform";
import { workOn } from "@/lib/queue/claim";
import type { Chore, Job } from "@/lib/queue/job";
import type { Claim } from "@/lib/queue/queue";
import { isOutOfRetries, pendingLanes, reopen } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { settle } from "@/lib/queue/settle";
import { holdOffErasure, lockMirror } from "@/lib/store/locks";
import { listOptOutProperties, recordNewsletterTypes } from "./email-types";
import { recordHistoriesHidingErased } from "./privacy";
import type { Histories } from "./read-histories";
import { readHistories } from "./read-histories";
import { isOfErased, isOptOutRun, lookupQueue } from "./waiting";

const [SHORTEST_WAIT_MS, LONGEST_WAIT_MS] = [30_000, 3_600_000];

/** Keeps asking HubSpot for the addresses that opt-outs wait for. No run or batch has to wait with them. */
export const addressesJob: Job<Context> = {
  title: "Look up the addresses of opt-outs",
  queue: lookupQueue,
  callsHubSpot: true,
  concurrency: 1,
  lanes: ({ db }) => pendingLanes(db, lookupQueue, addressLookups.portalId),
  run: (context, portalId) =>
    workOn(context.db, lookupQueue, { where: eq(addressLookups.portalId, portalId), limit: 1000 }, async (claim) => {
      const claimed = await context.db.select().from(addressLookups).where(inArray(addressLookups.id, claim.ids));
      const contactIds = claimed.map(({ contactId }) => contactId);
      const properties = ["email", ...(await listOptOutProperties(context, portalId))];
      const histories = await readHistories(() => hubspotFor(context, portalId), contactIds, properties);
      await keep(context, claim, portalId, histories);
    }),
};

function keep(context: Context, claim: Claim, portalId: string, histories: Histories): Promise<void> {
  return transact(context, async (begun) => {
    const tx = await lockMirror(await holdOffErasure(begun, [portalId]), [portalId]);
    // A webhook may have brought some of the addresses meanwhile.
    const { id, contactId, waitingSince } = addressLookups;
    const stillClaimed = await tx
      .select({ id, contactId, waitingSince, erased: isOfErased })
      .from(addressLookups)
      .where(and(inArray(id, claim.ids), eq(addressLookups.claim, claim.token)));
    await settle(
      tx,
      claim,
      stillClaimed.map((row) => [row.id, verdictOn(row, histories)]),
    );
    await recordHistoriesHidingErased(
      tx,
      portalId,
      stillClaimed.flatMap(({ contactId }) => {
        const record = histories.contacts.get(contactId);
        return record ? [{ portalId, contactId, history: record.history }] : [];
      }),
    );
  });
}

function verdictOn(row: { contactId: string; waitingSince: Date; erased: boolean }, histories: Histories): Verdict {
  if (histories.unread.has(row.contactId)) return histories.verdict;
  // HubSpot has answered, and will never know more of an erased contact.
  if (row.erased && histories.connected) return { outcome: "done" };
  const waitedMs = histories.connected ? Date.now() - row.waitingSince.getTime() : LONGEST_WAIT_MS;
  return { outcome: "waiting", ms: Math.min(Math.max(waitedMs, SHORTEST_WAIT_MS), LONGEST_WAIT_MS) };
}

export const consentChore: Chore<Context> = {
  name: "consent",
  everyMs: 300_000,
  async run({ db, settings, wake }) {
    await recordNewsletterTypes(db, settings);
    // A token can stay refused for longer than a run's day of retries, and that must only delay finding an address.
    const outlasted = sql`${isOutOfRetries} and ${isOptOutRun} and starts_with(cause, 'hubspot-')`;
    if ((await reopen(db, runQueue, outlasted)).length > 0) wake(runQueue.name);
    if ((await reopen(db, lookupQueue, isOutOfRetries)).length > 0) wake(lookupQueue.name);
    return "done";
  },
};

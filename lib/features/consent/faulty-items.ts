import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, fromEpochMs, rowsOf } from "@/db/fragments";
import { optOuts } from "@/db/schema/consent";
import { isListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { splitBody } from "@/lib/hubspot/payloads/body";
import type { Change } from "@/lib/hubspot/payloads/change";
import { Unreadable } from "@/lib/hubspot/payloads/fields";
import { isTestSample, readItem, saysSensitive } from "@/lib/hubspot/payloads/read-item";
import { listPurgedPortalIds } from "@/lib/hubspot/portals";
import { groupBy } from "@/lib/platform/lists";
import type { Transaction } from "@/lib/platform/platform";
import { groupsOfBatches } from "@/lib/store/bodies";
import { lockMirror } from "@/lib/store/locks";
import { batchIdOf, positionOf } from "@/lib/store/notification";
import type { ReadBatch } from "@/lib/store/read-batch";
import { type Doubt, doubtIn, doubtsInBody } from "./doubts";
import { bearsOnConsent, contactOf, followUnlogged } from "./follow-changes";
import type { Contact } from "./opt-out";
import { CONTACT_COLUMNS, updateConsent } from "./record";

/** Step 1's part: the items that it could not take in count for consent all the same. */
export async function followFaults(tx: Transaction, { config }: Context, list: readonly ReadBatch[]): Promise<void> {
  const faults = list.flatMap((batch) => batch.faults);
  await countUnlogged(
    tx,
    faults.filter(({ outcome }) => outcome !== "unlisted").map(({ id }) => id),
    ({ portalId }) => isListed(config, portalId),
  );
  const faulty = new Set(faults.map(({ id }) => id));
  const takenIn = list.flatMap(({ earlierFaultIds = [] }) => earlierFaultIds).filter((id) => !faulty.has(id));
  if (takenIn.length > 0) await endDoubts(tx, takenIn);
}

/**
 * Counts what these items say about the `wanted` contacts. One that can be read counts as it will once it is logged.
 * One that cannot, and may be a no, is a doubt, and so is a privacy deletion. It may be called again.
 */
export async function countUnlogged(
  begun: Transaction,
  itemIds: readonly number[],
  wanted: (contact: Contact) => boolean,
): Promise<void> {
  if (itemIds.length === 0) return;
  const found = await readItems(begun, itemIds);
  const portalIds = [...found.changes.map(contactOf), ...found.doubts].filter(wanted).map(({ portalId }) => portalId);
  if (portalIds.length === 0) return;

  const tx = await lockMirror(begun, portalIds);
  const purged = await listPurgedPortalIds(tx);
  const counts = (contact: Contact): boolean => wanted(contact) && !purged.includes(contact.portalId);
  await followUnlogged(
    tx,
    found.changes.filter((change) => counts(contactOf(change))),
  );
  const doubts = found.doubts.filter(counts);
  const given = rowsOf(doubts, {
    ...CONTACT_COLUMNS,
    email_type: ["text", ({ emailType }) => emailType],
    received_ms: ["bigint", ({ receivedAt }) => receivedAt.getTime()],
    item_id: ["bigint", ({ itemId }) => itemId],
  });
  await tx.execute(sql`
    insert into ${optOuts} (contact_id, portal_id, email_type, occurred_at, opted_out, item_id)
    select contact_id, portal_id, email_type, ${fromEpochMs(sql`received_ms`)}, true, item_id from ${given}
    on conflict do nothing`);
  await updateConsent(tx, doubts);
}

interface Found {
  changes: Change[];
  /** An unreadable item's time cannot be trusted, so a doubt has the latest that it can be: its arrival. */
  doubts: (Doubt & { itemId: number; receivedAt: Date })[];
}

async function readItems(db: Queryable, itemIds: readonly number[]): Promise<Found> {
  const found: Found = { changes: [], doubts: [] };
  const byBatch = groupBy(itemIds, batchIdOf);
  for await (const rows of groupsOfBatches(db, sql`id = any(${arrayOf([...byBatch.keys()], "bigint")})`)) {
    for (const { id, source, body, receivedAt } of rows) {
      const split = splitBody(source, body);
      for (const itemId of byBatch.get(id) ?? []) {
        const note = (doubt?: Doubt): unknown => doubt && found.doubts.push({ ...doubt, itemId, receivedAt });
        if (split instanceof Unreadable) {
          doubtsInBody(body).forEach(note);
          continue;
        }
        const raw = split[positionOf(itemId)];
        const change = readItem(raw, receivedAt);
        if (change instanceof Unreadable || change.kind === "privacyDeletion") note(doubtIn(raw));
        if (change instanceof Unreadable || isTestSample(raw) || saysSensitive(raw)) continue;
        if (bearsOnConsent(change)) found.changes.push(change);
      }
    }
  }
  return found;
}

async function endDoubts(begun: Transaction, itemIds: readonly number[]): Promise<void> {
  const where = sql`item_id > 0 and item_id = any(${arrayOf(itemIds, "bigint")})`;
  const contacts = await begun
    .select({ portalId: optOuts.portalId, contactId: optOuts.contactId })
    .from(optOuts)
    .where(where);
  if (contacts.length === 0) return;
  const tx = await lockMirror(
    begun,
    contacts.map(({ portalId }) => portalId),
  );
  await tx.delete(optOuts).where(where);
  await updateConsent(tx, contacts, { lostWords: true });
}

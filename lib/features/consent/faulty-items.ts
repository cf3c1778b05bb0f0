import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { optOuts } from "@/db/schema/consent";
import { isListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { isObject, splitBody } from "@/lib/hubspot/payloads/body";
import type { Change, Kind } from "@/lib/hubspot/payloads/change";
import { Unreadable } from "@/lib/hubspot/payloads/fields";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";
import { isTestSample, readItem, saysSensitive } from "@/lib/hubspot/payloads/read-item";
import { listPurgedPortalIds } from "@/lib/hubspot/portals";
import { groupBy } from "@/lib/platform/lists";
import type { Transaction } from "@/lib/platform/platform";
import { batchesWithIds } from "@/lib/store/bodies";
import { lockMirror } from "@/lib/store/locks";
import { batchIdOf, positionOf } from "@/lib/store/notification";
import { findPossiblePortals } from "@/lib/store/possible-portals";
import type { ReadBatch } from "@/lib/store/read-batch";
import { type Doubt, doubtIn, mergeIn } from "./doubts";
import { bearsOnConsent, contactOf, followUnlogged } from "./follow-changes";
import type { Contact } from "./opt-out";
import { addUnreadAddresses, addWords, updateConsent } from "./record";

/** Step 1's part: the items that it could not take in, or whose type it does not know, count for consent all the same. */
export async function followFaults(tx: Transaction, { config }: Context, list: readonly ReadBatch[]): Promise<void> {
  const faults = list.flatMap((batch) => batch.faults);
  const unknown = list
    .flatMap((batch) => batch.unsupported)
    .filter(({ change }) => change.fields.includes('"propertyName"'));
  await countUnlogged(
    tx,
    [...faults.filter(({ outcome }) => outcome !== "unlisted"), ...unknown].map(({ id }) => id),
    ({ portalId }) => isListed(config, portalId),
  );
  const open = new Set([...faults, ...unknown].map(({ id }) => id));
  const takenIn = list.flatMap(({ earlierFaultIds = [] }) => earlierFaultIds).filter((id) => !open.has(id));
  if (takenIn.length > 0) await endDoubts(tx, takenIn);
}

/**
 * Counts what these items say about the `wanted` contacts. One that is understood counts as it will once it is logged.
 * Any other may raise a doubt, and so does a privacy deletion. It may be called again.
 */
export async function countUnlogged(
  begun: Transaction,
  itemIds: readonly number[],
  wanted: (contact: Contact) => boolean,
): Promise<void> {
  if (itemIds.length === 0) return;
  const found = await readItems(begun, itemIds);
  const placed = await withPortals(begun, found.doubts);
  const portalIds = [...found.changes.map(contactOf), ...placed].filter(wanted).map(({ portalId }) => portalId);
  if (portalIds.length === 0) return;

  const tx = await lockMirror(begun, portalIds);
  const purged = await listPurgedPortalIds(tx);
  const counts = (contact: Contact): boolean => wanted(contact) && !purged.includes(contact.portalId);
  await followUnlogged(
    tx,
    found.changes.filter((change) => counts(contactOf(change))),
  );
  const doubts = placed.filter(counts);
  await addWords(
    tx,
    doubts.flatMap((doubt) => ("emailType" in doubt ? { ...doubt, value: "true", occurredAt: doubt.receivedAt } : [])),
  );
  await addUnreadAddresses(
    tx,
    doubts.flatMap((doubt) =>
      "address" in doubt ? { ...doubt, value: doubt.address, timestamp: doubt.receivedAt } : [],
    ),
  );
  await updateConsent(tx, doubts);
}

/** An unreadable item's time cannot be trusted, so a doubt has the latest that it can be: its arrival. */
type Raised = Doubt & { itemId: number; receivedAt: Date };

async function readItems(db: Queryable, itemIds: readonly number[]): Promise<{ changes: Change[]; doubts: Raised[] }> {
  const changes: Change[] = [];
  const doubts: Raised[] = [];
  const byBatch = groupBy(itemIds, batchIdOf);
  for await (const rows of batchesWithIds(db, byBatch.keys())) {
    for (const { id, source, body, receivedAt } of rows) {
      const split = splitBody(source, body);
      const isBroken = split instanceof Unreadable;
      for (const itemId of byBatch.get(id) ?? []) {
        for (const raw of isBroken ? looseItems(body).map(({ fields }) => fields) : [split[positionOf(itemId)]]) {
          if (!isObject(raw) || isTestSample(raw)) continue;
          const read = isBroken ? split : readItem(raw, receivedAt);
          const change = read instanceof Unreadable ? mergeIn(raw) : read;
          if (change && bearsOnConsent(change) && !saysSensitive(raw)) changes.push(change);
          const doubt = (!change || DOUBTFUL_KINDS.includes(change.kind)) && doubtIn(raw);
          if (doubt) doubts.push({ ...doubt, itemId, receivedAt });
        }
      }
    }
  }
  return { changes, doubts };
}

const DOUBTFUL_KINDS: Kind[] = ["unsupported", "privacyDeletion"];

async function withPortals(db: Queryable, doubts: Raised[]): Promise<(Raised & Contact)[]> {
  const ids = doubts.flatMap(({ portalId, contactId }) => (portalId ? [] : contactId));
  const byId = groupBy(await findPossiblePortals(db, ids), ({ contactId }) => contactId);
  return doubts.flatMap(({ portalId, ...doubt }) =>
    portalId ? { ...doubt, portalId } : (byId.get(doubt.contactId) ?? []).map((contact) => ({ ...doubt, ...contact })),
  );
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

import { sql } from "drizzle-orm";
import { fromEpochMs, rowsOf } from "@/db/fragments";
import { mergedContacts, privacyDeletions } from "@/db/schema/consent";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Change } from "@/lib/hubspot/payloads/change";
import { isAddressChange } from "@/lib/store/facts";
import type { Holding } from "@/lib/store/locks";
import type { Mirrored } from "@/lib/store/write-changes";
import type { Contact } from "./opt-out";
import { emailTypeChangedBy, readWord } from "./opt-out";
import type { AddressEntry } from "./record";
import { addAddresses, addRivals, addWords, CONTACT_COLUMNS, updateConsent } from "./record";

const STATUS_KINDS = ["deletion", "restore", "merge", "privacyDeletion"];

/**
 * Brings consent up to date with changes that have been offered to the mirror. Stale ones count, and so do those about
 * an erased contact.
 */
export async function followConsent(
  tx: Holding<"mirror">,
  { changes, touchesErased }: Pick<Mirrored, "changes" | "touchesErased">,
): Promise<void> {
  const relevant = changes.filter(bearsOnConsent);
  const pairs = relevant.flatMap(pairsMergedBy);
  await addWords(
    tx,
    relevant.flatMap((change) => readWord(change) ?? []),
  );
  await addMergedPairs(tx, pairs);
  await addPrivacyDeletions(
    tx,
    relevant.filter(({ kind }) => kind === "privacyDeletion"),
  );
  if (touchesErased) await addRivals(tx, relevant.flatMap(addressSetBy));
  await updateConsent(tx, [...relevant.map(contactOf), ...pairs]);
}

/** The same for changes that the mirror has not taken, whose addresses are therefore not stored yet. */
export async function followUnlogged(tx: Holding<"mirror">, changes: readonly Change[]): Promise<void> {
  await addAddresses(tx, changes.flatMap(addressSetBy));
  await followConsent(tx, { changes, touchesErased: false });
}

export function bearsOnConsent(change: Change): boolean {
  if (change.objectType !== OBJECT_TYPES.contact) return false;
  return isAddressChange(change) || emailTypeChangedBy(change) !== undefined || STATUS_KINDS.includes(change.kind);
}

export function contactOf({ portalId, objectId }: Change): Contact {
  return { portalId, contactId: objectId };
}

function addressSetBy(change: Change): AddressEntry[] {
  if (change.kind !== "propertyChange" || !isAddressChange(change)) return [];
  return [{ ...contactOf(change), value: change.propertyValue, timestamp: change.occurredAt }];
}

type MergedPair = Contact & { otherId: string };

function pairsMergedBy(change: Change): MergedPair[] {
  if (change.kind !== "merge") return [];
  const { portalId, survivorId } = change;
  return change.mergedIds.flatMap((mergedId) => [
    { portalId, contactId: mergedId, otherId: survivorId },
    { portalId, contactId: survivorId, otherId: mergedId },
  ]);
}

async function addMergedPairs(tx: Holding<"mirror">, pairs: readonly MergedPair[]): Promise<void> {
  if (pairs.length === 0) return;
  const given = rowsOf(pairs, { ...CONTACT_COLUMNS, other_id: ["bigint", ({ otherId }) => otherId] });
  await tx.execute(
    sql`insert into ${mergedContacts} (contact_id, portal_id, other_id) select * from ${given} on conflict do nothing`,
  );
}

async function addPrivacyDeletions(tx: Holding<"mirror">, deletions: readonly Change[]): Promise<void> {
  if (deletions.length === 0) return;
  const given = rowsOf(
    deletions.map((change) => ({ ...contactOf(change), ms: change.occurredAt.getTime() })),
    { ...CONTACT_COLUMNS, occurred_ms: ["bigint", ({ ms }) => ms] },
  );
  await tx.execute(sql`
    insert into ${privacyDeletions} as stored (contact_id, portal_id, occurred_at)
    select contact_id, portal_id, ${fromEpochMs(sql`min(occurred_ms)`)} from ${given} group by 1, 2
    on conflict (contact_id, portal_id) do update set occurred_at = least(stored.occurred_at, excluded.occurred_at)`);
}

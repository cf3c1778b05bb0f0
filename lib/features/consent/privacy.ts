import { type SQL, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { addressWords, optOuts } from "@/db/schema/consent";
import { portals } from "@/db/schema/hubspot";
import { batches } from "@/db/schema/intake";
import { addresses } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import { erasures } from "@/db/schema/privacy";
import { unsubscribes } from "@/db/schema/writes";
import type { Address, Context, DataSubject, Erasure, Exported } from "@/lib/features/feature";
import { runQueue } from "@/lib/features/processors/runs";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { groupBy } from "@/lib/platform/lists";
import { cancel, hasten, isUnfinished, reopen } from "@/lib/queue/queue";
import { EVERY_ADDRESS, HASH_KEY } from "@/lib/store/addresses";
import type { Erasing, Holding } from "@/lib/store/locks";
import { IDS_PER_BATCH } from "@/lib/store/notification";
import { keyText, PERSON, recordRows } from "@/lib/store/record-keys";
import { countUnlogged } from "./faulty-items";
import { type History, recordHistories, storeAddressWords, updateConsent } from "./record";
import { isOptOutRun, lookupQueue } from "./waiting";

/** Leaves erased people's opt-outs standing under keyed hashes. It may be called again. */
export async function eraseConsent(tx: Erasing, { records, address, itemIds }: Erasure): Promise<void> {
  await countUnread(tx, records, itemIds);
  await hashAddressWords(tx, isWordAbout(records, address));
  const contacts = records.filter(({ objectType }) => objectType === OBJECT_TYPES.contact);
  for (const [portalId, own] of groupBy(contacts, (contact) => contact.portalId)) {
    const ids = own.map(({ objectId }) => objectId);
    await eraseContacts(tx, portalId, ids);
  }
}

async function eraseContacts(tx: Holding<"mirror">, portalId: string, contactIds: readonly string[]): Promise<void> {
  await hashAddresses(tx, portalId, contactIds);
  await updateConsent(
    tx,
    contactIds.map((contactId) => ({ portalId, contactId })),
  );
  if ((await hasten(tx, lookupQueue, among(sql`contact_id`, portalId, contactIds))) > 0) tx.wake(lookupQueue.name);

  const theirs = sql`${isOptOutRun} and notification_id = any(array(
    select id from ${notifications}
    where ${among(sql`object_id`, portalId, contactIds)} and object_type = ${OBJECT_TYPES.contact}))`;
  await reopen(tx, runQueue, sql`${theirs} and status = 'failed'`);
  await cancel(tx, runQueue, theirs, "Settled by the contact's erasure.");
}

/**
 * Keeps what HubSpot has told of contacts of which some may be erased. An unfinished erasure is left to hash their
 * addresses itself, since it first searches for them.
 */
export async function recordHistoriesHidingErased(
  tx: Holding<"mirror">,
  portalId: string,
  histories: readonly History[],
): Promise<void> {
  if (histories.length === 0) return;
  await recordHistories(tx, histories);
  const contactIds = histories.map(({ contactId }) => contactId);
  const erased = await tx.execute<{ id: string }>(sql`
    select object_id as id from ${erasures}
    where ${among(sql`object_id`, portalId, contactIds)} and object_type = ${OBJECT_TYPES.contact} and not ${isUnfinished}`);
  const erasedIds = erased.map(({ id }) => id);
  if (erasedIds.length > 0) await hashAddresses(tx, portalId, erasedIds);
}

/** Replaces these contacts' addresses by keyed hashes. */
async function hashAddresses(tx: Holding<"mirror">, portalId: string, contactIds: readonly string[]): Promise<void> {
  const readable = sql`${among(sql`contact_id`, portalId, contactIds)} and value is not null`;
  await hashAddressWords(
    tx,
    sql`portal_id = ${portalId} and address = any(array(select address from ${addresses} where ${readable}))`,
  );
  await tx.execute(sql`
    update ${addresses} set value = null, address = ratchet.hashed_address(${HASH_KEY}, portal_id, address),
      mailbox = ratchet.mailbox_of(${HASH_KEY}, portal_id, address)
    where ${readable}`);
}

/** Replaces the address of the matching words with no contact by its keyed hash. HubSpot is then not told of them. */
async function hashAddressWords(tx: Holding<"mirror">, where: SQL): Promise<void> {
  await tx.execute(sql`delete from ${unsubscribes} where ${where}`);
  const hashed = sql`
    select ratchet.hashed_address(${HASH_KEY}, portal_id, address), mailbox, portal_id, email_type, origin, opted_out, occurred_at
    from readable`;
  await tx.execute(sql`
    with readable as (delete from ${addressWords} where ${where} returning *) ${storeAddressWords(hashed)}`);
}

function among(column: SQL, portalId: string, contactIds: readonly string[]): SQL {
  return sql`${column} = any(${arrayOf(contactIds, "bigint")}) and portal_id = ${portalId}`;
}

/** An item that is scrubbed is never read again. So those that step 1 has yet to count are counted first. */
async function countUnread(tx: Erasing, contacts: readonly RecordKey[], itemIds: readonly number[]): Promise<void> {
  const unread = await tx.execute<{ id: string }>(sql`
    select item_id as id from unnest(${arrayOf(itemIds, "bigint")}) as item_id, lateral (
      select from ${batches} where id = item_id / ${IDS_PER_BATCH} and (failures > 0 or size is null) offset 0) as batch`);
  const theirs = new Set(contacts.map(keyText));
  await countUnlogged(
    tx,
    unread.map(({ id }) => Number(id)),
    ({ portalId, contactId }) =>
      theirs.has(keyText({ portalId, objectType: OBJECT_TYPES.contact, objectId: contactId })),
  );
}

/** The condition that a row of `address_words` is about an address that is asked for, or that these contacts have had. */
export function isWordAbout(contacts: readonly RecordKey[], asked: Address = {}): SQL {
  return sql`(address, portal_id) in (
    select address, person.portal_id from ${recordRows(contacts)}, lateral (
      select address from ${EVERY_ADDRESS} as had
      where (contact_id, portal_id, ${OBJECT_TYPES.contact}) = (${PERSON}) and not hashed offset 0) as theirs
    union all
    select ratchet.normal_address(${asked.email ?? null}), id from ${portals}
    where (id = ${asked.portalId ?? null}::bigint) is not false)`;
}

export async function exportConsent({ db }: Context, { contacts, address }: DataSubject): Promise<Exported> {
  const ofContacts = await db.execute(sql`
    select portal_id as "portalId", contact_id as "contactId", occurred_at as "occurredAt",
      email_type as "emailType", opted_out as "optedOut", item_id > 0 as "inDoubt"
    from ${recordRows(contacts)} join ${optOuts} using (portal_id) where contact_id = person.object_id order by occurred_at`);
  const ofAddresses = await db.select().from(addressWords).where(isWordAbout(contacts, address));
  return { sections: { optOuts: ofContacts, addressOptOuts: ofAddresses } };
}

import { type SQL, sql } from "drizzle-orm";
import { fromEpochMs, rowsOf } from "@/db/fragments";
import { addressWords, consentSettings, optOuts, rivalMailboxes } from "@/db/schema/consent";
import { addresses } from "@/db/schema/mirror";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { addressFact } from "@/lib/store/facts";
import type { Holding } from "@/lib/store/locks";
import { offer } from "@/lib/store/newest-wins";
import type { Contact, Word } from "./opt-out";
import { wordFrom } from "./opt-out";

/** What HubSpot's API has told of a contact. */
export type History = Contact & Pick<HubSpotRecord, "history">;

export const CONTACT_COLUMNS = {
  contact_id: ["bigint", ({ contactId }: Contact) => contactId],
  portal_id: ["bigint", ({ portalId }: Contact) => portalId],
} as const;

/** Works out again what these contacts' words mean, and for which addresses. */
export async function updateConsent(
  tx: Holding<"mirror">,
  contacts: readonly Contact[],
  { lostWords = false } = {},
): Promise<void> {
  if (contacts.length === 0) return;
  await tx.execute(sql`
    select ratchet.update_consent(portal_id, array_agg(contact_id), ${lostWords}) from ${rowsOf(contacts, CONTACT_COLUMNS)}
    group by portal_id`);
}

/** Keeps words, in any order and any number of times. At the same moment `true` wins, and then `false`. */
export async function addWords(tx: Holding<"mirror">, words: readonly Word[]): Promise<void> {
  if (words.length === 0) return;
  const given = rowsOf(words, {
    ...CONTACT_COLUMNS,
    email_type: ["text", ({ emailType }) => emailType],
    occurred_ms: ["bigint", ({ occurredAt }) => occurredAt.getTime()],
    item_id: ["bigint", ({ itemId = 0 }) => itemId],
    value: ["text", ({ value }) => value],
  });
  await tx.execute(sql`
    insert into ${optOuts} as stored (contact_id, portal_id, email_type, occurred_at, item_id, opted_out, blank)
    select contact_id, portal_id, email_type, ${fromEpochMs(sql`occurred_ms`)}, item_id,
      bool_or(value = 'true'), bool_and(value = '')
    from ${given} group by contact_id, portal_id, email_type, occurred_ms, item_id
    on conflict on constraint opt_outs_key do update
    set opted_out = stored.opted_out or excluded.opted_out, blank = stored.blank and excluded.blank
    where excluded.opted_out > stored.opted_out or excluded.blank < stored.blank`);
}

export function wordsIn({ history, ...contact }: History): Word[] {
  return [...history].flatMap(([name, entries]) =>
    entries.flatMap(({ value, timestamp }) => wordFrom(contact, name, value, timestamp) ?? []),
  );
}

/** Keeps the addresses and words in these histories, and updates consent. */
export async function recordHistories(tx: Holding<"mirror">, histories: readonly History[]): Promise<void> {
  await addAddresses(tx, histories.flatMap(addressesIn));
  await addWords(tx, histories.flatMap(wordsIn));
  await updateConsent(tx, histories);
}

function addressesIn({ history, ...contact }: History): AddressEntry[] {
  return (history.get("email") ?? []).map((entry) => ({ ...contact, ...entry }));
}

export async function addAddresses(tx: Holding<"mirror">, entries: readonly AddressEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const changes = sql`(
    select row_number() over () as id, contact_id as object_id, portal_id, ${OBJECT_TYPES.contact}::text as object_type,
      'propertyChange' as kind, 'email' as property_name, value collate "C" as property_value,
      ${fromEpochMs(sql`occurred_ms`)} as occurred_at
    from ${addressRows(entries)}) as read`;
  await tx.execute(offer(addressFact, changes));
  await addRivals(tx, entries);
}

export type AddressEntry = Contact & { value: string | null; timestamp: Date };

function addressRows(entries: readonly AddressEntry[]): SQL {
  return rowsOf(entries, {
    ...CONTACT_COLUMNS,
    occurred_ms: ["bigint", ({ timestamp }) => timestamp.getTime()],
    value: ["text", ({ value }) => value || null],
  });
}

/** Keeps those of these addresses that have lost a tie only because the other had been hashed. */
export async function addRivals(tx: Holding<"mirror">, entries: readonly AddressEntry[]): Promise<void> {
  if (entries.length === 0) return;
  await tx.execute(sql`
    insert into ${rivalMailboxes} (contact_id, portal_id, mailbox)
    select given.contact_id, given.portal_id, rival
    from ${addressRows(entries)}, ${consentSettings}, ratchet.normal_address(given.value) as plain, lateral (
      select ratchet.mailbox_of(hash_key, portal_id, plain) as rival, mailbox from ${addresses}
      where (contact_id, portal_id, occurred_at) = (given.contact_id, given.portal_id, ${fromEpochMs(sql`occurred_ms`)})
        and value is null and address <> ratchet.hashed_address(hash_key, portal_id, plain) offset 0) as hashed
    where rival is distinct from mailbox
    on conflict do nothing`);
}

/** Keeps addresses that came in items which were not understood, each with the time of its arrival. */
export async function addUnreadAddresses(tx: Holding<"mirror">, entries: readonly AddressEntry[]): Promise<void> {
  if (entries.length === 0) return;
  await tx.execute(sql`
    insert into ${rivalMailboxes} (contact_id, portal_id, mailbox, received_at)
    select contact_id, portal_id, coalesce(ratchet.mailbox_of(hash_key, portal_id, ratchet.normal_address(value)), ''),
      ${fromEpochMs(sql`occurred_ms`)}
    from ${addressRows(entries)}, ${consentSettings} on conflict do nothing`);
}

/** A statement that keeps `rows`, a query for these columns, where they are newer than what is there. */
export function storeAddressWords(rows: SQL): SQL {
  return sql`
    insert into ${addressWords} as stored (address, mailbox, portal_id, email_type, origin, opted_out, occurred_at) ${rows}
    on conflict (address, portal_id, email_type, origin) do update
    set occurred_at = greatest(stored.occurred_at, excluded.occurred_at)`;
}

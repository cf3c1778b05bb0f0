import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { consentSettings } from "@/db/schema/consent";
import { secondaryAddresses } from "@/db/schema/privacy";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Change, RecordKey } from "@/lib/hubspot/payloads/change";
import type { Transaction } from "@/lib/platform/platform";
import { PERSON, recordRows } from "./record-keys";

/** HubSpot's list of a contact's other addresses, with `;` between them. */
export const SECONDARY_ADDRESSES = "hs_additional_emails";

export function namesSecondaryAddresses(change: Change): boolean {
  return change.kind === "propertyChange" && change.propertyName === SECONDARY_ADDRESSES;
}

/** A statement that notes the secondary addresses in `changes`, a relation with the log's columns. */
export function storeSecondaryAddresses(changes: SQL): SQL {
  return sql`
    insert into ${secondaryAddresses} (contact_id, portal_id, address)
    select object_id, portal_id, ratchet.normal_address(part) from ${changes}, string_to_table(property_value, ';') as part
    where (object_type, property_name) = (${OBJECT_TYPES.contact}, ${SECONDARY_ADDRESSES}) and part like '%@%'
    on conflict do nothing`;
}

/** For an address that Ratchet may have learnt in no other way, so that it still leads to these contacts once erased. */
export async function noteAddress(tx: Transaction, contacts: readonly RecordKey[], email: string): Promise<void> {
  await tx.execute(sql`
    insert into ${secondaryAddresses} (contact_id, portal_id, address)
    select object_id, portal_id, ratchet.normal_address(${email}) from ${recordRows(contacts)} on conflict do nothing`);
}

export async function secondaryAddressesOf(db: Queryable, contacts: readonly RecordKey[]): Promise<string[]> {
  const rows = await db.execute<{ address: string }>(sql`
    select distinct address from ${recordRows(contacts)} join ${secondaryAddresses} using (portal_id)
    where contact_id = person.object_id and not hashed order by address`);
  return rows.map(({ address }) => address);
}

export async function hashSecondaryAddresses(tx: Transaction, records: readonly RecordKey[]): Promise<void> {
  await tx.execute(sql`
    with plain as (
      delete from ${secondaryAddresses} using ${recordRows(records)}
      where (contact_id, secondary_addresses.portal_id, ${OBJECT_TYPES.contact}) = (${PERSON}) and not hashed
      returning secondary_addresses.*)
    insert into ${secondaryAddresses} (contact_id, portal_id, address, hashed)
    select contact_id, portal_id, ratchet.hashed_address(hash_key, portal_id, address), true from plain, ${consentSettings}
    on conflict do nothing`);
}

import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { consentSettings } from "@/db/schema/consent";
import { addresses } from "@/db/schema/mirror";
import { erasures, secondaryAddresses } from "@/db/schema/privacy";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";

/** The key of the hashes that stand for addresses. */
export const HASH_KEY = sql`(select hash_key from ${consentSettings})`;

/** The first and the secondary addresses that each contact has had. */
export const EVERY_ADDRESS = sql`(
  select contact_id, portal_id, address, value is null as hashed from ${addresses}
  union all
  select contact_id, portal_id, address, hashed from ${secondaryAddresses})`;

/** Those of these things that have the address `email`. The database says which spellings are the same. */
export async function withAddress<Thing>(
  db: Queryable,
  things: readonly Thing[],
  addressesOf: (thing: Thing) => string[],
  email: string,
): Promise<Thing[]> {
  const rows = await db.execute<{ spelling: string }>(sql`
    select spelling from unnest(${arrayOf(things.flatMap(addressesOf), "text")}) as spelling
    where ratchet.normal_address(spelling) = ratchet.normal_address(${email})`);
  const same = new Set(rows.map(({ spelling }) => spelling));
  return things.filter((thing) => addressesOf(thing).some((spelling) => same.has(spelling)));
}

/**
 * A query for the contacts that have had a normal address, with the columns of `KEY` and `hashed`, which is true for
 * those that are known only by its hash. A null portal means any.
 */
export function contactsWithAddress(address: SQLWrapper, portalId: SQLWrapper): SQL {
  const hashes = sql`
    select ratchet.hashed_address(hash_key, portal.id, ${address})
    from ${consentSettings}, unnest(array(select distinct portal_id from ${erasures})) as portal (id)`;
  return sql`
    select distinct contact_id as object_id, portal_id, ${OBJECT_TYPES.contact}::text as object_type, hashed
    from ${EVERY_ADDRESS} as had
    where address = any(array(${hashes}) || ${address}) and (portal_id = ${portalId}) is not false`;
}

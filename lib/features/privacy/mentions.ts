import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { records as mirrored } from "@/db/schema/mirror";
import { duplicates, notifications } from "@/db/schema/notifications";
import { erasures, mentions } from "@/db/schema/privacy";
import type { Erasure } from "@/lib/features/feature";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { splitBody } from "@/lib/hubspot/payloads/body";
import type { Change, RecordKey } from "@/lib/hubspot/payloads/change";
import { isAddressLike } from "@/lib/platform/pasted";
import type { Transaction } from "@/lib/platform/platform";
import { reopen } from "@/lib/queue/queue";
import { contactsWithAddress, EVERY_ADDRESS } from "@/lib/store/addresses";
import { bodiesHolding } from "@/lib/store/bodies";
import { erasureQueue, isKept, KEPT_KINDS } from "@/lib/store/erased";
import { isAddressChange } from "@/lib/store/facts";
import type { Erasing } from "@/lib/store/locks";
import { lockMentions } from "@/lib/store/locks";
import { positionOf } from "@/lib/store/notification";
import { deleteItems, idsIn } from "@/lib/store/prune-log";
import type { ReadBatch } from "@/lib/store/read-batch";
import { KEY, PERSON, recordRows } from "@/lib/store/record-keys";
import { findLogged } from "@/lib/store/scrub";
import { namesSecondaryAddresses } from "@/lib/store/secondary-addresses";
import { termsInItem } from "./terms";

type Mention = typeof mentions.$inferSelect;

/**
 * Step 1's part: notes whom the faulty and unsupported items of these batches may be about, and reopens the erasures
 * of those who have been erased.
 */
export async function noteMentions(tx: Transaction, list: readonly ReadBatch[]): Promise<void> {
  const found = [...unloggedItemsOf(list), ...(await readMentions(tx, list))];
  await eraseUnlisted(tx, list);
  if (found.length === 0) return;
  await lockMentions(
    tx,
    found.map(({ portalId }) => portalId),
  );
  const given = rowsOf(found, {
    item_id: ["bigint", ({ itemId }) => itemId],
    portal_id: ["bigint", ({ portalId }) => portalId],
    object_type: ["text", ({ objectType }) => objectType],
    term: ["text", ({ term }) => term],
  });
  // An erased contact's addresses are hashes by now, so its erasure could not look them up: it is given the id.
  const erased = await tx.execute<{ id: string }>(sql`
    with noted as (select item_id, portal_id, object_type, ratchet.normal_address(term) as term from ${given}),
    by_address as (
      select item_id, contact.portal_id, contact.object_type, contact.object_id::text as term
      from noted, lateral (${contactsWithAddress(sql`noted.term`, sql`noted.portal_id`)} offset 0) as contact
      where noted.term like '%@%' and contact.hashed),
    every as (select * from noted union all select * from by_address),
    written as (
      insert into ${mentions} (item_id, portal_id, object_type, term)
      select distinct on (item_id, term) * from every order by item_id, term, portal_id nulls first
      on conflict do nothing)
    select distinct erasure.id from every as mention, lateral (
      select id from ${erasures}
      where object_id = case when mention.term not like '%@%' then mention.term::bigint end
        and ${agrees(sql`mention.portal_id`, sql`erasures.portal_id`)}
        and ${agrees(sql`mention.object_type`, sql`erasures.object_type`)} offset 0) as erasure`);
  const ids = erased.map(({ id }) => id);
  if (ids.length === 0) return;
  await reopen(tx, erasureQueue, sql`id = any(${arrayOf(ids, "bigint")})`);
  tx.wake(erasureQueue.name);
}

/** A query for the `item_id` of the items that mention the id of the record `person`. */
export const MENTIONS_OF_ID = sql`
  select item_id from ${mentions}
  where term = person.object_id::text and ${agrees(sql`portal_id`, sql`person.portal_id`)}
    and ${agrees(sql`object_type`, sql`person.object_type`)}`;

/** The items that mention one of these records, or an address that one of them has had and that is not yet hashed. */
export async function findMentions(db: Queryable, records: readonly RecordKey[]): Promise<number[]> {
  const rows = await db.execute<{ id: string }>(sql`
    with person as (select * from ${recordRows(records)})
    select mention.item_id as id from person, lateral (${MENTIONS_OF_ID} offset 0) as mention
    union
    select mention.item_id from person,
      lateral (
        select address from ${EVERY_ADDRESS} as its
        where (contact_id, portal_id) = (person.object_id, person.portal_id) offset 0) as had,
      lateral (${mentionsOfAddress(sql`had.address`, sql`person.portal_id`)} offset 0) as mention
    where person.object_type = ${OBJECT_TYPES.contact}`);
  return rows.map(({ id }) => Number(id));
}

/** A query for the `item_id` and `portal_id` of the items that mention a normal address. A null portal means any. */
export function mentionsOfAddress(address: SQLWrapper, portalId: SQLWrapper): SQL {
  return sql`select item_id, portal_id from ${mentions} where term = ${address} and ${agrees(sql`portal_id`, portalId)}`;
}

export async function deleteMentions(tx: Transaction, itemIds: readonly number[]): Promise<void> {
  await tx.delete(mentions).where(sql`${mentions.itemId} = any(${arrayOf(itemIds, "bigint")})`);
}

/** Forgets the terms that these items no longer hold. An erased contact's id stays, since it may stand for an address. */
export async function narrowMentions(tx: Transaction, itemIds: readonly number[]): Promise<void> {
  const noted = await tx.execute<{ id: string }>(
    sql`select distinct item_id as id from ${mentions} where item_id = any(${arrayOf(itemIds, "bigint")})`,
  );
  const ids = noted.map(({ id }) => Number(id));
  if (ids.length === 0) return;
  const left = rowsOf(await mentionsIn(tx, ids), {
    item_id: ["bigint", ({ itemId }) => itemId],
    term: ["text", ({ term }) => term],
  });
  await tx.execute(sql`
    delete from ${mentions} where item_id = any(${arrayOf(ids, "bigint")})
      and not exists (select from ${left} where (given.item_id, ratchet.normal_address(given.term)) = (mentions.item_id, mentions.term))
      and not exists (select from ${erasures} where object_id = case when term not like '%@%' then term::bigint end offset 0)`);
}

export async function forgetMentions(tx: Erasing, { itemIds }: Erasure): Promise<void> {
  await deleteMentions(tx, [...itemIds, ...(await findLogged(tx, itemIds))]);
}

/** A duplicate that outlives its notification becomes a mention, so that an erasure still finds it. */
export async function pruneMentions(tx: Transaction, batchIds: readonly string[]): Promise<void> {
  await tx.execute(sql`
    insert into ${mentions} (item_id, portal_id, object_type, term)
    select repeat.id, portal_id, object_type, object_id::text
    from ${notifications} as gone, lateral (select id from ${duplicates} where notification_id = gone.id offset 0) as repeat
    where gone.id = any(${idsIn(batchIds, notifications, sql`id`)}) and not ${isKept} and outcome <> 'erased'
    on conflict do nothing`);
  await deleteItems(tx, mentions, sql`item_id`, batchIds);
}

function agrees(one: SQLWrapper, other: SQLWrapper): SQL {
  return sql`(${one} = ${other}) is not false`;
}

/** A failed or unlisted item was read, so it is about its own record and no other. */
function unloggedItemsOf(list: readonly ReadBatch[]): Mention[] {
  return list.flatMap(({ faults, items, unlisted = [] }) => {
    const failed = new Set(faults.filter(({ outcome }) => outcome === "failed").map(({ id }) => id));
    return [...items.filter(({ id }) => failed.has(id)), ...unlisted]
      .filter(({ change }) => !KEPT_KINDS.includes(change.kind))
      .flatMap(({ id, change }) => {
        const { portalId, objectType, objectId } = change;
        // An unlisted item's batch is finished, so nothing else leads from an address to it.
        const addresses = failed.has(id) ? [] : addressesGivenBy(change).filter(isAddressLike);
        return [objectId, ...addresses].map((term) => ({ itemId: id, portalId, objectType, term }));
      });
  });
}

export function addressesGivenBy(change: Change): string[] {
  if (change.kind !== "propertyChange" || change.objectType !== OBJECT_TYPES.contact) return [];
  const holdsAddresses = isAddressChange(change) || namesSecondaryAddresses(change);
  return (holdsAddresses && change.propertyValue?.split(";")) || [];
}

/** A privacy deletion from a portal that is not listed still reaches that portal's items. The mirror is left alone. */
async function eraseUnlisted(tx: Transaction, list: readonly ReadBatch[]): Promise<void> {
  const deleted = list.flatMap(({ unlisted = [] }) =>
    unlisted.filter(({ change, test }) => change.kind === "privacyDeletion" && !test).map(({ change }) => change),
  );
  if (deleted.length === 0) return;
  await tx.execute(sql`
    insert into ${erasures} (${KEY}) select * from ${recordRows(deleted)}
    where not exists (select from ${mirrored} where (${KEY}) = (${PERSON})) on conflict do nothing`);
  tx.wake(erasureQueue.name);
}

/** Whom the unreadable and unsupported items of these batches may be about. */
export function readMentions(db: Queryable, list: readonly ReadBatch[]): Promise<Mention[]> {
  const opaque = list.flatMap(({ faults, unsupported }) => [
    ...faults.filter(({ outcome }) => outcome === "unreadable"),
    ...unsupported,
  ]);
  return mentionsIn(
    db,
    opaque.map(({ id }) => id),
  );
}

async function mentionsIn(db: Queryable, ids: readonly number[]): Promise<Mention[]> {
  const found: Mention[] = [];
  for await (const bodies of bodiesHolding(db, ids)) {
    for (const { source, bytes, items } of bodies) {
      const split = splitBody(source, bytes);
      for (const { id, span } of items) {
        const { terms, ...where } = termsInItem(
          bytes.toString("utf8", ...span),
          Array.isArray(split) ? split[positionOf(id)] : null,
        );
        for (const term of terms) found.push({ itemId: id, ...where, term });
      }
    }
  }
  return found;
}

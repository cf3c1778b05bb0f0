import { gt, or, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { batches, faultyItems } from "@/db/schema/intake";
import { duplicates, notifications } from "@/db/schema/notifications";
import { mentions } from "@/db/schema/privacy";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Change, RecordKey } from "@/lib/hubspot/payloads/change";
import { isPending } from "@/lib/queue/queue";
import { withAddress } from "@/lib/store/addresses";
import { groupsOfBatches } from "@/lib/store/bodies";
import { KEPT_KINDS } from "@/lib/store/erased";
import { IDS_PER_BATCH } from "@/lib/store/notification";
import type { ReadBatch } from "@/lib/store/read-batch";
import { readBatch } from "@/lib/store/read-batch";
import { addressesGivenBy, readMentions } from "./mentions";

// No index leads into a batch that step 1 has not finished, so these read every such batch.

/** An item that is not in the log. One that is `queued` needs no scrubbing now: step 1 is about to take it in. */
export interface UnreadItem {
  id: number;
  queued: boolean;
}

/** The contacts that unfinished batches or unlisted items give this address, and the items in them that only mention it. */
export async function findUnreadByAddress(
  db: Queryable,
  email: string,
  portalId: string | undefined,
): Promise<{ contacts: RecordKey[]; itemIds: number[] }> {
  const inPortal = (named: { portalId: string | null }): boolean =>
    !portalId || !named.portalId || named.portalId === portalId;
  const found = { contacts: [] as RecordKey[], itemIds: [] as number[] };
  const unlisted = sql`id = any(array(
    select item_id / ${IDS_PER_BATCH} from ${mentions} join ${faultyItems} on id = item_id
    where term = ratchet.normal_address(${email}) and outcome = 'unlisted'))`;
  for await (const list of unfinishedBatches(db, unlisted)) {
    const changes = list.flatMap(({ items }) => items.flatMap(({ change, test }) => (test ? [] : [change])));
    const mentioned = await readMentions(db, list);
    found.contacts.push(...(await withAddress(db, changes.filter(inPortal), addressesGivenBy, email)));
    const mentioning = await withAddress(db, mentioned.filter(inPortal), ({ term }) => [term], email);
    found.itemIds.push(...mentioning.map(({ itemId }) => itemId));
  }
  return found;
}

/** The items about these contacts that are in an unfinished batch, and not yet in the log. */
export async function findUnread(db: Queryable, contacts: readonly RecordKey[]): Promise<UnreadItem[]> {
  if (contacts.length === 0) return [];
  const isTheirs = (id: string, portalId: string | null, type: string | null): boolean =>
    (type ?? OBJECT_TYPES.contact) === OBJECT_TYPES.contact &&
    contacts.some((contact) => contact.objectId === id && contact.portalId === (portalId ?? contact.portalId));
  const concernsThem = (change: Change): boolean =>
    isTheirs(change.objectId, change.portalId, change.objectType) ||
    (change.kind === "associationChange" && isTheirs(change.toObjectId, change.portalId, change.toObjectType));

  const found: UnreadItem[] = [];
  for await (const list of unfinishedBatches(db)) {
    for (const { items, isFailing } of list) {
      for (const { id, change } of items) {
        if (concernsThem(change)) found.push({ id, queued: !isFailing || KEPT_KINDS.includes(change.kind) });
      }
    }
    for (const { itemId, term, portalId, objectType } of await readMentions(db, list)) {
      if (isTheirs(term, portalId, objectType)) found.push({ id: itemId, queued: false });
    }
  }
  const ids = arrayOf(
    found.map(({ id }) => id),
    "bigint",
  );
  const rows = await db.execute<{ id: string }>(sql`
    select id from ${notifications} where id = any(${ids}) union all select id from ${duplicates} where id = any(${ids})`);
  const logged = new Set(rows.map(({ id }) => Number(id)));
  return found.filter(({ id }) => !logged.has(id));
}

async function* unfinishedBatches(db: Queryable, others?: SQL): AsyncGenerator<(ReadBatch & { isFailing: boolean })[]> {
  for await (const rows of groupsOfBatches(db, or(isPending(), gt(batches.failures, sql`0`), others))) {
    yield rows.map((row) => ({ ...readBatch(row), isFailing: row.failures > 0 }));
  }
}

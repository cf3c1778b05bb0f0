import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, milliseconds } from "@/db/fragments";
import { addressLookups } from "@/db/schema/consent";
import type { Context, Finding } from "@/lib/features/feature";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { HOUR_MS } from "@/lib/platform/durations";
import type { Queue } from "@/lib/queue/queue";
import { countPending, growingWaits, inPortal } from "@/lib/queue/queue";
import { hasErasure } from "@/lib/store/erased";
import type { Contact } from "./opt-out";

export const NEWSLETTER_OPT_OUT = "newsletter-opt-out";
export const EMAIL_OPT_OUT = "email-opt-out";

export const isOptOutRun = sql`processor in (${NEWSLETTER_OPT_OUT}, ${EMAIL_OPT_OUT})`;

export const lookupQueue: Queue = {
  name: "addresses",
  page: "/processors",
  punctual: true,

  table: addressLookups,
  retryWaits: growingWaits({ first: 2000, factor: 2, longest: HOUR_MS, total: 24 * HOUR_MS }),
};

/** The condition that a look-up is for an erased contact. */
export const isOfErased = sql<boolean>`${hasErasure(
  sql`address_lookups.contact_id, address_lookups.portal_id, ${OBJECT_TYPES.contact}`,
)}`;

/** How many contacts opted out over `olderThanMs` ago, and still have no address. */
export function countWaitingOptOuts(db: Queryable, olderThanMs = 0, portalId?: string): Promise<number> {
  return countPending(
    db,
    lookupQueue,
    sql`not ${isOfErased} and waiting_since <= now() - ${milliseconds(olderThanMs)} and ${inPortal(lookupQueue, portalId)}`,
  );
}

export type WaitingOptOut = Contact & { waitingSince: Date };

/** The contacts that have waited longest for an address. */
export function listWaitingOptOuts(db: Queryable, limit: number, onlyPortalId?: string): Promise<WaitingOptOut[]> {
  const { portalId, contactId, waitingSince, id } = addressLookups;
  return db
    .select({ portalId, contactId, waitingSince })
    .from(addressLookups)
    .where(sql`not ${isOfErased} and ${inPortal(lookupQueue, onlyPortalId)}`)
    .orderBy(waitingSince, id)
    .limit(limit);
}

/** Those of these contacts that have an opt-out with no address. */
export async function findWaiting(
  db: Queryable,
  portalId: string,
  contactIds: readonly string[],
): Promise<Set<string>> {
  const rows = await db
    .select({ contactId: addressLookups.contactId })
    .from(addressLookups)
    .where(sql`contact_id = any(${arrayOf(contactIds, "bigint")}) and portal_id = ${portalId}`);
  return new Set(rows.map(({ contactId }) => contactId));
}

export async function findWaitingOptOuts({ db }: Context): Promise<Finding | undefined> {
  const count = await countWaitingOptOuts(db, HOUR_MS);
  if (count === 0) return undefined;
  return {
    title: `${count === 1 ? "An opt-out has" : `${count} opt-outs have`} waited over an hour for an email address`,
    advice:
      "Until it is known, that person may be mailed. Connect the portal or set HUBSPOT_ACCESS_TOKEN, or subscribe to the email property.",
    path: "/processors",
  };
}

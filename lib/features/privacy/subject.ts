import { sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { addressWords } from "@/db/schema/consent";
import { addresses, records } from "@/db/schema/mirror";
import { erasures, mentions } from "@/db/schema/privacy";
import { pastedAddressSchema } from "@/lib/features/consent/address-words";
import { isWordAbout } from "@/lib/features/consent/privacy";
import type { Context } from "@/lib/features/feature";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { portalsInWords } from "@/lib/hubspot/portals";
import { RatchetError } from "@/lib/platform/errors";
import { plural } from "@/lib/platform/words";
import { contactsWithAddress } from "@/lib/store/addresses";
import { AS_RECORD_KEY, KEY, PERSON, recordRows } from "@/lib/store/record-keys";
import { withMerged } from "@/lib/store/related";
import type { AddressSearch } from "./ask-hubspot";
import { askHubSpot } from "./ask-hubspot";
import { findMentions, mentionsOfAddress } from "./mentions";
import { findUnread, findUnreadByAddress } from "./unread-items";

/** Whom a request to erase or export is about. */
export const subjectSchema = z.object({
  email: pastedAddressSchema.optional().describe("Every contact that has had this address"),
  contactId: hubspotIdSchema.optional().describe("One contact; needs portalId"),
  portalId: hubspotIdSchema.optional().describe("With email, leave it out to mean every portal"),
});

export type Subject = z.infer<typeof subjectSchema>;

export const warningSchema = z
  .string()
  .nullable()
  .describe("Set if HubSpot could not be asked, so that there may be more");

export interface Found {
  /** With all that have been merged with them. */
  contacts: RecordKey[];
  /** The items outside their timelines that mention them. */
  itemIds: number[];
  /** Their items that step 1 is about to take in. */
  queuedItemIds: number[];
  portalIds: string[];
  /** Why there may be more. */
  warning: string | null;
}

/** What leads to a person. */
interface Leads {
  contacts: RecordKey[];
  itemIds: number[];
  portalIds: string[];
  answer?: AddressSearch;
}

/** Where to look for a person. It throws if it finds nothing. */
export async function findSubject(context: Context, { email, contactId, portalId }: Subject): Promise<Found> {
  const { db } = context;
  let leads: Leads;
  if (email && !contactId) leads = await leadsOfAddress(context, email, portalId);
  else if (!email && contactId && portalId) leads = await leadsOfId(db, portalId, contactId);
  else
    throw new RatchetError("invalid", "no-subject", "Name the person either by email, or by portalId and contactId.");
  const { answer } = leads;
  if (leads.contacts.length + leads.itemIds.length + leads.portalIds.length === 0) {
    throw answer
      ? unknownAddress(answer)
      : unknown(`Ratchet holds nothing about contact ${contactId} in portal ${portalId}.`);
  }

  const contacts = await withMerged(db, leads.contacts);
  const unread = await findUnread(db, contacts);
  const stuck = unread.filter(({ queued }) => !queued).map(({ id }) => id);
  return {
    contacts,
    itemIds: [...new Set([...leads.itemIds, ...stuck, ...(await findMentions(db, contacts))])],
    queuedItemIds: unread.filter(({ queued }) => queued).map(({ id }) => id),
    portalIds: [...contacts.map((contact) => contact.portalId), ...leads.portalIds],
    warning: answer?.outcome === "failed" ? unanswered(answer.cause) : null,
  };
}

// Both read the unfinished batches before the tables, so that a batch which finishes meanwhile is seen in one of them.

async function leadsOfAddress(context: Context, email: string, portalId: string | undefined): Promise<Leads> {
  const { db } = context;
  const answer = await askHubSpot(context, email, portalId);
  const unread = await findUnreadByAddress(db, email, portalId);
  const [address, portal] = [sql`ratchet.normal_address(${email})`, sql`${portalId ?? null}::bigint`];
  const stored = await db.execute<RecordKey>(
    sql`select ${AS_RECORD_KEY} from (${contactsWithAddress(address, portal)}) as stored`,
  );
  const loose = await db.execute<{ item_id: string; portal_id: string | null }>(mentionsOfAddress(address, portal));
  const words = await db.select().from(addressWords).where(isWordAbout([], { email, portalId }));
  return {
    contacts: [...stored, ...unread.contacts, ...answer.contacts],
    itemIds: [...loose.map((row) => Number(row.item_id)), ...unread.itemIds],
    portalIds: [...loose.flatMap((row) => row.portal_id ?? []), ...words.map((word) => word.portalId)],
    answer,
  };
}

async function leadsOfId(db: Queryable, portalId: string, objectId: string): Promise<Leads> {
  const contact = { portalId, objectType: OBJECT_TYPES.contact, objectId };
  const unread = await findUnread(db, [contact]);
  const stored = await db.execute(sql`
    select from ${recordRows([contact])}
    where exists (select from ${records} where (${KEY}) = (${PERSON}))
      or exists (select from ${addresses} where (contact_id, portal_id) = (person.object_id, person.portal_id))
      or exists (select from ${mentions} where term = person.object_id::text)`);
  return { contacts: unread.length + stored.length > 0 ? [contact] : [], itemIds: [], portalIds: [] };
}

/** Never "nothing is held": the mirror may have a contact whose address no webhook has brought. */
function unknownAddress(answer: AddressSearch): RatchetError {
  const found = "Ratchet knows nobody by that address.";
  switch (answer.outcome) {
    case "answered":
      return unknown(`${found} Nor does HubSpot, in ${portalsInWords(answer.portalIds)}.`);
    case "no-token":
      return unknown(
        `${found} It may hold them without it, and has no token to ask HubSpot: look up the contact's id there, and use that.`,
      );
    case "failed":
      return new RatchetError("unavailable", "hubspot-not-asked", `${found} ${unanswered(answer.cause)}`);
  }
}

function unanswered(cause: string): string {
  return `Ratchet may hold a contact whose address only HubSpot knows, so try again once HubSpot can be asked. ${cause}`;
}

function unknown(message: string): RatchetError {
  return new RatchetError("not-found", "unknown-person", message);
}

/** For the audit log, which is never erased: how many, and not who. */
export function inNumbers(contacts: readonly RecordKey[]): string {
  return plural(contacts.length, "contact record");
}

type Contact = Record<keyof RecordKey | "status", string> & {
  email: string | null;
  /** Of an erased one: `pending`, `failing` or `done`. */
  scrubbing: string | null;
};

/** What an erasure would reach, for an admin to check first: an address may have passed from one person to another. */
export async function previewSubject(
  context: Context,
  subject: Subject,
): Promise<{ contacts: Contact[]; items: number; holdsMore: boolean; warning: string | null }> {
  const found = await findSubject(context, subject);
  const contacts = await context.db.execute<Contact>(sql`
    select ${AS_RECORD_KEY}, coalesce(status, 'active') as status, (
      select value from ${addresses}
      where (contact_id, portal_id) = (person.object_id, person.portal_id) and status is distinct from 'erased'
      order by occurred_at desc limit 1) as email,
      (select case when failures > 0 then 'failing' else erasures.status::text end from ${erasures} where (${KEY}) = (${PERSON})) as scrubbing
    from ${recordRows(found.contacts)} left join ratchet.record_states using (${KEY}) order by ${KEY}`);
  const items = found.itemIds.length + found.queuedItemIds.length;
  // An address that an admin or an app has opted out is held without any contact.
  const words = await context.db.$count(addressWords, isWordAbout([], subject));
  const holdsMore = items + words > 0 || contacts.some(({ status }) => status !== "erased");
  return { contacts, items, holdsMore, warning: found.warning };
}

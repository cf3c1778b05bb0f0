import { sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { arrayOf, toEpochMs } from "@/db/fragments";
import { optOuts, placedWords } from "@/db/schema/consent";
import { addresses } from "@/db/schema/mirror";
import { requireListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { requirePortal } from "@/lib/hubspot/portals";
import { groupBy } from "@/lib/platform/lists";
import { LONGEST_ADDRESS } from "@/lib/platform/pasted";
import { storable } from "@/lib/platform/storable";
import { HASH_KEY } from "@/lib/store/addresses";
import { hasErasure } from "@/lib/store/erased";
import type { Contact } from "./opt-out";
import { ALL_EMAIL } from "./opt-out";

export const MOST_ADDRESSES = 50_000;

export const addressSchema = z.string().trim().min(1, "must not be blank").max(LONGEST_ADDRESS).transform(storable);

export const emailsSchema = z.array(addressSchema).max(MOST_ADDRESSES);

export const emailTypeSchema = z.union([z.string(), z.number()]).transform((typed, context) => {
  const emailType = String(typed).trim().toLowerCase() === ALL_EMAIL ? ALL_EMAIL : readId(typed);
  if (!emailType || emailType === "0") context.addIssue(`must be the id of an email type, or "${ALL_EMAIL}"`);
  return emailType ?? z.NEVER;
});

export const consentSchema = z.object({
  email: z.string(),
  mayEmail: z.boolean(),
  newsletterOptOut: z.boolean(),
  newsletterOptOutAt: z.iso.datetime().nullable(),
  optOuts: z.array(
    z.object({
      emailType: z.string(),
      optedOut: z.boolean(),
      changedAt: z.iso.datetime(),
      inDoubt: z
        .boolean()
        .optional()
        .describe("Only if the cause is an item that Ratchet could not take in, and that may be a no"),
    }),
  ),
});

export type Consent = z.infer<typeof consentSchema>;

/** One email type of an address; `emailType` is null for an address of which nothing was ever said. */
type Row = { place: number; email: string; isOne: boolean } & (
  | { emailType: null }
  | (Record<"optedOut" | "inDoubt" | "stops" | "newsletter", boolean> & {
      emailType: string;
      changedMs: number;
      newsletterMs: number | null;
    })
);

/** A context, or one whose `db` is a transaction. */
type Asking = Pick<Context, "settings" | "config"> & { db: Queryable };

/** Each address's consent, in the order given. With an email type, only the opt-outs that reach it decide `mayEmail`. */
export async function getConsent(
  { db, settings, config }: Asking,
  portalId: string,
  emails: readonly string[],
  emailType?: string,
): Promise<Consent[]> {
  await requirePortal(db, portalId);
  // Its opt-outs are being left in their batches.
  requireListed(config, portalId);
  const newsletters = arrayOf(settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID, "text");
  // Plain rows: grouping them into JSON would cost Postgres more than finding them.
  const rows = await db.execute<Row>(sql`
    select place::int, coalesce(address, '') as email, ratchet.is_one_address(address) as "isOne",
      email_type as "emailType", opted_out as "optedOut", in_doubt as "inDoubt",
      ${toEpochMs("changed_at")} as "changedMs",
      ratchet.stops(${portalId}, email_type, opted_out, ${emailType ?? null}) as stops,
      newsletter, ${toEpochMs("newsletter_at")} as "newsletterMs"
    from (
      select ratchet.normal_address(spelling) as address, ${HASH_KEY} as key, place
      from unnest(${arrayOf(emails, "text")}) with ordinality as given (spelling, place) offset 0
    ) as asked left join lateral (
      select * from ratchet.consent_with_flags(key, ${portalId}, address, ${newsletters}) offset 0) as said on true
    order by place, email_type collate "C"`);
  return [...groupBy(rows, ({ place }) => place).values()].map(consentFrom);
}

function consentFrom(rows: Row[]): Consent {
  const said = rows.filter((row) => row.emailType !== null);
  const { newsletter = false, newsletterMs = null } = said[0] ?? {};
  return {
    email: rows[0]?.email ?? "",
    mayEmail: rows.every((row) => row.isOne) && !said.some(({ stops }) => stops),
    newsletterOptOut: newsletter,
    newsletterOptOutAt: newsletterMs === null ? null : new Date(newsletterMs).toISOString(),
    optOuts: said.map(({ emailType, optedOut, changedMs, inDoubt }) => ({
      emailType,
      optedOut,
      changedAt: new Date(changedMs).toISOString(),
      ...(inDoubt && { inDoubt }),
    })),
  };
}

/** When an address opted out of exactly this type, in epoch milliseconds; undefined if no such opt-out stands. */
export async function optedOutAt(
  context: Asking,
  portalId: string,
  email: string,
  emailType: string,
): Promise<number | undefined> {
  const [consent] = await getConsent(context, portalId, [email]);
  const stands = consent?.optOuts.find((entry) => entry.emailType === emailType && entry.optedOut);
  return stands && Date.parse(stands.changedAt);
}

export interface ContactConsent {
  /** The contact's own first, then those of the contacts that it has been merged with; of each, the latest first. */
  addresses: (Consent & { contactId: string })[];
  /** Their opt-outs that stand, but have no address to count for yet. */
  waiting: Consent["optOuts"];
}

const MOST_MERGED = 100;
const ADDRESSES_OF_EACH = 10;

/** The consent of a contact and of all that have been merged with it, but for those that are erased. */
export async function getContactConsent(context: Context, { portalId, contactId }: Contact): Promise<ContactConsent> {
  const members = sql`(
    select contact_id as id from ratchet.same_person(${portalId}, ${contactId})
    where not ${hasErasure(sql`contact_id, ${portalId}, ${OBJECT_TYPES.contact}`)}
    limit ${MOST_MERGED}) as member`;
  const ofMember = sql`(contact_id, portal_id) = (member.id, ${portalId})`;
  const [known, waiting] = await Promise.all([
    context.db.execute<{ address: string; id: string }>(sql`
      select address, id from (
        select distinct on (address) address, id, id = ${contactId} as is_own, at from ${members}, lateral (
          select address, max(occurred_at) as at
          from (select * from ${addresses} where ${ofMember} order by occurred_at desc limit 1000) as latest
          where address is not null group by address order by at desc limit ${ADDRESSES_OF_EACH}) as its
        order by address, is_own desc, at desc) as each_once
      order by is_own desc, at desc`),
    context.db.execute<ContactConsent["waiting"][number]>(sql`
      select email_type as "emailType", true as "optedOut", to_json(max(occurred_at)) as "changedAt",
        bool_and(item_id > 0) as "inDoubt"
      from ${members}, lateral (
        select distinct on (email_type) * from ${optOuts} where ${ofMember} order by email_type, occurred_at desc) as word
      where opted_out and not exists (
        select from ${placedWords} where ${ofMember} and (email_type, occurred_at) = (word.email_type, word.occurred_at))
      group by email_type order by email_type`),
  ]);
  const emails = known.map(({ address }) => address);
  const consents = await getConsent(context, portalId, emails);
  return {
    addresses: consents.map((consent, place) => ({ ...consent, contactId: known[place]?.id ?? contactId })),
    waiting: [...waiting],
  };
}

import { sql } from "drizzle-orm";
import { bigint, boolean, index, primaryKey, text, uniqueIndex } from "drizzle-orm/pg-core";
import { bytes, bytewiseText, hubspotId, instant, ratchet } from "./columns";
import { workColumns, workIndexes } from "./jobs";

// A word is an opt-out or a lift. A mailbox is the keyed hash that all spellings of an address share.
// A doubt is an opt-out that stands in for an item which could not be taken in, until it is.
// None of these tables is pruned. The rules are in `db/sql/20_consent.sql`.

const contactKey = () => ({ contactId: hubspotId().notNull(), portalId: hubspotId().notNull() });

const word = () => ({
  occurredAt: instant().notNull(),
  /** False for a lift. */
  optedOut: boolean().notNull(),
  /** HubSpot's id for the type, `all`, or `brand:` and a brand's id. */
  emailType: bytewiseText().notNull(),
});

/** Every word of a contact. It has no address, because an address change that arrives late can move it. */
export const optOuts = ratchet.table(
  "opt_outs",
  {
    ...contactKey(),
    ...word(),
    /** A lift that cleared the flag, and did not set it to `false`. */
    blank: boolean().notNull().default(false),
    /** The item that a doubt stands in for; 0 for any other word. */
    itemId: bigint({ mode: "number" }).notNull().default(0),
  },
  (table) => [
    primaryKey({
      name: "opt_outs_key",
      columns: [table.contactId, table.portalId, table.emailType, table.occurredAt, table.itemId],
    }),
    index("opt_outs_doubts").on(table.itemId).where(sql`item_id > 0`),
  ],
);

export const wordOrigin = ratchet.enum("word_origin", ["app", "import", "admin"]);

/** The newest word with no contact, from each origin. */
export const addressWords = ratchet.table(
  "address_words",
  {
    portalId: hubspotId().notNull(),
    ...word(),
    origin: wordOrigin().notNull(),
    /** The normal address, or its hash once it is erased. */
    address: bytewiseText().notNull(),
    mailbox: bytewiseText().notNull(),
  },
  (table) => [
    primaryKey({ name: "address_words_key", columns: [table.address, table.portalId, table.emailType, table.origin] }),
    index("address_words_mailbox").on(table.mailbox),
  ],
);

/** Each merge of two contacts, from both ends. The mirror keeps only a record's newest, so there a person could split. */
export const mergedContacts = ratchet.table(
  "merged_contacts",
  { ...contactKey(), otherId: hubspotId().notNull() },
  (table) => [primaryKey({ name: "merged_contacts_key", columns: [table.contactId, table.portalId, table.otherId] })],
);

/** When a contact was first deleted for privacy, which must outlast the log. */
export const privacyDeletions = ratchet.table(
  "privacy_deletions",
  { ...contactKey(), occurredAt: instant().notNull() },
  (table) => [primaryKey({ name: "privacy_deletions_key", columns: [table.contactId, table.portalId] })],
);

/**
 * An address that has no known place in its contact's history, so that opt-outs count for it as well as for the known one.
 * Its item was not understood; or it came after an erasure, for the same millisecond as another that is a hash by then.
 */
export const rivalMailboxes = ratchet.table(
  "rival_mailboxes",
  {
    ...contactKey(),
    /** Empty if its item cleared the address, or garbled it. */
    mailbox: bytewiseText().notNull(),
    /** When its item arrived. Infinite for a tie, which nothing later can settle. */
    receivedAt: instant().notNull().default(sql`'infinity'`),
  },
  (table) => [
    primaryKey({
      name: "rival_mailboxes_key",
      columns: [table.contactId, table.portalId, table.mailbox, table.receivedAt],
    }),
  ],
);

/** Derived: contacts' words at the mailboxes where they count. So a change to one person reads no other's history. */
export const placedWords = ratchet.table(
  "placed_words",
  {
    ...contactKey(),
    ...word(),
    /** A flag that is still `true` in the mirror, which no lift beats. */
    flagged: boolean().notNull(),
    inDoubt: boolean().notNull().default(false),
    mailbox: bytewiseText().notNull(),
  },
  (table) => [
    index("placed_words_contact").on(table.contactId, table.portalId),
    index("placed_words_mailbox").on(table.mailbox),
  ],
);

/** Derived: the answer for each mailbox and email type. */
export const consents = ratchet.table(
  "consents",
  {
    portalId: hubspotId().notNull(),
    changedAt: instant().notNull(),
    optedOut: boolean().notNull(),
    mailbox: bytewiseText().notNull(),
    emailType: bytewiseText().notNull(),
    /** It is opted out by a doubt alone. */
    inDoubt: boolean().notNull().default(false),
  },
  (table) => [primaryKey({ name: "consents_key", columns: [table.mailbox, table.emailType] })],
);

/** A contact whose opt-out has no address yet, and the work of asking HubSpot for it. The row goes when one is known. */
export const addressLookups = ratchet.table(
  "address_lookups",
  { ...workColumns(), ...contactKey(), waitingSince: instant().notNull().defaultNow() },
  (table) => [
    ...workIndexes("address_lookups", table, table.portalId),
    uniqueIndex("address_lookups_contact").on(table.contactId, table.portalId),
  ],
);

/** One row, for what consent's SQL needs to know without the server. */
export const consentSettings = ratchet.table("consent_settings", {
  /** Hashes addresses. It lives here, so that a restored backup still honours erased people's opt-outs. */
  hashKey: bytes().primaryKey(),
  /** A copy of `HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID`. */
  newsletterTypes: text().array().notNull().default([]),
});

import { type SQL, sql } from "drizzle-orm";
import { bigint, boolean, index, integer, jsonb, primaryKey, smallint, text } from "drizzle-orm/pg-core";
import { bytewiseText, hubspotId, instant, ratchet, recordKey } from "./columns";

export const notificationKind = ratchet.enum("kind", [
  "creation",
  "propertyChange",
  "deletion",
  "restore",
  "merge",
  "associationChange",
  "privacyDeletion",
  "newMessage",
  "unsupported",
]);

export const notificationOutcome = ratchet.enum("outcome", ["applied", "stale", "unsupported", "test", "erased"]);

/** A hash of what a row with the log's columns says. It finds one among the thousands that a millisecond can hold. */
export function digestOf(row?: string): SQL {
  const of = row ? `${row}.` : "";
  return sql.raw(`coalesce(
    hashtextextended(coalesce(${of}property_value, ''), hashtext(${of}property_name)), jsonb_hash_extended(${of}details, 0), 0)`);
}

/**
 * The log: one row for each distinct change.
 *
 * The dedupe key is everything that says what changed: the record, `occurredAt`, the kind, property, value and details.
 * Anything less loses changes, because one millisecond can hold two values of a property, or a deal's links to many
 * line items, and ids repeat across portals and object types.
 * It leaves out `eventId`, which HubSpot says is not unique; `attemptNumber`, which differs on each retry; and
 * `subscriptionId` and `appId`, since two subscriptions that report one change report the same change.
 */
export const notifications = ratchet.table(
  "notifications",
  {
    /** The id of the item that first brought it, so ids follow arrival and a batch's notifications are a range. */
    id: bigint({ mode: "number" }).primaryKey(),
    occurredAt: instant().notNull(),
    receivedAt: instant().notNull(),
    ...recordKey(),
    kind: notificationKind().notNull(),
    outcome: notificationOutcome().notNull(),
    attemptNumber: smallint().notNull(),
    propertyName: bytewiseText(),
    propertyValue: bytewiseText(),
    changeSource: bytewiseText(),
    sourceId: text(),
    /** The fields that only its kind has: see `Change` in `lib/hubspot/payloads/change.ts`. */
    details: jsonb(),
    /** Whether it reports one of Ratchet's own writes. */
    echo: boolean().notNull().default(false),
    /** An erasure has taken its values out. No item then repeats it: the same change is logged and scrubbed anew. */
    scrubbed: boolean().notNull().default(false),
  },
  // The key's index is also each record's timeline. The mirror's lock keeps the key unique.
  (table) => [
    index("notifications_key").on(
      table.objectId,
      table.portalId,
      table.objectType,
      table.occurredAt,
      digestOf(),
      table.id,
    ),
    index("notifications_retried").on(table.receivedAt, table.id, table.portalId).where(sql`attempt_number > 0`),
  ],
);

/** Items that repeated a notification. */
export const duplicates = ratchet.table(
  "duplicates",
  {
    id: bigint({ mode: "number" }).primaryKey(),
    notificationId: bigint({ mode: "number" }).notNull(),
    /** Null only if 0.1.0 stored it and pruned what could tell. Such a one is neither counted nor listed. */
    portalId: hubspotId(),
    receivedAt: instant(),
    attemptNumber: smallint(),
  },
  (table) => [
    index("duplicates_notification").on(table.notificationId, table.id),
    index("duplicates_received").on(table.receivedAt, table.id, table.portalId, table.attemptNumber),
  ],
);

const itemOutcome = () => bytewiseText().$type<(typeof notificationOutcome.enumValues)[number] | "duplicate">();

/**
 * A summary of the log: for each block of batches, how many items with the same traits arrived, and between which ids and
 * times. Filters use it to skip through the log, which so needs no index per filter: see `lib/store/tally.ts`.
 */
export const tallies = ratchet.table(
  "tallies",
  {
    block: bigint({ mode: "number" }).notNull(),
    portalId: hubspotId().notNull(),
    firstId: bigint({ mode: "number" }).notNull(),
    lastId: bigint({ mode: "number" }).notNull(),
    firstOccurredAt: instant().notNull(),
    lastOccurredAt: instant().notNull(),
    firstReceivedAt: instant().notNull(),
    lastReceivedAt: instant().notNull(),
    count: integer().notNull(),
    kind: notificationKind().notNull(),
    /** Every item is counted twice: at level 0 in a small block, and at level 1 in a large one. */
    level: smallint().notNull(),
    outcome: itemOutcome().notNull(),
    objectType: bytewiseText().notNull(),
    /** Empty for none, as is `changeSource`. */
    propertyName: bytewiseText().notNull(),
    changeSource: bytewiseText().notNull(),
  },
  (table) => [
    primaryKey({
      name: "tallies_key",
      columns: [
        table.level,
        table.block,
        table.portalId,
        table.objectType,
        table.kind,
        table.propertyName,
        table.changeSource,
        table.outcome,
      ],
    }),
  ],
);

/**
 * Between which ids of a small block each minute's notifications lie, by when they occurred. That is a few rows for a
 * block of live ones. It finds those whose times are scattered, of which a tally's first and last time say nothing.
 */
export const occurrences = ratchet.table(
  "occurrences",
  {
    minute: instant().notNull(),
    block: bigint({ mode: "number" }).notNull(),
    portalId: hubspotId().notNull(),
    firstId: bigint({ mode: "number" }).notNull(),
    lastId: bigint({ mode: "number" }).notNull(),
    count: integer().notNull(),
  },
  (table) => [primaryKey({ name: "occurrences_key", columns: [table.minute, table.block, table.portalId] })],
);

/** How many items arrived in each minute, and again in each half hour, for charts and metrics. */
export const traffic = ratchet.table(
  "traffic",
  {
    minute: instant().notNull(),
    portalId: hubspotId().notNull(),
    count: integer().notNull(),
    /** How many of them HubSpot marked as a retry. */
    retries: integer().notNull(),
    outcome: itemOutcome().notNull(),
    /** How many it counts, from `minute` on. */
    minutes: smallint().notNull().default(1),
  },
  (table) => [
    primaryKey({ name: "traffic_key", columns: [table.minutes, table.minute, table.portalId, table.outcome] }),
  ],
);

/** When each subscription first and last fired. Unlike the log, this is never pruned. */
export const sightings = ratchet.table(
  "sightings",
  {
    portalId: hubspotId().notNull(),
    firstOccurredAt: instant().notNull(),
    lastSeenAt: instant().notNull(),
    kind: notificationKind().notNull(),
    objectType: bytewiseText().notNull(),
    /** Empty for kinds without one. */
    propertyName: bytewiseText().notNull(),
  },
  (table) => [
    primaryKey({ name: "sightings_key", columns: [table.portalId, table.objectType, table.kind, table.propertyName] }),
  ],
);

import { typeNameOf } from "@/lib/hubspot/object-types";
import { ERASURE, type Particulars, REPAIR, type RecordKey, WITHHELD } from "@/lib/hubspot/payloads/change";
import { formatDuration, inWords } from "@/lib/platform/words";
import type { Outcome } from "./notification";

interface OfType {
  portalId: string;
  objectType: string;
}

export interface OfProperty extends OfType {
  propertyName: string;
}

/** What to call things that HubSpot sends as internal names and ids. */
export interface Labels {
  /** In lower case if it is one of HubSpot's own, as for the middle of a sentence. */
  type(of: OfType): string;
  /** The other end of a link, by its name if it has one. */
  record(key: RecordKey): string;
  property(of: OfProperty): string;
  value(of: OfProperty, value: string): string;
  /** An association's label. */
  link(of: OfType & { toObjectType: string; associationType: string }): string | undefined;
  /** Who made a change. */
  user(of: { portalId: string; sourceId: string | null }): string | undefined;
}

/** Internal names and raw values, as the API and the commands give them. */
export const UNLABELLED: Labels = {
  type: ({ objectType }) => unlabelledType(objectType),
  record: ({ objectType, objectId }) => recordInWords(objectType, objectId),
  property: ({ propertyName }) => propertyName,
  value: (_, value) => value,
  link: () => undefined,
  user: () => undefined,
};

/** All that a notification's words are made from. */
export type Told = RecordKey &
  Particulars & {
    occurredAt: string;
    outcome: Outcome;
    changeSource: string | null;
    sourceId: string | null;
    erased: boolean;
    /** What beat a stale notification: a property's value, or else a deletion or restore. */
    winner: { occurredAt: string; value: string | null } | null;
  };

/** `line item 42`, or `2-123 record 42` for a custom object. */
export function recordInWords(objectType: string, objectId: string): string {
  return `${unlabelledType(objectType)} ${objectId}`;
}

function unlabelledType(objectType: string): string {
  return typeNameOf(objectType)?.replace("_", " ") ?? `${objectType} record`;
}

/** What a notification says has happened, and who did it. */
export function changeInWords(change: Told, labels: Labels): string {
  const user = labels.user(change);
  return user ? `${whatHappened(change, labels)}, by ${user}` : whatHappened(change, labels);
}

function whatHappened(change: Told, labels: Labels): string {
  switch (change.kind) {
    case "propertyChange": {
      const property = labels.property(change);
      if (change.erased) return `${property} changed`;
      if (change.propertyValue === null) return `${property} cleared`;
      return change.propertyValue === WITHHELD
        ? `${property} set to a withheld value`
        : `${property} set to ${quote(labels.value(change, change.propertyValue))}`;
    }
    case "creation":
      return "Created";
    case "deletion":
      return "Deleted";
    case "restore":
      return "Restored";
    case "privacyDeletion":
      return "Deleted for privacy";
    case "merge":
      return `Merged ${quote(change.mergedIds.join(", ")) || "nothing"} into ${change.survivorId}`;
    case "associationChange": {
      const label = labels.link(change);
      const plainly = { plain: "Link", primary: "Primary link" }[change.associationType] ?? "Labelled link";
      const to = labels.record({ ...change, objectType: change.toObjectType, objectId: change.toObjectId });
      return `${label ? `${label} link` : plainly} to ${to} ${change.removed ? "removed" : "added"}`;
    }
    case "newMessage":
      return "New message";
    case "unsupported":
      return quote(change.subscriptionType);
  }
}

/** What Ratchet did about it, and why. */
export function outcomeInWords(notification: Told, labels: Labels): string {
  switch (notification.outcome) {
    case "applied":
      if (notification.changeSource === REPAIR) return "Applied: a sync found this change, which no webhook reported.";
      if (notification.changeSource === ERASURE) return "Applied: an admin erased this record in Ratchet.";
      if (notification.kind === "newMessage") return "Logged: the mirror keeps no messages.";
      return "Applied: nothing newer was known when it arrived.";
    case "stale":
      return `Ignored: ${whyStale(notification, labels)}.`;
    case "unsupported":
      return "Logged and passed on: Ratchet does not know this type, so the mirror's values did not change.";
    case "test":
      return "Ignored: this is the sample that HubSpot's Test button sends.";
    case "erased":
      return "Not kept: it is about someone who has been erased.";
  }
}

function whyStale(change: Told, labels: Labels): string {
  const { winner } = change;
  if (change.kind === "associationChange") return "a newer change to this link was already known";
  if (!winner) return "a newer change was already known";
  const gap = Date.parse(winner.occurredAt) - Date.parse(change.occurredAt);
  const after = `${formatDuration(gap)} after this one`;

  if (change.kind !== "propertyChange") {
    return gap > 0 ? `a newer deletion or restore occurred ${after}` : "a deletion in the same millisecond wins";
  }
  if (winner.value === null) return `the property was cleared ${after}`;
  const value = winner.value === WITHHELD ? "which HubSpot withholds" : quote(labels.value(change, winner.value));
  return gap > 0
    ? `a newer value, ${value}, was set ${after}`
    : `another value, ${value}, was set in the same millisecond, and wins the tie`;
}

const SOURCES = new Map([
  ["CRM_UI", "CRM UI"],
  ["API", "API"],
  [REPAIR, "Ratchet's sync"],
  [ERASURE, "Ratchet's erasure"],
]);

/** `Automation platform` for `AUTOMATION_PLATFORM`. */
export function sourceInWords(changeSource: string): string {
  return SOURCES.get(changeSource) ?? inWords(changeSource.toLowerCase());
}

/** Text, cut short if it is long. */
export function quote(text: string, longest = 80): string {
  return text.length > longest ? `${text.slice(0, longest).toWellFormed()}…` : text;
}

import type { Subscription } from "@/lib/config/processor";
import { classicFamilyOf, OBJECT_TYPES, typeInWords, typeNameOf } from "@/lib/hubspot/object-types";
import { inWords } from "@/lib/platform/words";

// How subscriptions are given to HubSpot.

/** A project app's `webhooks-hsmeta.json`. */
export function hsmetaOf(list: readonly Subscription[], targetUrl: string): string {
  const entries = (group: Group): object[] =>
    list
      .filter((subscription) => groupOf(subscription) === group)
      .map(({ objectType, kind, propertyName }) => ({
        subscriptionType: subscriptionTypeOf({ objectType, kind }),
        objectType: group === "crmObjects" ? genericNameOf(objectType) : undefined,
        propertyName,
        active: true,
      }));
  const subscriptions = {
    crmObjects: entries("crmObjects"),
    legacyCrmObjects: entries("legacyCrmObjects"),
    hubEvents: entries("hubEvents"),
  };
  const config = { settings: { targetUrl, maxConcurrentRequests: 10 }, subscriptions };
  return JSON.stringify({ uid: "webhooks", type: "webhooks", config }, null, 2);
}

/** What to choose on a legacy app's settings page, one row for each subscription. */
export function legacyRowOf(subscription: Subscription): { object: string; listenFor: string; property: string } {
  const { objectType, kind, propertyName = "" } = subscription;
  return { object: inWords(typeInWords(objectType)), listenFor: LISTEN_FOR[kind], property: propertyName };
}

const LISTEN_FOR: Record<Subscription["kind"], string> = {
  creation: "Created",
  deletion: "Deleted",
  restore: "Restored",
  merge: "Merged",
  associationChange: "Association changed",
  propertyChange: "Property changed",
  privacyDeletion: "Deleted for privacy",
  newMessage: "New message",
};

type Group = "crmObjects" | "legacyCrmObjects" | "hubEvents";

function groupOf({ objectType, kind }: Subscription): Group {
  if (kind === "privacyDeletion" || objectType === OBJECT_TYPES.conversation) return "hubEvents";
  return classicFamilyOf(objectType) ? "legacyCrmObjects" : "crmObjects";
}

/** As a legacy app's settings page spells it: `contact.propertyChange`. */
export function subscriptionTypeOf(subscription: Subscription): string {
  const family = groupOf(subscription) === "crmObjects" ? "object" : typeNameOf(subscription.objectType);
  return `${family}.${subscription.kind}`;
}

/** Generic subscriptions call a meeting a meeting event. */
function genericNameOf(objectType: string): string {
  return objectType === OBJECT_TYPES.meeting ? "meeting_event" : typeInWords(objectType);
}

import { storeBatch } from "@/lib/features/intake/store-batch";
import { drain } from "@/lib/trial";

export { drain };

export const PORTAL = "40000001";
export const T0 = Date.UTC(2026, 8, 21, 14);

/** An item as HubSpot sends it. All share one `eventId`, as real ones may. */
export function item(subscriptionType, objectId, occurredAt, more = {}) {
  return {
    eventId: 7,
    subscriptionId: 11,
    portalId: Number(PORTAL),
    appId: 13,
    attemptNumber: 0,
    subscriptionType,
    objectId,
    occurredAt,
    changeSource: "CRM_UI",
    ...more,
  };
}

export function edit(objectId, occurredAt, propertyName, propertyValue, more = {}) {
  return item("contact.propertyChange", objectId, occurredAt, { propertyName, propertyValue, ...more });
}

/** An edit for each of a record's `values`, at T0. */
export function edits(type, objectId, values, more = {}) {
  return Object.entries(values).map(([propertyName, propertyValue]) =>
    item(`${type}.propertyChange`, objectId, T0, { propertyName, propertyValue, ...more }),
  );
}

export function link(contactId, companyId, occurredAt, associationRemoved = false, more = {}) {
  const ends = { associationType: "CONTACT_TO_COMPANY", fromObjectId: contactId, toObjectId: companyId };
  return item("contact.associationChange", undefined, occurredAt, { ...ends, associationRemoved, ...more });
}

export function merge(from, into, occurredAt, more = {}) {
  return item("contact.merge", into, occurredAt, { primaryObjectId: into, mergedObjectIds: [from], ...more });
}

export const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** An edit at T0 for each of `count` contacts, from the id `first` on. */
export function stageEdits(count, value = "lead", first = 1) {
  return upTo(count).map((nth) => edit(first + nth - 1, T0, "stage", value));
}

/** Stores a batch (a list of items, or the exact text) as the webhook would, and returns its id. */
export async function store(context, batch) {
  const body = Buffer.from(typeof batch === "string" ? batch : JSON.stringify(batch));
  return Number(await storeBatch(context, "hubspot", new Headers(), body));
}

/** Takes batches through step 1, one after another, and returns their ids. */
export async function feed(context, ...batches) {
  const ids = [];
  for (const batch of batches) {
    ids.push(await store(context, batch));
    await drain(context, "batches");
  }
  return ids;
}

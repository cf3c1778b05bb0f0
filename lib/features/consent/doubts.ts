import { readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES, objectTypeIn } from "@/lib/hubspot/object-types";
import { isObject } from "@/lib/hubspot/payloads/body";
import { remark } from "@/lib/hubspot/payloads/fields";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";
import { isTestSample } from "@/lib/hubspot/payloads/read-item";
import type { Contact } from "./opt-out";
import { ALL_EMAIL, emailTypeOf } from "./opt-out";

/** What may be an opt-out. */
export interface Doubt extends Contact {
  emailType: string;
}

/** The doubt that an item from `splitBody` raises, if it cannot be taken in. A field that cannot be read may hold anything. */
export function doubtIn(item: unknown): Doubt | undefined {
  if (!isObject(item) || isTestSample(item)) return undefined;
  const [portalId, contactId] = [readId(item.portalId), readId(item.objectId)];
  if (!portalId || !contactId || (objectTypeIn(item) ?? OBJECT_TYPES.contact) !== OBJECT_TYPES.contact)
    return undefined;
  const type = remark(item, "subscriptionType") ?? remark(item, "eventType");
  if (type?.endsWith(".privacyDeletion")) return { portalId, contactId, emailType: ALL_EMAIL };

  const [name, value] = [remark(item, "propertyName"), item.propertyValue ?? ""];
  const emailType = name === null ? ALL_EMAIL : emailTypeOf(name);
  const mayBeTrue = typeof value === "object" || String(value).trim().toLowerCase() === "true";
  return emailType && mayBeTrue ? { portalId, contactId, emailType } : undefined;
}

/** The doubts in a body that cannot be split. */
export function doubtsInBody(body: Buffer): Doubt[] {
  return looseItems(body).flatMap(({ fields }) => doubtIn(fields) ?? []);
}

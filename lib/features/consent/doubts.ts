import { readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES, objectTypeIn } from "@/lib/hubspot/object-types";
import type { Change } from "@/lib/hubspot/payloads/change";
import type { Fields } from "@/lib/hubspot/payloads/fields";
import { remark, Unreadable } from "@/lib/hubspot/payloads/fields";
import { readItem } from "@/lib/hubspot/payloads/read-item";
import { isAddressLike } from "@/lib/platform/pasted";
import { storable } from "@/lib/platform/storable";
import { ALL_EMAIL, emailTypeOf } from "./opt-out";

/** What may be a contact's opt-out, or a change of its address: to null, if no address can be made out. */
export type Doubt = { portalId?: string; contactId: string } & ({ emailType: string } | { address: string | null });

/** The doubt that an item raises, if it is not understood. A field that cannot be read may hold anything. */
export function doubtIn(item: Fields): Doubt | undefined {
  const contactId = readId(item.objectId);
  if (!contactId || (objectTypeIn(item) ?? OBJECT_TYPES.contact) !== OBJECT_TYPES.contact) return undefined;
  const contact = { portalId: readId(item.portalId), contactId };
  const type = remark(item, "subscriptionType") ?? remark(item, "eventType");
  if (type?.endsWith(".privacyDeletion")) return { ...contact, emailType: ALL_EMAIL };

  const [name, value] = [remark(item, "propertyName"), item.propertyValue ?? ""];
  const address = typeof value === "string" && isAddressLike(value) ? storable(value) : null;
  // An item that an erasure has redacted has no value either.
  if (name === "email" ? !item.redacted : name === null && address) return { ...contact, address };
  const emailType = name === null ? ALL_EMAIL : emailTypeOf(name);
  const mayBeTrue = typeof value === "object" || String(value).trim().toLowerCase() === "true";
  return emailType && mayBeTrue ? { ...contact, emailType } : undefined;
}

/** The merge that an unreadable item reports, if all but its time can be read. Consent needs no more of a merge. */
export function mergeIn(item: Fields): Change | undefined {
  const change = readItem({ ...item, occurredAt: 0 }, new Date());
  return change instanceof Unreadable || change.kind !== "merge" ? undefined : change;
}

import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Change } from "@/lib/hubspot/payloads/change";
import { OPT_OUT_NAME } from "@/lib/hubspot/property-values";
import type { Settings } from "@/lib/platform/settings";

/** The email type that stands for every type. */
export const ALL_EMAIL = "all";

/** With a brand's id after it, the email type that stands for all of that brand's. */
export const BRAND = "brand:";

export const OPT_OUT_PROPERTY = "hs_email_optout";

export interface Contact {
  portalId: string;
  contactId: string;
}

/** What a contact's flag was set to: `true` opts out, and the others are lifts. */
export interface Word extends Contact {
  emailType: string;
  value: "true" | "false" | "";
  occurredAt: Date;
  /** Of a doubt, the item that it stands in for. */
  itemId?: number;
}

/** The email type that a contact's property opts out of; undefined for any other property. */
export function emailTypeOf(propertyName: string): string | undefined {
  const match = OPT_OUT_NAME.exec(propertyName);
  if (!match) return undefined;
  const [, emailType = ALL_EMAIL, brand] = match;
  return brand ? BRAND + brand : emailType;
}

/** The properties that opt out of the newsletter. */
export function newsletterProperties(settings: Settings): string[] {
  return settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID.map((id) => `${OPT_OUT_PROPERTY}_${id}`);
}

export function emailTypeInWords(emailType: string): string {
  return emailType === ALL_EMAIL ? "all email" : `email type ${emailType}`;
}

/** The email type that a change is about; undefined unless it sets a contact's opt-out property. */
export function emailTypeChangedBy(change: Change): string | undefined {
  const isContactEdit = change.kind === "propertyChange" && change.objectType === OBJECT_TYPES.contact;
  return isContactEdit ? emailTypeOf(change.propertyName) : undefined;
}

/** Reads a contact's value as a word; undefined if the property is about something else, or the value is none. */
export function wordFrom(contact: Contact, name: string, given: string | null, occurredAt: Date): Word | undefined {
  const emailType = emailTypeOf(name);
  if (!emailType) return undefined;
  const value = given?.trim().toLowerCase() ?? "";
  return value === "true" || value === "false" || value === ""
    ? { ...contact, emailType, value, occurredAt }
    : undefined;
}

export function readWord(change: Change): Word | undefined {
  if (change.kind !== "propertyChange" || change.objectType !== OBJECT_TYPES.contact) return undefined;
  const contact = { portalId: change.portalId, contactId: change.objectId };
  return wordFrom(contact, change.propertyName, change.propertyValue, change.occurredAt);
}

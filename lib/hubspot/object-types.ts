import { z } from "zod";

/** HubSpot's type ids, by the names that classic subscriptions and Ratchet's URLs use. */
export const OBJECT_TYPES = {
  contact: "0-1",
  company: "0-2",
  deal: "0-3",
  ticket: "0-5",
  product: "0-7",
  line_item: "0-8",
  conversation: "0-11",
  quote: "0-14",
  task: "0-27",
  note: "0-46",
  meeting: "0-47",
  call: "0-48",
  email: "0-49",
  lead: "0-136",
} as const;

const idsByName = new Map<string, string>(Object.entries(OBJECT_TYPES));
const namesById = new Map([...idsByName].map(([name, id]) => [id, name]));

export const TYPE_ID = /^\d{1,9}-\d{1,19}$/;

export function typeIdOf(name: string): string | undefined {
  return idsByName.get(name);
}

/** The type of record that a webhook's item says it is about, if that much can be read. */
export function objectTypeIn({ subscriptionType, eventType, objectTypeId }: Record<string, unknown>): string | null {
  const family = [subscriptionType, eventType].find((type) => typeof type === "string")?.split(".")[0];
  const genericType = typeof objectTypeId === "string" && TYPE_ID.test(objectTypeId) ? objectTypeId : null;
  return typeIdOf(family ?? "") ?? genericType;
}

/** `contact` for `0-1`; undefined for custom objects and others that have only an id. */
export function typeNameOf(typeId: string): string | undefined {
  return namesById.get(typeId);
}

/** What to call a type in a sentence. */
export function typeInWords(typeId: string): string {
  return typeNameOf(typeId) ?? typeId;
}

/** The property that holds when a record was last modified. */
export function modifiedProperty(typeId: string): string {
  return typeId === OBJECT_TYPES.contact ? "lastmodifieddate" : "hs_lastmodifieddate";
}

const CLASSIC_FAMILIES = ["contact", "company", "deal", "ticket", "product", "line_item", "conversation"];

/** The first word of a type's classic subscriptions; undefined if it has only the generic `object.*` ones. */
export function classicFamilyOf(typeId: string): string | undefined {
  return CLASSIC_FAMILIES.find((family) => family === typeNameOf(typeId));
}

/** An object type as people type it (`0-1`, `contact`, `Companies`, `line item`), as its type id. */
export const objectTypeSchema = z.string().transform((typed, context) => {
  const name = typed.trim().toLowerCase();
  if (TYPE_ID.test(name)) return name;
  const typeId = typeIdOf(name.replace(/[ -]/, "_").replace(/ies$/, "y").replace(/s$/, ""));
  if (typeId) return typeId;
  context.addIssue(
    `"${typed.slice(0, 50)}" is no object type: give a name such as contact, or a type id such as 2-123`,
  );
  return z.NEVER;
});

export function isCustomType(typeId: string): boolean {
  return typeId.startsWith("2-");
}

const SCOPES: Record<string, string> = {
  company: "crm.objects.companies.read",
  deal: "crm.objects.deals.read",
  ticket: "tickets",
  product: "e-commerce",
  line_item: "crm.objects.line_items.read",
  quote: "crm.objects.quotes.read",
  lead: "crm.objects.leads.read",
};

/** Notes, calls and the other activities come with the scope for contacts. */
export function scopeFor(type: string): string {
  const name = typeNameOf(type);
  return name ? (SCOPES[name] ?? "crm.objects.contacts.read") : "crm.objects.custom.read";
}

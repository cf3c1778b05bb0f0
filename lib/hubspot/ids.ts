import { z } from "zod";

const LARGEST_ID = "9223372036854775807";

export function isWholeNumber(value: unknown): value is number {
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0;
}

/** A HubSpot id as digits without leading zeros, from a number or a digit string; undefined if it is none. */
export function readId(value: unknown): string | undefined {
  if (typeof value === "number") return isWholeNumber(value) ? String(value) : undefined;
  if (typeof value === "bigint") return readId(String(value));
  const digits = typeof value === "string" ? /^0*(\d{1,19})$/.exec(value.trim())?.[1] : undefined;
  return digits && (digits.length < LARGEST_ID.length || digits <= LARGEST_ID) ? digits : undefined;
}

export const ID_RULE = "must be a whole number from 0 to 2^63 - 1";

export const hubspotIdSchema = z.union([z.string(), z.number()], ID_RULE).transform((value, context) => {
  const id = readId(value);
  if (id === undefined) context.addIssue(ID_RULE);
  return id ?? z.NEVER;
});

/** HubSpot's own type ids for a primary link, in each direction. */
const PRIMARY_IDS = new Set([
  // The company of a contact, a deal and a ticket.
  ...["1", "2", "5", "6", "25", "26"],
  // A lead's contact, company and deal.
  ...["578", "579", "580", "581", "582", "583"],
]);

/** HubSpot's own type ids that are labels on a link rather than the link itself: parent company, billing contact. */
const LABEL_IDS = new Set(["13", "14", "930", "931"]);

export interface ReportedType {
  category?: string | null;
  typeId?: string | null;
  /** Webhooks give this, and the API gives the label. */
  primary?: boolean;
  label?: string | null;
}

/**
 * One name for an association type, whether a classic webhook, a generic one or the API reported it, and from
 * either end. Only a label keeps its id, which differs by direction; each direction fires its own notification.
 */
export function associationTypeOf({ category, typeId, primary, label }: ReportedType): string {
  const definedBy = category ?? "HUBSPOT_DEFINED";
  if (typeId && (definedBy !== "HUBSPOT_DEFINED" || LABEL_IDS.has(typeId))) return `${definedBy}:${typeId}`;
  return primary || label === "Primary" || (typeId && PRIMARY_IDS.has(typeId)) ? "primary" : "plain";
}

export function isLabel(associationType: string): boolean {
  return associationType !== "plain" && associationType !== "primary";
}

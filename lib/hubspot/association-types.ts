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

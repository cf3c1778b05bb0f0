import { isLabel } from "@/lib/hubspot/association-types";
import type { HubSpotLink } from "@/lib/hubspot/replies";
import type { MirroredLink } from "./mirror-side";

export interface TypeChange {
  associationType: string;
  removed: boolean;
  /** It tells nothing that the mirror did not already show. */
  quiet?: boolean;
}

/** What would make the mirror's rows about one link agree with HubSpot, as seen from the end that was read. */
export function typesToChange(link: HubSpotLink | undefined, rows: MirroredLink[]): TypeChange[] {
  const standing = rows.filter(({ removed }) => !removed);
  const has = (type: string): boolean => standing.some(({ associationType }) => associationType === type);
  const hasOnlyLabels = rows.every(({ associationType }) => isLabel(associationType));
  if (!link) {
    return standing.map(({ associationType }) => {
      return { associationType, removed: true, quiet: isLabel(associationType) && !hasOnlyLabels };
    });
  }

  const theirs = new Set(link.associationTypes.map(({ name }) => name));
  const primary = theirs.has("primary");
  // A custom object's unlabelled type looks like a label, and is all that its webhooks will remove.
  const needsNoPlain = has("plain") || (primary && has("primary")) || (hasOnlyLabels && [...theirs].every(isLabel));
  const changes: TypeChange[] = needsNoPlain ? [] : [{ associationType: "plain", removed: false }];
  if (primary !== has("primary")) changes.push({ associationType: "primary", removed: !primary });

  // A label has another id in the other direction, which this snapshot does not show.
  for (const { associationType, fromHere } of standing) {
    if (fromHere && !theirs.has(associationType)) changes.push({ associationType, removed: true });
  }
  for (const associationType of [...theirs].filter(isLabel)) {
    const row = standing.find((one) => one.associationType === associationType);
    if (!row || row.fromHere === null) changes.push({ associationType, removed: false, quiet: row !== undefined });
  }
  return changes;
}

import type { Sync } from "@/lib/features/sync/get-syncs";
import { capitalised } from "@/lib/platform/words";
import type { Labels } from "@/lib/store/plain-words";

export function kindInWords({ kind, scheduled }: Sync): string {
  if (kind === "backfill") return scheduled ? "Automatic backfill" : "Backfill";
  return scheduled ? "Hourly reconcile" : "Reconcile";
}

export function statusOf({ status, error, warnings }: Sync): string {
  if (status === "done" && warnings.length > 0) return "incomplete";
  return status === "running" && error ? "retrying" : status;
}

export function typesInWords({ portalId, objectTypes }: Sync, labels: Labels): string {
  return (
    objectTypes.map((objectType) => capitalised(labels.type({ portalId, objectType }))).join(", ") ||
    "All that are mirrored"
  );
}

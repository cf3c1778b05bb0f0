import type { ReactNode } from "react";
import { Link } from "@/app/ui/link";
import { typeNameOf } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { NO_RECORD } from "@/lib/hubspot/payloads/change";
import { capitalised } from "@/lib/platform/words";
import type { RecordCard } from "@/lib/store/get-record";
import { isSameRecord, nameOfRecord } from "@/lib/store/get-record";
import { type Labels, UNLABELLED } from "@/lib/store/plain-words";

export function recordPath({ portalId, objectType, objectId }: RecordKey): string {
  return `/records/${portalId}/${typeNameOf(objectType) ?? objectType}/${objectId}`;
}

/** `Contact 42`. Only a custom object needs `labels`. */
export function recordLabel(record: RecordKey, labels = UNLABELLED): string {
  return `${capitalised(labels.type(record))} ${record.objectId}`;
}

interface RecordLinkProps {
  to: RecordKey;
  cards: readonly RecordCard[];
  labels?: Labels;
}

/** A link to a record, by its name if `cards` has one. A record that is not among them has no page. */
export function RecordLink({ to, cards, labels }: RecordLinkProps): ReactNode {
  if (to.objectType === NO_RECORD.objectType) return <span className="text-muted">None</span>;
  const card = cards.find((card) => isSameRecord(card, to));
  if (!card) return recordLabel(to, labels);
  return (
    <Link
      href={recordPath(to)}
      title={recordLabel(to, labels)}
      className="link inline-block wrap-break-word max-w-36 align-bottom sm:max-w-56 sm:truncate"
    >
      {nameOfRecord(card) ?? recordLabel(to, labels)}
    </Link>
  );
}

/** A link to a record that never shows its name. */
export function IdLink({ record, labels }: { record: RecordKey; labels?: Labels }): ReactNode {
  return <Link href={recordPath(record)}>{recordLabel(record, labels)}</Link>;
}

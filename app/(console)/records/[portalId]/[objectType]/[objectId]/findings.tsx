import type { ReactNode } from "react";
import { LeftOutNotice } from "@/app/(console)/records/left-out-notice";
import { RecordLink, recordPath } from "@/app/(console)/records/record-link";
import { hrefOf } from "@/app/query";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import type { LateValue, RecordProfile } from "@/lib/features/records/get-profile";
import { formatDuration } from "@/lib/platform/words";
import { type Labels, quote } from "@/lib/store/plain-words";

/** The likely reasons why an app and HubSpot disagree about this record. */
export function Findings({ profile, labels }: { profile: RecordProfile; labels: Labels }): ReactNode {
  const { record, cards, lateValues, leftOut } = profile;
  return (
    <>
      {record.status === "erased" && (
        <Notice tone="neutral">This record was erased. Only ids and times are kept.</Notice>
      )}
      {record.status === "deleted" && (
        <Notice tone="neutral">
          This record was deleted in HubSpot. Its last values are kept, in case it is restored.
        </Notice>
      )}
      {record.mergedInto && (
        <Notice>
          This record was merged into{" "}
          <RecordLink to={{ ...record, objectId: record.mergedInto }} cards={cards} labels={labels} />, which is the one
          that HubSpot now shows.
        </Notice>
      )}
      {record.status !== "erased" && <LeftOutNotice {...leftOut} />}
      {lateValues.map((late) => (
        <Late key={late.entry.id} {...late} labels={labels} />
      ))}
    </>
  );
}

function Late({ entry, kept, arrivedAt, labels }: LateValue & { labels: Labels }): ReactNode {
  const { propertyValue, occurredAt } = entry;
  const property = { ...entry, propertyName: entry.propertyName ?? "" };
  const value = (text: string | null): ReactNode => (
    <b className="font-semibold">{text === null ? "no value" : quote(labels.value(property, text))}</b>
  );
  const delay = Date.parse(arrivedAt) - Date.parse(occurredAt);
  return (
    <Notice tone="warn" title={`An older ${labels.property(property)} arrived last`}>
      {value(propertyValue)} reached Ratchet {delay > 0 && `${formatDuration(delay)} late, `}after {value(kept)} had
      replaced it. Ratchet kept {value(kept)}, but an app that takes changes as they arrive now has{" "}
      {value(propertyValue)}.{" "}
      <Link href={hrefOf(recordPath(entry), { propertyName: property.propertyName })}>Show only this property</Link>
    </Notice>
  );
}

import type { ReactNode } from "react";
import { RecordLink, recordPath } from "@/app/(console)/records/record-link";
import { hrefOf } from "@/app/query";
import { Badge } from "@/app/ui/badge";
import { Link } from "@/app/ui/link";
import { Time } from "@/app/ui/time";
import { linkedKeys } from "@/lib/features/records/get-profile";
import { capitalised } from "@/lib/platform/words";
import type { MirrorRecord, RecordCard } from "@/lib/store/get-record";
import { type Labels, quote } from "@/lib/store/plain-words";

const LONGEST_VALUE = 300;

/** Each property's label leads to its history, where a long value can be read whole. */
export function Values({ record, labels }: { record: MirrorRecord; labels: Labels }): ReactNode {
  const values = Object.entries(record.properties).map(([propertyName, stored]) => {
    const property = { ...record, propertyName };
    const words = stored.value === null ? null : labels.value(property, stored.value);
    return { ...stored, propertyName, label: labels.property(property), words };
  });
  if (values.length === 0) return <p className="p-4 text-muted">None are known.</p>;
  values.sort((one, other) => one.label.localeCompare(other.label, "en"));
  return (
    <dl className="divide-y text-[13px]">
      {values.map(({ propertyName, label, value, words, occurredAt, withheld }) => (
        <div key={propertyName} className="wrap-anywhere px-4 py-2">
          <dt className="flex justify-between gap-3 text-muted text-xs">
            <Link href={hrefOf(recordPath(record), { propertyName })} className="hover:underline">
              {label}
            </Link>
            <Time at={occurredAt} relative />
          </dt>
          <dd className="mt-0.5 whitespace-pre-wrap font-medium">
            {words === null ? (
              <Badge>{withheld ? "Withheld by HubSpot" : "Cleared"}</Badge>
            ) : (
              quote(words, LONGEST_VALUE)
            )}
            <Internal name={label !== propertyName && propertyName} value={words !== value && value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** What an app sees, under HubSpot's words for it. */
export function Internal({ name, value }: { name?: string | false; value?: string | null | false }): ReactNode {
  const text = [name, value && quote(value, LONGEST_VALUE)].filter(Boolean).join(" = ");
  return text && <code className="block font-normal text-muted">{text}</code>;
}

export function Links({
  record,
  cards,
  labels,
}: {
  record: MirrorRecord;
  cards: RecordCard[];
  labels: Labels;
}): ReactNode {
  const links = linkedKeys(record);
  if (links.length === 0) return <p className="p-4 text-muted">None are known.</p>;
  return (
    <div className="divide-y text-[13px] *:px-4 *:py-2">
      {links.map((link) => (
        <div key={recordPath(link)} className="flex items-center justify-between gap-3">
          <div>
            <span className="block text-muted text-xs">{capitalised(labels.type(link))}</span>
            <RecordLink to={link} cards={cards} labels={labels} />
          </div>
          {link.primary && <Badge>Primary</Badge>}
        </div>
      ))}
      {record.moreAssociations && <p className="text-muted">There are more. The API lists them all.</p>}
    </div>
  );
}

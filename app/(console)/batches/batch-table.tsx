import type { ReactNode } from "react";
import { Badge } from "@/app/ui/badge";
import { Link } from "@/app/ui/link";
import { Table } from "@/app/ui/table";
import type { BatchSummary } from "@/lib/features/intake/list-batches";
import { formatCount } from "@/lib/platform/words";
import { RetryBadge, When, WorkStatus } from "../notifications/parts";

export const SOURCES = { hubspot: "HubSpot", envelope: "A forwarder", repair: "A sync" };

export function BatchTable({ batches, empty }: { batches: BatchSummary[]; empty?: ReactNode }): ReactNode {
  return (
    <Table
      label="Batches"
      rows={batches}
      rowKey={({ id }) => id}
      empty={empty}
      columns={[
        { header: "Batch", cell: ({ id }) => <Link href={`/batches/${id}`}>{id}</Link> },
        { header: "Status", cell: (batch) => <BatchBadges batch={batch} /> },
        { header: "Received", cell: ({ receivedAt }) => <When at={receivedAt} /> },
        { header: "From", wideOnly: true, cell: ({ source }) => SOURCES[source] },
        { header: "Items", right: true, cell: ({ size }) => size !== null && formatCount(size) },
        { header: "Duplicates", right: true, wideOnly: true, cell: ({ duplicates }) => formatCount(duplicates) },
        { header: "Attempts", right: true, wideOnly: true, cell: ({ attempts }) => attempts },
      ]}
    />
  );
}

export function BatchBadges({ batch }: { batch: BatchSummary }): ReactNode {
  return (
    <span className="flex flex-wrap gap-1">
      <WorkStatus of={batch} />
      {batch.unreadable > 0 && <Badge tone="bad">{formatCount(batch.unreadable)} unreadable</Badge>}
      {batch.unlisted > 0 && <Badge tone="warn">{formatCount(batch.unlisted)} unlisted</Badge>}
      <RetryBadge attemptNumber={batch.highestAttemptNumber} />
      {batch.redacted && <Badge>Redacted</Badge>}
    </span>
  );
}

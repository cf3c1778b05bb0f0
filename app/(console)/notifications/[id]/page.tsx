import type { Metadata } from "next";
import type { ReactNode } from "react";
import { namesFor } from "@/app/labels";
import type { PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { CodeBlock } from "@/app/ui/code-block";
import { Facts } from "@/app/ui/facts";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { StoredRun } from "@/lib/features/processors/runs";
import { getTrail, MOST_DUPLICATES } from "@/lib/features/records/get-trails";
import { labelled } from "@/lib/store/describe";
import { sourceInWords } from "@/lib/store/plain-words";
import { RecordLink } from "../../records/record-link";
import { findById, Refused } from "../../refusal";
import { AttemptTable } from "../attempt-table";
import { WorkStatus } from "../parts";

export const metadata: Metadata = { title: "Notification" };

const BACK = { href: "/log", label: "Log" };

export default async function NotificationPage({ params }: PageProps<"id">): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const { id } = await params;
  const trail =
    (await findById(id, (id) => getTrail(context, id))) ?? `There is no notification ${id}. It may have been pruned.`;
  if (typeof trail === "string") return <Refused title="Notification not found" back={BACK} cause={trail} />;

  const { cards, labels } = await namesFor(context, [trail]);
  const { change, reason } = labelled(trail, labels);
  const raw = trail.details === null ? trail.propertyValue : JSON.stringify(trail.details, null, 2);
  return (
    <>
      <PageHeader title={change} badge={<Status of={trail.outcome} />} description={reason} back={BACK} />
      <Card>
        <Facts
          facts={{
            Record: <RecordLink to={trail} cards={cards} labels={labels} />,
            "Internal name": trail.propertyName && <code>{trail.propertyName}</code>,
            Portal: trail.portalId,
            Occurred: <Time at={trail.occurredAt} precise />,
            Received: <Time at={trail.receivedAt} precise />,
            Batch: <Link href={`/batches/${trail.batchId}`}>{trail.batchId}</Link>,
            "HubSpot's retries": trail.attemptNumber,
            "Change source": trail.changeSource && sourceInWords(trail.changeSource),
            "Source id": trail.sourceId && <code>{trail.sourceId}</code>,
          }}
        />
        {raw !== null && (
          <div>
            <p className="mb-1 text-muted text-xs">{trail.propertyName ? "Raw value" : "Details"}</p>
            <CodeBlock label={trail.propertyName ? "the raw value" : "the details"}>{raw}</CodeBlock>
          </div>
        )}
      </Card>
      {trail.runs.map((run) => (
        <Run key={run.id} run={run} />
      ))}
      {trail.runs.length === 0 && (
        <Card title="Processor">
          <p className="text-muted">No processor matched it, which is normal.</p>
        </Card>
      )}
      <Card flush title="Deliveries">
        <Table
          label="Deliveries"
          rows={trail.deliveries}
          rowKey={({ id }) => id}
          empty={<p className="p-4 text-muted">It was not relayed to any endpoint.</p>}
          columns={[
            { header: "Delivery", cell: ({ id }) => <Link href={`/deliveries/${id}`}>{id}</Link> },
            { header: "Endpoint", cell: ({ endpointName }) => <span className="wrap-anywhere">{endpointName}</span> },
            { header: "Status", cell: (delivery) => <WorkStatus of={delivery} /> },
            { header: "Note", cell: ({ note }) => note },
          ]}
        />
      </Card>
      <Card flush title="Duplicates" description={trail.duplicates.length === MOST_DUPLICATES && "There may be more."}>
        <Table
          label="Duplicates"
          rows={trail.duplicates}
          rowKey={({ id }) => id}
          empty={<p className="p-4 text-muted">It came only once.</p>}
          columns={[
            { header: "Batch", cell: ({ batchId }) => <Link href={`/batches/${batchId}`}>{batchId}</Link> },
            { header: "Received", cell: ({ receivedAt }) => <Time at={receivedAt} precise /> },
          ]}
        />
      </Card>
    </>
  );
}

function Run({ run }: { run: StoredRun }): ReactNode {
  const status = (
    <>
      {run.status === "pending" && (
        <span className="text-muted text-xs">
          Next try: <Time at={run.dueAt} />
        </span>
      )}
      <WorkStatus of={run} />
    </>
  );
  return (
    <Card flush title={`Processor ${run.processor}`} description={run.note} actions={status}>
      <AttemptTable attempts={run.attempts} />
    </Card>
  );
}

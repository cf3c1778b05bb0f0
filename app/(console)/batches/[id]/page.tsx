import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { ButtonLink, buttonClass } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { CodeBlock } from "@/app/ui/code-block";
import { EmptyState } from "@/app/ui/empty-state";
import { Facts } from "@/app/ui/facts";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import type { Batch } from "@/lib/features/intake/get-batch";
import { batchQuery, getBatch } from "@/lib/features/intake/get-batch";
import { idSchema } from "@/lib/platform/schemas";
import { formatCount } from "@/lib/platform/words";
import { AttemptTable } from "../../notifications/attempt-table";
import { Refused, refusal } from "../../refusal";
import { ReplayBatchButton } from "../../replays/replay-buttons";
import { BatchBadges, SOURCES } from "../batch-table";
import { cellsOf } from "../item-cells";

export const metadata: Metadata = { title: "Batch" };

const BACK = { href: "/batches", label: "Batches" };
const LONGEST_BODY_SHOWN = 100_000;

export default async function BatchPage({ params, searchParams }: PageProps<"id">): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const { query, error } = readQuery(batchQuery.extend({ id: idSchema }), {
    ...(await searchParams),
    ...(await params),
  });
  const batch = query ? await getBatch(context, query.id, query.position).catch(refusal) : error;
  if (typeof batch === "string") return <Refused title="Batch not found" back={BACK} cause={batch} />;

  const headers = Object.entries(batch.headers).map(([name, value]) => `${name}: ${value}`);
  const bodyNotes = [
    batch.redacted ? "Erased, purged or sensitive data has been removed from it." : "Exactly as it was received.",
    batch.body.length > LONGEST_BODY_SHOWN ? "Only its start is shown; the download is whole." : "",
  ];
  return (
    <>
      {batch.status === "pending" && <AutoRefresh seconds={2} />}
      <PageHeader title={`Batch ${batch.id}`} badge={<BatchBadges batch={batch} />} back={BACK}>
        {isAdmin && <ReplayBatchButton batchId={batch.id} />}
      </PageHeader>
      <Card>
        <Facts
          facts={{
            Received: <Time at={batch.receivedAt} precise />,
            From: SOURCES[batch.source],
            Items: batch.size !== null && formatCount(batch.size),
            Duplicates: formatCount(batch.duplicates),
            Unreadable: formatCount(batch.unreadable),
            "HubSpot's retries": batch.highestAttemptNumber,
            "Next try": batch.nextAttemptAt && <Time at={batch.nextAttemptAt} relative />,
          }}
        />
      </Card>
      <Items context={context} batch={batch} />
      <Card flush title="Ratchet's attempts">
        <AttemptTable attempts={batch.attemptLog} />
      </Card>
      <Card
        title="Raw body"
        description={bodyNotes.join(" ")}
        actions={
          <a href={`/batches/${batch.id}/body`} className={buttonClass({ small: true })}>
            Download
          </a>
        }
      >
        <CodeBlock label="the body">{batch.body.slice(0, LONGEST_BODY_SHOWN)}</CodeBlock>
      </Card>
      <Card title="Headers" description="Credentials and cookies are never stored.">
        <CodeBlock label="the headers">{headers.sort().join("\n")}</CodeBlock>
      </Card>
    </>
  );
}

async function Items({ context, batch }: { context: Context; batch: Batch }): Promise<ReactNode> {
  const cells = await cellsOf(context, batch.items);
  const next = batch.nextPosition !== null && (
    <ButtonLink small href={`/batches/${batch.id}?position=${batch.nextPosition}`}>
      Next items
    </ButtonLink>
  );
  return (
    <Card flush title="What became of each item" actions={next}>
      <Table
        label="Items"
        rows={batch.items}
        rowKey={({ position }) => position}
        empty={<EmptyState title={batch.size === null ? "It has not been read yet" : "There are no items to show"} />}
        columns={[
          { header: "Item", wideOnly: true, cell: ({ position }) => position + 1 },
          { header: "Record", cell: cells.record },
          { header: "Change", cell: cells.change },
          { header: "Outcome", cell: ({ outcome }) => <Status of={outcome} /> },
        ]}
      />
    </Card>
  );
}

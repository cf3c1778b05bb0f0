import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { hrefOf, type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { type Column, Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { ProcessorSummary } from "@/lib/features/processors/manage";
import { listProcessors } from "@/lib/features/processors/manage";
import type { StoredRun } from "@/lib/features/processors/runs";
import { listWaitingRuns } from "@/lib/features/processors/runs";
import { pageQuery } from "@/lib/platform/page";
import { formatCount } from "@/lib/platform/words";
import { NextTry } from "../failures/next-try";
import { pauseOrResume } from "./actions";
import { WaitingOptOuts } from "./waiting-opt-outs";

export const metadata = { title: "Processors" };

const WAITING_COLUMNS: Column<StoredRun>[] = [
  {
    header: "Run",
    cell: ({ id, notificationId }) => (
      <Link href={`/notifications/${notificationId}`} className="link whitespace-nowrap">
        Run {id}
      </Link>
    ),
  },
  { header: "Processor", wideOnly: true, cell: ({ processor }) => processor },
  { header: "Why", cell: ({ note }) => <span className="wrap-anywhere">{note}</span> },
  { header: "Next look", wideOnly: true, cell: ({ dueAt }) => <NextTry at={dueAt} /> },
];

export default async function ProcessorsPage(props: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(pageQuery, { limit: "25", ...searchParams });
  const [processors, waiting] = await Promise.all([
    listProcessors(context, portalId),
    query && listWaitingRuns(context, query, portalId),
  ]);
  return (
    <>
      <PageHeader
        scope="portal"
        title="Processors"
        description={
          <>
            Code that acts on notifications. One that never runs may lack its subscription: see{" "}
            <Link href="/setup" className="link underline">
              Set-up
            </Link>
            .
          </>
        }
      />
      {processors.map((processor) => (
        <ProcessorCard key={processor.name} processor={processor} isAdmin={isAdmin} />
      ))}
      {error && <BadLink path="/processors" cause={error} />}
      {waiting && waiting.items.length > 0 && (
        <Card title="Runs that are waiting" description="They use up no attempts, and carry on by themselves." flush>
          <Table label="Waiting runs" rows={waiting.items} rowKey={({ id }) => id} columns={WAITING_COLUMNS} />
          <Pager path="/processors" searchParams={searchParams} nextCursor={waiting.nextCursor} />
        </Card>
      )}
      <WaitingOptOuts context={context} portalId={portalId} />
      <AutoRefresh />
    </>
  );
}

function ProcessorCard({ processor, isAdmin }: { processor: ProcessorSummary; isAdmin: boolean }): ReactNode {
  const { name, description, exclusive, paused, done, skipped, waiting, failing, lastRunAt } = processor;
  const toggle = (
    <ActionForm
      small
      action={pauseOrResume}
      values={{ name, paused: !paused }}
      submit={paused ? "Resume" : "Pause"}
      confirm={
        paused
          ? undefined
          : `The runs of ${name} will wait in every portal, and have no effect until you resume it. None is lost.`
      }
    />
  );
  return (
    <Card title={name} description={description} actions={isAdmin && toggle}>
      <Facts
        facts={{
          Status: <Status of={paused ? "paused" : failing > 0 ? "failing" : "active"} />,
          Takes: exclusive ? "What it is the first to match" : "All that it matches",
          Done: formatCount(done),
          Skipped: formatCount(skipped),
          Waiting: formatCount(waiting),
          Failing:
            failing > 0 ? <Link href={hrefOf("/failures/runs", { owner: name })}>{formatCount(failing)}</Link> : "0",
          "Last ran": lastRunAt ? <Time at={lastRunAt} relative /> : "Never",
        }}
      />
    </Card>
  );
}

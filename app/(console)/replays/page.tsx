import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Progress } from "@/app/ui/progress";
import { type Column, Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import { endpointNames } from "@/lib/features/relay/get-endpoints";
import type { Replay } from "@/lib/features/replay/get-replays";
import { listReplays } from "@/lib/features/replay/get-replays";
import { requestInWords } from "@/lib/features/replay/words";
import { pageQuery } from "@/lib/platform/page";
import { formatCount } from "@/lib/platform/words";
import { NewReplay } from "./new-replay";
import { RangeSummary } from "./range-summary";

export const metadata = { title: "Replays" };

const columnsFor = (context: Context, names: Map<string, string>): Column<Replay>[] => [
  {
    header: "Replay",
    cell: ({ id, request }) => (
      <div className="wrap-anywhere">
        <Link href={`/replays/${id}`}>{requestInWords(context, request, names)}</Link>
        {request.kind === "range" && (
          <p className="text-muted text-xs">
            <RangeSummary context={context} range={request.range} />
          </p>
        )}
      </div>
    ),
  },
  { header: "Status", cell: ({ status }) => <Status of={status} /> },
  {
    header: "Progress",
    wideOnly: true,
    cell: ({ id, done, total }) => <Progress label={`Replay ${id}`} {...{ done, total }} />,
  },
  { header: "Failed", right: true, cell: ({ failed }) => formatCount(failed) },
  { header: "Started by", wideOnly: true, cell: ({ startedBy }) => startedBy },
  { header: "Started", wideOnly: true, cell: ({ startedAt }) => <Time at={startedAt} relative /> },
];

export default async function ReplaysPage(props: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(pageQuery, { cursor: searchParams.cursor });
  const page = query && (await listReplays(context, query, portalId));
  return (
    <>
      <PageHeader
        scope="portal"
        title="Replays"
        description="Do stored work again, after mending a processor or an endpoint."
      />
      {isAdmin && <NewReplay context={context} searchParams={searchParams} />}
      {error && <BadLink path="/replays" cause={error} />}
      {page && (
        <Card
          description={portalId && "With the replays that were of every portal, whose counts are too."}
          title="History"
          flush
        >
          <Table
            label="Replays"
            rows={page.items}
            rowKey={({ id }) => id}
            columns={columnsFor(context, await endpointNames(context))}
            empty={
              <EmptyState icon={RotateCcw} title="Nothing has been replayed">
                {isAdmin
                  ? "Choose a range above, or replay a group from "
                  : "An admin can replay a time range, or a group of "}
                <Link href="/failures">Failures</Link>.
              </EmptyState>
            }
          />
          <Pager path="/replays" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
      {page?.items.some(({ status }) => status === "running") && <AutoRefresh />}
    </>
  );
}

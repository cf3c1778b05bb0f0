import type { ReactNode } from "react";
import type { PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Progress } from "@/app/ui/progress";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import { endpointNames } from "@/lib/features/relay/get-endpoints";
import type { Replay } from "@/lib/features/replay/get-replays";
import { getReplay } from "@/lib/features/replay/get-replays";
import type { ReplayRequest } from "@/lib/features/replay/request";
import { requestInWords } from "@/lib/features/replay/words";
import { plural } from "@/lib/platform/words";
import { findById, Refused } from "../../refusal";
import { cancel } from "../actions";
import { RangeSummary } from "../range-summary";

export const metadata = { title: "Replay" };

const BACK = { href: "/replays", label: "Replays" };

export default async function ReplayPage({ params }: PageProps<"id">): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const replay = await findById((await params).id, (id) => getReplay(context, id));
  if (typeof replay === "string") return <Refused title="Replay not found" back={BACK} cause={replay} />;
  const { id, status, request, finishedAt } = replay;
  return (
    <>
      <PageHeader
        title={`Replay ${id}`}
        description={requestInWords(context, request, await endpointNames(context))}
        badge={<Status of={status} />}
        back={BACK}
      >
        {isAdmin && status === "running" && (
          <ActionForm
            action={cancel}
            values={{ id }}
            submit="Cancel the replay"
            confirm="What has been done stays done. The rest goes back to how it was, earlier failures included."
          />
        )}
      </PageHeader>
      <Card title="Progress" description="In notifications. One counts once all its work has been tried again.">
        {replay.total > 0 && <Progress label="Notifications tried again" done={replay.done} total={replay.total} />}
        {!replay.exact && <p className="text-muted">The total still includes some that no processor may take.</p>}
        <Result replay={replay} />
      </Card>
      <Card title="Details">
        <Facts
          facts={{
            ...factsOf(context, request),
            "Started by": replay.startedBy,
            Started: <Time at={replay.startedAt} />,
            "Cancelled by": replay.cancelledBy,
            Ended: finishedAt && <Time at={finishedAt} />,
          }}
        />
      </Card>
      {status === "running" && <AutoRefresh seconds={1} />}
    </>
  );
}

function Result({ replay: { status, total, failed, error } }: { replay: Replay }): ReactNode {
  if (error) return <Notice tone="bad">{error} The replay keeps trying.</Notice>;
  if (failed > 0) {
    return (
      <Notice tone="warn">
        {plural(failed, "notification")} failed in this replay. See why under <Link href="/failures">Failures</Link>.
      </Notice>
    );
  }
  if (status === "done" && total === 0) return <Notice tone="neutral">There was nothing to do again.</Notice>;
  if (status === "done") return <Notice tone="good">It has finished, and nothing failed.</Notice>;
  if (status === "cancelled") return <Notice tone="neutral">What had not been tried is as it was before.</Notice>;
  return (
    <p className="text-muted">
      Live work goes first. The replay also waits for a paused processor, or an endpoint that is paused or down.
    </p>
  );
}

function factsOf(context: Context, request: ReplayRequest): Record<string, ReactNode> {
  if (request.kind === "batch") return { Batch: <Link href={`/batches/${request.batchId}`}>{request.batchId}</Link> };
  if (request.kind === "failures") return { Cause: request.failures.cause };
  return { Range: <RangeSummary context={context} range={request.range} /> };
}

import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { chosenPortal } from "@/app/portal";
import { hrefOf } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import { countFaulty } from "@/lib/features/intake/list-items";
import { formatCount } from "@/lib/platform/words";
import type { FailureGroup } from "@/lib/queue/failures";
import { listedQueue, listFailureGroups, MOST_GROUPS } from "@/lib/queue/failures";
import type { ListedQueue } from "@/lib/queue/queue";
import { groupInWords, workInWords } from "@/lib/queue/words";
import { ReplayButton } from "../replays/replay-buttons";
import { NextTry } from "./next-try";
import { UnreadableNotice } from "./unreadable-notice";

export const metadata = { title: "Failures" };

export default async function FailuresPage(): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const [groups, { unreadable }] = await Promise.all([
    listFailureGroups(context, portalId),
    countFaulty(context, { portalId }),
  ]);
  return (
    <>
      <PageHeader
        scope="portal"
        title="Failures"
        description="Work whose latest attempt failed, grouped by cause. Nothing here is lost: mend the cause, then replay it."
      >
        {isAdmin && <ButtonLink href="/replays">Replay a time range</ButtonLink>}
      </PageHeader>
      <UnreadableNotice count={unreadable} />
      <Card flush title={groups.length === MOST_GROUPS ? `The ${MOST_GROUPS} largest groups` : undefined}>
        <Table
          label="Failures by cause"
          rows={groups}
          rowKey={({ of, owner, cause }) => `${of} ${owner} ${cause}`}
          columns={[
            { header: "Cause", cell: (group) => <Cause group={group} queue={listedQueue(context, group.of)} /> },
            { header: "Count", right: true, cell: ({ count }) => formatCount(count) },
            { header: "Most attempts", right: true, wideOnly: true, cell: ({ mostFailures }) => mostFailures },
            { header: "Last failed", wideOnly: true, cell: ({ lastFailedAt }) => <Time at={lastFailedAt} relative /> },
            { header: "Next try", wideOnly: true, cell: (group) => <GroupNextTry group={group} /> },
            isAdmin && {
              header: "Replay",
              hideHeader: true,
              right: true,
              cell: (group) => <ReplayGroup group={group} queue={listedQueue(context, group.of)} />,
            },
          ]}
          empty={
            <EmptyState
              icon={unreadable > 0 ? undefined : CircleCheck}
              title={unreadable > 0 ? "No other work awaits a replay" : "No work awaits a replay"}
            >
              If a batch, a run or a delivery fails, it appears here with each attempt's error. A sync that fails is
              under <Link href="/syncs">Syncs</Link>.
            </EmptyState>
          }
        />
      </Card>
      <AutoRefresh />
    </>
  );
}

type GroupProps = { group: FailureGroup; queue: ListedQueue };

function Cause({ group: { of, owner, ownerName, cause, message }, queue }: GroupProps): ReactNode {
  return (
    <div className="wrap-anywhere">
      <Link href={hrefOf(`/failures/${of}`, { owner: owner ?? undefined, cause })}>
        {groupInWords(queue, ownerName ?? owner)}
      </Link>
      <p className="line-clamp-3 text-muted">{message}</p>
    </div>
  );
}

function GroupNextTry({ group: { nextTryAt, count, retrying } }: { group: FailureGroup }): ReactNode {
  return (
    <>
      <NextTry at={nextTryAt} />
      {retrying > 0 && retrying < count && (
        <p className="text-muted text-xs">{formatCount(count - retrying)} out of retries</p>
      )}
    </>
  );
}

async function ReplayGroup({ group: { of, owner, cause, count }, queue }: GroupProps): Promise<ReactNode> {
  return (
    <ReplayButton
      small
      request={{ kind: "failures", failures: { of, owner: owner ?? undefined, cause, portalId: await chosenPortal() } }}
      submit="Replay"
      confirm={`This tries ${workInWords(queue, count)} again now, after any live work.`}
    />
  );
}

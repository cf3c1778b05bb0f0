import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Table } from "@/app/ui/table";
import { pageQuery } from "@/lib/platform/page";
import { capitalised } from "@/lib/platform/words";
import { listedQueues } from "@/lib/queue/failures";
import { listWaiting } from "@/lib/queue/waiting";
import { oneInWords } from "@/lib/queue/words";
import { aboutEach } from "../../failures/about";
import { NextTry } from "../../failures/next-try";
import { WorkStatus } from "../../notifications/parts";
import { Refused } from "../../refusal";

export const metadata = { title: "Backlog" };

const BACK = { href: "/", label: "Overview" };

export default async function BacklogPage(props: PageProps<"of">): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const [{ of }, searchParams, portalId] = await Promise.all([props.params, props.searchParams, chosenPortal()]);
  const queue = listedQueues(context).find(({ name }) => name === of);
  if (!queue) return <Refused title="Not found" back={BACK} cause="There is no such kind of work." />;
  const { query, error } = readQuery(pageQuery, { ...searchParams, limit: "50" });
  if (!query) return <Refused title="Backlog" back={BACK} cause={error} />;
  const { items, nextCursor } = await listWaiting(context, queue, { ...query, portalId });
  const lead = queue.listing.owner?.lead;
  const about = await aboutEach(context, items);
  return (
    <>
      {query.cursor === undefined && <AutoRefresh />}
      <PageHeader scope="portal" title={`${capitalised(of)} that are waiting`} back={BACK} />
      <Card flush>
        <Table
          label="Backlog"
          rows={items}
          rowKey={({ id }) => id}
          columns={[
            {
              header: "Work",
              cell: (work) => (
                <>
                  <Link href={work.path} className="link wrap-anywhere">
                    {oneInWords(queue, work.id)} {work.owner && `${lead} ${work.ownerName ?? work.owner}`}
                  </Link>
                  {about(work)}
                </>
              ),
            },
            { header: "Status", cell: (work) => <WorkStatus of={work} /> },
            { header: "Why", cell: ({ why }) => <span className="wrap-anywhere">{why}</span> },
            {
              header: "Next try",
              wideOnly: true,
              cell: (work) => work.failures > 0 && <NextTry at={work.nextTryAt} />,
            },
          ]}
          empty={<EmptyState icon={CircleCheck} title="Nothing here is waiting any more" />}
        />
        <Pager path={`/backlog/${of}`} searchParams={searchParams} nextCursor={nextCursor} />
      </Card>
    </>
  );
}

import { Bell } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Badge } from "@/app/ui/badge";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import { listChannels } from "@/lib/features/alerts/channels";
import type { Alert } from "@/lib/features/alerts/list-alerts";
import { listAlerts } from "@/lib/features/alerts/list-alerts";
import { pageQuery } from "@/lib/platform/page";

export const metadata = { title: "Alerts" };

export default async function AlertsPage(props: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(pageQuery, searchParams);
  const [page, channels] = await Promise.all([query && listAlerts(context, query, portalId), listChannels(context)]);
  return (
    <>
      <AutoRefresh />
      <PageHeader
        scope="portal"
        title="Alerts"
        description={`What has gone wrong, and what to do about it. Each is raised once.${portalId ? " Those about the whole installation are shown too." : ""}`}
      >
        {isAdmin && <ButtonLink href="/alerts/channels">Channels</ButtonLink>}
      </PageHeader>
      {channels.length === 0 && (
        <Notice>Alerts show only here until an admin adds a channel: Slack, a webhook or email.</Notice>
      )}
      {channels.map(
        ({ id, name, label, error }) =>
          error && (
            <Notice key={id} tone="warn" title={`Not every alert has reached ${name ?? label}`}>
              {error}
            </Notice>
          ),
      )}
      {error && <BadLink path="/alerts" cause={error} />}
      {page && (
        <Card flush>
          <Table
            label="Alerts"
            rows={page.items}
            rowKey={({ id }) => id}
            columns={[
              { header: "State", cell: stateOf },
              {
                header: "Alert",
                cell: ({ title, advice, path, open, createdAt }) => (
                  <div className="wrap-anywhere">
                    <Link href={path}>{title}</Link>
                    {open && <p className="mt-0.5 max-w-3xl text-muted">{advice}</p>}
                    <p className="text-muted text-xs md:hidden">
                      <Time relative at={createdAt} />
                    </p>
                  </div>
                ),
              },
              {
                header: "Raised",
                right: true,
                wideOnly: true,
                cell: ({ createdAt }) => <Time relative at={createdAt} />,
              },
            ]}
            empty={
              <EmptyState icon={Bell} title="No alerts">
                Failing endpoints and processors, rejected requests and other troubles will show here.
              </EmptyState>
            }
          />
          <Pager path="/alerts" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
    </>
  );
}

function stateOf({ open, kind }: Alert): ReactNode {
  if (open) return <Badge tone="bad">Open</Badge>;
  return kind.endsWith("-recovered") ? <Badge tone="good">Recovered</Badge> : <Badge>Past</Badge>;
}

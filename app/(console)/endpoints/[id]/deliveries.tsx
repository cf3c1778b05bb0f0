import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { hrefOf, readQuery, type SearchParams } from "@/app/query";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Pager } from "@/app/ui/pager";
import { Table } from "@/app/ui/table";
import { Tabs } from "@/app/ui/tabs";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import type { Delivery } from "@/lib/features/relay/get-deliveries";
import { deliveriesQuery, listDeliveries } from "@/lib/features/relay/get-deliveries";
import { formatDuration } from "@/lib/platform/words";
import { WorkStatus } from "../../notifications/parts";

const VIEWS = [
  ["All", undefined],
  ["Waiting", "waiting"],
  ["Failed", "failed"],
] as const;

interface DeliveriesProps {
  context: Context;
  endpointId: number;
  searchParams: SearchParams;
}

export async function Deliveries({ context, endpointId, searchParams }: DeliveriesProps): Promise<ReactNode> {
  const { query, error } = readQuery(deliveriesQuery, { limit: "25", ...searchParams });
  const path = `/endpoints/${endpointId}`;
  if (!query) return <BadLink path={path} cause={error} />;
  const { items, nextCursor } = await listDeliveries(context, endpointId, query);
  const tabs = VIEWS.map(([label, only]) => ({ label, href: hrefOf(path, { only }), current: only === query.only }));
  return (
    <Card flush title="Deliveries" actions={<Tabs label="Deliveries to show" tabs={tabs} />}>
      <Table
        label="Deliveries"
        rows={items}
        rowKey={({ id }) => id}
        columns={[
          {
            header: "Delivery",
            cell: ({ id }) => (
              <Link className="link whitespace-nowrap" href={`/deliveries/${id}`}>
                Delivery {id}
              </Link>
            ),
          },
          { header: "Status", cell: (delivery) => <WorkStatus of={delivery} /> },
          { header: "Latest result", cell: latestResult },
          {
            header: "Notifications",
            right: true,
            wideOnly: true,
            cell: ({ notificationIds }) => notificationIds.length,
          },
          { header: "Attempts", right: true, wideOnly: true, cell: ({ attempts }) => attempts.length },
          { header: "Created", right: true, wideOnly: true, cell: ({ createdAt }) => <Time relative at={createdAt} /> },
        ]}
        empty={
          query.only ? (
            <EmptyState title={`No ${query.only} deliveries`} />
          ) : (
            <EmptyState title="No deliveries yet">
              They appear when a change passes the filter. A replay sends earlier history.
            </EmptyState>
          )
        }
      />
      <Pager path={path} searchParams={searchParams} nextCursor={nextCursor} />
    </Card>
  );
}

function latestResult({ note, attempts }: Delivery): string {
  const { error, status, ms = 0 } = attempts.at(-1) ?? {};
  return note ?? error?.message ?? (status ? `${status} in ${formatDuration(ms)}` : "–");
}

import { Send } from "lucide-react";
import type { ReactNode } from "react";
import { chosenPortal } from "@/app/portal";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { listEndpoints } from "@/lib/features/relay/get-endpoints";
import { MODES } from "@/lib/features/relay/words";
import { formatCount, formatDuration } from "@/lib/platform/words";
import { Health, titleOf } from "./parts";

export const metadata = { title: "Endpoints" };

export default async function EndpointsPage(): Promise<ReactNode> {
  const { context, actor, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const endpoints = await listEndpoints(context, actor, portalId);
  const add = isAdmin && (
    <ButtonLink variant="primary" href="/endpoints/new">
      Add an endpoint
    </ButtonLink>
  );
  return (
    <>
      <AutoRefresh />
      <PageHeader
        scope="portal"
        title="Endpoints"
        description="Your own handlers. Each gets HubSpot's changes signed, without duplicates, and retried for three days."
      >
        {endpoints.length > 0 && add}
      </PageHeader>
      <Card
        flush
        title={portalId && "Every endpoint"}
        description={portalId && "The figures are of this portal’s deliveries. Health is of all."}
      >
        <Table
          label="Endpoints"
          rows={endpoints}
          rowKey={({ id }) => id}
          columns={[
            {
              header: "Endpoint",
              cell: (endpoint) => (
                <div className="wrap-anywhere">
                  <Link href={`/endpoints/${endpoint.id}`}>{titleOf(endpoint)}</Link>
                  <p className="text-muted text-xs">{endpoint.url}</p>
                </div>
              ),
            },
            { header: "Health", cell: (endpoint) => <Health of={endpoint} /> },
            { header: "Mode", wideOnly: true, cell: ({ mode }) => MODES[mode] },
            { header: "Waiting", right: true, cell: ({ backlog }) => formatCount(backlog) },
            { header: "Out of retries", right: true, wideOnly: true, cell: ({ failed }) => formatCount(failed) },
            {
              header: "Latency",
              right: true,
              wideOnly: true,
              cell: ({ latencyMs }) => (latencyMs === null ? "–" : formatDuration(latencyMs)),
            },
          ]}
          empty={
            <EmptyState icon={Send} title="No endpoints yet" action={add}>
              {isAdmin ? "Add" : "An admin can add"} the URL of a handler, in any language, and it gets each change from
              then on.
            </EmptyState>
          }
        />
      </Card>
    </>
  );
}

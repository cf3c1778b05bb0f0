import { Building2 } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { Badge } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { type Column, Table } from "@/app/ui/table";
import type { Config } from "@/lib/config/config";
import { type ActivePortal, withActivity } from "@/lib/features/portals/activity";
import { listPortals } from "@/lib/features/portals/list-portals";
import { scopesLacking } from "@/lib/features/portals/scopes";
import { pageQuery } from "@/lib/platform/page";
import { formatCount } from "@/lib/platform/words";
import { budgetInWords, ConnectCards, ConnectionBadge, Latest } from "./parts";

export const metadata = { title: "Portals" };

/** A portal's own page counts them all. */
const MOST_COUNTED = 100_000;

const columnsFor = (config: Config): Column<ActivePortal>[] => [
  { header: "Portal", cell: ({ id }) => <Link href={`/portals/${id}`}>{id}</Link> },
  { header: "Connection", cell: (portal) => <ConnectionBadge portal={portal} /> },
  {
    header: "Scopes",
    wideOnly: true,
    cell({ credentials, scopes }) {
      const lacking = scopesLacking(config, scopes).length;
      if (lacking > 0) return <Badge tone="warn">{lacking} missing</Badge>;
      return scopes ? "All needed" : credentials && <span className="text-muted">Not known</span>;
    },
  },
  { header: "Records", right: true, cell: ({ records }) => formatCount(records) + (records < MOST_COUNTED ? "" : "+") },
  { header: "Last webhook", wideOnly: true, cell: ({ lastWebhookAt }) => <Latest at={lastWebhookAt} /> },
  { header: "Last sync", wideOnly: true, cell: ({ lastSyncAt }) => <Latest at={lastSyncAt} /> },
  { header: "Calls today", right: true, wideOnly: true, cell: budgetInWords },
];

export default async function PortalsPage(props: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(pageQuery, { cursor: searchParams.cursor, limit: "25" });
  const page = query && (await listPortals(context, query, await chosenPortal()));
  return (
    <>
      <PageHeader
        title="Portals"
        scope="portal"
        description="Each HubSpot account has its own credentials and rate budget. Its webhooks are taken with or without them."
      />
      {error && <BadLink path="/portals" cause={error} />}
      {page && (
        <Card flush>
          <Table
            label="Portals"
            rows={await withActivity(context.db, page.items, MOST_COUNTED)}
            rowKey={({ id }) => id}
            columns={columnsFor(context.config)}
            empty={
              <EmptyState icon={Building2} title="No portal to show">
                One appears with its first webhook, or when {isAdmin ? "you connect" : "an admin connects"} it.
              </EmptyState>
            }
          />
          <Pager path="/portals" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
      {isAdmin && <ConnectCards context={context} />}
    </>
  );
}

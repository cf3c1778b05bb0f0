import { KeyRound, RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { viewerLabels } from "@/app/labels";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Progress } from "@/app/ui/progress";
import { type Column, Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Sync } from "@/lib/features/sync/get-syncs";
import { listSyncs } from "@/lib/features/sync/get-syncs";
import { getLoading } from "@/lib/features/sync/loading";
import { identifyAccessToken, listConnectedPortals } from "@/lib/hubspot/gateway";
import { pageQuery } from "@/lib/platform/page";
import { formatCount } from "@/lib/platform/words";
import type { Labels } from "@/lib/store/plain-words";
import { NewSync } from "./new-sync";
import { kindInWords, statusOf, typesInWords } from "./words";

export const metadata = { title: "Syncs" };

const columnsFor = (labels: Labels, namesPortals: boolean): Column<Sync>[] => [
  {
    header: "Sync",
    cell: (sync) => (
      <>
        <Link href={`/syncs/${sync.id}`}>{kindInWords(sync)}</Link>
        <p className="wrap-anywhere text-muted text-xs">
          {namesPortals && `Portal ${sync.portalId}: `}
          {typesInWords(sync, labels)}
        </p>
        {sync.error && <p className="wrap-anywhere text-bad text-xs">{sync.error.message}</p>}
      </>
    ),
  },
  { header: "Status", cell: (sync) => <Status of={statusOf(sync)} /> },
  {
    header: "Records read",
    wideOnly: true,
    cell({ id, status, counting, read, total }) {
      if (counting) return <span className="text-muted">Finding records…</span>;
      return status === "running" ? <Progress label={`Sync ${id}`} done={read} total={total} /> : formatCount(read);
    },
  },
  {
    header: "Repaired",
    right: true,
    wideOnly: true,
    cell: ({ kind, repaired }) => kind === "reconcile" && formatCount(repaired),
  },
  { header: "Started", cell: ({ createdAt }) => <Time at={createdAt} relative /> },
];

export default async function SyncsPage(props: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(pageQuery, { cursor: searchParams.cursor, limit: "25" });
  const [page, token, { leftOut }] = await Promise.all([
    query && listSyncs(context, query, portalId),
    identifyAccessToken(context),
    getLoading(context, portalId),
  ]);
  const connected = await listConnectedPortals(context);
  const hasCredentials = Boolean(token) || connected.length > 0;
  const syncable = connected.filter((id) => id === (portalId ?? id));
  return (
    <>
      <PageHeader
        scope="portal"
        title="Syncs"
        description="Read from HubSpot what no webhook brought. A reconcile runs by itself every hour."
      />
      {!hasCredentials && (
        <Card>
          <EmptyState icon={KeyRound} title="Syncs need a connected portal">
            <Link href="/portals">Connect a portal</Link>, or set <code>HUBSPOT_ACCESS_TOKEN</code> and restart Ratchet.
          </EmptyState>
        </Card>
      )}
      {token?.fault && <Notice tone="bad">{token.fault}</Notice>}
      {leftOut.length > 0 && <Notice tone="warn">{leftOut.join(" ")}</Notice>}
      {isAdmin && syncable.length === 1 && syncable[0] && <NewSync portalId={syncable[0]} />}
      {isAdmin && syncable.length > 1 && <Notice>To start a sync, first choose its portal in the menu.</Notice>}
      {portalId && hasCredentials && syncable.length === 0 && (
        <Notice tone="warn">
          This portal is not synced until it is <Link href={`/portals/${portalId}`}>connected</Link>.
        </Notice>
      )}
      {error && <BadLink path="/syncs" cause={error} />}
      {page && (hasCredentials || page.items.length > 0) && (
        <Card title="History" flush>
          <Table
            label="Syncs"
            rows={page.items}
            rowKey={({ id }) => id}
            columns={columnsFor(await viewerLabels(context, page.items), syncable.length !== 1)}
            empty={
              <EmptyState icon={RefreshCw} title="Nothing has been synced">
                {isAdmin ? "Start" : "An admin can start"} with a backfill, to load what was in HubSpot before the first
                webhook.
              </EmptyState>
            }
          />
          <Pager path="/syncs" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
      {page?.items.some(({ status }) => status === "running") && <AutoRefresh />}
    </>
  );
}

import { Download, SearchX } from "lucide-react";
import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { hrefOf, type PageProps, readQuery, type SearchParams } from "@/app/query";
import { requireRole } from "@/app/session";
import { Badge } from "@/app/ui/badge";
import { ButtonLink, buttonClass } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { readSearch } from "@/lib/features/search/read-search";
import { readId } from "@/lib/hubspot/ids";
import { isLogNew, listNotifications, notificationsQuery } from "@/lib/store/list-notifications";
import { refusal } from "../refusal";
import { LogFilters } from "./log-filters";
import { LogTable } from "./log-table";

export const metadata: Metadata = { title: "Log" };

export default async function LogPage(props: PageProps): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const searchParams = await props.searchParams;
  const pasted = pastedRecord(searchParams);
  if (pasted) redirect(hrefOf("/log", { ...searchParams, ...pasted }));
  const { query, error } = readQuery(notificationsQuery, { ...searchParams, limit: "50" });
  const [isNew, page] = await Promise.all([
    isLogNew(context),
    query ? listNotifications(context, query).catch(refusal) : error,
  ]);
  const { from, to, by, limit, cursor, portalId, ...traits } = query ?? {};
  const filtersOn = [from ?? to, ...Object.values(traits)].filter(Boolean).length;

  return (
    <>
      <PageHeader
        scope="portal"
        title="Log"
        description="Every distinct change that HubSpot has reported, and what became of it."
      >
        {typeof page !== "string" && page.items.length > 0 && (
          <a href={hrefOf("/log/export", { ...searchParams, cursor: undefined })} className={buttonClass()}>
            <Download aria-hidden /> Export CSV
          </a>
        )}
      </PageHeader>
      <Card>
        {/* Folded away on a phone, where the fields would fill the screen. */}
        <details className="md:details-content:[content-visibility:visible]" open={typeof page === "string"}>
          <summary className="font-medium in-open:mb-3 md:supports-[selector(::details-content)]:hidden">
            Filters {filtersOn > 0 && <Badge tone="accent">{filtersOn} on</Badge>}
          </summary>
          <LogFilters searchParams={searchParams} />
        </details>
      </Card>
      {typeof page === "string" ? (
        <Notice tone="bad">{page}</Notice>
      ) : (
        <Card flush>
          <LogTable
            context={context}
            entries={page.items}
            by={query?.by}
            empty={<Empty isNew={isNew} hasMore={page.nextCursor !== null} />}
          />
          <Pager path="/log" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
    </>
  );
}

/** The filter for a HubSpot link, or an id with separators, in “Record id”. Anything else gets that field's own error. */
function pastedRecord({ objectId }: SearchParams): SearchParams | undefined {
  if (typeof objectId !== "string" || readId(objectId)) return undefined;
  try {
    const { key, id } = readSearch(objectId);
    return key ? { ...key } : id ? { objectId: id } : undefined;
  } catch {
    return undefined;
  }
}

function Empty({ isNew, hasMore }: { isNew: boolean; hasMore: boolean }): ReactNode {
  if (isNew) {
    return (
      <EmptyState title="No notifications yet" action={<ButtonLink href="/setup">Connect HubSpot</ButtonLink>}>
        They appear here as soon as HubSpot sends them.
      </EmptyState>
    );
  }
  return (
    <EmptyState icon={SearchX} title={hasMore ? "No match so far" : "No notification matches"}>
      {hasMore
        ? "This record's timeline is long. Choose Older to look further back."
        : "Widen the time range, or clear a filter."}
    </EmptyState>
  );
}

import { Search, SearchX } from "lucide-react";
import type { Metadata } from "next";
import type { ReactNode } from "react";
import { viewerLabels } from "@/app/labels";
import { chosenPortal } from "@/app/portal";
import { hrefOf, type PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { type SearchResult, search } from "@/lib/features/search/search";
import { capitalised } from "@/lib/platform/words";
import type { Labels } from "@/lib/store/plain-words";
import { BatchTable } from "../batches/batch-table";
import { RecordLink, recordPath } from "../records/record-link";
import { refusal } from "../refusal";

export const metadata: Metadata = { title: "Search" };

type Hit = SearchResult["records"][number];

export default async function SearchPage({ searchParams }: PageProps): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const typed = String((await searchParams).q ?? "").trim();
  const portalId = await chosenPortal();
  const found = typed ? await search(context, typed, portalId).catch(refusal) : undefined;
  return (
    <>
      <PageHeader scope="portal" title="Search" />
      {found === undefined ? (
        <Card>
          <EmptyState icon={Search} title="Find a record or a batch">
            Type a name, an email address, a domain or an id above, or paste a link from HubSpot.
          </EmptyState>
        </Card>
      ) : typeof found === "string" ? (
        <Notice tone="bad">{found}</Notice>
      ) : (
        <Results {...{ typed, portalId, found }} labels={await viewerLabels(context, found.records)} />
      )}
    </>
  );
}

interface ResultsProps {
  typed: string;
  portalId?: string;
  found: SearchResult;
  labels: Labels;
}

function Results({ typed, portalId, found, labels }: ResultsProps): ReactNode {
  const { records, batches, cut, behind } = found;
  const isEmpty = records.length + batches.length === 0;
  return (
    <>
      {behind && (
        <Notice tone="warn" title="Search is catching up">
          Many records have just changed, and some cannot yet be found by name or domain. This page refreshes itself.
          <AutoRefresh seconds={2} />
        </Notice>
      )}
      {isEmpty && cut && (
        <Notice tone="warn" title="Those words are too common to try them all">
          Type more of each word, in the order that the name has them.
        </Notice>
      )}
      {isEmpty && !cut && !behind && (
        <Card>
          <EmptyState
            icon={SearchX}
            title={`Nothing was found for “${typed}”${portalId ? ` in portal ${portalId}` : ""}`}
            action={
              portalId && (
                <ButtonLink href={`${hrefOf("/search", { q: typed })}&portalId=`}>Search every portal</ButtonLink>
              )
            }
          >
            Ratchet knows a record once HubSpot has reported a change to it, and its name or address only if you
            subscribe to that property. A <Link href="/syncs">backfill</Link> loads the rest. An erased person cannot be
            found. For another value, such as a phone number, <Link href="/records">filter the records</Link>.
          </EmptyState>
        </Card>
      )}
      {records.length > 0 && (
        <Card flush title="Records" description={cut && "More may match than these. Type more to narrow them."}>
          <Table<Hit>
            label="Records"
            rows={records}
            rowKey={recordPath}
            columns={[
              {
                header: "Record",
                cell: (record) => (
                  <>
                    <RecordLink to={record} cards={records} labels={labels} />
                    <Addresses record={record} />
                  </>
                ),
              },
              { header: "Type", cell: (record) => capitalised(labels.type(record)) },
              { header: "Record ID", wideOnly: true, cell: ({ objectId }) => objectId },
              { header: "Portal", wideOnly: true, cell: ({ portalId }) => portalId },
              { header: "Status", cell: (record) => <StatusCell record={record} /> },
            ]}
          />
        </Card>
      )}
      {batches.length > 0 && (
        <Card flush title="Batches">
          <BatchTable batches={batches} />
        </Card>
      )}
    </>
  );
}

function Addresses({ record: { name, email, domain, address, secondary } }: { record: Hit }): ReactNode {
  const isOther = address !== undefined && address !== email?.trim().toLowerCase();
  return (
    <span className="wrap-anywhere block text-muted text-xs">
      {name && (email ?? domain)}{" "}
      {isOther && (
        <span className="block">
          {secondary ? "by the secondary address" : "was"} {address}
        </span>
      )}
    </span>
  );
}

function StatusCell({ record }: { record: Hit }): ReactNode {
  const { status, mergedInto } = record;
  return (
    <>
      <Status of={status} />{" "}
      {mergedInto && <Link href={recordPath({ ...record, objectId: mergedInto })}>into {mergedInto}</Link>}
    </>
  );
}

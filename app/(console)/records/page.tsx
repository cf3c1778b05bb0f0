import { SearchX } from "lucide-react";
import type { Metadata } from "next";
import type { ReactNode } from "react";
import { viewerLabels } from "@/app/labels";
import { chosenPortal } from "@/app/portal";
import { hrefOf, type PageProps, readQuery, type SearchParams } from "@/app/query";
import { requireRole } from "@/app/session";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { type Column, Table } from "@/app/ui/table";
import { Tabs } from "@/app/ui/tabs";
import { viewerZones } from "@/app/zone";
import type { Context } from "@/lib/features/feature";
import { listRecords, recordsQuery } from "@/lib/features/records/list-records";
import { readCondition } from "@/lib/features/records/read-condition";
import { listPortalIds } from "@/lib/hubspot/portals";
import { capitalised } from "@/lib/platform/words";
import { listTypes } from "@/lib/store/changes";
import { getRecordCards, type MirrorRecord } from "@/lib/store/get-record";
import { refusal } from "../refusal";
import { columnsOf, filtersOf, type ListedProperty } from "./columns";
import { KeepLooking } from "./keep-looking";
import { type ListQuery, listSchema, RecordFilters } from "./record-filters";
import { RecordLink, recordPath } from "./record-link";

export const metadata: Metadata = { title: "Records" };

const PAGE_SIZE = 50;

/** After this long a filter shows what it has found, and a page with nothing on it goes on by itself. */
const LOOK_MS = 60;

export default async function RecordsPage(props: PageProps): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(listSchema, searchParams);
  const portalId = (await chosenPortal()) ?? (await listPortalIds(context.db))[0];
  const types = portalId ? await listTypes(context.db, portalId) : [];
  const objectType = query?.objectType ?? types[0];
  return (
    <>
      <PageHeader
        scope="portal"
        title="Records"
        description={portalId && `What Ratchet holds of the active records in portal ${portalId}, lowest id first.`}
      />
      {!query ? (
        <Notice tone="bad">
          {error} <Link href="/records">Start again</Link>
        </Notice>
      ) : portalId && objectType ? (
        <List {...{ context, types, query, searchParams }} type={{ portalId, objectType }} />
      ) : (
        <Card>
          <EmptyState title="No records yet" action={<ButtonLink href="/syncs">Go to Syncs</ButtonLink>}>
            A record appears once HubSpot has reported a change to it. A backfill loads the rest.
          </EmptyState>
        </Card>
      )}
    </>
  );
}

interface ListProps {
  context: Context;
  type: { portalId: string; objectType: string };
  types: string[];
  query: ListQuery;
  searchParams: SearchParams;
}

async function List({ context, type, types, query, searchParams }: ListProps): Promise<ReactNode> {
  const { portalId, objectType } = type;
  const page = await readList(context, type, query).catch(refusal);
  const records = typeof page === "string" ? [] : page.items;
  const columns = columnsOf(objectType, records, query.property);
  const mentions = columns.flatMap(({ name }) =>
    [undefined, ...records].map((record) => ({
      ...type,
      propertyName: name,
      propertyValue: record?.properties[name]?.value,
    })),
  );
  const [labels, cards] = await Promise.all([
    viewerLabels(context, [type, ...mentions]),
    getRecordCards(context.db, records),
  ]);

  function labelOf({ name, label = name }: ListedProperty): string {
    const own = labels.property({ ...type, propertyName: name });
    return own === name ? label : own;
  }
  const columnOf = (property: ListedProperty, place: number): Column<MirrorRecord> => ({
    header: labelOf(property),
    wideOnly: place > 0 && property.name !== query.property,
    cell({ properties }) {
      const { value, withheld } = properties[property.name] ?? {};
      if (withheld) return <span className="text-muted">Withheld</span>;
      const words = value && labels.value({ ...type, propertyName: property.name }, value).slice(0, 200);
      return <span className="wrap-anywhere line-clamp-2">{words}</span>;
    },
  });

  return (
    <>
      <Tabs
        label="Object type"
        tabs={[...new Set([...types, objectType])].map((tab) => ({
          label: capitalised(labels.type({ portalId, objectType: tab })),
          href: `/records?objectType=${tab}`,
          current: tab === objectType,
        }))}
      />
      <Card>
        <RecordFilters
          type={type}
          query={query}
          usual={filtersOf(objectType).map((property) => ({ ...property, label: labelOf(property) }))}
        />
      </Card>
      {typeof page === "string" ? (
        <Notice tone="bad">{page}</Notice>
      ) : (
        <Card flush>
          <Table<MirrorRecord>
            label="Records"
            rows={records}
            rowKey={recordPath}
            columns={[
              { header: "Record", cell: (record) => <RecordLink to={record} cards={cards} labels={labels} /> },
              ...columns.map(columnOf),
              { header: "Record ID", wideOnly: true, right: true, cell: ({ objectId }) => objectId },
            ]}
            empty={<Empty searchParams={searchParams} nextCursor={page.nextCursor} />}
          />
          <Pager ascending path="/records" searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
    </>
  );
}

async function readList(
  context: Context,
  type: ListProps["type"],
  { where, property, value, cursor }: ListQuery,
): Promise<Awaited<ReturnType<typeof listRecords>> | string> {
  if (!property !== !value) return "Give both a property and its value, or neither.";
  const asked = recordsQuery.safeParse({ where, cursor, limit: PAGE_SIZE }).data;
  if (!asked) return "This link cannot be followed. Choose Clear to start again.";
  const { shown } = await viewerZones();
  const more =
    property && value ? [await readCondition(context, { ...type, propertyName: property }, value, shown)] : [];
  return listRecords(context, type, { ...asked, where: [...(asked.where ?? []), ...more] }, LOOK_MS);
}

function Empty({ searchParams, nextCursor }: { searchParams: SearchParams; nextCursor: string | null }): ReactNode {
  if (nextCursor) {
    return (
      <EmptyState title="Still looking">
        Ratchet has looked as far as record {nextCursor}.
        <KeepLooking href={hrefOf("/records", { ...searchParams, cursor: nextCursor })} />
      </EmptyState>
    );
  }
  return (
    <EmptyState icon={SearchX} title={searchParams.cursor ? "No more records match" : "No record matches"}>
      Ratchet knows only the values that HubSpot has reported, or that a backfill has loaded.
    </EmptyState>
  );
}

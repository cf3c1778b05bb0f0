import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import { erasuresQuery, listErasures } from "@/lib/features/privacy/list-erasures";
import { getStorage } from "@/lib/features/retention/storage";
import { When } from "../notifications/parts";
import { IdLink } from "../records/record-link";
import { retry } from "./actions";
import { FindPerson } from "./find-person";
import { HistorySize } from "./history-size";
import { MissingRecords } from "./missing-records";

export const metadata = { title: "Privacy" };

export default async function PrivacyPage({ searchParams }: PageProps): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const given = await searchParams;
  const { query, error } = readQuery(erasuresQuery, { limit: "25", ...given });
  const [storage, failing, page] = await Promise.all([
    getStorage(context),
    listErasures(context, { failing: true, limit: 1, portalId }),
    query && listErasures(context, query),
  ]);
  const [failure] = failing.items;

  return (
    <>
      <PageHeader scope="portal" title="Privacy" description="Who has been erased, and how long history is kept." />
      {error && <BadLink path="/privacy" cause={error} />}
      {failure && (
        <Notice tone="bad" title="An erasure is failing, so some of a person's data is still stored">
          <p className="mb-2">
            <IdLink record={failure} />: {failure.error}{" "}
            {failure.status === "pending" && (
              <>
                The next try is <Time at={failure.dueAt} relative />.
              </>
            )}
          </p>
          {isAdmin && <ActionForm action={retry} submit="Try again now" small />}
        </Notice>
      )}
      {isAdmin && <FindPerson context={context} given={given} />}
      <MissingRecords context={context} portalId={portalId} />
      {page && (
        <Card flush title="Erasures" description="Whatever arrives later about these records is scrubbed too.">
          <Table
            label="Erasures"
            rows={page.items}
            rowKey={({ id }) => id}
            columns={[
              { header: "Record", cell: (erasure) => <IdLink record={erasure} /> },
              { header: "Portal", cell: (erasure) => erasure.portalId, wideOnly: true },
              { header: "Erased", cell: ({ erasedAt }) => <When at={erasedAt} /> },
              {
                header: "Scrubbing",
                cell: ({ status, failures }) => <Status of={failures > 0 ? "failing" : status} />,
              },
            ]}
            empty={
              <EmptyState icon={ShieldCheck} title="Nobody has been erased">
                Subscribe to contact.privacyDeletion in HubSpot, and each permanent deletion there erases the contact
                here.
              </EmptyState>
            }
          />
          <Pager path="/privacy" searchParams={given} nextCursor={page.nextCursor} />
          {page.items.some(({ status }) => status === "pending") && <AutoRefresh seconds={2} />}
        </Card>
      )}
      <HistorySize {...storage} />
    </>
  );
}

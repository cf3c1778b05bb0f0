import type { ReactNode } from "react";
import { findById, Refused } from "@/app/(console)/refusal";
import { viewerLabels } from "@/app/labels";
import { hrefOf, type PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Progress } from "@/app/ui/progress";
import { Time } from "@/app/ui/time";
import type { Sync } from "@/lib/features/sync/get-syncs";
import { getSync } from "@/lib/features/sync/get-syncs";
import { REPAIR } from "@/lib/hubspot/payloads/change";
import { formatDuration, plural } from "@/lib/platform/words";
import { cancel } from "../actions";
import { kindInWords, statusOf, typesInWords } from "../words";

export const metadata = { title: "Sync" };

const BACK = { href: "/syncs", label: "Syncs" };

const FEW_PROPERTIES = 20;

export default async function SyncPage({ params }: PageProps<"id">): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const sync = await findById((await params).id, (id) => getSync(context, id));
  if (typeof sync === "string") return <Refused title="Sync not found" back={BACK} cause={sync} />;
  const { id, status, total, secondsLeft, finishedAt, portalId } = sync;
  const mentions = sync.properties.map((propertyName) =>
    sync.objectTypes.map((objectType) => ({ portalId, objectType, propertyName })),
  );
  const labels = await viewerLabels(context, [sync, ...mentions.flat()]);
  // Of several types, the first that has a label for a property names it.
  const properties = sync.properties.map(
    (name, place) => mentions[place]?.map(labels.property).find((label) => label !== name) ?? name,
  );
  return (
    <>
      <PageHeader
        title={`Sync ${id}`}
        description={kindInWords(sync)}
        badge={<Status of={statusOf(sync)} />}
        back={BACK}
      >
        {isAdmin && status === "running" && (
          <ActionForm
            action={cancel}
            values={{ id }}
            submit="Cancel the sync"
            confirm="What it has written stays. The rest is not read."
          />
        )}
      </PageHeader>
      <Card title="Progress" description="In records read from HubSpot.">
        {sync.counting && <p>Finding the records to read: {plural(total, "record")} so far.</p>}
        {!sync.counting && total > 0 && <Progress label="Records read" done={sync.read} total={total} />}
        {secondsLeft !== null && (
          <p className="text-muted">About {formatDuration(Math.max(secondsLeft, 1) * 1000)} left.</p>
        )}
        <Result sync={sync} />
        {sync.warnings.map((warning) => (
          <Notice key={warning} tone="warn" title="Something was left out">
            {warning}
          </Notice>
        ))}
      </Card>
      <Card title="Details">
        <Facts
          facts={{
            Portal: sync.portalId,
            "Object types": typesInWords(sync, labels),
            Reads: sync.properties.length > 0 && (sync.full ? "Every record" : "Records that changed"),
            Started: <Time at={sync.createdAt} />,
            Ended: finishedAt && <Time at={finishedAt} />,
          }}
        />
        {properties.length > 0 && (
          <details open={properties.length <= FEW_PROPERTIES}>
            <summary>{plural(properties.length, "property", "properties")}</summary>
            <p className="wrap-anywhere mt-1 text-muted">
              {properties.sort(new Intl.Collator("en").compare).join(", ")}
            </p>
          </details>
        )}
      </Card>
      {status === "running" && <AutoRefresh seconds={1} />}
    </>
  );
}

function Result({ sync }: { sync: Sync }): ReactNode {
  const { status, error, waiting, repaired, portalId, createdAt } = sync;
  if (error)
    return (
      <Notice tone="bad">{status === "running" ? `${error.message} The sync keeps trying.` : error.message}</Notice>
    );
  if (waiting) return <Notice>{waiting}</Notice>;
  if (repaired > 0) {
    return (
      <Notice tone="warn">
        It has repaired {plural(repaired, "change")} that no webhook brought.{" "}
        <Link href={hrefOf("/log", { portalId, changeSource: REPAIR, from: createdAt.toISOString() })}>
          See the repairs since it started
        </Link>
      </Notice>
    );
  }
  if (status === "cancelled") return <Notice tone="neutral">It was cancelled. What it had written stays.</Notice>;
  if (status !== "done" || sync.warnings.length > 0) return null;
  return (
    <Notice tone="good">{sync.kind === "backfill" ? "The records are loaded." : "No change had been missed."}</Notice>
  );
}

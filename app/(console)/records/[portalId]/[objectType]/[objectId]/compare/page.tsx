import type { ReactNode } from "react";
import { recordLabel, recordPath } from "@/app/(console)/records/record-link";
import { Refused, refusal } from "@/app/(console)/refusal";
import { RefreshButton } from "@/app/(console)/syncs/record-buttons";
import { viewerLabels } from "@/app/labels";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { Badge, type Tone } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { type Column, Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { ComparedRow, Reason, Side } from "@/lib/features/sync/compare";
import { compareWithHubSpot } from "@/lib/features/sync/compare";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { plural } from "@/lib/platform/words";
import { getRecordCards, nameOfRecord, recordKeySchema } from "@/lib/store/get-record";
import type { Labels } from "@/lib/store/plain-words";
import { Internal } from "../holdings";

const TITLE = "Compare with HubSpot";

export const metadata = { title: TITLE };

/** In the order in which they are shown. */
const GROUPS: { reason: Reason; tone: Tone; title: string; why: string }[] = [
  {
    reason: "missed",
    tone: "bad",
    title: "Missed",
    why: "No webhook brought this. A refresh or the next reconcile repairs it.",
  },
  {
    reason: "differs",
    tone: "bad",
    title: "Different",
    why: "No webhook has ever reported this, so only a sync brings it. A refresh repairs it now.",
  },
  {
    reason: "not-arrived",
    tone: "warn",
    title: "Not yet arrived",
    why: "It changed in the last few minutes, so its webhook may be on its way.",
  },
  {
    reason: "ahead",
    tone: "warn",
    title: "Newer here",
    why: "A webhook has just brought this, and HubSpot's API does not show it yet.",
  },
  {
    reason: "not-loaded",
    tone: "warn",
    title: "Not loaded",
    why: "It is older than the first webhook. A refresh or a backfill loads it.",
  },
  { reason: "same", tone: "good", title: "The same", why: "Both sides agree." },
  {
    reason: "withheld",
    tone: "neutral",
    title: "Withheld",
    why: "HubSpot marks it as sensitive, so Ratchet does not keep it.",
  },
  {
    reason: "not-subscribed",
    tone: "neutral",
    title: "Not subscribed",
    why: "Ratchet does not mirror this. To follow it, declare it in the config or subscribe to it in HubSpot.",
  },
];

/** A subject that is no property has no label, and so stays as it is. */
function columnsFor(key: RecordKey, labels: Labels): Column<ComparedRow>[] {
  const side = (propertyName: string, { value, at }: Side): ReactNode => (
    <Value value={value} at={at} words={value && labels.value({ ...key, propertyName }, value)} />
  );
  return [
    {
      header: "What",
      cell({ subject }) {
        const label = labels.property({ ...key, propertyName: subject });
        return (
          <span className="wrap-anywhere">
            {label} <Internal name={label !== subject && subject} />
          </span>
        );
      },
    },
    { header: "In Ratchet", cell: ({ subject, ours }) => side(subject, ours) },
    { header: "In HubSpot", cell: ({ subject, theirs }) => side(subject, theirs) },
  ];
}

export default async function ComparePage(
  props: PageProps<"portalId" | "objectType" | "objectId">,
): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const { query: key, error } = readQuery(recordKeySchema, await props.params);
  const comparison = key ? await compareWithHubSpot(context, key).catch(refusal) : error;
  const mentions = (typeof comparison === "string" ? [] : comparison.rows).flatMap(({ subject, ours, theirs }) =>
    [ours, theirs].map(({ value }) => ({ propertyName: subject, propertyValue: value })),
  );
  const labels = await viewerLabels(context, key ? [key, ...mentions.map((mention) => ({ ...key, ...mention }))] : []);
  const [card] = await getRecordCards(context.db, key ? [key] : []);
  const back = card
    ? { href: recordPath(card), label: nameOfRecord(card) ?? recordLabel(card, labels) }
    : { href: "/records", label: "Records" };
  if (!key || typeof comparison === "string") return <Refused title={TITLE} back={back} cause={String(comparison)} />;

  const { objectId, rows } = comparison;
  const groups = GROUPS.map((group) => ({ ...group, rows: rows.filter(({ reason }) => reason === group.reason) }));
  const agrees = groups.every(({ tone, rows }) => rows.length === 0 || tone === "good" || tone === "neutral");
  return (
    <>
      <PageHeader title={TITLE} description={`${back.label}, as HubSpot has it right now.`} back={back}>
        {isAdmin && <RefreshButton record={key} />}
      </PageHeader>
      {objectId !== key.objectId && (
        <Notice>HubSpot has merged it into {recordLabel({ ...key, objectId }, labels)}, which is compared here.</Notice>
      )}
      {agrees && <Notice tone="good">Ratchet and HubSpot agree on everything that Ratchet mirrors.</Notice>}
      {groups
        .filter(({ rows }) => rows.length > 0)
        .map(({ reason, tone, title, why, rows }) => (
          <Card
            key={reason}
            flush
            className="[&_table]:table-fixed"
            title={title}
            description={why}
            actions={<Badge tone={tone}>{plural(rows.length, "item")}</Badge>}
          >
            <Table label={title} rows={rows} rowKey={({ subject }) => subject} columns={columnsFor(key, labels)} />
          </Card>
        ))}
    </>
  );
}

function Value({ value, at, words }: Side & { words: string | null }): ReactNode {
  return (
    <>
      <div className={value === null ? "text-muted" : "line-clamp-6 wrap-anywhere"}>{words ?? "No value"}</div>
      <Internal value={words !== value && value} />
      {at && (
        <div className="text-muted text-xs">
          <Time at={at} relative />
        </div>
      )}
    </>
  );
}

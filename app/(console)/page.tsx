import type { Metadata } from "next";
import type { ReactNode } from "react";
import { z } from "zod";
import { chosenPortal } from "@/app/portal";
import { hrefOf, type PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Tabs } from "@/app/ui/tabs";
import { Time } from "@/app/ui/time";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import type { Context } from "@/lib/features/feature";
import { getBacklogAge } from "@/lib/features/intake/list-batches";
import { countFaulty, listItems } from "@/lib/features/intake/list-items";
import { batchQueue } from "@/lib/features/intake/store-batch";
import { getRecentDrift } from "@/lib/features/sync/drift";
import { REPAIR } from "@/lib/hubspot/payloads/change";
import { formatCount, formatDuration, plural } from "@/lib/platform/words";
import { countOpenFailures } from "@/lib/queue/failures";
import { countWaiting, findJobsBehind } from "@/lib/queue/waiting";
import { workInWords } from "@/lib/queue/words";
import { listNotifications, notificationsQuery } from "@/lib/store/list-notifications";
import { getTraffic } from "@/lib/store/traffic";
import { OpenAlerts } from "./alerts/open-alerts";
import { LogTable } from "./log/log-table";
import { TrafficChart } from "./traffic-chart";

export const metadata: Metadata = { title: "Overview" };

const PERIODS = {
  hour: { label: "Last hour", minutes: 60, minutesPerBar: 1 },
  day: { label: "Last 24 hours", minutes: 24 * 60, minutesPerBar: 30 },
  week: { label: "Last 7 days", minutes: 7 * 24 * 60, minutesPerBar: 180 },
};

const periodSchema = z.enum(["hour", "day", "week"]).catch("day");

export default async function OverviewPage({ searchParams }: PageProps): Promise<ReactNode> {
  const { context } = await requireRole("support");
  const chosen = periodSchema.parse((await searchParams).period);
  const period = PERIODS[chosen];
  const portalId = await chosenPortal();
  const [bars, failures, anyUnreadable, alerts, drift, latest] = await Promise.all([
    getTraffic(context, { ...period, portalId }),
    countOpenFailures(context, portalId),
    listItems(context, { only: "unreadable", portalId, limit: 1 }).then(({ items }) => items.length > 0),
    listOpenAlerts(context, portalId),
    getRecentDrift(context, portalId),
    listNotifications(context, notificationsQuery.parse({ portalId, limit: 8 })),
  ]);
  const faulty = await countFaulty(context, { portalId, from: bars[0]?.from });
  const from = bars[0]?.from.toISOString();
  const logged = bars.reduce((sum, { total, counts }) => sum + total - (counts.duplicate ?? 0), 0);
  const retries = bars.reduce((sum, bar) => sum + bar.retries, faulty.retries);

  return (
    <>
      <AutoRefresh />
      <PageHeader scope="portal" title="Overview">
        <Tabs
          label="Period"
          tabs={Object.entries(PERIODS).map(([name, { label }]) => ({
            label,
            href: hrefOf("/", { period: name }),
            current: name === chosen,
          }))}
        />
      </PageHeader>

      <section
        aria-label="Figures"
        className="grid grid-cols-2 gap-3 max-md:*:first:col-span-full md:grid-cols-6 md:*:col-span-2 md:*:nth-[n+4]:col-span-3 xl:grid-cols-5 xl:*:col-span-1!"
      >
        <Figure label="Notifications" count={logged} href={hrefOf("/log", { from })}>
          {period.label}
        </Figure>
        <Figure label="HubSpot's retries" count={retries} href={hrefOf("/batches/items", { only: "retried", from })}>
          Items it had to send again
        </Figure>
        <Figure
          label="Unreadable items"
          count={faulty.unreadable}
          href={hrefOf("/batches/items", { only: "unreadable", from })}
          alarming
        >
          {faulty.unreadable === 0 && anyUnreadable ? (
            <Link href="/batches/items?only=unreadable" className="link relative">
              There are earlier ones
            </Link>
          ) : (
            period.label
          )}
        </Figure>
        <Backlog context={context} portalId={portalId} />
        <Figure label="Open failures" count={failures} href="/failures" alarming>
          {failures > 0 ? "See the causes, and replay" : "No work awaits a replay"}
        </Figure>
      </section>

      {alerts.length > 0 && <OpenAlerts alerts={alerts} />}
      {drift && !alerts.some(({ kind }) => kind === "drift") && (
        <Notice>
          A sync found that webhooks had been missed, <Time at={drift.since} relative />. Since then syncs have repaired{" "}
          <Link href={hrefOf("/log", { changeSource: REPAIR, from: drift.since.toISOString() })}>
            {plural(drift.repairs, "change")}
          </Link>
          .
        </Notice>
      )}

      {latest.items.length === 0 ? (
        <Card>
          <EmptyState
            title={portalId ? "No notifications from this portal" : "No notifications yet"}
            action={<ButtonLink href="/setup">Connect HubSpot</ButtonLink>}
          >
            Give HubSpot this server's URL, or try <code>ratchet send</code> with a saved batch. This page updates by
            itself.
          </EmptyState>
        </Card>
      ) : (
        <>
          <Card title="Traffic by outcome">
            <TrafficChart bars={bars} />
          </Card>
          <Card flush title="Latest notifications" actions={<Link href="/log">Open the log</Link>}>
            <LogTable context={context} entries={latest.items} />
          </Card>
        </>
      )}
    </>
  );
}

async function Backlog({ context, portalId }: { context: Context; portalId?: string }): Promise<ReactNode> {
  const [waiting, behind, age] = await Promise.all([
    countWaiting(context, portalId),
    findJobsBehind(context, portalId),
    getBacklogAge(context, portalId),
  ]);
  const batches = waiting.find(({ queue }) => queue.name === batchQueue.name)?.count ?? 0;
  const others = waiting.filter(({ queue, count }) => queue.name !== batchQueue.name && count > 0);
  return (
    <Figure label="Backlog" count={batches} unit={["batch", "batches"]} href="/batches?only=waiting">
      {age > 0 && <p>The oldest has waited {formatDuration(age * 1000)}</p>}
      {others.length + behind.length === 0 ? (
        "No other work is waiting"
      ) : (
        <p className="relative flex w-fit flex-wrap items-center gap-x-2 *:py-1">
          Also
          {others.map(({ queue, count }) => (
            <Link key={queue.name} href={`/backlog/${queue.name}`}>
              {workInWords(queue, count)}
            </Link>
          ))}
          {behind.map(({ queue }) => (
            <Link key={queue.name} href={queue.page}>
              {queue.name} to update
            </Link>
          ))}
        </p>
      )}
    </Figure>
  );
}

interface FigureProps {
  label: string;
  count: number;
  unit?: [one: string, many: string];
  href: string;
  /** Whether any at all is bad news. */
  alarming?: boolean;
  children: ReactNode;
}

function Figure({ label, count, unit, href, alarming, children }: FigureProps): ReactNode {
  return (
    <div className="relative rounded-xl border bg-surface px-4 py-3 shadow-xs hover:border-edge">
      <Link href={href} className="block after:absolute after:inset-0">
        <span className="block font-medium text-muted text-xs">{label}</span>
        <span className={`font-semibold text-2xl/9 tabular-nums ${alarming && count > 0 ? "text-bad" : ""}`}>
          {formatCount(count)}
        </span>{" "}
        {unit?.[count === 1 ? 0 : 1]}
      </Link>
      <div className="text-muted text-xs">{children}</div>
    </div>
  );
}

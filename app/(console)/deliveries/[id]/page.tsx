import type { ReactNode } from "react";
import { findById, Refused } from "@/app/(console)/refusal";
import type { PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Facts } from "@/app/ui/facts";
import { Field } from "@/app/ui/fields";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Delivery } from "@/lib/features/relay/get-deliveries";
import { getDelivery } from "@/lib/features/relay/get-deliveries";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { formatDuration } from "@/lib/platform/words";
import { describeIds } from "@/lib/store/describe";
import { curl, replay } from "../../endpoints/actions";
import { ENDPOINTS, titleOf } from "../../endpoints/parts";
import { LogTable } from "../../log/log-table";
import { WorkStatus } from "../../notifications/parts";

export const metadata = { title: "Delivery" };

export default async function DeliveryPage({ params }: PageProps<"id">): Promise<ReactNode> {
  const { context, actor, isAdmin } = await requireRole("support");
  const delivery = await findById((await params).id, (id) => getDelivery(context, id));
  if (typeof delivery === "string") return <Refused title="Delivery not found" back={ENDPOINTS} cause={delivery} />;
  const { id, endpointId, status, note, retryAt } = delivery;
  const [endpoint, entries] = await Promise.all([
    getEndpoint(context, Number(endpointId), actor),
    describeIds(context.db, delivery.notificationIds),
  ]);
  const mayAct = isAdmin && endpoint.health !== "deleted";
  const sendsOldValues = status === "done" && endpoint.mode === "all";
  return (
    <>
      {status === "pending" && <AutoRefresh seconds={2} />}
      <PageHeader
        back={{ href: `/endpoints/${endpointId}`, label: titleOf(endpoint) }}
        title={`Delivery ${id}`}
        badge={<WorkStatus of={delivery} />}
        description={`To ${endpoint.url}`}
      >
        {mayAct && (
          <ActionForm
            action={replay}
            submit="Replay"
            values={{ id }}
            confirm={
              sendsOldValues &&
              "The endpoint has accepted these once, and will get them again even if they are now outdated."
            }
          />
        )}
      </PageHeader>
      {note && <Notice tone="neutral">{note}</Notice>}
      <Card>
        <Facts
          facts={{
            Created: <Time at={delivery.createdAt} />,
            "Next try, at the earliest": retryAt && <Time at={retryAt} />,
            "webhook-id": <code>{delivery.webhookId}</code>,
          }}
        />
      </Card>
      <Attempts attempts={delivery.attempts} />
      {mayAct && delivery.failures > 0 && (
        <Card title="Try it on your own machine" description="A signed command that sends what the next attempt would.">
          <ActionForm action={curl} submit="Make a curl command" variant="secondary" values={{ id }} keep>
            <Field
              className="max-w-xl"
              name="url"
              label="Send it to"
              inputMode="url"
              required
              defaultValue={endpoint.url}
              hint="Such as http://localhost:4000/hubspot. HubSpot’s signature covers the URL, so change it here."
            />
          </ActionForm>
        </Card>
      )}
      <Card
        flush
        title="Notifications"
        description={endpoint.mode === "latest" && "Each attempt leaves out those that are outdated by then."}
      >
        <LogTable context={context} entries={entries} by="occurred" />
      </Card>
    </>
  );
}

function Attempts({ attempts }: Pick<Delivery, "attempts">): ReactNode {
  return (
    <Card flush title="Attempts">
      <Table
        label="Attempts"
        rows={attempts.map((attempt, index) => ({ ...attempt, number: index + 1 })).reverse()}
        rowKey={({ number }) => number}
        columns={[
          { header: "Attempt", wideOnly: true, cell: ({ number }) => number },
          {
            header: "Result",
            cell: ({ error, status, reply }) => (
              <div className="flex flex-col gap-1.5">
                <span className={error && "text-bad"}>
                  {error?.message ?? (status ? `Accepted, with ${status}.` : "No request was made.")}
                </span>
                {reply && <pre className="wrap-anywhere max-w-2xl whitespace-pre-wrap text-muted text-xs">{reply}</pre>}
              </div>
            ),
          },
          { header: "Notifications", right: true, wideOnly: true, cell: ({ sent }) => sent ?? "–" },
          {
            header: "Took",
            right: true,
            wideOnly: true,
            cell: ({ ms }) => (ms === undefined ? "–" : formatDuration(ms)),
          },
          { header: "When", right: true, cell: ({ at }) => <Time relative at={at} /> },
        ]}
        empty={
          <EmptyState title="Not tried yet">A delivery waits while its endpoint is paused, failing or busy.</EmptyState>
        }
      />
    </Card>
  );
}

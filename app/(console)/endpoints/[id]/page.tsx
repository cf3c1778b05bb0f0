import type { ReactNode } from "react";
import { findById, Refused } from "@/app/(console)/refusal";
import { chosenPortal } from "@/app/portal";
import { hrefOf, type PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Time } from "@/app/ui/time";
import type { Endpoint } from "@/lib/features/relay/endpoint-schema";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { FILTER_LABELS, FORMATS, filterInWords, MODES } from "@/lib/features/relay/words";
import { formatDuration, plural } from "@/lib/platform/words";
import { pause, resume, sendTest } from "../actions";
import { ENDPOINTS, Health, titleOf } from "../parts";
import { Deliveries } from "./deliveries";

export const metadata = { title: "Endpoint" };

export default async function EndpointPage({ params, searchParams }: PageProps<"id">): Promise<ReactNode> {
  const { context, actor, isAdmin } = await requireRole("support");
  const portalId = await chosenPortal();
  const endpoint = await findById((await params).id, (id) => getEndpoint(context, id, actor, portalId));
  if (typeof endpoint === "string") return <Refused title="Endpoint not found" back={ENDPOINTS} cause={endpoint} />;
  const { id, health, latencyMs, nextProbeAt, oldSecretsUntil } = endpoint;
  const isWaiting = health === "failing" && nextProbeAt !== null && nextProbeAt > new Date();
  const mayChange = isAdmin && health !== "deleted";
  const filter = await filterInWords(context.db, endpoint.filter);
  return (
    <>
      <AutoRefresh />
      <PageHeader
        scope="portal"
        back={ENDPOINTS}
        title={titleOf(endpoint)}
        badge={<Health of={endpoint} />}
        description={endpoint.url}
      >
        {mayChange && (
          <>
            <ActionForm action={sendTest} submit="Send a test" values={{ id }} />
            {health === "paused" ? (
              <ActionForm action={resume} submit="Resume" variant="primary" values={{ id }} />
            ) : (
              <ActionForm action={pause} submit="Pause" values={{ id }} />
            )}
            <ButtonLink href={hrefOf("/replays", { target: "endpoints", endpointId: String(id), only: "failed" })}>
              Replay…
            </ButtonLink>
            <ButtonLink href={`/endpoints/${id}/settings`}>Settings</ButtonLink>
          </>
        )}
      </PageHeader>
      <Trouble endpoint={endpoint} />
      <Card>
        <Facts
          facts={{
            Waiting: plural(endpoint.backlog, "delivery", "deliveries"),
            "Out of retries": plural(endpoint.failed, "delivery", "deliveries"),
            "Next try, at the earliest": isWaiting && <Time relative at={nextProbeAt} />,
            "Median latency": latencyMs !== null && formatDuration(latencyMs),
            Added: <Time relative at={endpoint.createdAt} />,
            Id: id,
          }}
        />
        <hr />
        <Facts
          facts={{
            Mode: MODES[endpoint.mode],
            Format: FORMATS[endpoint.format],
            "A request holds at most": `${plural(endpoint.maxItems, "notification")}, ${plural(endpoint.maxBytes, "byte")}`,
            Filter: !Object.values(filter).some(Boolean) && "None",
            [FILTER_LABELS.objectType]: filter.objectType || null,
            [FILTER_LABELS.kind]: filter.kind || null,
            [FILTER_LABELS.propertyName]: filter.propertyName || null,
            [FILTER_LABELS.changeSource]: filter.changeSource || null,
            [FILTER_LABELS.portalId]: filter.portalId || null,
            [FILTER_LABELS.echo]: filter.echo || null,
            "Authorization header": endpoint.hasAuthorization && "Sent",
            ...Object.fromEntries(
              oldSecretsUntil.map((until, index) => [
                `${index > 0 ? `Old secret ${index + 1}` : "Old secret"} works until`,
                <Time key={until.getTime()} at={until} />,
              ]),
            ),
          }}
        />
      </Card>
      <Deliveries context={context} endpointId={id} searchParams={await searchParams} />
    </>
  );
}

function Trouble({ endpoint: { health, gone, failures } }: { endpoint: Endpoint }): ReactNode {
  switch (health) {
    case "failing":
      return (
        <Notice
          tone="bad"
          title={failures === 1 ? "Its last request failed" : `${failures} requests in a row have failed`}
        >
          It gets one request at a time, and the rest follow as soon as one succeeds. Once it is mended, send a test to
          end the wait.
        </Notice>
      );
    case "paused":
      return (
        <Notice tone="warn" title={gone ? "It answered 410 Gone, so Ratchet paused it" : undefined}>
          Its deliveries wait, for as long as it takes, until it is resumed.
        </Notice>
      );
    case "locked":
      return (
        <Notice tone="bad" title="RATCHET_SECRET no longer opens its secrets">
          Its deliveries wait. Put the earlier value back, or in its settings rotate the secret and enter any
          Authorization header again.
        </Notice>
      );
    default:
      return null;
  }
}

import { notFound } from "next/navigation";
import type { ReactNode } from "react";
import type { PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { AutoRefresh } from "@/app/ui/auto-refresh";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Field } from "@/app/ui/fields";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { Time } from "@/app/ui/time";
import { type ActivePortal, withActivity } from "@/lib/features/portals/activity";
import { listPortals } from "@/lib/features/portals/list-portals";
import { scopesLacking } from "@/lib/features/portals/scopes";
import { readId } from "@/lib/hubspot/ids";
import { formatCount } from "@/lib/platform/words";
import { purge } from "../actions";
import { budgetInWords, ConnectCards, ConnectionBadge, Latest, Scopes } from "../parts";

export const metadata = { title: "Portal" };

const CREDENTIALS = { oauth: "OAuth", token: "A static token", environment: <code>HUBSPOT_ACCESS_TOKEN</code> };

export default async function PortalPage(props: PageProps<"portalId">): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const id = readId((await props.params).portalId) ?? notFound();
  const [portal] = await withActivity(context.db, (await listPortals(context, { limit: 1 }, id)).items);
  if (!portal) notFound();
  const { isPurging } = portal;
  const awaitsBackfill = context.config.objects.length > 0 && portal.connection === "connected" && !portal.lastSyncAt;
  const lacking = scopesLacking(context.config, portal.scopes);
  return (
    <>
      <PageHeader
        title={`Portal ${id}`}
        badge={<ConnectionBadge portal={portal} />}
        back={{ href: "/portals", label: "Portals" }}
      >
        <ButtonLink href={`/log?portalId=${id}`}>Its log</ButtonLink>
        <ButtonLink href={`/syncs?portalId=${id}`}>Its syncs</ButtonLink>
      </PageHeader>
      {portal.fault && <Notice tone="bad">{portal.fault}</Notice>}
      {portal.limitedUntil && (
        <Notice tone="warn">
          HubSpot has asked for a pause. Calls go on at <Time at={portal.limitedUntil} />.
        </Notice>
      )}
      {lacking.length > 0 && (
        <Notice tone="warn" title="The config needs scopes that this portal has not granted">
          <Scopes scopes={lacking} />
          Add them to the app in HubSpot, and connect the portal again.
        </Notice>
      )}
      {portal.purgedAt && (
        <Notice tone="neutral">
          {isPurging ? "Ratchet is removing what it holds of this portal." : "Only its id and its erased ids are left."}{" "}
          Its webhooks are dropped until it is connected again.
        </Notice>
      )}
      {!portal.purgedAt && <Activity portal={portal} />}
      {isAdmin && !isPurging && <ConnectCards context={context} portalId={id} />}
      {isAdmin && !portal.purgedAt && <PurgeCard portal={portal} />}
      {(isPurging || awaitsBackfill) && <AutoRefresh />}
    </>
  );
}

function Activity({ portal }: { portal: ActivePortal }): ReactNode {
  return (
    <Card>
      <Facts
        facts={{
          Credentials: portal.credentials ? CREDENTIALS[portal.credentials] : "None, so nothing is synced",
          "Records, with deleted ones": formatCount(portal.records),
          "Last webhook": <Latest at={portal.lastWebhookAt} />,
          "Last sync": <Latest at={portal.lastSyncAt} />,
          "Calls since midnight UTC": budgetInWords(portal),
        }}
      />
      {portal.scopes && <Facts facts={{ Scopes: <Scopes scopes={portal.scopes} /> }} />}
    </Card>
  );
}

function PurgeCard({ portal: { id, credentials } }: { portal: ActivePortal }): ReactNode {
  return (
    <Card
      title="Purge"
      description="Removes all that Ratchet holds of this portal: records, history, raw items, opt-outs and credentials. It cannot be undone. Nothing changes in HubSpot."
    >
      {credentials === "environment" ? (
        <p className="text-muted">
          First unset <code>HUBSPOT_ACCESS_TOKEN</code>, and restart Ratchet.
        </p>
      ) : (
        <ActionForm action={purge} submit="Purge the portal" variant="danger" values={{ portalId: id }}>
          <Field
            name="typed"
            label={`Type ${id} to confirm`}
            className="max-w-xs"
            inputMode="numeric"
            autoComplete="off"
            required
          />
        </ActionForm>
      )}
    </Card>
  );
}

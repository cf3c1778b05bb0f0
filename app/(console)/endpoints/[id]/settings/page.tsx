import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { findById, Refused } from "@/app/(console)/refusal";
import type { PageProps } from "@/app/query";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { Card } from "@/app/ui/card";
import { Choice, Select } from "@/app/ui/fields";
import { PageHeader } from "@/app/ui/page-header";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { plural } from "@/lib/platform/words";
import { remove, rotate, save } from "../../actions";
import { EndpointFields } from "../../endpoint-fields";
import { ENDPOINTS, titleOf } from "../../parts";

export const metadata = { title: "Endpoint settings" };

const OVERLAPS = [
  ["24", "A day"],
  ["168", "A week"],
  ["1", "An hour"],
  ["0", "No time: it has leaked"],
] as const;

export default async function EndpointSettingsPage({ params }: PageProps<"id">): Promise<ReactNode> {
  const { context, actor } = await requireRole("admin");
  const endpoint = await findById((await params).id, (id) => getEndpoint(context, id, actor));
  if (typeof endpoint === "string") return <Refused title="Endpoint not found" back={ENDPOINTS} cause={endpoint} />;
  if (endpoint.health === "deleted") redirect(`/endpoints/${endpoint.id}`);
  const { id, version, backlog, oldSecretsUntil } = endpoint;
  return (
    <>
      <PageHeader back={{ href: `/endpoints/${id}`, label: titleOf(endpoint) }} title="Settings" />
      <Card
        className="max-w-3xl"
        title="Where and what"
        description="Waiting deliveries go to the new URL. A new filter applies to what arrives from now on."
      >
        <ActionForm action={save} submit="Save" values={{ id }} version={version}>
          <EndpointFields endpoint={endpoint} />
        </ActionForm>
      </Card>
      <Card
        className="max-w-3xl"
        title="Secret"
        description="Rotating makes a new secret. Let your handler accept both until the overlap ends."
      >
        <ActionForm
          action={rotate}
          submit="Rotate the secret"
          variant="secondary"
          values={{ id }}
          confirm="Once the overlap ends, a handler that knows only the old secret will refuse deliveries."
        >
          <Select
            className="max-w-xs"
            name="overlapHours"
            label="The old secret goes on working for"
            options={OVERLAPS}
          />
          {oldSecretsUntil.length > 0 && (
            <Choice
              name="endEarlier"
              label={`Also end ${plural(oldSecretsUntil.length, "earlier secret")} now`}
              hint="Otherwise each goes on working for as long as its own rotation said."
            />
          )}
        </ActionForm>
      </Card>
      <Card
        className="max-w-3xl"
        title="Delete"
        description="To stop sending without losing anything, pause it instead."
      >
        <ActionForm
          action={remove}
          submit="Delete endpoint"
          variant="danger"
          values={{ id }}
          confirm={`Nothing more will be sent to it, and ${plural(backlog, "waiting delivery", "waiting deliveries")} will be cancelled.`}
        />
      </Card>
    </>
  );
}

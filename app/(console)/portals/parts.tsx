import type { ReactNode } from "react";
import { ActionForm } from "@/app/ui/action-form";
import { Badge } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Choice, Field } from "@/app/ui/fields";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import type { ActivePortal } from "@/lib/features/portals/activity";
import { oauthScopes, redirectUrlOf } from "@/lib/features/portals/authorize";
import { clientIdOf } from "@/lib/features/portals/connect";
import { formatCount } from "@/lib/platform/words";
import { authorize, paste } from "./actions";

export function ConnectionBadge({ portal }: { portal: ActivePortal }): ReactNode {
  if (portal.isPurging) return <Badge tone="accent">Being purged</Badge>;
  if (portal.purgedAt) return <Badge>Purged</Badge>;
  if (portal.connection === "none") return <Badge>No credentials</Badge>;
  if (portal.connection === "disconnected") return <Badge tone="bad">Disconnected</Badge>;
  if (portal.fault) return <Badge tone="bad">Failing</Badge>;
  return portal.limitedUntil ? <Badge tone="warn">Rate-limited</Badge> : <Badge tone="good">Connected</Badge>;
}

export function Latest({ at }: { at: Date | null }): ReactNode {
  return at ? <Time at={at} relative /> : <span className="text-muted">None</span>;
}

export function budgetInWords({ credentials, callsToday, callsPerDay }: ActivePortal): string | null {
  return credentials && `${formatCount(callsToday)} of ${formatCount(callsPerDay)}`;
}

export function Scopes({ scopes }: { scopes: readonly string[] }): ReactNode {
  return (
    <ul className="flex flex-wrap gap-x-3 gap-y-1">
      {scopes.map((scope) => (
        <li key={scope}>
          <code>{scope}</code>
        </li>
      ))}
    </ul>
  );
}

/** The two ways to give credentials. A pasted token must be that of `portalId`, if one is given. */
export function ConnectCards({ context, portalId }: { context: Context; portalId?: string }): ReactNode {
  const hasOAuth = Boolean(clientIdOf(context.settings));
  return (
    <div className="grid items-start gap-5 lg:grid-cols-2">
      <Card title="Connect by OAuth" description="You choose the portal at HubSpot, and approve your app there.">
        {hasOAuth ? (
          <ActionForm action={authorize} submit="Connect a portal">
            <Facts
              facts={{
                "Your app's redirect URL must be": <code>{redirectUrlOf(context.settings)}</code>,
                "Its required scopes must be": <Scopes scopes={oauthScopes(context)} />,
              }}
            />
          </ActionForm>
        ) : (
          <p className="text-muted">
            Set your app's <code>HUBSPOT_CLIENT_ID</code> and <code>HUBSPOT_CLIENT_SECRET</code>, and restart Ratchet.
          </p>
        )}
      </Card>
      <Card title="Paste a token" description="It is tried with HubSpot, stored encrypted, and never shown again.">
        <ActionForm
          action={paste}
          submit="Save the token"
          variant={hasOAuth ? "secondary" : "primary"}
          values={{ portalId }}
        >
          {hasOAuth && (
            <fieldset aria-label="Kind of token" className="flex flex-wrap gap-x-6 gap-y-2">
              <Choice type="radio" name="kind" value="accessToken" label="Static access token" defaultChecked />
              <Choice type="radio" name="kind" value="refreshToken" label="OAuth refresh token" />
            </fieldset>
          )}
          <Field name="token" label="Token" type="password" autoComplete="off" required />
        </ActionForm>
      </Card>
    </div>
  );
}

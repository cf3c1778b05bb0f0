import type { Context } from "@/lib/features/feature";
import { listStoredPortals } from "@/lib/hubspot/credentials";
import { connectToHubSpot, hubspotFor, listConnectedPortals } from "@/lib/hubspot/gateway";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { within } from "@/lib/platform/durations";
import { isRatchetError } from "@/lib/platform/errors";
import { plural } from "@/lib/platform/words";
import { withAddress } from "@/lib/store/addresses";
import { SECONDARY_ADDRESSES } from "@/lib/store/secondary-addresses";

const PROPERTIES = ["email", SECONDARY_ADDRESSES];

/** The portals are asked side by side, so this is for all of them. */
const DEADLINE_MS = 12_000;

export type AddressSearch = { contacts: RecordKey[] } & (
  | { outcome: "answered"; portalIds: string[] }
  | { outcome: "no-token" }
  | { outcome: "failed"; cause: string }
);

/** The contacts that have this address in HubSpot. The mirror may hold them without it, if no webhook brought it. */
export async function askHubSpot(
  context: Context,
  email: string,
  portalId: string | undefined,
): Promise<AddressSearch> {
  const causes: string[] = [];
  const noting =
    (lead: string) =>
    (error: unknown): undefined => {
      if (!isRatchetError(error)) throw error;
      causes.push(lead + (error.code === "timed-out" ? "HubSpot did not answer in time." : error.message));
    };
  // The token's portal is not listed until HubSpot has said whose it is.
  if (!portalId) await connectToHubSpot(context).catch(noting(""));
  const candidates = portalId
    ? [portalId]
    : [
        ...new Set([
          ...(await listConnectedPortals(context)),
          ...(await listStoredPortals(context.db, "disconnected")),
        ]),
      ];
  const found = await Promise.all(
    candidates.map((id) =>
      within(DEADLINE_MS, askPortal(context, email, id)).catch(noting(candidates.length > 1 ? `Portal ${id}: ` : "")),
    ),
  );
  const contacts = found.flatMap((ofPortal) => ofPortal ?? []);
  const [cause, ...others] = causes;
  if (cause) {
    const more = others.length > 0 ? ` ${plural(others.length, "other portal")} could not be asked either.` : "";
    return { outcome: "failed", cause: cause + more, contacts };
  }
  const portalIds = candidates.filter((_, place) => found[place]);
  return portalIds.length > 0 ? { outcome: "answered", portalIds, contacts } : { outcome: "no-token", contacts };
}

/** Undefined if the portal has no credentials. */
async function askPortal(context: Context, email: string, portalId: string): Promise<RecordKey[] | undefined> {
  const given = await (await hubspotFor(context, portalId))?.readContactsByEmail(email, PROPERTIES);
  if (!given) return undefined;
  // HubSpot's idea of the same address may be wider than ours, and an erasure cannot be undone.
  const records = await withAddress(context.db, given, addressesOf, email);
  const key = { portalId, objectType: OBJECT_TYPES.contact };
  return records.flatMap(({ id, mergedIds }) => [id, ...mergedIds].map((objectId) => ({ ...key, objectId })));
}

function addressesOf({ values }: HubSpotRecord): string[] {
  return PROPERTIES.flatMap((name) => values.get(name)?.split(";") ?? []);
}

import { isRatchetError, RatchetError } from "@/lib/platform/errors";
import type { Platform } from "@/lib/platform/platform";
import { type Caller, getLimits } from "./budget";
import type { Bearer } from "./call";
import { findCredentials, listStoredPortals, type PortalCredentials, StoredBearer } from "./credentials";
import { TOKEN_REFUSED, tolerating } from "./faults";
import { HubSpot } from "./reads";
import { bearerOfToken, knownToken, portalOfToken, type Token } from "./token";

/** The gateway to the portal of HUBSPOT_ACCESS_TOKEN; undefined if that is not set. */
export async function connectToHubSpot(platform: Platform, caller?: Caller): Promise<HubSpot | undefined> {
  const token = await knownToken(platform);
  return token && hubspotFor(platform, await portalOfToken(platform, token), caller);
}

/** The gateway to a portal; undefined if it has no credentials. A disconnected portal's calls are postponed. */
export async function hubspotFor(
  platform: Platform,
  portalId: string,
  caller: Caller = "live",
): Promise<HubSpot | undefined> {
  const bearer = await findBearer(platform, portalId);
  if (!bearer) return undefined;
  return new HubSpot(portalId, { platform, portalId, bearer, limits: await getLimits(platform.db, portalId), caller });
}

async function findBearer(platform: Platform, portalId: string): Promise<Bearer | undefined> {
  const [stored, token] = await Promise.all([findCredentials(platform.db, portalId), knownToken(platform)]);
  if (stored && !(token && outranks(token, stored))) return new StoredBearer(platform, stored);
  return token && (await portalOfToken(platform, token)) === portalId ? bearerOfToken(platform, token) : undefined;
}

/** A portal may have both kinds of credentials. Those that work are used, and else the newer. */
export function outranks(token: Token, stored: PortalCredentials): boolean {
  if (token.portalId !== stored.portalId) return false;
  if (Boolean(token.refusedAt) !== Boolean(stored.disconnectedAt)) return !token.refusedAt;
  return token.firstSeenAt > stored.connectedAt;
}

/** Whose the access token is, or what is wrong with it; undefined if none is set. */
export async function identifyAccessToken(
  platform: Platform,
): Promise<{ portalId?: string; fault?: string } | undefined> {
  try {
    const hubspot = await connectToHubSpot(platform);
    const refused = (await knownToken(platform))?.refusedAt;
    return hubspot && { portalId: hubspot.portalId, fault: refused ? TOKEN_REFUSED : undefined };
  } catch (error) {
    if (!isRatchetError(error)) throw error;
    return { fault: error.message };
  }
}

/** The gateway to a portal, or an error that says how to connect it. */
export async function requireHubSpot(platform: Platform, portalId: string, caller: Caller = "sync"): Promise<HubSpot> {
  const hubspot = await hubspotFor(platform, portalId, caller);
  if (hubspot) return hubspot;
  const other = (await knownToken(platform))?.portalId;
  const message = other
    ? `HUBSPOT_ACCESS_TOKEN belongs to portal ${other}, and cannot read portal ${portalId}. Connect that under Portals.`
    : `Portal ${portalId} has no credentials. Set HUBSPOT_ACCESS_TOKEN and restart Ratchet, or connect it under Portals.`;
  throw new RatchetError("conflict", "no-hubspot-token", message);
}

/** For so long, whoever needs a new token's portal asks HubSpot for it. Later only a chore does, once a minute. */
const NEW_TOKEN_MS = 10_000;

/** The portals that have credentials, and are not disconnected. It is cheap enough for every sweep. */
export async function listConnectedPortals(platform: Platform): Promise<string[]> {
  const [stored, ofToken] = await Promise.all([
    listStoredPortals(platform.db, "connected"),
    findPortalOfToken(platform),
  ]);
  return ofToken && !stored.includes(ofToken) ? [ofToken, ...stored] : stored;
}

async function findPortalOfToken(platform: Platform): Promise<string | undefined> {
  const token = await knownToken(platform);
  if (token?.portalId) return token.portalId;
  if (!token || token.refusedAt || Date.now() > token.firstSeenAt.getTime() + NEW_TOKEN_MS) return undefined;
  const tolerated = tolerating("hubspot-token-refused", "hubspot-unavailable", "hubspot-rate-limited");
  return portalOfToken(platform, token).catch(tolerated);
}

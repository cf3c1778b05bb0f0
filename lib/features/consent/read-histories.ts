import { unavailable, verdictFor } from "@/lib/hubspot/faults";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { HubSpotRecord } from "@/lib/hubspot/replies";
import { within } from "@/lib/platform/durations";
import { isOutage, isRatchetError } from "@/lib/platform/errors";
import type { Verdict } from "@/lib/queue/settle";

/** As many as HubSpot gives in one call. */
const CONTACTS_PER_CALL = 50;
/** No call starts after the first of these, and none is waited for after the second. */
const [LAST_CALL_MS, DEADLINE_MS] = [2000, 13_000];

export interface Histories {
  /** False if the portal has no credentials, or is disconnected. */
  connected: boolean;
  /** By the id that was asked for. A contact that HubSpot no longer knows is absent. */
  contacts: Map<string, HubSpotRecord>;
  /** The contacts that could not be asked about, and what becomes of their runs. */
  unread: Set<string>;
  verdict: Verdict;
}

/** Reads contacts' histories for as long as HubSpot and the clock allow, so that no call is wasted. */
export async function readHistories(
  connect: () => Promise<HubSpot | undefined>,
  contactIds: readonly string[],
  properties: readonly string[],
): Promise<Histories> {
  const startedAt = Date.now();
  const histories: Histories = {
    connected: true,
    contacts: new Map(),
    unread: new Set(contactIds),
    verdict: { outcome: "waiting", ms: 0 },
  };
  const inTime = <Result>(call: Promise<Result>): Promise<Result> => within(startedAt + DEADLINE_MS - Date.now(), call);
  try {
    // Its one call has a deadline of its own. The rest is the database, whose silence must not be put down to HubSpot.
    const hubspot = await connect();
    if (!hubspot) return { ...histories, connected: false, unread: new Set() };
    do {
      const ids = [...histories.unread].slice(0, CONTACTS_PER_CALL);
      for (const [id, contact] of await inTime(readContacts(hubspot, ids, properties)))
        histories.contacts.set(id, contact);
      for (const id of ids) histories.unread.delete(id);
    } while (histories.unread.size > 0 && Date.now() - startedAt < LAST_CALL_MS);
    return histories;
  } catch (error) {
    if (isOutage(error)) throw error;
    if (isRatchetError(error, "hubspot-disconnected")) {
      return { ...histories, connected: false, unread: new Set() };
    }
    const timedOut = isRatchetError(error, "timed-out");
    return { ...histories, verdict: verdictFor(timedOut ? unavailable("did not answer in time") : error) };
  }
}

/** People who unsubscribe are often deleted soon after, and HubSpot gives deleted contacts only when asked for those. */
async function readContacts(
  hubspot: HubSpot,
  ids: string[],
  properties: readonly string[],
): Promise<[string, HubSpotRecord][]> {
  const options = { properties, history: properties };
  const live = await hubspot.readRecords(OBJECT_TYPES.contact, ids, options);
  const missing = ids.filter((id) => !live.has(id));
  return [...live, ...(await hubspot.readRecords(OBJECT_TYPES.contact, missing, { ...options, archived: true }))];
}

import { sql } from "drizzle-orm";
import { writes } from "@/db/schema/writes";
import { requireListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { verdictFor } from "@/lib/hubspot/faults";
import { hubspotFor } from "@/lib/hubspot/gateway";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { HubSpot } from "@/lib/hubspot/reads";
import { DAY_MS } from "@/lib/platform/durations";
import { type ErrorSummary, isRatchetError } from "@/lib/platform/errors";
import { growingWaits, type ListedQueue, waitSince } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { RECORD_PATH } from "@/lib/store/record-keys";

export const writeQueue: ListedQueue = {
  name: "writes",
  table: writes,
  page: "/failures",
  backlog: "writes",
  // A refused value may never be accepted, and an alert that stayed open for it would hide the next.
  matters: sql`(finished_at > now() - interval '24 hours') is not false`,
  retryWaits: growingWaits({ first: 1000, factor: 2, longest: 600_000, total: DAY_MS }),
  listing: {
    noun: "write",
    path: RECORD_PATH,
    members: sql`array[id]`,
  },
};

/** A call takes one type, and so does a scope. */
export function writeLaneOf({ portalId, objectType }: Pick<RecordKey, "portalId" | "objectType">): string {
  return `${portalId}/${objectType}`;
}

export const GO_ON: Verdict = { outcome: "waiting", ms: 0 };

/** An outage or a missing scope is no write's fault, so it uses up no attempt however long it lasts. */
export function awaitRepair({ code, message }: ErrorSummary, since: Date): Verdict {
  const ms = waitSince(since, { least: 1000, most: 60_000 });
  return { outcome: "waiting", ms, note: message, cause: code };
}

const NO_CREDENTIALS = { code: "no-credentials", message: "Waiting until Ratchet has credentials for this portal." };

/** Gives the verdict of `work`, or a wait if the portal cannot be written to now. */
export async function withHubSpot(
  context: Context,
  { portalId, queuedAt }: { portalId: string; queuedAt: Date },
  work: (hubspot: HubSpot) => Promise<Verdict>,
): Promise<Verdict> {
  try {
    requireListed(context.config, portalId);
    const hubspot = await hubspotFor(context, portalId);
    return hubspot ? await work(hubspot) : awaitRepair(NO_CREDENTIALS, queuedAt);
  } catch (error) {
    if (!isRatchetError(error)) throw error;
    const verdict = verdictFor(error);
    return verdict.outcome === "failed" ? awaitRepair(verdict.error, queuedAt) : verdict;
  }
}

/** The error of a wait that HubSpot has given no reason for, so that what was sent may be the cause. */
export function unansweredIn(verdict: Verdict): ErrorSummary | undefined {
  if (verdict.outcome !== "waiting") return undefined;
  const { cause: code = "", note: message = "" } = verdict;
  return /^hubspot-(unavailable|400|404)$/.test(code) ? { code, message } : undefined;
}

import { z } from "zod";
import { storable } from "@/lib/platform/storable";
import { call } from "./call";
import { scopeFor } from "./object-types";
import type { HubSpot } from "./reads";
import { type HubSpotRecord, recordsReply } from "./replies";
import { VERSION } from "./send";

export const UPDATES_PER_CALL = 100;

export const UNSUBSCRIBE_SCOPE = "communication_preferences.read_write";

export function writeScopeFor(type: string): string {
  return scopeFor(type).replace(/\.read$/, ".write");
}

export interface UpdateResult {
  /** The records that HubSpot took, as it now has them. */
  records: HubSpotRecord[];
  /** Why it refused the rest. It quotes values: store it and show it, but keep it out of logs and alerts. */
  refusal?: string;
}

const LONGEST_REASON = 500;

const reason = z
  .object({ message: z.string().min(1) })
  .transform(({ message }) => storable(message.slice(0, LONGEST_REASON)))
  .catch("It gave no reason.");

const refused = reason.transform((refusal): UpdateResult => ({ records: [], refusal }));

/** Any other error in a partial reply is HubSpot's own trouble. */
const refusedPart = z.looseObject({ category: z.enum(["VALIDATION_ERROR", "CONFLICT", "OBJECT_NOT_FOUND"]) });

const updated = z
  .looseObject({ errors: z.array(z.unknown()).nullish() })
  .transform((body) => ({ ...body, refusal: body.errors?.find((error) => refusedPart.safeParse(error).success) }))
  .pipe(recordsReply.extend({ refusal: z.unknown() }))
  .transform(
    ({ results, refusal }): UpdateResult => ({
      records: results,
      refusal: refusal ? reason.parse(refusal) : undefined,
    }),
  );

/** Sets values by record id, where null clears. One bad value refuses the whole call. */
export function updateRecords(
  hubspot: HubSpot,
  type: string,
  values: readonly { objectId: string; name: string; value: string | null }[],
): Promise<UpdateResult> {
  const inputs = [...new Set(values.map(({ objectId }) => objectId))].map((id) => ({
    id,
    properties: Object.fromEntries(values.flatMap((one) => (one.objectId === id ? [[one.name, one.value ?? ""]] : []))),
  }));
  return call(hubspot.connection, {
    path: `/crm/objects/${VERSION}/${type}/batch/update`,
    body: { inputs },
    scope: writeScopeFor(type),
    reply: updated,
    refusal: refused,
    // Someone may edit the record during the wait.
    once: true,
  });
}

/** From one email type, or with none from all email. Gives HubSpot's reason if it refuses. */
export function unsubscribe(hubspot: HubSpot, address: string, emailType?: string): Promise<string | undefined> {
  const statuses = `/communication-preferences/${VERSION}/statuses`;
  const path = `${statuses}/${encodeURIComponent(address)}`;
  const request = emailType
    ? { path, body: { subscriptionId: Number(emailType), statusState: "UNSUBSCRIBED", channel: "EMAIL" } }
    : { path: `${path}/unsubscribe-all`, query: { channel: "EMAIL" }, body: {} };
  return call<string | undefined>(hubspot.connection, {
    ...request,
    loggedPath: statuses,
    scope: UNSUBSCRIBE_SCOPE,
    reply: z.object({}).transform(() => undefined),
    refusal: reason,
  });
}

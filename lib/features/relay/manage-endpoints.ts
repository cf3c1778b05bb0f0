import { randomBytes } from "node:crypto";
import { eq, sql } from "drizzle-orm";
import { deliveries, endpoints, senders } from "@/db/schema/relay";
import { endEpisode } from "@/lib/features/alerts/episodes";
import type { Context } from "@/lib/features/feature";
import type { Actor } from "@/lib/platform/actor";
import { assertAllowedHost } from "@/lib/platform/address-guard";
import { audit } from "@/lib/platform/audit";
import { HOUR_MS } from "@/lib/platform/durations";
import { RatchetError } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import { canUnseal, seal } from "@/lib/platform/secrets";
import { assertCurrent } from "@/lib/platform/version";
import { cancel, isPending, reopen } from "@/lib/queue/queue";
import { deliveryQueue, tryNow } from "./deliveries";
import { describeEdit } from "./describe-edit";
import type { Endpoint, EndpointChanges, Filter, Issued, NewEndpoint, Rotation } from "./endpoint-schema";
import { SECRET_PREFIX } from "./endpoint-schema";
import type { EndpointRow } from "./get-endpoints";
import { getEndpoint, lockEndpoint, overlapping } from "./get-endpoints";
import { labelOf } from "./names";

type FilterColumns = Pick<
  EndpointRow,
  "portalIds" | "objectTypes" | "kinds" | "propertyNames" | "changeSources" | "echoes"
>;

/** Each adds a signature to a header, and servers limit the size of those. */
const MOST_OLD_SECRETS = 10;

export async function createEndpoint(context: Context, actor: Actor, given: NewEndpoint): Promise<Issued> {
  const { settings } = context;
  const { url, filter, authorization, secret = newSecret(), ...options } = given;
  assertAllowedHost(settings, new URL(url).hostname);
  const sealed = { secret: seal(settings, secret), authorization: authorization && seal(settings, authorization) };
  return transact(context, async (tx) => {
    const [row] = await tx
      .insert(endpoints)
      .values({ url, ...options, ...sealed, ...columnsOf(filter) })
      .returning({ id: endpoints.id });
    const id = Number(row?.id);
    await tx.insert(senders).values({ id });
    await audit(tx, actor, "Added an endpoint", `Endpoint ${labelOf({ ...given, id })}`);
    return { id, secret };
  });
}

/** Waiting deliveries go to the new URL, in the new format, mode and size. A new filter applies to what arrives from now. */
export async function updateEndpoint(
  context: Context,
  actor: Actor,
  id: number,
  changes: EndpointChanges,
): Promise<Endpoint> {
  const { version, url, filter, authorization, ...options } = changes;
  if (url) assertAllowedHost(context.settings, new URL(url).hostname);
  return change(context, actor, id, "Changed an endpoint", async (tx, row) => {
    assertCurrent(version, row.version);
    await tryNow(tx, id);
    const sealed = authorization && seal(context.settings, authorization);
    return { version: row.version + 1, url, ...options, authorization: sealed, ...(filter && columnsOf(filter)) };
  });
}

export async function pauseEndpoint(context: Context, actor: Actor, id: number): Promise<Endpoint> {
  return change(context, actor, id, "Paused an endpoint", async () => ({ paused: true }));
}

export async function resumeEndpoint(context: Context, actor: Actor, id: number): Promise<Endpoint> {
  await endEpisode(context, "endpoint-gone", String(id));
  return change(context, actor, id, "Resumed an endpoint", async (tx) => {
    await tx
      .update(deliveries)
      .set({ queuedAt: sql`now()` })
      .where(isPending(eq(deliveries.endpointId, id)));
    await tryNow(tx, id);
    return { paused: false };
  });
}

export async function rotateSecret(context: Context, actor: Actor, id: number, rotation: Rotation): Promise<Issued> {
  const { settings } = context;
  const { secret = newSecret(), overlapHours, endEarlier } = rotation;
  const until = new Date(Date.now() + overlapHours * HOUR_MS).toISOString();
  await change(context, actor, id, "Rotated an endpoint's secret", async (_, row) => {
    const oldSecrets = [
      ...(endEarlier ? [] : overlapping(row)),
      ...(overlapHours > 0 ? [{ secret: row.secret, until }] : []),
    ].filter((old) => canUnseal(settings, old.secret));
    if (oldSecrets.length > MOST_OLD_SECRETS) {
      const message = `At most ${MOST_OLD_SECRETS} old secrets work at once. End the earlier ones, or wait until one ends.`;
      throw new RatchetError("conflict", "too-many-secrets", message);
    }
    return { secret: seal(settings, secret), oldSecrets };
  });
  return { id, secret };
}

export async function deleteEndpoint(context: Context, actor: Actor, id: number): Promise<Endpoint> {
  await endEpisode(context, "endpoint-failing", String(id));
  await endEpisode(context, "endpoint-gone", String(id));
  return change(context, actor, id, "Deleted an endpoint", async (tx) => {
    await abandonDeliveries(tx, id);
    return { deletedAt: new Date(), secret: "", authorization: null, oldSecrets: [] };
  });
}

/** Cancels what a deleted endpoint has waiting, and takes what has failed off the list of failures. */
export async function abandonDeliveries(tx: Transaction, id: number): Promise<void> {
  await reopen(tx, deliveryQueue, sql`endpoint_id = ${id} and failures > 0`);
  await cancel(tx, deliveryQueue, sql`endpoint_id = ${id}`, "Its endpoint was deleted.");
}

async function change(
  context: Context,
  actor: Actor,
  id: number,
  action: string,
  work: (tx: Transaction, row: EndpointRow) => Promise<Partial<EndpointRow>>,
): Promise<Endpoint> {
  await transact(context, async (tx) => {
    const before = await lockEndpoint(tx, id);
    const values = await work(tx, before);
    const [row] = await tx.update(endpoints).set(values).where(eq(endpoints.id, id)).returning();
    if (row) {
      const edits = await describeEdit(tx, before, row);
      await audit(tx, actor, action, [`Endpoint ${labelOf(row)}`, ...edits].join("; "));
    }
    tx.wake(deliveryQueue.name, String(id));
  });
  return getEndpoint(context, id, actor);
}

function columnsOf({ portalId, objectType, kind, propertyName, changeSource, echo = true }: Filter): FilterColumns {
  // Whoever lists properties wants their changes, whichever other kinds they name.
  const needsChanges = propertyName.length > 0 && kind.length > 0 && !kind.includes("propertyChange");
  return {
    portalIds: portalId,
    objectTypes: objectType,
    kinds: needsChanges ? ["propertyChange", ...kind] : kind,
    propertyNames: propertyName,
    changeSources: changeSource,
    echoes: echo,
  };
}

function newSecret(): string {
  return SECRET_PREFIX + randomBytes(24).toString("base64");
}

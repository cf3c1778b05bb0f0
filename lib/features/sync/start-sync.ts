import { and, eq } from "drizzle-orm";
import { z } from "zod";
import { syncKinds, syncs } from "@/db/schema/sync";
import { requireListed } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { requireHubSpot } from "@/lib/hubspot/gateway";
import { OBJECT_TYPES, objectTypeSchema, typeInWords } from "@/lib/hubspot/object-types";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { RatchetError } from "@/lib/platform/errors";
import { lockNamed, type Transaction, transact } from "@/lib/platform/platform";
import { cancel, isPending } from "@/lib/queue/queue";
import type { Sync, SyncOrder, SyncRow } from "./get-syncs";
import { getSync } from "./get-syncs";
import { refuseIfEmpty } from "./plan-sync";
import { syncQueue } from "./queues";

/** HubSpot's internal names are in lower case, and its labels are not. */
const propertyName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[\w.-]{1,255}$/, {
    error: ({ input }) => `"${String(input).slice(0, 50)}" is not a property's internal name, such as lifecyclestage`,
  });

export const syncRequestSchema = z.object({
  kind: z.string().trim().toLowerCase().pipe(z.enum(syncKinds)).describe("backfill or reconcile"),
  objectType: objectTypeSchema.nullish().describe("By default, each type that is declared or that the mirror has seen"),
  properties: z
    .array(propertyName)
    .max(1000)
    .nullish()
    .describe("By default, those that are declared or that the mirror has seen"),
  full: z.boolean().optional().describe("Makes a reconcile read every record, not only those that have changed"),
});

export type SyncRequest = z.infer<typeof syncRequestSchema>;

/** If the same backfill is running already, that one is returned. */
export async function startSync(context: Context, actor: Actor, portalId: string, request: SyncRequest): Promise<Sync> {
  requireListed(context.config, portalId);
  await requireHubSpot(context, portalId);
  const properties = request.properties?.length ? [...new Set(request.properties)].sort() : null;
  // Properties belong to one type, and most often to contacts.
  const objectType = request.objectType ?? (properties && OBJECT_TYPES.contact);
  const order = { portalId, kind: request.kind, scheduled: false, full: request.full ?? false, objectType, properties };
  await refuseIfEmpty(context, order);
  const id = await transact(context, async (tx) => {
    const running = await findSameBackfill(tx, order);
    if (running) return running;
    const added = await addSync(tx, order);
    const scope = [`portal ${portalId}`, objectType && typeInWords(objectType)].filter(Boolean).join(", ");
    await audit(tx, actor, `Started a ${request.kind}`, `Sync ${added} (${scope})`);
    return added;
  });
  return getSync(context, id);
}

export async function addSync(tx: Transaction, sync: SyncOrder & Partial<SyncRow>): Promise<number> {
  const [added] = await tx
    .insert(syncs)
    .values({ ...sync, background: true })
    .returning({ id: syncs.id });
  tx.wake(syncQueue.name, sync.portalId);
  return Number(added?.id);
}

/** Until the transaction ends, no other gets an answer about this portal. */
export async function findSameBackfill(tx: Transaction, order: SyncOrder): Promise<number | undefined> {
  const { portalId, kind, objectType, properties } = order;
  if (kind !== "backfill") return undefined;
  await lockNamed(tx, "backfills", portalId);
  const running = await tx
    .select()
    .from(syncs)
    .where(isPending(and(eq(syncs.portalId, portalId), eq(syncs.kind, kind))));
  return running.find(
    (sync) =>
      sync.objectType === objectType && String(sync.properties) === String(properties) && !sync.plans?.[0]?.topUp,
  )?.id;
}

/** What it has written stays. */
export async function cancelSync(context: Context, actor: Actor, id: number): Promise<Sync> {
  await transact(context, async (tx) => {
    if (await cancel(tx, syncQueue, eq(syncs.id, id))) await audit(tx, actor, "Cancelled a sync", `Sync ${id}`);
  });
  const sync = await getSync(context, id);
  if (sync.status !== "cancelled") throw new RatchetError("conflict", "sync-ended", `Sync ${id} has already ended.`);
  return sync;
}

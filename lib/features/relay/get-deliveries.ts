import { and, eq, gt, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import { workStatus } from "@/db/schema/jobs";
import { deliveries } from "@/db/schema/relay";
import type { Context } from "@/lib/features/feature";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { noSuch } from "@/lib/platform/errors";
import { inWindow, newest, type Page, type PageWindow, pageQuery, readPage } from "@/lib/platform/page";
import { transact } from "@/lib/platform/platform";
import { exchangeSchema } from "@/lib/platform/post";
import { inPortal } from "@/lib/queue/queue";
import { deliveryQueue, reopenDeliveries } from "./deliveries";
import { lockEndpoint } from "./get-endpoints";
import { labelOf } from "./names";

const attemptSchema = exchangeSchema
  .omit({ retryAfterMs: true })
  .partial()
  .extend({
    at: z.iso.datetime(),
    sent: z.number().optional().describe("How many notifications it carried; missing if no request was made"),
  });

export const deliverySchema = z.object({
  id: z.string(),
  endpointId: z.string(),
  webhookId: z.string(),
  status: z.enum(workStatus.enumValues),
  note: z.string().nullable(),
  failures: z.number().describe("Failed attempts in a row"),
  createdAt: z.date(),
  retryAt: z.date().nullable().describe("The earliest time of its next attempt, after a failure"),
  notificationIds: z.array(z.string()),
  attempts: z.array(attemptSchema),
});
export type Delivery = z.infer<typeof deliverySchema>;

export const deliveriesQuery = pageQuery.extend({
  only: z.enum(["waiting", "failed"]).optional().describe("failed: those whose latest attempt failed"),
  portalId: hubspotIdSchema.optional(),
});

const ONLY = { waiting: eq(deliveries.status, "pending"), failed: gt(deliveries.failures, 0) };

export async function listDeliveries(
  context: Context,
  endpointId: number,
  query: z.infer<typeof deliveriesQuery>,
): Promise<Page<Delivery>> {
  const where = and(
    eq(deliveries.endpointId, endpointId),
    query.only && ONLY[query.only],
    inPortal(deliveryQueue, query.portalId),
  );
  return readPage(query, (window) => selectDeliveries(context, window, where));
}

export async function getDelivery(context: Context, id: number): Promise<Delivery> {
  const [delivery] = await selectDeliveries(context, newest(1), eq(deliveries.id, id));
  return delivery ?? noSuch("delivery", id);
}

async function selectDeliveries({ db }: Context, window: PageWindow, where?: SQL): Promise<Delivery[]> {
  const rows = await inWindow(db.select().from(deliveries), deliveries.id, window, where);
  return rows.map((row) =>
    deliverySchema.parse({
      ...row,
      id: String(row.id),
      endpointId: String(row.endpointId),
      webhookId: `msg_${row.webhookId}`,
      retryAt: row.status === "pending" && row.failures > 0 && !row.claim ? row.dueAt : null,
      notificationIds: row.notificationIds.map(String),
      attempts: row.attempts.map(({ at, error, detail }) => ({ at, error, ...detail })),
    }),
  );
}

/** Sends a delivery again now. One that was accepted gets a new `webhook-id`, or the handler would drop it as a repeat. */
export async function replayDelivery(context: Context, actor: Actor, id: number): Promise<Delivery> {
  const { endpointId } = await getDelivery(context, id);
  await transact(context, async (tx) => {
    const endpoint = await lockEndpoint(tx, Number(endpointId));
    const it = eq(deliveries.id, id);
    await tx
      .update(deliveries)
      .set({ webhookId: sql`gen_random_uuid()` })
      .where(and(it, eq(deliveries.status, "done")));
    await reopenDeliveries(tx, it);
    await audit(tx, actor, "Replayed a delivery", `Delivery ${id} to endpoint ${labelOf(endpoint)}`);
    tx.wake(deliveryQueue.name, endpointId);
  });
  return getDelivery(context, id);
}

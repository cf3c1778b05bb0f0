import { sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { notifications } from "@/db/schema/notifications";
import { deliveries } from "@/db/schema/relay";
import type { Context } from "@/lib/features/feature";
import { transact } from "@/lib/platform/platform";
import type { Exchange } from "@/lib/platform/post";
import type { Claim } from "@/lib/queue/queue";
import type { Verdict } from "@/lib/queue/settle";
import { settle } from "@/lib/queue/settle";
import { concernsErased } from "@/lib/store/erased";
import { holdOffErasure } from "@/lib/store/locks";
import type { Outgoing } from "./body";
import { bodyOf, pack } from "./body";
import { deliveryQueue } from "./deliveries";
import type { EndpointRow } from "./get-endpoints";
import { isRefusal } from "./refusals";
import { sendSigned } from "./send";
import type { Sendable, SendableReader } from "./sendable";
import { NOTHING_LEFT } from "./sendable";
import type { Place } from "./split-delivery";
import { splitDelivery } from "./split-delivery";

export interface Tried {
  id: number;
  portalId: string;
  sent: number;
  /** Missing if there was nothing left to send, or too much. */
  exchange?: Exchange;
  /** If it has to be split, the notifications of each part but the first. */
  moved?: number[][];
}

/** Sends the claimed deliveries side by side. No connection to the database is held meanwhile. */
export async function attempt(
  context: Context,
  endpoint: EndpointRow,
  claim: Claim,
  readSendable: SendableReader,
): Promise<Tried[]> {
  const sendable = await readSendable(endpoint, claim.ids);
  return Promise.all(sendable.map((delivery) => tryOne(context, endpoint, delivery)));
}

async function tryOne({ settings }: Context, endpoint: EndpointRow, delivery: Sendable): Promise<Tried> {
  const { id, webhookId, portalId, items } = delivery;
  const idsOf = (part: Outgoing[]): number[] => part.map((item) => item.id);
  const [first, ...rest] = pack(endpoint, portalId, items);
  if (!first) return { id, portalId, sent: 0 };
  if (rest.length > 0) return { id, portalId, sent: 0, moved: rest.map(idsOf) };

  const texts = items.map(({ text }) => text);
  const exchange = await sendSigned(settings, endpoint, webhookId, bodyOf(endpoint.format, portalId, texts));
  const moved = isRefusal(exchange) && items.length > 1 ? [idsOf(items.slice(items.length >> 1))] : undefined;
  return { id, portalId, sent: items.length, exchange, moved };
}

/**
 * Settles or splits what was tried. A reply may quote a person who was erased while it was on its way, after the
 * erasure looked for such replies.
 */
export async function recordAttempt(context: Context, claim: Claim, tried: Tried[], partsGoTo: Place): Promise<void> {
  const { db } = context;
  const verdicts = (unsafe: number[]): [number, Verdict][] =>
    tried.map((one) => [one.id, verdictOf(one, !unsafe.includes(one.id))]);
  if (!tried.some(({ exchange, moved }) => exchange?.reply || moved)) return settle(db, claim, verdicts([]));

  await transact(context, async (tx) => {
    if (tried.some(({ moved }) => moved)) {
      for (const feature of context.features) await feature.beforeSplit?.(tx, deliveryQueue, claim.ids);
    }
    await holdOffErasure(
      tx,
      tried.map(({ portalId }) => portalId),
    );
    const unsafe = await tx.execute<{ id: string }>(sql`
      select id from ${deliveries} where id = any(${arrayOf(claim.ids, "bigint")}) and exists (
        select from ${notifications} as item where item.id = any(notification_ids) and ${concernsErased} offset 0)`);
    await settle(tx, claim, verdicts(unsafe.map(({ id }) => Number(id))));
    // The last first, so that parts which go to the front end up in the order of their deliveries.
    for (const { id, moved } of tried.toReversed()) {
      if (!moved) continue;
      const added = await splitDelivery(tx, id, moved, partsGoTo);
      for (const feature of context.features) await feature.afterSplit?.(tx, deliveryQueue, id, added);
    }
  });
}

function verdictOf({ sent, exchange, moved }: Tried, keepReply: boolean): Verdict {
  if (!exchange) return moved ? { outcome: "waiting", ms: 0 } : { outcome: "skipped", note: NOTHING_LEFT };
  const { ms, status, reply, error, retryAfterMs } = exchange;
  const detail = { sent, ms, ...(status && { status }), ...(keepReply && reply && { reply }) };
  return error ? { outcome: "failed", error, detail, notBeforeMs: retryAfterMs } : { outcome: "done", detail };
}

import { and, type SQL, sql } from "drizzle-orm";
import type { Database } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { notifications } from "@/db/schema/notifications";
import { deliveries } from "@/db/schema/relay";
import { withholdSensitiveFields } from "@/lib/features/definitions/sensitive";
import type { Fields } from "@/lib/hubspot/payloads/fields";
import { isPending } from "@/lib/queue/queue";
import { isOffLimits } from "@/lib/store/erased";
import { type Outgoing, textOf } from "./body";
import type { EndpointRow } from "./get-endpoints";
import { itemReader } from "./original-items";
import { findOutdated } from "./outdated";

export interface Sendable {
  id: number;
  webhookId: string;
  portalId: string;
  /** The notifications to send at this attempt, in order of occurrence. */
  items: Outgoing[];
}

export const NOTHING_LEFT = "Nothing was left to send: its notifications were outdated, or about erased records.";

const MOST_ITEMS_AHEAD = 3000;

/** Gives what these deliveries should carry now. */
export type SendableReader = (endpoint: EndpointRow, ids: number[]) => Promise<Sendable[]>;

/**
 * For whoever has an endpoint's sender. Reading items and finding the outdated ones costs about as much for one delivery
 * as for several, so it does both for the next ones too, and the further ahead the more of the last reading was used.
 *
 * Old news still cannot follow new: a reading serves each of its deliveries once, and ends at the first that it lacks,
 * so all that is sent meanwhile was in the log when it was made. Erasure and withholding are checked at each attempt,
 * and so is `where`: a delivery that no longer passes it is left out.
 */
export function sendableReader(db: Database, where?: SQL): SendableReader {
  const readItems = itemReader(db);
  let reading = { version: 0, unused: new Map<number, number[]>(), used: 0, originals: new Map<number, Fields>() };

  async function read(endpoint: EndpointRow, ids: number[]): Promise<typeof reading> {
    const ahead = Math.min(2 * reading.used, Math.floor(MOST_ITEMS_AHEAD / endpoint.maxItems));
    const next = sql`
      select id from ${deliveries} where ${isPending(sql`endpoint_id = ${endpoint.id}`)} and due_at <= now()
      order by background, due_at, id limit ${ahead}`;
    const rows = await db
      .select({ id: deliveries.id, members: deliveries.notificationIds })
      .from(deliveries)
      .where(sql`id = any(${arrayOf(ids, "bigint")} || array(${next}))`);
    const members = rows.flatMap((row) => row.members);
    const [originals, outdated] = await Promise.all([
      readItems(members),
      endpoint.mode === "latest" ? findOutdated(db, endpoint.id, members) : [],
    ]);
    for (const id of outdated) originals.delete(id);
    return { version: endpoint.version, unused: new Map(rows.map((row) => [row.id, row.members])), used: 0, originals };
  }

  return async (endpoint, ids) => {
    if (reading.version !== endpoint.version || ids.some((id) => !reading.unused.has(id))) {
      reading = await read(endpoint, ids);
    }
    const { unused, originals } = reading;
    const items = ids.flatMap((id) => unused.get(id) ?? []).flatMap<Fields>((id) => originals.get(id) ?? []);
    for (const id of ids) unused.delete(id);
    reading.used += ids.length;
    const [rows] = await Promise.all([listAllowed(db, ids, where), withholdSensitiveFields(db, items)]);
    return rows.map(({ itemIds, ...delivery }) => ({
      ...delivery,
      items: itemIds.flatMap((id) => {
        const original = originals.get(id);
        return original ? [{ id, text: textOf(original) }] : [];
      }),
    }));
  };
}

/** This comes after the reading of the originals, so that one which an erasure has redacted is also known to be erased. */
function listAllowed(
  db: Database,
  ids: number[],
  where?: SQL,
): Promise<(Omit<Sendable, "items"> & { itemIds: number[] })[]> {
  const itemIds = sql<number[]>`to_json(array(
    select item.id from ${notifications} as item
    where item.id = any(deliveries.notification_ids) and not ${isOffLimits} order by item.occurred_at, item.id))`;
  return db
    .select({ id: deliveries.id, webhookId: deliveries.webhookId, portalId: deliveries.portalId, itemIds })
    .from(deliveries)
    .where(and(sql`${deliveries.id} = any(${arrayOf(ids, "bigint")})`, where))
    .orderBy(deliveries.id);
}

import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, names } from "@/db/fragments";
import { notifications } from "@/db/schema/notifications";
import { deliveries, endpoints } from "@/db/schema/relay";
import type { Context, DataSubject, Erasure, Exported, Pruning } from "@/lib/features/feature";
import { isUnfinished } from "@/lib/queue/queue";
import { scrubAttempts } from "@/lib/queue/scrub-texts";
import { RECORD_KEY } from "@/lib/store/facts";
import type { Erasing } from "@/lib/store/locks";
import { IDS_PER_BATCH, inBatch } from "@/lib/store/notification";
import { KEY, PERSON } from "@/lib/store/record-keys";
import { holds, holdsAny } from "./deliveries";

const batchSize = sql.raw(String(IDS_PER_BATCH));

/** The condition that a delivery holds a notification of the batch `batch`. */
const holdsPartOfBatch = sql`int8range(first_id, last_id, '[]') && int8range(batch.id * ${batchSize}, (batch.id + 1) * ${batchSize})
  and exists (select from unnest(notification_ids) as held (id) where ${inBatch(sql`held.id`, sql`batch.id`)})`;

/** An endpoint in mode `latest` is spared an old value only while the log has the newer one. */
function batchesThatSupersede(cutOff: SQL): SQL {
  return sql`
    select distinct rival.id / ${batchSize} from (
      select ${names(RECORD_KEY, "item")}, min(occurred_at) as since from ${deliveries}, lateral (
        select * from ${notifications} where id = any(notification_ids) offset 0) as item
      where (deliveries.status = 'pending' or deliveries.failures > 0) and item.received_at < ${cutOff} + interval '1 day'
        and endpoint_id in (select id from ${endpoints} where mode = 'latest')
      group by 1, 2, 3) as person,
    lateral (select id from ${notifications} where (${KEY}) = (${PERSON}) and occurred_at >= since offset 0) as rival`;
}

type Reply = { deliveryId: string; text: string | null };

function repliesTo(db: Queryable, ids: readonly number[]): Promise<Reply[]> {
  return db.execute<Reply>(sql`
    select id::text as "deliveryId", case when not exists (
        select from unnest(notification_ids) as held (id) where held.id <> all(${arrayOf(ids, "bigint")})
      ) then reply #>> '{}' end as text
    from ${deliveries}, jsonb_path_query(attempts, '$[*].detail.reply') as reply
    where ${holdsAny(ids)} order by id`);
}

export async function exportDeliveries({ db }: Context, { notificationIds }: DataSubject): Promise<Exported> {
  const rows = await db.execute<{ id: string }>(sql`
    select wanted.id, array(
      select distinct substring(url from '//(?:[^/@]*@)?([^/?#]+)') from ${deliveries}
      join ${endpoints} on endpoints.id = endpoint_id where ${holds(sql`wanted.id`)}) as "relayedTo"
    from unnest(${arrayOf(notificationIds, "bigint")}) as wanted (id)`);
  return { notifications: rows, sections: { replies: await repliesTo(db, notificationIds) } };
}

/** Only replies go: a delivery's errors are Ratchet's own words. */
export function eraseReplies(tx: Erasing, { itemIds, keptIds }: Erasure): Promise<void> {
  const answered = sql`${holdsAny([...itemIds, ...keptIds])} and attempts @? '$[*].detail.reply'`;
  return scrubAttempts(tx, deliveries, answered, () => false);
}

export const deliveryPruning: Pruning = {
  part: "deliveries",
  needsBatch: (cutOff) => sql`exists (select from ${deliveries} where ${holdsPartOfBatch} and ${isUnfinished} offset 0)
    or batch.id in (${batchesThatSupersede(cutOff)})`,
  // A delivery goes with the first of its notifications: after that, no erasure could find its reply.
  async deleteBatches(tx, batchIds) {
    await tx.execute(sql`
      delete from ${deliveries} where id = any(array(
        select delivery.id from unnest(${arrayOf(batchIds, "bigint")}) as batch (id),
          lateral (select id from ${deliveries} where ${holdsPartOfBatch} offset 0) as delivery))`);
  },
};

import { sql } from "drizzle-orm";
import { batches, faultyItems } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { MENTIONS_OF_ID } from "@/lib/features/privacy/mentions";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { isPending } from "@/lib/queue/queue";
import { contactsWithAddress } from "@/lib/store/addresses";
import { batchIdOf } from "@/lib/store/notification";
import { recordRows } from "@/lib/store/record-keys";
import { mergeChains } from "@/lib/store/related";

/** What HubSpot has sent that is not in the mirror, and so may make a page about a record untrue. */
export interface LeftOut {
  /** The latest batches with an item about it that could not be read or written. */
  batchIds: number[];
  /** Batches of its portal have been waiting to be read. Any of them may be about it. */
  isBehind: boolean;
}

const LATEST_ITEMS = 20;

/** Of a record and those merged with it, or of the contacts that have had an address. */
export async function findLeftOut(
  { db }: Context,
  whose: RecordKey | { portalId: string; email: string },
): Promise<LeftOut> {
  const { portalId } = whose;
  const starts =
    "email" in whose
      ? sql`(${contactsWithAddress(sql`ratchet.normal_address(${whose.email})`, sql`${portalId}::bigint`)}) as holder`
      : recordRows([whose]);
  const [items, waiting] = await Promise.all([
    db.execute<{ id: string }>(sql`
      select distinct id from (${mergeChains(starts, "both ways")}) as person, lateral (
        select id from (${MENTIONS_OF_ID}) as mention join ${faultyItems} on id = item_id offset 0) as item
      order by id desc limit ${LATEST_ITEMS}`),
    db.execute(sql`
      select from ${batches} where ${isPending(sql`size is null and lane in (0, ${portalId})`)}
        and not background and received_at < now() - interval '10 s' limit 1`),
  ]);

  const batchIds = new Set(items.map(({ id }) => batchIdOf(Number(id))).toReversed());
  return { batchIds: [...batchIds], isBehind: waiting.length > 0 };
}

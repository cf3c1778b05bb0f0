import { sql } from "drizzle-orm";
import { refreshes, syncs } from "@/db/schema/sync";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { HOUR_MS } from "@/lib/platform/durations";
import type { Transaction } from "@/lib/platform/platform";
import { growingWaits, type ListedQueue, type Queue, reopened } from "@/lib/queue/queue";
import { KEY, RECORD_PATH, recordRows } from "@/lib/store/record-keys";

const retryWaits = growingWaits({ first: 1000, factor: 2, longest: 600_000, total: 3 * HOUR_MS });

export const syncQueue: Queue = {
  name: "syncs",
  page: "/syncs",
  punctual: true,
  // A sync cannot be replayed, so its failure stands until another succeeds, or for a day.
  matters: sql`coalesce(finished_at, now()) > now() - interval '1 day' and not exists (
    select from ${syncs} as later where later.portal_id = syncs.portal_id and later.id > syncs.id and later.status = 'done')`,
  table: syncs,
  retryWaits,
};

export const refreshQueue: ListedQueue = {
  name: "refreshes",
  page: "/failures",
  listing: {
    noun: "refresh",
    path: RECORD_PATH,
    members: sql`array[id]`,
  },
  table: refreshes,
  retryWaits,
};

export async function queueRefreshes(
  tx: Transaction,
  records: readonly RecordKey[],
  background = false,
): Promise<void> {
  if (records.length === 0) return;
  await tx.execute(sql`
    insert into ${refreshes} (${KEY}) select * from ${recordRows(records)} on conflict (${KEY}) do update set ${reopened(background)}`);
  tx.wake(refreshQueue.name);
}

import { sql } from "drizzle-orm";
import {
  missingRecords,
  polledRecords,
  polls,
  refreshes,
  schedules,
  syncCoverage,
  syncRecords,
  syncs,
} from "@/db/schema/sync";
import type { Context, Erasure, Feature } from "@/lib/features/feature";
import { connectToHubSpot } from "@/lib/hubspot/gateway";
import type { Chore } from "@/lib/queue/job";
import type { Erasing } from "@/lib/store/locks";
import { KEY, recordRows } from "@/lib/store/record-keys";
import { syncsJob } from "./job";
import { pollsJob } from "./poll";
import { queueRefreshes } from "./queues";
import { refreshesJob } from "./refresh";
import { schedulesJob } from "./schedule";
import { dropEndedWorkLists } from "./work-list";

/** Finds out whose the configured token is, if HubSpot could not say so at first. */
export const identifyToken: Chore<Context> = {
  name: "identify-token",
  everyMs: 60_000,
  async run(context) {
    await connectToHubSpot(context, "sync");
    return "done";
  },
};

export const syncFeature: Feature = {
  tables: [
    { tables: [refreshes], erase: dropRefreshes, prune: "kept", purge: "by-portal" },
    {
      tables: [syncs, syncCoverage, missingRecords, schedules, polls, polledRecords],
      erase: "holds-no-values",
      prune: "kept",
      purge: "by-portal",
    },
    {
      tables: [syncRecords],
      erase: "holds-no-values",
      prune: "kept",
      // Put this way, it still holds once the sync has gone.
      purge: { where: (portalId) => sql`sync_id not in (select id from ${syncs} where portal_id <> ${portalId})` },
    },
  ],
  jobs: [syncsJob, refreshesJob, schedulesJob, pollsJob],
  chores: [identifyToken, dropEndedWorkLists],
  afterMirror: (tx, _, { unsure }) => queueRefreshes(tx, unsure),
};

async function dropRefreshes(tx: Erasing, { records }: Erasure): Promise<void> {
  await tx.execute(sql`delete from ${refreshes} where (${KEY}) in (select * from ${recordRows(records)})`);
}

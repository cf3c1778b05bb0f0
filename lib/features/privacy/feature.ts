import { mentions } from "@/db/schema/privacy";
import type { Feature } from "@/lib/features/feature";
import { erasuresJob } from "./erasure-job";
import { widenErasures } from "./mark-erased";
import { deleteMentions, forgetMentions, narrowMentions, noteMentions, pruneMentions } from "./mentions";

export const privacyFeature: Feature = {
  tables: [
    {
      tables: [mentions],
      erase: forgetMentions,
      prune: { part: "batches", deleteBatches: pruneMentions },
      purge: { deleteItems: deleteMentions },
    },
  ],
  jobs: [erasuresJob],
  afterMirror: (tx, _, written) => widenErasures(tx, written),
  afterBatches: (tx, _, batches) => noteMentions(tx, batches),
  afterWithholding: narrowMentions,
};

import {
  customTypes,
  definitionReads,
  definitions,
  emailTypes,
  linkTypes,
  owners,
  stages,
} from "@/db/schema/definitions";
import type { Feature } from "@/lib/features/feature";
import { emptySensitiveValues } from "./empty-values";
import { definitionsJob } from "./job";
import { EMPTYING, withholdInFaults, withholdSensitive } from "./sensitive";

export const definitionsFeature: Feature = {
  tables: [
    {
      tables: [definitions, owners, stages, customTypes, linkTypes, emailTypes, definitionReads],
      erase: "holds-no-values",
      prune: "kept",
      purge: "by-portal",
    },
  ],
  jobs: [definitionsJob],
  chores: [{ name: EMPTYING, everyMs: 60_000, run: emptySensitiveValues }],
  beforeLog: withholdSensitive,
  afterBatches: withholdInFaults,
};

import { z } from "zod";
import { ownIdSchema, textSchema } from "@/lib/platform/schemas";
import { selectionSchema } from "@/lib/queue/failures";
import { forwards, rangeFields, traitFields } from "@/lib/store/log-filter";

/** A time range of the log. Unknown fields are refused, since a misspelt filter would replay far more than was meant. */
export const rangeSchema = z
  .strictObject({
    from: rangeFields.from.unwrap(),
    to: rangeFields.to.unwrap(),
    by: rangeFields.by,
    target: z.enum(["processors", "endpoints"], "must be processors or endpoints"),
    processor: textSchema.optional(),
    endpointId: ownIdSchema.optional(),
    only: z.enum(["failed", "all"], "must be failed or all"),
    filter: z.strictObject(traitFields).default({}),
  })
  .check(forwards)
  .refine(({ target, processor }) => !processor || target === "processors", {
    path: ["processor"],
    error: "needs the target processors",
  })
  .refine(({ target, endpointId }) => endpointId === undefined || target === "endpoints", {
    path: ["endpointId"],
    error: "needs the target endpoints",
  });

export type Range = z.infer<typeof rangeSchema>;

export const failuresSchema = selectionSchema.extend({ portalId: traitFields.portalId });

/** What a replay does again. It is stored as JSON, and read back through this schema. */
export const requestSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("range"), range: rangeSchema }),
  z.object({ kind: z.literal("failures"), failures: failuresSchema }),
  z.object({ kind: z.literal("batch"), batchId: ownIdSchema }),
]);

export type ReplayRequest = z.infer<typeof requestSchema>;

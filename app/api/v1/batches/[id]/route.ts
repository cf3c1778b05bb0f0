import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { batchQuery, batchSchema, getBatch } from "@/lib/features/intake/get-batch";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "Get a batch as it was received, and what became of each item",
  role: "support",
  params: idParams,
  query: batchQuery,
  reply: batchSchema,
  handle: ({ context, params, query }) => getBatch(context, params.id, query.position, query.limit),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

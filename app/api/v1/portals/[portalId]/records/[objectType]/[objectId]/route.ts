import { z } from "zod";
import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { requestWrite, writeRequestSchema } from "@/lib/features/writes/ask";
import { timeSchema } from "@/lib/platform/schemas";
import { getRecord, recordKeySchema, recordSchema } from "@/lib/store/get-record";
import { valuesAt } from "@/lib/store/history";

export const GET = operation({
  summary: "Get a record from the mirror",
  role: "support",
  params: recordKeySchema,
  query: z.object({
    at: timeSchema.optional().describe("Gives the values that it had then. Its status and links are still today's"),
    maxAssociations: z.coerce.number().int().min(0).max(1000).optional().describe("All of them, if left out"),
  }),
  reply: recordSchema,
  async handle({ context, params, query }) {
    const record = await getRecord(context, params, query.maxAssociations);
    const properties = query.at ? await valuesAt(context.db, params, query.at) : record.properties;
    // Not through the schema, which would drop a property named `__proto__`.
    return Response.json({ ...record, properties });
  },
});

export const PATCH = operation({
  summary: "Queue a write to a record in HubSpot",
  role: "admin",
  params: recordKeySchema,
  body: writeRequestSchema,
  reply: z.object({ id: z.string() }),
  status: 202,
  handle: async ({ context, actor, params, body }) => ({
    id: await requestWrite(context, actor, params, body.properties),
  }),
});

export const { POST, PUT, DELETE, OPTIONS } = otherMethods("GET", "PATCH");

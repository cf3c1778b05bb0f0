import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { getWrite, writeSchema } from "@/lib/features/writes/get-writes";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "Get what has become of a write",
  role: "support",
  params: idParams,
  reply: writeSchema,
  handle: ({ context, params }) => getWrite(context, params.id),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { copyAsCurl, curlRequestSchema, curlSchema } from "@/lib/features/relay/curl";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Give a delivery as a signed curl command",
  role: "admin",
  params: idParams,
  body: curlRequestSchema,
  reply: curlSchema,
  handle: ({ context, actor, params, body }) => copyAsCurl(context, actor, params.id, body),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

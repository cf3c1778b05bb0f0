import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { testEndpoint } from "@/lib/features/relay/send";
import { exchangeSchema } from "@/lib/platform/post";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Send an endpoint a sample notification",
  role: "admin",
  params: idParams,
  reply: exchangeSchema,
  handle: ({ context, actor, params }) => testEndpoint(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { testChannel } from "@/lib/features/alerts/channels";
import { exchangeSchema } from "@/lib/platform/post";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Send an alert channel a test",
  role: "admin",
  params: idParams,
  reply: exchangeSchema,
  handle: ({ context, actor, params }) => testChannel(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { deliverySchema, replayDelivery } from "@/lib/features/relay/get-deliveries";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Send a delivery again",
  role: "admin",
  params: idParams,
  reply: deliverySchema,
  handle: ({ context, actor, params }) => replayDelivery(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

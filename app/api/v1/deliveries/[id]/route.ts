import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { deliverySchema, getDelivery } from "@/lib/features/relay/get-deliveries";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "Get a delivery, with its attempts",
  role: "support",
  params: idParams,
  reply: deliverySchema,
  handle: ({ context, params }) => getDelivery(context, params.id),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

import { otherMethods } from "@/app/api/methods";
import { listOf, operation } from "@/app/api/operation";
import { deliveriesQuery, deliverySchema, listDeliveries } from "@/lib/features/relay/get-deliveries";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "List an endpoint's deliveries, newest first",
  role: "support",
  params: idParams,
  query: deliveriesQuery,
  reply: listOf(deliverySchema),
  handle: ({ context, params, query }) => listDeliveries(context, params.id, query),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

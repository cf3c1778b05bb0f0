import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { endpointSchema } from "@/lib/features/relay/endpoint-schema";
import { pauseEndpoint } from "@/lib/features/relay/manage-endpoints";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Pause an endpoint; its deliveries wait",
  role: "admin",
  params: idParams,
  reply: endpointSchema,
  handle: ({ context, actor, params }) => pauseEndpoint(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

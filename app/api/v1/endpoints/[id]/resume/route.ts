import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { endpointSchema } from "@/lib/features/relay/endpoint-schema";
import { resumeEndpoint } from "@/lib/features/relay/manage-endpoints";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Resume an endpoint",
  role: "admin",
  params: idParams,
  reply: endpointSchema,
  handle: ({ context, actor, params }) => resumeEndpoint(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

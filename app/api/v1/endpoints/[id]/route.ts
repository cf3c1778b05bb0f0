import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { endpointChangesSchema, endpointSchema } from "@/lib/features/relay/endpoint-schema";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { deleteEndpoint, updateEndpoint } from "@/lib/features/relay/manage-endpoints";
import { idParams } from "@/lib/platform/schemas";

const common = { params: idParams, reply: endpointSchema };

export const GET = operation({
  ...common,
  summary: "Get an endpoint, with its health",
  role: "support",
  handle: ({ context, actor, params }) => getEndpoint(context, params.id, actor),
});

export const PATCH = operation({
  ...common,
  summary: "Change an endpoint",
  role: "admin",
  body: endpointChangesSchema,
  handle: ({ context, actor, params, body }) => updateEndpoint(context, actor, params.id, body),
});

export const DELETE = operation({
  ...common,
  summary: "Delete an endpoint, and cancel its waiting deliveries",
  role: "admin",
  handle: ({ context, actor, params }) => deleteEndpoint(context, actor, params.id),
});

export const { POST, PUT, OPTIONS } = otherMethods("GET", "PATCH", "DELETE");

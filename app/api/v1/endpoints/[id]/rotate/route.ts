import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { issuedSchema, rotationSchema } from "@/lib/features/relay/endpoint-schema";
import { rotateSecret } from "@/lib/features/relay/manage-endpoints";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Rotate an endpoint's secret",
  role: "admin",
  params: idParams,
  body: rotationSchema,
  reply: issuedSchema,
  handle: ({ context, actor, params, body }) => rotateSecret(context, actor, params.id, body),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

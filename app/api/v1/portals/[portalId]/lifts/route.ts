import { otherMethods } from "@/app/api/methods";
import { operation, portalParams } from "@/app/api/operation";
import { addLifts, liftListSchema, recordedSchema } from "@/lib/features/consent/address-words";

export const POST = operation({
  summary: "Lift the opt-outs of people who have subscribed again",
  role: "admin",
  params: portalParams,
  body: liftListSchema,
  reply: recordedSchema,
  status: 201,
  handle: ({ context, actor, params, body }) => addLifts(context, actor, params.portalId, body),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

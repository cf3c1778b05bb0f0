import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { getSync, syncSchema } from "@/lib/features/sync/get-syncs";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "Get a sync and its progress",
  role: "support",
  params: idParams,
  reply: syncSchema,
  handle: ({ context, params }) => getSync(context, params.id),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

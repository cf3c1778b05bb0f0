import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { syncSchema } from "@/lib/features/sync/get-syncs";
import { cancelSync } from "@/lib/features/sync/start-sync";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Cancel a sync; what it has written stays",
  role: "admin",
  params: idParams,
  reply: syncSchema,
  handle: ({ context, actor, params }) => cancelSync(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

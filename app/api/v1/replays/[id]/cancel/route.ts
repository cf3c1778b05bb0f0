import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { replaySchema } from "@/lib/features/replay/get-replays";
import { cancelReplay } from "@/lib/features/replay/manage";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Cancel a replay",
  role: "admin",
  params: idParams,
  reply: replaySchema,
  handle: ({ context, actor, params }) => cancelReplay(context, actor, params.id),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

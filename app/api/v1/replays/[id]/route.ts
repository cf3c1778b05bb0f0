import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { getReplay, replaySchema } from "@/lib/features/replay/get-replays";
import { idParams } from "@/lib/platform/schemas";

export const GET = operation({
  summary: "Get a replay and its progress",
  role: "support",
  params: idParams,
  reply: replaySchema,
  handle: ({ context, params }) => getReplay(context, params.id),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");

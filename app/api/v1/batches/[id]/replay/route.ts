import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { replaySchema } from "@/lib/features/replay/get-replays";
import { startReplay } from "@/lib/features/replay/manage";
import { idParams } from "@/lib/platform/schemas";

export const POST = operation({
  summary: "Read a batch again, and offer its notifications to the processors",
  role: "admin",
  params: idParams,
  status: 201,
  reply: replaySchema,
  handle: ({ context, actor, params }) => startReplay(context, actor, { kind: "batch", batchId: params.id }),
});

export const { GET, PUT, PATCH, DELETE, OPTIONS } = otherMethods("POST");

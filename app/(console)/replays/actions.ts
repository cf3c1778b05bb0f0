"use server";

import { z } from "zod";
import { action } from "@/app/action";
import { leadTo } from "@/app/portal";
import { cancelReplay, startReplay } from "@/lib/features/replay/manage";
import { requestSchema } from "@/lib/features/replay/request";
import { idParams } from "@/lib/platform/schemas";

const requestAsText = z.preprocess((text) => JSON.parse(String(text)), requestSchema);

export const start = action(
  "admin",
  z.object({ request: requestAsText, formKey: z.uuid() }),
  async ({ request, formKey }, { context, actor }) => {
    const { id } = await startReplay(context, actor, request, formKey);
    await leadTo(`/replays/${id}`);
  },
);

export const cancel = action("admin", idParams, async ({ id }, { context, actor }) => {
  const { status } = await cancelReplay(context, actor, id);
  return status === "done" ? "It had already finished." : "Cancelled.";
});

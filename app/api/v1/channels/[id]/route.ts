import { z } from "zod";
import { otherMethods } from "@/app/api/methods";
import { operation } from "@/app/api/operation";
import { renamingSchema } from "@/lib/features/alerts/channel-schema";
import { deleteChannel, renameChannel } from "@/lib/features/alerts/channels";
import { idParams } from "@/lib/platform/schemas";

const common = { params: idParams, reply: z.object({ id: z.coerce.string() }) };

export const PATCH = operation({
  ...common,
  summary: "Rename an alert channel",
  role: "admin",
  body: renamingSchema,
  handle: ({ context, actor, params, body }) => renameChannel(context, actor, params.id, body),
});

export const DELETE = operation({
  ...common,
  summary: "Delete an alert channel",
  role: "admin",
  handle: ({ context, actor, params }) => deleteChannel(context, actor, params.id),
});

export const { GET, POST, PUT, OPTIONS } = otherMethods("PATCH", "DELETE");

"use server";

import { action, editAction } from "@/app/action";
import { newChannelSchema } from "@/lib/features/alerts/channel-schema";
import { createChannel, deleteChannel, renameChannel, testChannel } from "@/lib/features/alerts/channels";
import { RatchetError } from "@/lib/platform/errors";
import { destinationNameSchema } from "@/lib/platform/post";
import { idParams } from "@/lib/platform/schemas";

export const add = action("admin", newChannelSchema, async (given, { context, actor }) => {
  await createChannel(context, actor, given);
  return "Added. Send it a test to be sure.";
});

export const rename = editAction(
  "admin",
  idParams.extend({ name: destinationNameSchema.default(null) }),
  async ({ id, ...renaming }, { context, actor }) => {
    await renameChannel(context, actor, id, renaming);
    return "Renamed.";
  },
);

export const sendTest = action("admin", idParams, async ({ id }, { context, actor }) => {
  const { error } = await testChannel(context, actor, id);
  if (error) throw new RatchetError("unavailable", error.code, `The test failed. ${error.message}`);
  return "The test was accepted.";
});

export const remove = action("admin", idParams, async ({ id }, { context, actor }) => {
  await deleteChannel(context, actor, id);
  return "Deleted.";
});

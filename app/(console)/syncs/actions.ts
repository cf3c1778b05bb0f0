"use server";

import { z } from "zod";
import { action } from "@/app/action";
import { leadTo } from "@/app/portal";
import { refreshRecord } from "@/lib/features/sync/refresh";
import { cancelSync, startSync, syncRequestSchema } from "@/lib/features/sync/start-sync";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { idParams } from "@/lib/platform/schemas";
import { plural } from "@/lib/platform/words";
import { recordKeySchema } from "@/lib/store/get-record";

const formSchema = syncRequestSchema.extend({
  portalId: hubspotIdSchema,
  full: z.stringbool().optional(),
});

export const start = action("admin", formSchema, async ({ portalId, ...request }, { context, actor }) => {
  const { id } = await startSync(context, actor, portalId, request);
  await leadTo(`/syncs/${id}`);
});

export const cancel = action("admin", idParams, async ({ id }, { context, actor }) => {
  await cancelSync(context, actor, id);
  return "Cancelled.";
});

export const refresh = action("admin", recordKeySchema, async (key, { context, actor }) => {
  const { repaired, postponed } = await refreshRecord(context, actor, key);
  const result = repaired > 0 ? `Repaired ${plural(repaired, "change")}.` : "Nothing needed a repair.";
  return postponed ? `${result} The latest changes are checked again in a minute.` : result;
});

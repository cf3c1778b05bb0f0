"use server";

import { z } from "zod";
import { action } from "@/app/action";
import { retryErasures } from "@/lib/features/privacy/list-erasures";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { subjectSchema } from "@/lib/features/privacy/subject";
import { plural } from "@/lib/platform/words";

export const erase = action("admin", subjectSchema, async (subject, { context, actor }) => {
  const { records, warning } = await requestErasure(context, actor, subject);
  const done = records.length > 0 ? `Erased ${plural(records.length, "contact record")}.` : "Erased.";
  return warning ? `${done} ${warning}` : done;
});

export const retry = action("admin", z.object({}), async (_, { context, actor }) => {
  return `Trying ${plural(await retryErasures(context, actor), "erasure")} again.`;
});

import { attachment, download } from "@/app/download";
import { getStoredBatch } from "@/lib/features/intake/get-batch";
import { idParams } from "@/lib/platform/schemas";

export const GET = download("support", idParams, async ({ id }, { context }) => {
  const { body } = await getStoredBatch(context, id);
  return attachment(`batch-${id}.json`, "application/json", new Uint8Array(body));
});

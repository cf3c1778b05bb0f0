import { sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import type { Context } from "@/lib/features/feature";
import { batchQueue } from "@/lib/features/intake/store-batch";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { transact } from "@/lib/platform/platform";
import { reopen } from "@/lib/queue/queue";
import { lockForErasure } from "@/lib/store/locks";
import { batchIdOf } from "@/lib/store/notification";
import { withMerged } from "@/lib/store/related";
import { noteAddress } from "@/lib/store/secondary-addresses";
import { eraseEverywhere } from "./erasure-job";
import { markErased } from "./mark-erased";
import type { Subject } from "./subject";
import { findSubject, inNumbers } from "./subject";

/** Marks a person as erased, which hides them at once, and leaves the scrubbing to the job. */
export async function requestErasure(
  context: Context,
  actor: Actor,
  subject: Subject,
): Promise<{ records: RecordKey[]; warning: string | null }> {
  const found = await findSubject(context, subject);
  return transact(context, async (begun) => {
    const tx = await lockForErasure(begun, found.portalIds);
    // A merge may have been written meanwhile.
    const records = await withMerged(tx, found.contacts);
    if (subject.email) await noteAddress(tx, records, subject.email);
    await markErased(tx, context, records);
    // Step 1 may have these bodies in memory. Without its claim, it reads them again.
    await reopen(
      tx,
      batchQueue,
      sql`id = any(${arrayOf(found.itemIds.map(batchIdOf), "bigint")}) and claim is not null`,
    );
    // An address that no contact has had leaves no marker for the job to start from, so the first round is done here.
    const values = subject.email ? [subject.email] : [];
    await eraseEverywhere(tx, context, {
      records,
      address: subject,
      itemIds: found.itemIds,
      keptIds: [],
      values,
      isLast: false,
    });
    await audit(tx, actor, "Erased a person", inNumbers(records));
    return { records, warning: found.warning };
  });
}

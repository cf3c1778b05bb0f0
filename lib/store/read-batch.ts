import type { faultyItems } from "@/db/schema/intake";
import type { BatchSource } from "@/lib/hubspot/payloads/body";
import { isObject, splitBody } from "@/lib/hubspot/payloads/body";
import type { Change } from "@/lib/hubspot/payloads/change";
import { Unreadable } from "@/lib/hubspot/payloads/fields";
import { namedPortals } from "@/lib/hubspot/payloads/named-portals";
import { isTestSample, readItem, readOrigin, saysSensitive } from "@/lib/hubspot/payloads/read-item";
import { itemId } from "./notification";

/** A readable item of a batch. */
export interface Item {
  id: number;
  change: Change;
  receivedAt: Date;
  test: boolean;
  /** Whether it says that its property is sensitive. */
  sensitive?: boolean;
}

export type FaultyItem = Omit<typeof faultyItems.$inferInsert, "subject" | "receivedAt"> & { field: string | null };

export interface StoredBatch {
  id: number;
  source: BatchSource;
  receivedAt: Date;
  body: Uint8Array;
}

export interface ReadBatch {
  id: number;
  size: number;
  highestAttemptNumber: number;
  items: Item[];
  faults: FaultyItem[];
  /** Its items of an unknown type, even if an earlier attempt has logged them: they are looked into as it finishes. */
  unsupported: { id: number; change: Extract<Change, { kind: "unsupported" }> }[];
  /** The portals that its unreadable items may be of. */
  unreadablePortalIds: string[];
  /** Those of its faults that could be read, but are of a portal that is not listed. */
  unlisted?: Item[];
  /** The faults that an earlier attempt recorded. */
  earlierFaultIds?: number[];
}

/** Stands in a body for an item of a purged portal, so that the other items keep their ids. */
export const PURGED_ITEM = { purged: true };

export function isPurgedItem(raw: unknown): boolean {
  return isObject(raw) && raw.purged === true && raw.occurredAt === undefined;
}

/** Splits a batch's items into the readable and the rest. A body that cannot be split counts as one unreadable item. */
export function readBatch({ id, source, receivedAt, body }: StoredBatch): ReadBatch {
  const split = splitBody(source, body);
  const rawItems = split instanceof Unreadable ? [split] : split;
  const batch: ReadBatch = {
    id,
    size: rawItems.length,
    highestAttemptNumber: 0,
    items: [],
    faults: [],
    unsupported: [],
    unreadablePortalIds: [],
  };

  for (const [position, raw] of rawItems.entries()) {
    if (isPurgedItem(raw)) continue;
    const change = raw instanceof Unreadable ? raw : readItem(raw, receivedAt);
    if (change instanceof Unreadable) {
      const [{ field, cause }, origin] = [change, readOrigin(raw)];
      batch.faults.push({ id: itemId(id, position), outcome: "unreadable", field, cause, ...origin });
      if (raw === split) batch.unreadablePortalIds = namedPortals(Buffer.from(body));
      else if (origin.portalId) batch.unreadablePortalIds.push(origin.portalId);
      batch.highestAttemptNumber = Math.max(batch.highestAttemptNumber, origin.attemptNumber);
    } else {
      batch.items.push({
        id: itemId(id, position),
        change,
        receivedAt,
        test: isTestSample(raw),
        sensitive: saysSensitive(raw),
      });
      if (change.kind === "unsupported") batch.unsupported.push({ id: itemId(id, position), change });
      batch.highestAttemptNumber = Math.max(batch.highestAttemptNumber, change.attemptNumber);
    }
  }
  return batch;
}

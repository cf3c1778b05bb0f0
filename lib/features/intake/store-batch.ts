import { sql } from "drizzle-orm";
import type { Database } from "@/db/client";
import { batches, faultyItems } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import type { BatchSource } from "@/lib/hubspot/payloads/body";
import { HOUR_MS, within } from "@/lib/platform/durations";
import { RatchetError } from "@/lib/platform/errors";
import type { Incoming } from "@/lib/platform/read-body";
import type { ListedQueue } from "@/lib/queue/queue";
import { growingWaits, ONLY_LANE } from "@/lib/queue/queue";
import { inBatch } from "@/lib/store/notification";
import { batchInserter, STORE_DEADLINE_MS } from "./insert-batches";
import { holdsPortal } from "./list-batches";

export const batchQueue: ListedQueue = {
  name: "batches",
  page: "/batches",
  backlog: "batches",
  listing: {
    noun: "batch",
    path: sql`'/batches/' || id`,
    members: sql`(
      select coalesce(array_agg(item.id), array[batches.id]) from ${faultyItems} as item
      where ${inBatch(sql`item.id`, sql`batches.id`)} and item.outcome = 'failed')`,
  },

  table: batches,
  ofPortal: holdsPortal,
  retryWaits: [
    // Jitter takes up to a tenth off each wait, so these add up to more than the hour.
    ...growingWaits({ first: 1000, factor: 2, longest: 120_000, total: 1.2 * HOUR_MS }),
    ...growingWaits({ first: 240_000, factor: 2, longest: HOUR_MS, total: 7 * 24 * HOUR_MS }),
  ],
};

const CREDENTIAL = /auth|cookie|token|secret|key|password|credential|session|jwt|bypass/;

const inserters = new WeakMap<Database, ReturnType<typeof batchInserter>>();

/** Stores a request without its credentials, and resolves with its id once it is on disk. */
export async function storeBatch(
  context: Context,
  source: BatchSource,
  headers: Incoming["headers"],
  body: Buffer,
): Promise<string> {
  const insert = inserters.get(context.intakeDb) ?? batchInserter(context);
  inserters.set(context.intakeDb, insert);

  const kept = Object.fromEntries([...headers].filter(([name]) => !CREDENTIAL.test(name)));
  const id = await insert({ source, headers: kept, body }).catch((error: unknown) => {
    context.log.error({ error }, "could not store a batch");
  });
  if (!id) {
    throw new RatchetError("unavailable", "database-away", "The database cannot store the batch now. Send it again.");
  }
  context.wake(batchQueue.name, ONLY_LANE);
  return id;
}

const UNDO = new Error("The probe's batch was written, and is taken back.");

let probe: Promise<boolean> | undefined;

/** Whether a batch could be stored now. Callers share a probe, so that this public check cannot crowd out intake. */
export function canStore({ intakeDb }: Context): Promise<boolean> {
  // A database that is full or read-only still answers a SELECT, so the probe writes a batch and takes it back.
  probe ??= within(
    STORE_DEADLINE_MS,
    intakeDb.transaction(async (tx) => {
      await tx
        .insert(batches)
        .values({ id: sql`-pg_backend_pid()`, source: "hubspot", headers: {}, body: Buffer.alloc(0) });
      throw UNDO;
    }),
  )
    .catch((error: unknown) => error === UNDO)
    .finally(() => {
      probe = undefined;
    });
  return probe;
}

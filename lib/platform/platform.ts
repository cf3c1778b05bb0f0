import { sql } from "drizzle-orm";
import type { Database } from "@/db/client";
import type { Log } from "./log";
import type { Settings } from "./settings";

/** Tells the driver that a queue has work. Only a hint: a sweep finds it anyway. With no lane, it means every lane. */
export type Wake = (queue: string, lane?: string) => void;

/** What the layers below the features are given, so that none reaches for a global. */
export interface Platform {
  settings: Settings;
  db: Database;
  log: Log;
  /** For work that is committed already. In a transaction, use its own `wake`. */
  wake: Wake;
}

/** Its wake-ups are sent after its commit, and not at all after a rollback. */
export type Transaction = Parameters<Parameters<Database["transaction"]>[0]>[0] & { wake: Wake };

export async function transact<Result>(
  { db, wake }: Pick<Platform, "db" | "wake">,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  const wakeUps = new Map<string, Parameters<Wake>>();
  const note: Wake = (queue, lane) => void wakeUps.set(`${queue}/${lane}`, [queue, lane]);
  const result = await db.transaction((tx) => work(Object.assign(tx, { wake: note })));
  for (const wakeUp of wakeUps.values()) wake(...wakeUp);
  return result;
}

/** Waits for any other transaction that has taken the lock of this name and number, and keeps it until this one ends. */
export async function lockNamed(tx: Transaction, name: string, number: number | string = 0): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${`ratchet ${name}`}, ${number}::bigint))`);
}

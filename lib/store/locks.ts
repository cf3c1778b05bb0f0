import { type SQL, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { refusePurged } from "@/lib/hubspot/portals";
import { isLockWait, RatchetError } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";

// Locks are held until the transaction ends, and taken in this order: a portal's gate, its mirror, its mentions.

const NO_PORTAL = "0";

type Lock = "gate" | "mirror" | "erasure";

/** A transaction that holds these locks. Only the functions here make one, so a function that needs a lock asks for it. */
export type Holding<Taken extends Lock> = Transaction & Record<`holds ${Taken}`, true>;

/** Every lock that an erasure takes. */
export type Erasing = Holding<Lock>;

/**
 * Makes this transaction the only writer of these portals' log, mirror and consent. So what it reads stays true
 * until it commits, and its writes cannot deadlock with another's.
 */
export async function lockMirror<Tx extends Transaction>(
  tx: Tx,
  portalIds: Iterable<string>,
): Promise<Tx & Holding<"mirror">> {
  const { mirrorMs } = limits.get(tx) ?? {};
  await lock(tx, sql`pg_advisory_xact_lock`, "ratchet mirror", portalIds, mirrorMs).catch((error: unknown) => {
    if (mirrorMs === undefined || !isLockWait(error)) throw error;
    throw new RatchetError("unavailable", PORTAL_BUSY, "Another transaction is writing this portal's mirror.");
  });
  return Object.assign(tx, { "holds mirror": true } as const);
}

/** For writing what was read from HubSpot. A purge waits once for the mirror, so nothing can be put back behind it. */
export async function lockUnpurged(begun: Transaction, portalId: string): Promise<Holding<"mirror">> {
  const tx = await lockMirror(begun, [portalId]);
  await refusePurged(tx, [portalId]);
  return tx;
}

/** Takes those of these mirrors that are free, and returns the portals of the others. */
export async function tryLockMirror(tx: Transaction, portalIds: Iterable<string>): Promise<Set<string>> {
  const rows = await lock(tx, sql`pg_try_advisory_xact_lock`, "ratchet mirror", portalIds);
  return new Set(rows.filter(({ taken }) => !taken).map(({ id }) => id));
}

/** Keeps erasures out of these portals, but no one else. For writers that may be slow, such as processors. */
export async function holdOffErasure(tx: Transaction, portalIds: Iterable<string>): Promise<Holding<"gate">> {
  await lock(tx, sql`pg_advisory_xact_lock_shared`, "ratchet gate", portalIds);
  return Object.assign(tx, { "holds gate": true } as const);
}

/** Keeps every other writer out of these portals. */
export async function lockForErasure(tx: Transaction, portalIds: readonly string[]): Promise<Erasing> {
  await lock(tx, sql`pg_advisory_xact_lock`, "ratchet gate", portalIds);
  const locked = await lockMirror(tx, portalIds);
  await lock(tx, sql`pg_advisory_xact_lock`, "ratchet mentions", [NO_PORTAL, ...portalIds]);
  return Object.assign(locked, { "holds gate": true, "holds erasure": true } as const);
}

/**
 * Keeps the noting of whom items mention apart from these portals' erasures. An item that names no portal excludes
 * them all. Take this one last.
 */
export async function lockMentions(tx: Transaction, portalIds: readonly (string | null)[]): Promise<void> {
  const named = portalIds.map((portalId) => portalId ?? NO_PORTAL);
  await lock(tx, sql`pg_advisory_xact_lock_shared`, "ratchet mentions", named);
}

/** After this long a job gives way, and tries again without using up an attempt. */
export const LOCK_WAIT_MS = 10_000;

/** The code of the error when `mirrorMs` has passed. */
export const PORTAL_BUSY = "portal-busy";

interface Limits {
  /** For each statement after the first lock. */
  statementMs?: number;
  /** For the wait for a mirror. */
  mirrorMs?: number;
}

const limits = new WeakMap<Transaction, Limits>();

/** For a transaction that must give way sooner than others. */
export function limitWaits(tx: Transaction, given: Limits): void {
  limits.set(tx, given);
}

/** Selecting this bounds each later wait of the transaction for a lock. */
export function limitLockWaits(ms: number): SQL {
  return sql`set_config('lock_timeout', ${String(Math.ceil(ms))}, true)`;
}

/** Returns what `take` said for each portal. */
function lock(
  tx: Transaction,
  take: SQL,
  name: string,
  portalIds: Iterable<string>,
  waitMs = LOCK_WAIT_MS,
): Promise<{ id: string; taken: unknown }[]> {
  // JIT would spend longer compiling a set-based statement than running it, and its sorts and hashes need room.
  // Both time-outs come before the pool's, so that Postgres says whether a statement was blocked or slow.
  return tx.execute<{ id: string; taken: unknown }>(sql`
    select portal_id::text as id, set_config('jit', 'off', true), set_config('work_mem', '32MB', true),
      set_config('statement_timeout', ${String(limits.get(tx)?.statementMs ?? 24_000)}, true),
      ${limitLockWaits(waitMs)}, ${take}(hashtextextended(${name}, portal_id)) as taken, ${limitLockWaits(LOCK_WAIT_MS)}
    from unnest(${arrayOf([...new Set(portalIds)].sort(), "bigint")}) as portal_id`);
}

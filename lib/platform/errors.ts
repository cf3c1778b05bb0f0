import { format } from "node:util";
import { z } from "zod";
import { storable } from "./storable";

/** What the caller can do about a fault. The API turns it into a status code. */
export type FaultKind =
  "invalid" | "unauthorized" | "forbidden" | "not-found" | "conflict" | "too-large" | "unavailable";

/** A fault that Ratchet expects. Its message is for people, says how to mend it, and holds no personal data. */
export class RatchetError extends Error {
  override readonly name = "RatchetError";

  constructor(
    readonly kind: FaultKind,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/**
 * With any of these codes, if some are given. It goes by name, because Next.js gives the routes and the background jobs
 * separate copies of the class.
 */
export function isRatchetError(error: unknown, ...codes: string[]): error is RatchetError {
  return hasCode(error) && error.name === "RatchetError" && (codes.length === 0 || codes.includes(error.code));
}

/** For one of Ratchet's own things, such as an endpoint. Its code is `no-such-endpoint`. */
export function noSuch(noun: string, id: number): never {
  throw new RatchetError("not-found", `no-such-${noun}`, `There is no ${noun} ${id}.`);
}

export interface ErrorSummary {
  /** Stable, and safe to log. */
  code: string;
  /** Safe to store and show, but not to log: the text of an error thrown by a processor can hold anything. */
  message: string;
  /** Where it was thrown, innermost first. Kept only for a processor's errors. */
  frames?: string[];
}

export const errorSchema = z.object({ code: z.string(), message: z.string() });

const LONGEST_MESSAGE = 500;

/** Reduces anything thrown. The database's errors quote parameters and rows, so only their code and names are kept. */
export function summarize(error: unknown): ErrorSummary {
  if (isRatchetError(error)) return { code: error.code, message: error.message };
  const fault = databaseFault(error);
  if (fault) {
    const subject = fault.constraint_name ?? fault.column_name ?? fault.table_name ?? missingName(fault);
    const meaning = MEANINGS[fault.code] ?? MEANINGS[fault.code.slice(0, 2)] ?? "The query failed";
    return {
      code: ["database", fault.code, subject].filter(Boolean).join(":"),
      message: `${meaning} (${[fault.code, subject].filter(Boolean).join(", ")}).`,
    };
  }
  const [code, message] = error instanceof Error ? [error.name, error.message] : ["Error", format("%s", error)];
  return { code, message: storable(message.slice(0, LONGEST_MESSAGE)) };
}

/** Whether the database was away, full, read-only or locked: nothing that the work itself is to blame for. */
export function isOutage(error: unknown): boolean {
  return isLockWait(error) || OUTAGE.test(databaseFault(error)?.code ?? "");
}

/** Whether Postgres gave up on a lock, because the wait was too long or could never end. */
export function isLockWait(error: unknown): boolean {
  return ["55P03", "40P01"].includes(databaseFault(error)?.code ?? "");
}

/** Whether Postgres ended a statement at its time limit. */
export function isTooSlow(error: unknown): boolean {
  return databaseFault(error)?.code === "57014";
}

/**
 * Whether the database answers, but kept a query waiting. The pool's own time-out counts, since a statement
 * that its items can make slow runs under a shorter one: see `locks.ts`.
 */
export function isBlocked(error: unknown): boolean {
  const fault = databaseFault(error);
  return isLockWait(error) || (fault?.code === "QUERY_TIMEOUT" && isTooSlow(fault.cause));
}

/** Postgres's codes, the driver's, and the system's, such as ECONNRESET. Node's own `ERR_*` are bugs. */
const OUTAGE = /^(08|53|57P|58|25006|25P03|CONNECT|QUEUE_TIMEOUT|QUERY_TIMEOUT|EAI_|E[A-Z]+$)/;

/** By SQLSTATE, or by its class. */
const MEANINGS: Record<string, string> = {
  "42P01": "A table is missing",
  "42703": "A column is missing",
  "55P03": "Another session holds a lock",
  "57014": "The query took too long, or was cancelled",
  "22": "A value does not fit its column",
  "23": "A write broke a constraint",
  "40": "The transaction collided with another",
  "42": "The SQL is wrong, or names something that is missing or not allowed",
  "53": "The database has run out of space or connections",
  P0: "A trigger or function raised an error",
};

interface DatabaseFault extends Error {
  code: string;
  constraint_name?: string;
  column_name?: string;
  table_name?: string;
}

function databaseFault(error: unknown): DatabaseFault | undefined {
  if (!(error instanceof Error)) return undefined;
  const wrappedByDrizzle = "params" in error && "query" in error;
  const inner = wrappedByDrizzle ? error.cause : error;
  if (!hasCode(inner)) return wrappedByDrizzle ? Object.assign(new Error(), { code: "unknown" }) : undefined;
  const fromDriver = "query" in inner || "severity" in inner || /^(CONNECT|QUEUE_|QUERY_)/.test(inner.code);
  return wrappedByDrizzle || fromDriver ? inner : undefined;
}

/** Postgres names a missing table or column only in its message. What is not spelt like a name may be a value. */
function missingName({ code, message }: DatabaseFault): string | undefined {
  if (code !== "42P01" && code !== "42703") return undefined;
  const names = [...message.matchAll(/"([^"]*)"|(\w+\.\w+)/g)].map(([, quoted, dotted]) => quoted ?? dotted);
  // `column "b" of relation "a"` is a.b.
  return /^[a-z_][\w.]*$/i.exec(names.reverse().join("."))?.[0];
}

export function hasCode(error: unknown): error is Error & { code: string } {
  return error instanceof Error && "code" in error && typeof error.code === "string";
}

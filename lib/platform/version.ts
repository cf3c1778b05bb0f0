import { z } from "zod";
import { isRatchetError, RatchetError } from "./errors";

export const versionSchema = z
  .int()
  .optional()
  .describe("The version that was read. If the stored one differs, the answer is 409");

/**
 * Refuses an edit that was made to another version than the stored one, which it would undo. Where there is a
 * row, call it with that locked. An edit that names no version is let through.
 */
export function assertCurrent(edited: number | undefined, stored: number): void {
  if (edited === undefined || edited === stored) return;
  throw new RatchetError("conflict", "stale-edit", "Nothing was saved, because it has been changed since you read it.");
}

export function isStaleEdit(error: unknown): boolean {
  return isRatchetError(error, "stale-edit");
}

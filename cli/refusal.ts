import { hasCode, RatchetError } from "@/lib/platform/errors";

/** Why a command cannot go on, and how to mend it. Printed without a stack. */
export function refusal(code: string, message: string): RatchetError {
  return new RatchetError("invalid", code, message);
}

/** The code of an error from the system or the database driver, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  if (hasCode(error)) return error.code;
  return error instanceof Error ? codeOf(error.cause) : undefined;
}

import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import { loginSchema } from "@/lib/platform/schemas";

export const SHORTEST_PASSWORD = 12;
/** better-auth refuses a longer one. */
const LONGEST_PASSWORD = 128;

export const emailSchema = z.string().trim().pipe(loginSchema);

/** A password as typed at sign-in. */
export const typedPasswordSchema = z.string().max(LONGEST_PASSWORD, `must have at most ${LONGEST_PASSWORD} characters`);

export const passwordSchema = typedPasswordSchema.min(
  SHORTEST_PASSWORD,
  `must have at least ${SHORTEST_PASSWORD} characters`,
);

export interface Credentials {
  email: string;
  password: string;
}

export function randomSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** Tokens and links are random, so a fast hash is enough to keep a copy of the database from using them. */
export function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

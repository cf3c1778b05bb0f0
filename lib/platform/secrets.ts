import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { RatchetError } from "./errors";
import type { Settings } from "./settings";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts a secret for the database, so that a dump or a backup does not give it away. */
export function seal(settings: Settings, secret: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, keyOf(settings), nonce);
  return Buffer.concat([nonce, cipher.update(secret), cipher.final(), cipher.getAuthTag()]).toString("base64");
}

export function unseal(settings: Settings, sealed: string): string {
  const secret = open(settings, sealed);
  if (secret !== undefined) return secret;
  const message = "RATCHET_SECRET is not the one that this was stored under. Put the earlier value back.";
  throw new RatchetError("conflict", "secret-changed", message);
}

export function canUnseal(settings: Settings, sealed: string): boolean {
  return open(settings, sealed) !== undefined;
}

function open(settings: Settings, sealed: string): string | undefined {
  const bytes = Buffer.from(sealed, "base64");
  try {
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const decipher = createDecipheriv(CIPHER, keyOf(settings), nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

const keys = new Map<string, Buffer>();

/** A key of its own, since the same setting signs logins. */
function keyOf({ RATCHET_SECRET: secret }: Settings): Buffer {
  const key = keys.get(secret) ?? Buffer.from(hkdfSync("sha256", secret, "", "ratchet stored secrets", 32));
  keys.set(secret, key);
  return key;
}

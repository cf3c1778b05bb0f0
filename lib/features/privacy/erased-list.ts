import { existsSync } from "node:fs";
import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { consentSettings } from "@/db/schema/consent";
import { erasures } from "@/db/schema/privacy";
import type { Context } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { audit } from "@/lib/platform/audit";
import { transact } from "@/lib/platform/platform";
import { notErased, RATCHET_ITSELF } from "@/lib/store/erased";
import { lockForErasure } from "@/lib/store/locks";
import { keyText } from "@/lib/store/record-keys";
import { markErased } from "./mark-erased";

// The erased ids are also kept in a file in the data folder, since a restore takes the database back to before them.

/** The `;` tells a whole line from one that a crash cut short, which would name another record. */
const LINE = /^(\d+)\/([\w-]+)\/(\d+);/gm;

/** A database and its backups share a key, so no other database takes the list for its own. */
export async function nameOfErasedList(db: Queryable): Promise<string> {
  const [row] = await db.execute<{ id: string }>(
    sql`select left(encode(sha256('erased list' || hash_key), 'hex'), 12) as id from ${consentSettings}`,
  );
  return `erased-${row?.id}.txt`;
}

export async function readErasedList(file: string): Promise<RecordKey[]> {
  const lines = (await textOfList(file)).matchAll(LINE);
  return [...lines].map(([, portalId = "", objectType = "", objectId = ""]) => ({ portalId, objectType, objectId }));
}

export function addToErasedList(context: Context, records: readonly RecordKey[]): Promise<void> {
  const lines = records.map((record) => `${keyText(record)};`);
  return addToOwnList(context, lines);
}

export async function textOfList(file: string | undefined): Promise<string> {
  return file && existsSync(file) ? readFile(file, "utf8") : "";
}

/** Adds the lines that the list lacks. Does nothing where there is no data folder. */
export async function addToOwnList(context: Context, lines: readonly string[]): Promise<void> {
  const file = await ownList(context);
  if (!file) return;
  const listed = new Set((await textOfList(file)).split("\n"));
  const added = [...new Set(lines)].filter((line) => !listed.has(line)).map((line) => `\n${line}`);
  await appendFile(file, added.join(""), { mode: 0o600, flush: true });
}

/** At start: the list gains what other servers have erased, and a database that has been put back loses nothing. */
export async function alignErasedList(context: Context): Promise<void> {
  const file = await ownList(context);
  if (!file) return;
  await eraseAgain(context, await readErasedList(file));
  const { portalId, objectType, objectId } = erasures;
  await addToErasedList(context, await context.db.select({ portalId, objectType, objectId }).from(erasures));
}

/** Erases those of these records that the database does not know to be erased, and returns how many. */
export async function eraseAgain(context: Context, listed: readonly RecordKey[]): Promise<number> {
  const records = await notErased(context.db, listed);
  if (records.length === 0) return 0;
  await transact(context, async (begun) => {
    const tx = await lockForErasure(
      begun,
      records.map(({ portalId }) => portalId),
    );
    await audit(tx, RATCHET_ITSELF, "Erased again what a restore had brought back", `${records.length} in all`);
    return markErased(tx, context, records);
  });
  return records.length;
}

export async function ownList({ db, settings }: Context): Promise<string | undefined> {
  const folder = settings.RATCHET_DATA_DIR;
  return folder && existsSync(folder) ? join(folder, await nameOfErasedList(db)) : undefined;
}

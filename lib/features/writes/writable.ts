import { notInArray, sql } from "drizzle-orm";
import { writableTypes } from "@/db/schema/writes";
import type { Config, DeclaredType } from "@/lib/config/config";
import { declarationOf } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { typeInWords } from "@/lib/hubspot/object-types";
import { UNSUBSCRIBE_SCOPE, writeScopeFor } from "@/lib/hubspot/writes";

export function typesWithWrites({ objects }: Config): DeclaredType[] {
  return objects.filter(({ writable }) => writable.length > 0);
}

export function writableOf(config: Config, objectType: string): string[] {
  return declarationOf(config, objectType)?.writable ?? [];
}

/** The scopes that the config's writes need. */
export function writeScopes(config: Config): string[] {
  const scopes = typesWithWrites(config).map(({ objectType }) => writeScopeFor(objectType));
  return [...new Set([...scopes, ...(config.writeOptOuts ? [UNSUBSCRIBE_SCOPE] : [])])];
}

/** Gives `hubspot.write` its copy of the config. */
export async function recordWritable({ db, config }: Context): Promise<"done"> {
  const rows = typesWithWrites(config).map(({ objectType, table, writable }) => ({
    objectType,
    aliases: [typeInWords(objectType), table],
    properties: writable,
  }));
  const types = rows.map(({ objectType }) => objectType);
  await db.delete(writableTypes).where(notInArray(writableTypes.objectType, types));
  if (rows.length === 0) return "done";
  const set = { aliases: sql`excluded.aliases`, properties: sql`excluded.properties` };
  await db.insert(writableTypes).values(rows).onConflictDoUpdate({ target: writableTypes.objectType, set });
  return "done";
}

import { getTableName, min, sql } from "drizzle-orm";
import { z } from "zod";
import { batches } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";

export const storageSchema = z.object({
  retentionDays: z.number().nullable().describe("Null if everything is kept"),
  oldestBatchAt: z.date().nullable(),
  historyBytes: z
    .record(z.string(), z.number())
    .describe("For batches, log, writes, runs and deliveries, with their indexes"),
  otherBytes: z.number().describe("The mirror, consent and the rest, which are never pruned"),
});

export type Storage = z.infer<typeof storageSchema>;

/** How much disk Ratchet's tables take. */
export async function getStorage({ db, settings, features }: Context): Promise<Storage> {
  const [oldest] = await db.select({ at: min(batches.receivedAt) }).from(batches);
  const tables = await db.execute<{ name: string; bytes: number }>(sql`
    select relname as name, pg_total_relation_size(oid)::float8 as bytes from pg_class
    where relnamespace = 'ratchet'::regnamespace and relkind = 'r'`);
  const sizeOf = (counts: (name: string) => boolean): number =>
    tables.reduce((sum, { name, bytes }) => (counts(name) ? sum + bytes : sum), 0);
  const partOf = new Map(
    features
      .flatMap((feature) => feature.tables)
      .flatMap(({ tables, prune }) =>
        prune === "kept" ? [] : tables.map((table) => [getTableName(table), prune.part]),
      ),
  );

  return {
    retentionDays: settings.RATCHET_RETENTION_DAYS ?? null,
    oldestBatchAt: oldest?.at ?? null,
    historyBytes: Object.fromEntries(
      [...partOf.values()].map((part) => [part, sizeOf((name) => partOf.get(name) === part)]),
    ),
    otherBytes: sizeOf((name) => !partOf.has(name)),
  };
}

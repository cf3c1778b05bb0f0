import { eq } from "drizzle-orm";
import { z } from "zod";
import { syncKinds, syncs } from "@/db/schema/sync";
import type { Context } from "@/lib/features/feature";
import { errorSchema, noSuch } from "@/lib/platform/errors";
import { inWindow, type Page, type PageQuery, readPage } from "@/lib/platform/page";
import { inPortal } from "@/lib/queue/queue";
import { syncQueue } from "./queues";

export type SyncRow = typeof syncs.$inferSelect;

/** What a sync is asked to do. */
export type SyncOrder = Pick<SyncRow, "portalId" | "kind" | "scheduled" | "objectType" | "properties" | "full">;

export const syncSchema = z.object({
  id: z.string(),
  portalId: z.string(),
  kind: z.enum(syncKinds),
  scheduled: z.boolean(),
  status: z.enum(["running", "done", "failed", "cancelled"]),
  objectTypes: z.array(z.string()),
  properties: z.array(z.string()),
  full: z.boolean().describe("Whether it reads every record of at least one type"),
  counting: z.boolean().describe("True while it has yet to find out how many records there are"),
  total: z.number().describe("Records to read; an estimate until it ends"),
  read: z.number().describe("Records read"),
  repaired: z.number().describe("Notifications made"),
  secondsLeft: z.number().nullable().describe("An estimate"),
  waiting: z.string().nullable().describe("What it waits for"),
  error: errorSchema.nullable().describe("Why its latest attempt failed"),
  warnings: z.array(z.string()).describe("What was left out, and why"),
  createdAt: z.date(),
  finishedAt: z.date().nullable(),
});

export type Sync = z.infer<typeof syncSchema>;

export async function getSync({ db }: Context, id: number): Promise<Sync> {
  const [row] = await db.select().from(syncs).where(eq(syncs.id, id));
  if (!row) noSuch("sync", id);
  return presentSync(row);
}

export async function listSyncs({ db }: Context, query: PageQuery, portalId?: string): Promise<Page<Sync>> {
  return readPage(query, async (window) =>
    (await inWindow(db.select().from(syncs), syncs.id, window, inPortal(syncQueue, portalId))).map(presentSync),
  );
}

export function presentSync(row: SyncRow): Sync {
  const { portalId, kind, scheduled, read, repaired, warnings, createdAt, finishedAt, plans, readingSince } = row;
  const running = row.status === "pending";
  const total = row.status === "done" ? row.total : Math.max(row.total, row.expected);
  const msPerRecord = running && readingSince && read > 0 ? (Date.now() - readingSince.getTime()) / read : null;
  return {
    ...{ portalId, kind, scheduled, total, read, repaired, warnings, createdAt, finishedAt },
    id: String(row.id),
    status: syncSchema.shape.status.catch("running").parse(row.status),
    objectTypes: plans?.map(({ objectType }) => objectType) ?? (row.objectType ? [row.objectType] : []),
    properties: [...new Set(plans?.flatMap(({ properties }) => properties))].sort(),
    full: plans?.some(({ full }) => full) ?? false,
    counting: running && total === 0,
    secondsLeft: msPerRecord === null ? null : Math.ceil(((total - read) * msPerRecord) / 1000),
    waiting: running ? row.note : null,
    error: (row.failures > 0 && row.attempts.at(-1)?.error) || null,
  };
}

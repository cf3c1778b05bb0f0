import { type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { writes, writeValues } from "@/db/schema/writes";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { noSuch } from "@/lib/platform/errors";
import type { Platform } from "@/lib/platform/platform";
import { isSensitive } from "@/lib/store/facts";
import { AS_RECORD_KEY, KEY, recordRows } from "@/lib/store/record-keys";

export const SUPERSEDED = "A later change took its place.";

const status = z.enum(["pending", "done", "superseded", "failed"]);

export const writeSchema = z.object({
  id: z.string(),
  status: status.describe("failed if any property failed, superseded if all were"),
  error: z.string().nullable().describe("Why it failed, or what it waits for"),
});

export const writeInFullSchema = writeSchema.extend({
  portalId: z.string(),
  objectType: z.string(),
  objectId: z.string(),
  askedAt: z.coerce.date(),
  source: z.enum(writes.source.enumValues),
  askedBy: z.string(),
  properties: z.array(z.object({ name: z.string(), value: z.string().nullable(), status })),
});

export type WriteInFull = z.infer<typeof writeInFullSchema>;

export async function getWrite({ db }: Platform, id: number): Promise<WriteInFull> {
  const [write] = await selectWrites(db, sql`id = ${id}`);
  if (!write) noSuch("write", id);
  return write;
}

/** The writes to these records, the latest first. */
export function listWrites(db: Queryable, records: readonly RecordKey[], limit?: number): Promise<WriteInFull[]> {
  return selectWrites(db, sql`(${KEY}) in (select * from ${recordRows(records)})`, limit);
}

/** The earliest first. */
export async function listAllWrites(db: Queryable): Promise<WriteInFull[]> {
  return (await selectWrites(db, sql`true`)).reverse();
}

/** A value whose property has turned sensitive may not have been emptied yet. */
async function selectWrites(db: Queryable, where: SQL, limit?: number): Promise<WriteInFull[]> {
  const rows = await db.execute(sql`
    select id, ${AS_RECORD_KEY}, asked_at as "askedAt", source, asked_by as "askedBy",
      case status when 'skipped' then 'superseded' when 'cancelled' then 'failed' else status::text end as status,
      case when failures > 0 then attempts #>> '{-1,error,message}' when status <> 'skipped' then note end as error,
      to_json(array(
        select json_build_object('name', name, 'value', case when not ${isSensitive} then value end,
          'status', coalesce(outcome, 'pending'))
        from ${writeValues}, lateral (select name) as named (property_name) where write_id = latest.id order by name)) as properties
    from (select * from ${writes} where ${where} order by asked_at desc, id desc limit ${limit ?? null}) as latest
    order by asked_at desc, id desc`);
  return z.array(writeInFullSchema).parse(rows);
}

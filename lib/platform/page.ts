import { and, desc, type SQL, sql } from "drizzle-orm";
import type { PgColumn, PgSelect } from "drizzle-orm/pg-core";
import { z } from "zod";
import { idSchema } from "./schemas";

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

/** The query of a list. `read` gives what a cursor stands for, or undefined if it is none of this list's. */
export function pageQueryWith<Cursor>(
  read: (cursor: string) => Cursor | undefined,
): z.ZodObject<{ cursor: z.ZodOptional<z.ZodType<Cursor>>; limit: z.ZodDefault<z.ZodType<number>> }> {
  const cursor = z.string().transform((text, context) => {
    const place = read(text);
    if (place === undefined) context.addIssue("must be the nextCursor of an earlier page");
    return place ?? z.NEVER;
  });
  return z.object({ cursor: cursor.optional(), limit: z.coerce.number().int().min(1).max(1000).default(100) });
}

/** Most lists run from the newest row back, and page by id, so a page costs the same however deep it is. */
export const pageQuery = pageQueryWith((cursor) => idSchema.safeParse(cursor).data);

export type PageQuery = z.infer<typeof pageQuery>;

/** The rows to read for a page: the first `limit` with an id below `before`, highest id first. */
export interface PageWindow {
  before: number;
  limit: number;
}

/** Reads one row more than the page holds, which shows whether another page follows. */
export async function readPage<Item extends { id: number | string }>(
  { cursor = Number.MAX_SAFE_INTEGER, limit }: PageQuery,
  read: (window: PageWindow) => PromiseLike<Item[]>,
): Promise<Page<Item>> {
  const rows = await read({ before: cursor, limit: limit + 1 });
  const items = rows.slice(0, limit);
  return { items, nextCursor: rows.length > limit ? String(items.at(-1)?.id) : null };
}

/** Narrows a select to a window of the rows that pass `where`. */
export function inWindow<Select extends PgSelect>(
  select: { $dynamic(): Select },
  id: PgColumn,
  { before, limit }: PageWindow,
  where?: SQL,
): Select {
  return select
    .$dynamic()
    .where(and(sql`${id} < ${before}::bigint`, where))
    .orderBy(desc(id))
    .limit(limit);
}

/** The window of the newest `limit` rows. */
export function newest(limit: number): PageWindow {
  return { before: Number.MAX_SAFE_INTEGER, limit };
}

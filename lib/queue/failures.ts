import { and, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import { errorSchema, RatchetError } from "@/lib/platform/errors";
import { type Page, type PageQuery, readPage } from "@/lib/platform/page";
import { ownIdSchema, textSchema } from "@/lib/platform/schemas";
import { inPortal, type ListedQueue, type Queues } from "./queue";

/** Some of the failures of one queue: all of them, a group, or one. */
export const selectionSchema = z.object({
  of: z.string().describe("A queue, such as runs"),
  owner: textSchema.optional(),
  cause: textSchema.optional(),
  id: ownIdSchema.optional(),
});

export type FailureSelection = z.infer<typeof selectionSchema> & { portalId?: string };

/** The condition that a row's latest attempt failed, whether or not it awaits a retry. */
export const isFailing = sql`failures > 0`;

export function listedQueues({ queues }: Pick<Queues, "queues">): ListedQueue[] {
  return queues.filter((queue): queue is ListedQueue => queue.listing !== undefined);
}

export function listedQueue(given: Pick<Queues, "queues">, name: string): ListedQueue {
  const listed = listedQueues(given);
  const queue = listed.find((candidate) => candidate.name === name);
  if (queue) return queue;
  throw new RatchetError("invalid", "bad-request", `of must be one of ${listed.map((one) => one.name).join(", ")}.`);
}

export function isSelected(queue: ListedQueue, { owner, cause, id, portalId }: Omit<FailureSelection, "of">): SQL {
  const conditions = and(
    owner === undefined ? undefined : sql`${ownerOf(queue)} = ${owner}`,
    cause === undefined ? undefined : sql`cause = ${cause}`,
    id === undefined ? undefined : sql`id = ${id}`,
    inPortal(queue, portalId),
  );
  return sql`${isFailing} and ${conditions ?? sql`true`}`;
}

function ownerOf({ listing }: ListedQueue): SQL {
  return listing.owner?.id ?? sql`null::text`;
}

function ownerNameOf({ listing }: ListedQueue, owner: SQL): SQL {
  return sql`${listing.owner?.name?.(owner) ?? sql`null::text`} as "ownerName"`;
}

/** The columns that say what a row is, in any list of a queue's rows. */
export function rowColumns(queue: ListedQueue): SQL {
  const { path, notificationId = sql`null` } = queue.listing;
  return sql`id, ${ownerOf(queue)} as owner, ${ownerNameOf(queue, ownerOf(queue))}, ${path} as path, failures,
    ${notificationId}::text as "notificationId", case when status = 'pending' then to_json(due_at) end as "nextTryAt"`;
}

const ownerName = z.string().nullable().describe("The name of an endpoint that has one");

export const MOST_GROUPS = 200;

export const failureGroupSchema = z.object({
  of: z.string().describe("A queue, such as runs"),
  /** A processor's name or an endpoint's id. */
  owner: z.string().nullable(),
  ownerName,
  cause: z.string(),
  /** The error of its newest member. */
  message: z.string(),
  count: z.number(),
  /** How many of them will be tried again by themselves. */
  retrying: z.number(),
  mostFailures: z.number(),
  lastFailedAt: z.coerce.date(),
  nextTryAt: z.coerce.date().nullable(),
});

export type FailureGroup = z.infer<typeof failureGroupSchema>;

export const failureSchema = z.object({
  id: z.coerce.string(),
  owner: z.string().nullable(),
  ownerName,
  cause: z.string(),
  /** The console's page about it. */
  path: z.string(),
  notificationId: z.string().nullable().describe("Of a run, the notification that it is for"),
  /** Failed attempts in a row. */
  failures: z.number(),
  nextTryAt: z.coerce.date().nullable(),
  attempts: z.array(
    z.object({
      at: z.iso.datetime(),
      ms: z.number(),
      error: errorSchema.extend({ frames: z.array(z.string()).optional() }).optional(),
    }),
  ),
});

export type Failure = z.infer<typeof failureSchema>;

/** Open failures by queue, owner and cause: the largest groups first. */
export async function listFailureGroups({ db, queues }: Queues, portalId?: string): Promise<FailureGroup[]> {
  const groups = listedQueues({ queues }).map(
    (queue) => sql`
      select ${queue.name}::text as of, owner, grouped.cause, count, retrying, "mostFailures", "nextTryAt",
        ${ownerNameOf(queue, sql`grouped.owner`)},
        newest.attempts -> -1 -> 'error' ->> 'message' as message, newest.attempts -> -1 ->> 'at' as "lastFailedAt"
      from (
        select ${ownerOf(queue)} as owner, cause, count(*)::int, max(id) as newest_id,
          count(*) filter (where status = 'pending')::int as retrying, max(failures) as "mostFailures",
          to_json(min(due_at) filter (where status = 'pending')) as "nextTryAt"
        from ${queue.table} where ${isSelected(queue, { portalId })} group by 1, 2
      ) as grouped
      join ${queue.table} as newest on newest.id = newest_id`,
  );
  const rows = await db.execute(
    sql`select * from (${sql.join(groups, sql` union all `)}) as every order by count desc, of, owner, cause limit ${MOST_GROUPS}`,
  );
  return z.array(failureGroupSchema).parse(rows);
}

/** The members of a group, newest first, each with its attempts. */
export async function listFailures(
  { db, queues }: Queues,
  query: FailureSelection & PageQuery,
): Promise<Page<Failure>> {
  const queue = listedQueue({ queues }, query.of);
  return readPage(query, async ({ before, limit }) => {
    const rows = await db.execute(sql`
      select ${rowColumns(queue)}, cause, attempts
      from ${queue.table} where ${isSelected(queue, query)} and id < ${before} order by id desc limit ${limit}`);
    return z.array(failureSchema).parse(rows);
  });
}

/** How much work failed at its latest attempt, by queue. */
export async function countFailures(
  { db, queues }: Queues,
  portalId?: string,
): Promise<{ of: string; count: number }[]> {
  return Promise.all(
    listedQueues({ queues }).map(async (queue) => ({
      of: queue.name,
      count: await db.$count(queue.table, isSelected(queue, { portalId })),
    })),
  );
}

export async function countOpenFailures(given: Queues, portalId?: string): Promise<number> {
  return (await countFailures(given, portalId)).reduce((sum, { count }) => sum + count, 0);
}

import { type SQL, sql } from "drizzle-orm";
import { stringify } from "lossless-json";
import type { Queryable } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import type { BatchSource } from "@/lib/hubspot/payloads/body";
import { isObject, parseJson, splitBody } from "@/lib/hubspot/payloads/body";
import { Unreadable } from "@/lib/hubspot/payloads/fields";
import type { Span } from "@/lib/hubspot/payloads/item-spans";
import { itemSpans } from "@/lib/hubspot/payloads/item-spans";
import { groupBy } from "@/lib/platform/lists";
import type { Transaction } from "@/lib/platform/platform";
import { batchIdOf, positionOf } from "./notification";

const BYTES_AT_ONCE = 4_000_000;

/** A raw body, and the wanted items in it, in order. */
export interface Body {
  batchId: number;
  source: BatchSource;
  bytes: Buffer;
  items: { id: number; span: Span }[];
}

/** The bodies that hold these items, a few megabytes at a time. */
export async function* bodiesHolding(db: Queryable, itemIds: Iterable<number>): AsyncGenerator<Body[]> {
  const inOrder = [...new Set(itemIds)].sort((a, b) => a - b);
  const wanted = groupBy(inOrder, batchIdOf);
  if (wanted.size === 0) return;

  for await (const rows of batchesWithIds(db, wanted.keys())) {
    yield rows.map((row) => {
      const spans = spansOf(row);
      const items = (wanted.get(row.id) ?? []).flatMap((id) => {
        const span = spans[positionOf(id)];
        return span ? [{ id, span }] : [];
      });
      return { batchId: row.id, source: row.source, bytes: row.body, items };
    });
  }
}

/** The matching batches, with their bodies, a few megabytes at a time. */
export async function* groupsOfBatches(db: Queryable, where?: SQL): AsyncGenerator<(typeof batches.$inferSelect)[]> {
  const groups = await db.execute<{ ids: string[] }>(sql`
    select array_agg(id) as ids from (
      select id, sum(octet_length(body)) over (order by id) / ${BYTES_AT_ONCE} as part from ${batches} where ${where}) as sized
    group by part order by part`);
  for (const { ids } of groups) {
    yield await db
      .select()
      .from(batches)
      .where(sql`${batches.id} = any(${arrayOf(ids, "bigint")})`)
      .orderBy(batches.id);
  }
}

export function batchesWithIds(db: Queryable, ids: Iterable<number>): ReturnType<typeof groupsOfBatches> {
  return groupsOfBatches(db, sql`id = any(${arrayOf([...ids], "bigint")})`);
}

/** A body that cannot be split counts as one item, so one that is known to hold more needs no parsing. */
export function spansOf({ source, size, body }: { source: BatchSource; size: number | null; body: Buffer }): Span[] {
  const splits = (size ?? 0) > 1 || !(splitBody(source, body) instanceof Unreadable);
  return splits ? itemSpans(source, body) : [[0, body.length]];
}

/** The fields that say what kind of change happened to which record and when, in either key style. */
const KEPT_FIELD = new RegExp(
  `^(${[
    ...["event_?Id", "subscription_?Id", "portal_?Id", "app_?Id", "attempt_?Number", "occurred_?At", "change_?Source"],
    ...["(subscription|event)_?Type", "(from_?|to_?)?object_?(Type_?)?Id", "property_?Name"],
    ...["association_?(Type|Type_?Id|Category|Removed)", "is_?Primary_?Association"],
  ].join("|")})$`,
  "i",
);

/** An item of an unknown type may hold anything under those names, such as an address for an id. */
const KEPT_VALUE = /^[\w.-]*$/;

/**
 * Rewrites raw bodies, leaving every other byte as it was. An item in `keepsIds` keeps its ids and time. Of any other
 * nothing stays: any field of it may hold anything, and with some taken out, a replay could read it as another change.
 */
export async function redactBodies(tx: Transaction, itemIds: number[], keepsIds: Set<number>): Promise<void> {
  await lockBodies(tx, itemIds.map(batchIdOf));
  for await (const bodies of bodiesHolding(tx, itemIds)) {
    await rewriteBodies(tx, bodies, (id, bytes) => {
      const item = keepsIds.has(id) ? parseJson(bytes) : null;
      const kept = Object.entries(isObject(item) ? item : {}).filter(
        ([field, value]) => KEPT_FIELD.test(field) && typeof value !== "object" && KEPT_VALUE.test(String(value)),
      );
      return { ...Object.fromEntries(kept), redacted: true };
    });
  }
}

/** Before a body is read to be rewritten. Portals share batches, so one's rewrite could undo another's. */
export async function lockBodies(tx: Transaction, batchIds: readonly number[]): Promise<void> {
  await tx.execute(sql`
    select from ${batches} where id = any(${arrayOf([...new Set(batchIds)], "bigint")}) order by id for no key update`);
}

export type Replace = (itemId: number, bytes: Buffer) => object | string;

export async function rewriteBodies(tx: Transaction, bodies: readonly Body[], replace: Replace): Promise<void> {
  if (bodies.length === 0) return;
  let start = 1;
  const rewritten = bodies.map((body) => {
    const bytes = rewrite(body, replace);
    start += bytes.length;
    return { id: body.batchId, bytes, start: start - bytes.length };
  });
  const given = rowsOf(rewritten, {
    id: ["bigint", ({ id }) => id],
    start: ["integer", ({ start }) => start],
    length: ["integer", ({ bytes }) => bytes.length],
  });
  // A signature is a hash of the body that it came with, so it goes too.
  await tx.execute(sql`
      with given as (select * from ${given})
      update ${batches} set redacted = true,
        body = substring(${Buffer.concat(rewritten.map(({ bytes }) => bytes))}::bytea from given.start for given.length),
        headers = headers - array(select name from jsonb_object_keys(headers) as name where name ~ 'signature|digest|md5')
      from given where batches.id = given.id and batches.id = any(array(select id from given))`);
}

/** The body with each wanted item replaced, and every other byte as it was. */
export function rewrite({ bytes, items }: Body, replace: Replace): Buffer {
  const parts: Buffer[] = [];
  let done = 0;
  for (const { id, span } of items) {
    parts.push(bytes.subarray(done, span[0]), Buffer.from(`${stringify(replace(id, bytes.subarray(...span)))}`));
    done = span[1];
  }
  return Buffer.concat([...parts, bytes.subarray(done)]);
}

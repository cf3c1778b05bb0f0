import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { rowsOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import type { batches } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { readId } from "@/lib/hubspot/ids";
import { objectTypeIn } from "@/lib/hubspot/object-types";
import { isObject, splitBody } from "@/lib/hubspot/payloads/body";
import type { Change } from "@/lib/hubspot/payloads/change";
import { WITHHELD } from "@/lib/hubspot/payloads/change";
import type { Fields } from "@/lib/hubspot/payloads/fields";
import { remark, Unreadable } from "@/lib/hubspot/payloads/fields";
import { itemSpans } from "@/lib/hubspot/payloads/item-spans";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";
import { readItem, saysSensitive } from "@/lib/hubspot/payloads/read-item";
import { groupBy } from "@/lib/platform/lists";
import type { Transaction } from "@/lib/platform/platform";
import { hastenChore } from "@/lib/queue/job";
import type { Body, Replace } from "@/lib/store/bodies";
import { batchesWithIds, lockBodies, rewrite, rewriteBodies } from "@/lib/store/bodies";
import { lockMirror } from "@/lib/store/locks";
import { batchIdOf, itemId } from "@/lib/store/notification";
import type { Item, ReadBatch } from "@/lib/store/read-batch";
import { withheldIn } from "@/lib/store/withhold";

/** The chore that withholds what was stored before its property turned sensitive. */
export const EMPTYING = "empty-sensitive-values";

type StoredBody = typeof batches.$inferSelect;
type Property = Record<"portalId" | "objectType" | "propertyName", string>;
type Guarded = Property & { sensitive: boolean; redacted: boolean };

/**
 * Notes what these items say of which properties are sensitive, and withholds those properties' values in them and
 * in their batches. HubSpot sends such a value only in a webhook from before the property was marked.
 */
export async function withholdSensitive(tx: Transaction, context: Context, items: readonly Item[]): Promise<void> {
  const guarded = await loadGuarded(tx);
  const news = new Map<string, Guarded>();
  for (const { change, sensitive = false, test } of items) {
    if (change.kind !== "propertyChange" || test) continue;
    const redacted = change.propertyValue === WITHHELD;
    const known = (sensitive || redacted) && guarded.get(keyOf(change));
    if (known === false || known?.sensitive || (known && !sensitive)) continue;
    const property = { ...change, sensitive, redacted };
    for (const map of [news, guarded]) map.set(keyOf(change), property);
  }
  const secrets = secretsAmong(items, guarded);
  if (news.size + secrets.length === 0) return;

  await lockMirror(tx, new Set(items.map(({ change }) => change.portalId)));
  if (news.size > 0) {
    await noteGuarded(tx, [...news.values()]);
    await hastenChore(tx, EMPTYING);
  }
  for (const { change } of secrets) {
    Object.assign(
      change,
      change.kind === "unsupported" ? { fields: withheldIn(change.fields) } : { propertyValue: WITHHELD },
    );
  }
  await emptyBodies(
    tx,
    context,
    secrets.map(({ id }) => id),
  );
}

/** The same for the items that stay out of the log. */
export async function withholdInFaults(tx: Transaction, context: Context, list: readonly ReadBatch[]): Promise<void> {
  const unlisted = list.flatMap((batch) => batch.unlisted ?? []);
  const suspects = [
    ...list.flatMap(({ faults }) => faults.filter(({ outcome }) => outcome !== "unlisted")),
    ...(unlisted.length > 0 ? secretsAmong(unlisted, await loadGuarded(tx)) : []),
  ];
  await emptyBodies(
    tx,
    context,
    suspects.map(({ id }) => id),
  );
}

/** The same for items as their batches hold them, since emptying may not have reached those yet. */
export async function withholdSensitiveFields(db: Queryable, items: readonly Fields[]): Promise<void> {
  const isRevealing = revealing(await loadGuarded(db));
  for (const item of items.filter(isRevealing)) item.propertyValue = WITHHELD;
}

/** A batch's body as people may see it. */
export async function withholdSensitiveInBody(db: Queryable, batch: StoredBody): Promise<Buffer> {
  const { bodies, replace } = findRevealing([batch], await loadGuarded(db));
  return bodies[0] ? rewrite(bodies[0], replace) : batch.body;
}

/** Takes every sensitive value out of the stored bodies that hold these items. */
export async function emptyBodies(tx: Transaction, { features }: Context, itemIds: readonly number[]): Promise<void> {
  if (itemIds.length === 0) return;
  const batchIds = [...new Set(itemIds.map(batchIdOf))];
  const guarded = await loadGuarded(tx);
  await lockBodies(tx, batchIds);
  for await (const rows of batchesWithIds(tx, batchIds)) {
    const { bodies, replace } = findRevealing(rows, guarded);
    if (bodies.length === 0) continue;
    await rewriteBodies(tx, bodies, replace);
    const emptied = bodies.flatMap(({ items }) => items.map(({ id }) => id));
    for (const feature of features) await feature.afterWithholding?.(tx, emptied);
  }
}

/** The bodies with a sensitive value, each with only those items (or values, if it cannot be split), and their stand-ins. */
function findRevealing(rows: StoredBody[], guarded: Map<string, Guarded>): { bodies: Body[]; replace: Replace } {
  const isRevealing = revealing(guarded);
  const withheld = new Map<number, Fields>();
  const bodies = rows.flatMap(({ id, source, body }): Body[] => {
    const split = splitBody(source, body);
    if (split instanceof Unreadable) {
      const items = looseItems(body).flatMap(({ fields, valueSpan: span }) =>
        span && isRevealing(fields) ? { id: itemId(id, 0), span } : [],
      );
      return items.length > 0 ? [{ batchId: id, source, bytes: body, items }] : [];
    }
    const before = withheld.size;
    for (const [position, item] of split.entries()) {
      if (isObject(item) && isRevealing(item)) withheld.set(itemId(id, position), { ...item, propertyValue: WITHHELD });
    }
    if (withheld.size === before) return [];
    const spans = itemSpans(source, body).map((span, position) => ({ id: itemId(id, position), span }));
    return [{ batchId: id, source, bytes: body, items: spans.filter((item) => withheld.has(item.id)) }];
  });
  return { bodies, replace: (id) => withheld.get(id) ?? WITHHELD };
}

/** An item that is unreadable, or of an unknown type, goes by what can be read of it. */
function revealing(guarded: Map<string, Guarded>): (item: Fields) => boolean {
  const byName = groupBy(
    [...guarded.values()].filter(({ sensitive }) => sensitive),
    ({ propertyName }) => propertyName,
  );
  return (item) => {
    if (item.propertyValue === WITHHELD || (item.propertyValue ?? "") === "") return false;
    const named = byName.get(remark(item, "propertyName")?.trim() ?? "") ?? [];
    if (named.length === 0 && !saysSensitive(item)) return false;
    const change = readItem(item, new Date());
    if (!(change instanceof Unreadable) && change.kind !== "unsupported") return revealsSecret(change, guarded);
    const mayBe = ({ portalId, objectType }: Property): boolean =>
      portalId === (readId(item.portalId) ?? portalId) && objectType === (objectTypeIn(item) ?? objectType);
    return saysSensitive(item) || named.some(mayBe);
  };
}

function secretsAmong(items: readonly Item[], guarded: Map<string, Guarded>): Item[] {
  const isRevealing = revealing(guarded);
  return items.filter(({ change }) => {
    if (change.kind !== "unsupported") return guarded.size > 0 && revealsSecret(change, guarded);
    const { portalId, subscriptionType, fields } = change;
    return isRevealing({ ...JSON.parse(fields), portalId, subscriptionType });
  });
}

function revealsSecret(change: Change, guarded: Map<string, Guarded>): boolean {
  if (change.kind !== "propertyChange" || change.propertyValue === null || change.propertyValue === WITHHELD)
    return false;
  return guarded.get(keyOf(change))?.sensitive === true;
}

async function loadGuarded(db: Queryable): Promise<Map<string, Guarded>> {
  const { portalId, objectType, name, sensitive, redacted } = definitions;
  const rows = await db
    .select({ portalId, objectType, propertyName: name, sensitive, redacted })
    .from(definitions)
    .where(sql`sensitive or redacted`);
  return new Map(rows.map((row) => [keyOf(row), row]));
}

async function noteGuarded(tx: Transaction, news: Guarded[]): Promise<void> {
  const given = rowsOf(news, {
    portal_id: ["bigint", ({ portalId }) => portalId],
    object_type: ["text", ({ objectType }) => objectType],
    name: ["text", ({ propertyName }) => propertyName],
    sensitive: ["boolean", ({ sensitive }) => sensitive],
    redacted: ["boolean", ({ redacted }) => redacted],
  });
  await tx.execute(sql`
    insert into ${definitions} as known (portal_id, object_type, name, sensitive, redacted, empty_from)
    select *, case when sensitive then 0 end from ${given}
    on conflict (portal_id, object_type, name) do update
    set sensitive = excluded.sensitive, redacted = known.redacted or excluded.redacted, empty_from = excluded.empty_from
    where not known.sensitive`);
}

function keyOf({ portalId, objectType, propertyName }: Property): string {
  return `${portalId}/${objectType}/${propertyName}`;
}

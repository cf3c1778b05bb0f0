import { isNotNull, sql } from "drizzle-orm";
import { arrayOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import { batches, faultyItems } from "@/db/schema/intake";
import type { Context } from "@/lib/features/feature";
import { chunks } from "@/lib/platform/lists";
import { transact } from "@/lib/platform/platform";
import { isPending } from "@/lib/queue/queue";
import { lockMirror } from "@/lib/store/locks";
import { IDS_PER_BATCH, itemId } from "@/lib/store/notification";
import { type NamedProperties, withholdValues } from "@/lib/store/withhold";
import { emptyBodies } from "./sensitive";

const BATCHES_AT_ONCE = 100;

/** Withholds what was stored of properties before they turned sensitive, for some records at each call. */
export async function emptySensitiveValues(context: Context): Promise<"done" | "more"> {
  const { portalId, objectType, emptyFrom, name } = definitions;
  const [group] = await context.db
    .select({ portalId, objectType, from: emptyFrom, names: sql<string[]>`json_agg(${name})` })
    .from(definitions)
    .where(sql`sensitive and ${isNotNull(emptyFrom)}`)
    .groupBy(portalId, objectType, emptyFrom)
    .orderBy(emptyFrom)
    .limit(1);
  if (!group) return "done";

  if (group.from === "0") await emptyFaults(context, group);
  await transact(context, async (begun) => {
    const tx = await lockMirror(begun, [group.portalId]);
    const { itemIds, next } = await withholdValues(tx, group, group.from ?? "0");
    await emptyBodies(tx, context, itemIds);
    await tx.execute(sql`
      update ${definitions} set empty_from = ${next}
      where portal_id = ${group.portalId} and object_type = ${group.objectType} and name = any(${arrayOf(group.names, "text")})`);
  });
  return "more";
}

/** The log does not lead to faulty items. A claimed batch may be about to get one, from a step 1 that looked too early. */
async function emptyFaults(context: Context, { portalId, names }: NamedProperties): Promise<void> {
  const rows = await context.db.execute<{ id: string }>(sql`
    select id from ${batches}
    where id = any(array(
        select id / ${IDS_PER_BATCH} from ${faultyItems} where (portal_id = ${portalId}) is not false
        union select id from ${batches} where ${isPending()} and claim is not null))
      and exists (select from unnest(${arrayOf(names, "text")}) as name where position(convert_to(name, 'utf8') in body) > 0)`);
  const itemIds = rows.map(({ id }) => itemId(Number(id), 0));
  for (const some of chunks(itemIds, BATCHES_AT_ONCE)) {
    await transact(context, async (tx) => emptyBodies(await lockMirror(tx, [portalId]), context, some));
  }
}

import { type SQL, sql } from "drizzle-orm";
import { stringify } from "lossless-json";
import { arrayOf, rowsOf } from "@/db/fragments";
import { nextChangeNumber, pastValues, records } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import { parseJson } from "@/lib/hubspot/payloads/body";
import { NO_RECORD, WITHHELD } from "@/lib/hubspot/payloads/change";
import { FOLLOWERS } from "./changes";
import type { Holding } from "./locks";
import { KEY } from "./record-keys";
import { findLogged } from "./scrub";

/** Some properties of one object type. */
export interface NamedProperties {
  portalId: string;
  objectType: string;
  names: readonly string[];
}

const RECORDS_AT_ONCE = 2000;

/**
 * Withholds what the store has of these properties. Nothing has an index by property, so this walks the records from
 * the id `from`. It returns the id to go on from, or null at the end, and the items whose raw bodies have the values.
 */
export async function withholdValues(
  tx: Holding<"mirror">,
  { portalId, objectType, names }: NamedProperties,
  from: string,
): Promise<{ next: string | null; itemIds: number[] }> {
  const isAhead = sql`portal_id = ${portalId} and object_type = ${objectType} and object_id >= ${from}`;
  const [next] = await tx.execute<{ id: string }>(sql`
    select object_id as id from ${records} where ${isAhead} order by object_id offset ${RECORDS_AT_ONCE} limit 1`);
  const isInRange = next ? sql`${isAhead} and object_id < ${next.id}` : isAhead;
  const isNamed = sql`= any(${arrayOf(names, "text")})`;

  await tx.execute(rewrite(isInRange, sql`name ${isNamed} and value is not null`, sql`null, true`));
  // Withheld ones too: a value that turned sensitive while step 1 waited for the lock is still in its raw body.
  const logged = await tx.execute<{ id: string }>(sql`
    update ${notifications} set property_value = ${WITHHELD}
    where ${isInRange} and property_name ${isNamed} and property_value is not null returning id`);
  await tx.execute(sql`delete from ${pastValues} where ${isInRange} and name ${isNamed}`);
  const ofNoRecord = sql`(${KEY}) = (${NO_RECORD.objectId}, ${portalId}, ${NO_RECORD.objectType})`;
  const unsupported = await withholdInUnsupported(tx, next ? isInRange : sql`${isInRange} or ${ofNoRecord}`, names);
  tx.wake(FOLLOWERS);
  return {
    next: next?.id ?? null,
    itemIds: await findLogged(
      tx,
      [...logged, ...unsupported].map(({ id }) => Number(id)),
    ),
  };
}

/** The `fields` of an unsupported change, with its property's value withheld. */
export function withheldIn(fields: string): string {
  return String(stringify(Object.assign({}, parseJson(Buffer.from(fields)), { propertyValue: WITHHELD })));
}

/** Their fields are JSON that Postgres may be unable to parse. Returns the notifications that had a value. */
async function withholdInUnsupported(
  tx: Holding<"mirror">,
  where: SQL,
  names: readonly string[],
): Promise<{ id: string }[]> {
  const rows = await tx.execute<{ id: string; fields: string }>(sql`
    select id, details ->> 'fields' as fields from ${notifications} where kind = 'unsupported' and (${where})
      and strpos(details ->> 'fields', '"propertyValue":') > 0
      and substring(details ->> 'fields' from '"propertyName":"([^"]*)"') = any(${arrayOf(names, "text")})`);
  const given = rowsOf(rows, { id: ["bigint", ({ id }) => id], fields: ["text", ({ fields }) => withheldIn(fields)] });
  await tx.execute(sql`
    update ${notifications} set details = details || jsonb_build_object('fields', given.fields)
    from ${given} where notifications.id = given.id`);
  return rows;
}

/** For properties that turn out not to be sensitive: what passed for a withheld value was typed by someone. */
export async function keepRedactedAsText(tx: Holding<"mirror">, properties: NamedProperties): Promise<void> {
  if (properties.names.length === 0) return;
  const names = arrayOf(properties.names, "text");
  const hasAny = sql`portal_id = ${properties.portalId} and object_type = ${properties.objectType} and properties ?| ${names}`;
  await tx.execute(rewrite(hasAny, sql`name = any(${names}) and withheld`, sql`${WITHHELD}, false`));
  tx.wake(FOLLOWERS);
}

/** Gives the chosen values of the chosen records another `value, withheld`. They keep their times. */
function rewrite(isChosenRecord: SQL, isChosenValue: SQL, replacement: SQL): SQL {
  const chosen = sql`ratchet.values_in(properties) where ${isChosenValue}`;
  return sql`
    update ${records} set change_number = ${nextChangeNumber},
      properties = properties || (select jsonb_object_agg(name, ratchet.pack_value(occurred_at, ${replacement})) from ${chosen})
    where ${isChosenRecord} and exists (select from ${chosen})`;
}

import { getTableColumns, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { arrayOf, names } from "@/db/fragments";
import { deletions, records } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import { erasures } from "@/db/schema/privacy";
import { KINDS, WITHHELD } from "@/lib/hubspot/payloads/change";
import { RECORD_KEY } from "./facts";
import { batchIdOf, OUTCOMES, particularsFrom } from "./notification";
import { changeInWords, type Labels, outcomeInWords, type Told, UNLABELLED } from "./plain-words";

export const entrySchema = z.object({
  id: z.string(),
  batchId: z.string(),
  portalId: z.string(),
  objectType: z.string(),
  objectId: z.string(),
  kind: z.enum(KINDS),
  outcome: z.enum(OUTCOMES),
  occurredAt: z.iso.datetime(),
  receivedAt: z.iso.datetime(),
  attemptNumber: z.number(),
  propertyName: z.string().nullable(),
  propertyValue: z.string().nullable(),
  changeSource: z.string().nullable(),
  sourceId: z.string().nullable(),
  echo: z.boolean().describe("Whether it reports one of Ratchet's own writes"),
  details: z.unknown().describe("The ids of a merge, the other end of a link, or the fields of an unsupported type"),
  erased: z.boolean().describe("Its record has been erased, so it has no value"),
  winner: z
    .object({ occurredAt: z.iso.datetime(), value: z.string().nullable() })
    .nullable()
    .describe("Of a stale one, the newer change that was already known"),
  change: z.string().describe("What happened, in plain words"),
  reason: z.string().describe("Why it had this outcome, in plain words"),
});

/** A notification as people and the API see it. */
export type Entry = z.infer<typeof entrySchema>;

/** How far along a record's timeline to look for what beat a notification, before asking the mirror instead. */
const WINNER_WITHIN = 100;

const sameRecord = (alias: string): SQL => sql`(${names(RECORD_KEY, alias)}) = (${names(RECORD_KEY, "notifications")})`;

/** An erased record's values are hidden from the moment of its marker, before they have been scrubbed. */
const erased = sql<boolean>`(notifications.outcome = 'erased' or (select true from ${erasures} where ${sameRecord("erasures")}) is true)`;

const winner = sql<{ at: string; value: string | null } | null>`case
  when notifications.outcome <> 'stale' or ${erased} then null
  when notifications.kind = 'propertyChange' then coalesce(
    (select json_build_object('at', occurred_at, 'value', property_value)
      from (
        select * from ${notifications} as later
        where ${sameRecord("later")} and later.occurred_at >= notifications.occurred_at
        order by later.occurred_at limit ${WINNER_WITHIN}) as later
      where later.property_name = notifications.property_name and later.outcome = 'applied'
        and later.id < notifications.id
        and (later.occurred_at > notifications.occurred_at
          or later.property_value > coalesce(notifications.property_value, ''))
      order by later.occurred_at limit 1),
    (select json_build_object('at', stored.occurred_at, 'value', case when withheld then ${WITHHELD} else value end)
      from ${records}, ratchet.unpack_value(properties -> notifications.property_name) as stored
      where ${sameRecord("records")} and stored.occurred_at is not null))
  else (select json_build_object('at', stored.occurred_at, 'value', null) from ${deletions} as stored where ${sameRecord("stored")})
  end`;

/** The notifications whose ids a query gives, in that query's order. */
export async function describe(db: Queryable, ids: SQL): Promise<Entry[]> {
  const rows = await db
    .select({ ...getTableColumns(notifications), erased, winner })
    .from(notifications)
    .innerJoin(sql`unnest(array(${ids})) with ordinality as wanted (id, place)`, sql`wanted.id = ${notifications.id}`)
    .orderBy(sql`wanted.place`);

  return rows.map(({ winner, scrubbed: _, ...row }) => {
    const entry = {
      ...row,
      ...(row.erased && {
        propertyValue: null,
        sourceId: null,
        details: row.kind === "unsupported" ? null : row.details,
      }),
      id: String(row.id),
      batchId: String(batchIdOf(row.id)),
      occurredAt: row.occurredAt.toISOString(),
      receivedAt: row.receivedAt.toISOString(),
      winner: winner && { occurredAt: new Date(winner.at).toISOString(), value: winner.value },
    };
    return { ...entry, ...wordsOf({ ...entry, ...particularsFrom(row) }, UNLABELLED) };
  });
}

export function describeIds(db: Queryable, ids: readonly (string | null)[]): Promise<Entry[]> {
  return describe(db, sql`select unnest(${arrayOf(ids, "bigint")})`);
}

/** The same entry, with its `change` and `reason` in HubSpot's words. */
export function labelled<Described extends Entry>(entry: Described, labels: Labels): Described {
  if (entry.kind === "unsupported") return entry;
  return { ...entry, ...wordsOf({ ...entry, ...particularsFrom(entry) }, labels) };
}

function wordsOf(told: Told, labels: Labels): Pick<Entry, "change" | "reason"> {
  return { change: changeInWords(told, labels), reason: outcomeInWords(told, labels) };
}

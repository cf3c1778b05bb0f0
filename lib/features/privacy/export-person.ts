import { sql } from "drizzle-orm";
import { z } from "zod";
import type { Queryable } from "@/db/client";
import { addresses, records } from "@/db/schema/mirror";
import { duplicates, notifications } from "@/db/schema/notifications";
import type { Context } from "@/lib/features/feature";
import { writeInFullSchema } from "@/lib/features/writes/get-writes";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { bodiesHolding } from "@/lib/store/bodies";
import { getRecord, recordSchema } from "@/lib/store/get-record";
import { batchIdOf, positionOf } from "@/lib/store/notification";
import { AS_RECORD_KEY, KEY, recordRows } from "@/lib/store/record-keys";
import { secondaryAddressesOf } from "@/lib/store/secondary-addresses";
import type { Subject } from "./subject";
import { findSubject, inNumbers, warningSchema } from "./subject";

const time = z.coerce.date();
const ofContact = { portalId: z.string(), contactId: z.string(), occurredAt: time };

const notificationSchema = z.object({
  id: z.string(),
  ...ofContact,
  receivedAt: time,
  kind: z.string(),
  outcome: z.string(),
  propertyName: z.string().nullable(),
  propertyValue: z.string().nullable(),
  changeSource: z.string().nullable(),
  sourceId: z.string().nullable(),
  details: z.unknown(),
  processedBy: z.string().nullable().default(null),
  processorSaid: z.array(z.string()).default([]).describe("Its run's errors and note"),
  relayedTo: z.array(z.string()).describe("The hosts of the endpoints with a delivery that holds it"),
});

export const personExportSchema = z.looseObject({
  exportedAt: time,
  warning: warningSchema,
  records: z.array(recordSchema),
  addresses: z.array(z.object({ ...ofContact, address: z.string().nullable() })),
  secondaryAddresses: z.array(z.string()),
  optOuts: z.array(z.object({ ...ofContact, emailType: z.string(), optedOut: z.boolean(), inDoubt: z.boolean() })),
  addressOptOuts: z
    .array(
      z.object({
        portalId: z.string(),
        address: z.string(),
        occurredAt: time,
        emailType: z.string(),
        optedOut: z.boolean(),
        origin: z.string(),
      }),
    )
    .describe("The opt-outs and lifts that were recorded for an address, with no contact"),
  notifications: z.array(notificationSchema),
  history: z
    .array(z.object({ ...ofContact, propertyName: z.string(), propertyValue: z.string().nullable() }))
    .describe("The values that HubSpot's own history told of, and those that pruning has spared"),
  writes: z.array(writeInFullSchema).describe("What Ratchet has written to HubSpot, or is to write"),
  replies: z
    .array(z.object({ deliveryId: z.string(), text: z.string().nullable() }))
    .describe("What endpoints answered. The text is null where the delivery also held other records"),
  items: z
    .array(z.object({ batchId: z.string(), position: z.number(), text: z.string().nullable() }))
    .describe("As received, duplicates and unreadable ones included. The text is null where it may hold other people"),
});

export type PersonExport = z.infer<typeof personExportSchema>;

/** All that is held about one person. */
export async function exportPerson(context: Context, actor: Actor, subject: Subject): Promise<PersonExport> {
  const { db } = context;
  const found = await findSubject(context, subject);
  const person = recordRows(found.contacts);
  const ids = sql`portal_id::text as "portalId", person.object_id::text as "contactId", occurred_at as "occurredAt"`;
  const [mirrored, history, log] = await Promise.all([
    db.execute<RecordKey>(sql`
      select ${AS_RECORD_KEY}
      from ${person} join ${records} using (${KEY}) order by ${KEY}`),
    db.execute(sql`
      select ${ids}, value as address from ${person} join ${addresses} using (portal_id)
      where contact_id = person.object_id order by occurred_at`),
    db.execute<{ id: string; outcome: string; repeats: string[] }>(sql`
      select id::text, ${ids}, received_at as "receivedAt", kind, outcome, property_name as "propertyName",
        change_source as "changeSource", unerased.*,
        array(select id from ${duplicates} where notification_id = logged.id) as repeats
      from ${person} join ${notifications} as logged using (${KEY})
      left join lateral (
        select property_value as "propertyValue", source_id as "sourceId", details where outcome <> 'erased') as unerased on true
      order by occurred_at, logged.id`),
  ]);
  const itemIds = log.flatMap(({ id, outcome, repeats }) => (outcome === "erased" ? [] : [id, ...repeats].map(Number)));

  const asked = { contacts: found.contacts, address: subject, notificationIds: log.map(({ id }) => Number(id)) };
  const parts = await Promise.all(context.features.flatMap((feature) => feature.exportPerson?.(context, asked) ?? []));
  const byId = new Map(log.map((entry) => [entry.id, entry]));
  for (const fields of parts.flatMap((part) => part.notifications ?? []))
    Object.assign(byId.get(fields.id) ?? {}, fields);
  const exported = personExportSchema.parse({
    exportedAt: new Date(),
    warning: found.warning,
    records: await Promise.all(mirrored.map((key) => getRecord(context, key))),
    addresses: history,
    secondaryAddresses: await secondaryAddressesOf(db, found.contacts),
    notifications: log,
    ...Object.fromEntries(parts.flatMap(({ sections = {} }) => Object.entries(sections))),
    items: await rawItems(db, [...itemIds, ...found.itemIds, ...found.queuedItemIds]),
  });
  await audit(db, actor, "Exported a person's data", inNumbers(found.contacts));
  return exported;
}

async function rawItems(db: Queryable, ids: number[]): Promise<PersonExport["items"]> {
  const items: PersonExport["items"] = [];
  for await (const bodies of bodiesHolding(db, ids)) {
    for (const { bytes, items: wanted } of bodies) {
      for (const { id, span } of wanted) {
        const isWholeBody = span[1] - span[0] === bytes.length;
        const text = isWholeBody ? null : bytes.toString("utf8", ...span);
        items.push({ batchId: String(batchIdOf(id)), position: positionOf(id), text });
      }
    }
  }
  return items;
}

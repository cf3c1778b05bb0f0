import { type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import { arrayOf, rowsOf } from "@/db/fragments";
import { customTypes, definitions, linkTypes, owners, stages } from "@/db/schema/definitions";
import { hubspotIdSchema, readId } from "@/lib/hubspot/ids";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { type Referent, referentOf, toInstant } from "@/lib/hubspot/property-values";
import type { Platform } from "@/lib/platform/platform";
import { formatTime } from "@/lib/platform/words";
import { getRecordCards, type MirrorRecord, nameOfRecord } from "@/lib/store/get-record";
import { type Labels, type OfProperty, UNLABELLED } from "@/lib/store/plain-words";
import { keyText } from "@/lib/store/record-keys";

/** Something that a page is about to put into words. A record's key, a link and a notification are each one. */
export interface Mention {
  portalId: string;
  objectType?: string;
  propertyName?: string | null;
  propertyValue?: string | null;
  sourceId?: string | null;
  /** A change to a link has its other end here. */
  details?: unknown;
  /** The value that beat a stale notification. */
  winner?: { value: string | null } | null;
}

/** A record and each of its values. */
export function mentionsIn({
  portalId,
  objectType,
  properties,
}: Pick<MirrorRecord, "portalId" | "objectType" | "properties">): Mention[] {
  const values = Object.entries(properties).map(([propertyName, { value }]) => ({
    propertyName,
    propertyValue: value,
  }));
  return [{}, ...values].map((value) => ({ portalId, objectType, ...value }));
}

/** An owner's name, in a query of `owners`. */
export const OWNER_NAME = sql`coalesce(nullif(concat_ws(' ', first_name, last_name), ''), email)`;

/**
 * HubSpot's words for what is mentioned, with times in `zone`.
 * Whatever was not mentioned, or has no known label, keeps its internal name or raw value.
 */
export async function getLabels({ db }: Platform, mentions: readonly Mention[], zone = "UTC"): Promise<Labels> {
  const linked = mentions.flatMap(otherEndOf);
  const [rows, cards] = await Promise.all([
    mentions.length > 0 ? db.execute<Row>(selectLabels(mentions)) : [],
    linked.length > 0 ? getRecordCards(db, linked) : [],
  ]);
  const names = new Map(cards.map((card) => [keyText(card), nameOfRecord(card)]));
  const byKey = new Map(rows.map((row) => [row.key.join(" "), row]));
  const find = (...key: string[]): Row | undefined => byKey.get(key.join(" "));
  const definitionOf = (of: OfProperty): Row | undefined =>
    find("property", of.portalId, of.objectType, of.propertyName);

  function choiceInWords({ portalId, objectType, propertyName }: OfProperty, value: string, to?: Referent): string {
    const referred = to && find(to, portalId, to === "stage" || to === "pipeline" ? objectType : "", value);
    return (referred ?? find("option", portalId, objectType, propertyName, value))?.label || value;
  }

  const typeInWords: Labels["type"] = (of) => find("type", of.portalId, of.objectType)?.label || UNLABELLED.type(of);

  return {
    type: typeInWords,
    record: (key) => `${typeInWords(key)} ${names.get(keyText(key)) ?? key.objectId}`,
    property: (of) => definitionOf(of)?.label || of.propertyName,
    value(of, value) {
      const type = definitionOf(of)?.type;
      const referent = type === "owner" ? type : referentOf(of.propertyName);
      if (type === "date" || type === "datetime" || (!type && referent === "time")) {
        const instant = toInstant(value.trim());
        if (!instant) return value;
        // HubSpot keeps a date as its midnight in UTC, which is another day further west.
        return type === "date"
          ? formatTime(new Date(instant), "UTC", "date")
          : formatTime(new Date(instant), zone, "minute");
      }
      if (type === "bool") return BOOLEANS.get(value.trim().toLowerCase()) ?? value;
      const words = choicesIn(value).map((choice) => choiceInWords(of, choice, referent));
      return words.join(";") === choicesIn(value).join(";") && type !== "enumeration" ? value : words.join(", ");
    },
    link: (of) => find("link", of.portalId, of.objectType, of.toObjectType, of.associationType)?.label || undefined,
    user: ({ portalId, sourceId }) => find("user", portalId, "", userIdIn(sourceId) ?? "")?.label || undefined,
  };
}

const otherEndSchema = z.object({ toObjectType: z.string(), toObjectId: hubspotIdSchema });

function otherEndOf({ portalId, details }: Mention): RecordKey[] {
  const end = details ? otherEndSchema.safeParse(details).data : undefined;
  return end ? [{ portalId, objectType: end.toObjectType, objectId: end.toObjectId }] : [];
}

const BOOLEANS = new Map([
  ["true", "Yes"],
  ["false", "No"],
]);

/** Past this a value is prose, and no list of choices. */
const LONGEST_CHOICES = 10_000;

function choicesIn(value: string): string[] {
  return value.length > LONGEST_CHOICES ? [value] : value.split(";").filter(Boolean);
}

/** Such as `userId:123`, or `userId:123;importId:45`. */
function userIdIn(sourceId: string | null | undefined): string | undefined {
  return readId(/\buserId:(\d+)/.exec(sourceId ?? "")?.[1]);
}

type Row = { key: string[]; label: string | null; type: string | null };

function selectLabels(mentions: readonly Mention[]): SQL {
  const mentioned = rowsOf(mentions, {
    portal_id: ["bigint", ({ portalId }) => portalId],
    object_type: ["text", ({ objectType }) => objectType ?? null],
    name: ["text", ({ propertyName }) => propertyName ?? null],
  });
  const values = mentions.flatMap(({ propertyValue, winner }) => [propertyValue, winner?.value]);
  const choices = [
    ...new Set(values.flatMap((value) => (value && value.length <= LONGEST_CHOICES ? choicesIn(value) : []))),
  ];
  const userIds = [...mentions.map(({ sourceId }) => userIdIn(sourceId)), ...choices.map(readId)];
  const isChosen = (column: string): SQL => sql`${sql.identifier(column)} in (select * from chosen)`;
  const inPortal = sql`portal_id in (select portal_id from mentioned)`;
  const ofType = sql`(portal_id, object_type) in (select portal_id, object_type from mentioned)`;
  return sql`
    with mentioned as (select distinct * from ${mentioned}),
      chosen as (select unnest(${arrayOf(choices, "text")})),
      defined as (select definitions.* from mentioned join ${definitions} using (portal_id, object_type, name) where listed)
    select json_build_array('property', portal_id::text, object_type, name) as key, label,
      case when names_owners then 'owner' else type end as type
    from defined
    union all
    select json_build_array('option', portal_id::text, object_type, name, value), option.label, null
    from defined, jsonb_to_recordset(options) as option (value text, label text) where ${isChosen("value")}
    union all
    select json_build_array('stage', portal_id::text, object_type, id), label, null
    from ${stages} where ${ofType} and ${isChosen("id")}
    union all
    select json_build_array('pipeline', portal_id::text, object_type, pipeline_id), pipeline_label, null
    from ${stages} where ${ofType} and ${isChosen("pipeline_id")}
    union all
    select json_build_array('owner', portal_id::text, '', id), ${OWNER_NAME}, null
    from ${owners} where ${inPortal} and ${isChosen("id")}
    union all
    select json_build_array('user', portal_id::text, '', user_id::text), ${OWNER_NAME}, null
    from ${owners} where ${inPortal} and user_id = any(${arrayOf(
      [...new Set(userIds)].flatMap((id) => id ?? []),
      "bigint",
    )})
    union all
    select json_build_array('type', portal_id::text, object_type), label, null from ${customTypes} where ${inPortal}
    union all
    select json_build_array('link', portal_id::text, object_type, to_object_type, association_type),
      coalesce(label, 'Unlabelled'), null
    from ${linkTypes} where ${ofType}`;
}

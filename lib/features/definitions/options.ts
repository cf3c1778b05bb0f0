import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { customTypes, definitions, owners, stages } from "@/db/schema/definitions";
import { sightings, tallies } from "@/db/schema/notifications";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { REPAIR } from "@/lib/hubspot/payloads/change";
import { listPortalIds } from "@/lib/hubspot/portals";
import { referentOf } from "@/lib/hubspot/property-values";
import { inWords } from "@/lib/platform/words";
import { sourceInWords } from "@/lib/store/plain-words";
import { OWNER_NAME } from "./labels";

/** One thing that a form offers. */
export type PickerOption = { value: string; label: string };

/** Empty lists mean any portal, and any type. */
export interface OptionsSought {
  of: "portals" | "types" | "properties" | "seen-properties" | "values" | "sources";
  portalId: string[];
  objectType: string[];
  /** For `values`. */
  propertyName?: string;
}

/** Offered before any has been seen. */
const COMMON_SOURCES = ["CRM_UI", "API", "IMPORT", "INTEGRATION", "FORM", "AUTOMATION_PLATFORM", REPAIR];

const MOST_OPTIONS = 5000;

/** What the portals have, with HubSpot's labels. `only` picks out some values. */
export async function findOptions(db: Queryable, query: OptionsSought, only?: string[]): Promise<PickerOption[]> {
  if (query.of === "portals") return (await listPortalIds(db)).map((id) => ({ value: id, label: id }));
  // Portals and types may label one name differently; the commonest label stands for them all.
  const options = await db.execute<PickerOption>(sql`
    select value, coalesce(mode() within group (order by nullif(label, '')), value) as label
    from (${selectOptions(query)}) as option (value, label, position)
    where value <> '' and ${only ? sql`value = any(${arrayOf(only, "text")})` : sql`true`}
    group by value order by min(position), lower(coalesce(max(nullif(label, '')), value)) limit ${MOST_OPTIONS}`);
  return query.of === "sources" ? options.map(({ value }) => ({ value, label: sourceInWords(value) })) : options;
}

function selectOptions({ of, portalId, objectType, propertyName = "" }: OptionsSought): SQL {
  const inPortal = portalId.length > 0 ? sql`portal_id = any(${arrayOf(portalId, "bigint")})` : sql`true`;
  const ofType =
    objectType.length > 0 ? sql`${inPortal} and object_type = any(${arrayOf(objectType, "text")})` : inPortal;
  if (of === "types") {
    const labels = Object.keys(OBJECT_TYPES).map(inWords);
    return sql`
      select * from unnest(${arrayOf(Object.values(OBJECT_TYPES), "text")}, ${arrayOf(labels, "text")}) with ordinality
      union all select object_type, label, null from ${customTypes} where ${inPortal}
      union all select object_type, null, null from ${sightings} where ${inPortal}`;
  }
  if (of === "sources") {
    return sql`
      select unnest(${arrayOf(COMMON_SOURCES, "text")}), null::text, 0
      union select change_source, null, 0 from ${tallies} where level = 1 and ${ofType}`;
  }
  if (of !== "values") {
    return sql`
      select property_name, label, 0 from (select *, property_name as name from ${sightings} where ${ofType}) as seen
      left join ${definitions} using (portal_id, object_type, name)
      union all select name, label, 0 from ${definitions} where ${ofType} and listed and not sensitive and ${of === "properties"}`;
  }
  const referent = referentOf(propertyName) ?? null;
  const defined = sql`(select * from ${definitions} where ${ofType} and name = ${propertyName}) as defined`;
  return sql`
    select option ->> 'value', option ->> 'label', position
    from ${defined}, jsonb_array_elements(options) with ordinality as listed (option, position)
    union all select value, yes_no.label, null
    from ${defined}, (values ('true', 'Yes'), ('false', 'No')) as yes_no (value, label) where type = 'bool' and options = '[]'
    union all select id, label || case when min(pipeline_id) over () = max(pipeline_id) over () then '' else ' (' || pipeline_label || ')' end,
      row_number() over (order by pipeline_label, position)
    from ${stages} where ${ofType} and ${referent === "stage"}
    union all select pipeline_id, pipeline_label, null from ${stages} where ${ofType} and ${referent === "pipeline"}
    union all select id, ${OWNER_NAME}, null from ${owners}
    where ${inPortal} and (${referent === "owner"} or exists (select from ${defined} where names_owners))`;
}

import { eq, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, isOfPortal } from "@/db/fragments";
import { consentSettings } from "@/db/schema/consent";
import { definitions, emailTypes } from "@/db/schema/definitions";
import { sightings } from "@/db/schema/notifications";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Settings } from "@/lib/platform/settings";
import { ALL_EMAIL, BRAND, emailTypeOf, OPT_OUT_PROPERTY } from "./opt-out";

/** Gives what to call each email type of a portal, or of any: HubSpot's name for it, where that is known. */
export async function emailTypeNamer({ db, settings }: Context, portalId?: string): Promise<(type: string) => string> {
  const rows = await db
    .select()
    .from(emailTypes)
    .where(portalId ? eq(emailTypes.portalId, portalId) : undefined);
  const names = new Map([
    [ALL_EMAIL, "All email"],
    ...settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID.map((id) => [id, "Newsletter"] as const),
    ...rows.map(({ id, name }) => [id, name] as const),
  ]);
  return (type) =>
    names.get(type) ?? (type.startsWith(BRAND) ? `Brand ${type.slice(BRAND.length)}` : `Email type ${type}`);
}

/** The opt-out properties that a portal, or with none given any portal, is known to have. */
export async function listOptOutProperties({ db, settings }: Context, portalId?: string): Promise<string[]> {
  const inPortal = isOfPortal(portalId);
  const rows = await db.execute<{ name: string }>(sql`
    select ratchet.flag_of(id) as name from unnest(${arrayOf(settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID, "text")}) as id
    union
    select property_name from ${sightings} where ${inPortal} and object_type = ${OBJECT_TYPES.contact}
    union
    select name from ${definitions} where ${inPortal} and object_type = ${OBJECT_TYPES.contact} and listed and name like '%optout%'
    union
    select ratchet.flag_of(id) from ${emailTypes} where ${inPortal}
    union
    select ratchet.flag_of('brand:' || brand_id) from ${emailTypes} as own
    where ${inPortal} and exists (select from ${emailTypes} where portal_id = own.portal_id and brand_id <> own.brand_id)`);
  return [...new Set([OPT_OUT_PROPERTY, ...rows.map(({ name }) => name).filter(emailTypeOf)])];
}

/** `target_emails` is read without the server, so the database needs its own copy of this setting. */
export async function recordNewsletterTypes(db: Queryable, settings: Settings): Promise<void> {
  const ids = arrayOf(settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID, "text");
  await db.execute(sql`update ${consentSettings} set newsletter_types = ${ids} where newsletter_types <> ${ids}`);
}

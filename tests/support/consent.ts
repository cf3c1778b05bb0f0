import { expect } from "vitest";
import { addOptOuts } from "@/lib/features/consent/address-words";
import { getConsent } from "@/lib/features/consent/get-consent";
import { edit, item, PORTAL, T0 } from "./notifications";
import { ADMIN } from "./syncs";

export const NEWSLETTER = "hs_email_optout_44467216";
export const ALL = "hs_email_optout";

export const emailOf = (name) => (name.includes("@") ? name : `${name}@example.test`);
export const address = (id, at, name) => edit(id, at, "email", name && emailOf(name));
export const at = (minutes) => T0 + minutes * 60_000;
export const say = (id, time, value) => edit(id, time, ALL, value);
export const optedOut = (id, name) => [address(id, at(0), name), say(id, at(1), "true")];
export const merge = (at, primary, loser, survivor = primary) =>
  item("contact.merge", primary, at, { primaryObjectId: primary, mergedObjectIds: [loser], newObjectId: survivor });
export const optOut = (context, names, emailType) =>
  addOptOuts(context, ADMIN, PORTAL, { emails: names.map(emailOf), emailType, origin: "import" });

/** The API's answer for each name, once SQL has given the same. */
export async function mayEmail(context, names, emailType, portalId = PORTAL) {
  const emails = names.map((name) => ` ${emailOf(name).replace(/[a-z]/g, (letter) => letter.toUpperCase())}\n`);
  const answers = (await getConsent(context, portalId, emails, emailType)).map((consent) => consent.mayEmail);
  const inSql = await context.sql`
    select may_email(${portalId}, email, ${emailType ?? null}::text) as may from unnest(${emails}::text[]) as email`;
  expect(inSql.map(({ may }) => may)).toEqual(answers);
  return answers;
}

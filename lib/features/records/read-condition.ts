import { type SQL, sql } from "drizzle-orm";
import { Temporal } from "temporal-polyfill";
import { definitions } from "@/db/schema/definitions";
import { sightings } from "@/db/schema/notifications";
import type { Context } from "@/lib/features/feature";
import { referentOf } from "@/lib/hubspot/property-values";
import { RatchetError } from "@/lib/platform/errors";
import type { OfProperty } from "@/lib/store/plain-words";
import type { Condition } from "./list-records";

/** What a person means by a property's value: a day in their zone, a number however it is written, text in any case. */
export async function readCondition({ db }: Context, of: OfProperty, typed: string, zone: string): Promise<Condition> {
  const { portalId, objectType, propertyName: name } = of;
  const key = sql`(${portalId}, ${objectType}, ${name})`;
  const [known] = await db.execute<{ type: string | null }>(sql`
    select case when listed then type end as type from ${definitions} where (portal_id, object_type, name) = ${key}
    union select null from ${sightings} where (portal_id, object_type, property_name) = ${key} order by type`);
  if (!known) {
    throw new RatchetError(
      "invalid",
      "unknown-property",
      `Ratchet knows no property “${name}” here. Choose one from the list.`,
    );
  }
  const type = known.type ?? (referentOf(name) === "time" ? "datetime" : "string");
  const value = typed.trim();

  if ((type === "date" || type === "datetime") && !/^\d{10,}$/.test(value)) {
    // HubSpot keeps a date as its midnight in UTC.
    const day = readDay(value).toZonedDateTime(type === "date" ? "UTC" : zone);
    const [from, to] = [day.epochMilliseconds, day.add({ days: 1 }).epochMilliseconds - 1];
    return { name, test: (mirrored) => sql`${asNumber(mirrored)} between ${from} and ${to}` };
  }
  if (type === "number") {
    const number = readNumber(value);
    return { name, test: (mirrored) => sql`${asNumber(mirrored)} = ${number}::numeric` };
  }
  if (type === "enumeration" || name === "email") return { name, value };
  return { name, test: (mirrored) => sql`lower(trim(${mirrored})) = lower(${value})` };
}

function asNumber(text: SQL): SQL {
  return sql`case when ${text} ~ '^-?[0-9]{1,30}([.][0-9]{1,30})?$' then (${text})::numeric end`;
}

/** With any currency sign, and spaces or commas between thousands. In `1,5` the comma may be a decimal point. */
function readNumber(typed: string): string {
  const bare = typed.replace(/[\p{Sc}\s]/gu, "");
  if (/^-?(\d{1,30}|\d{1,3}(,\d{3})+)(\.\d+)?$/.test(bare)) return bare.replaceAll(",", "");
  throw new RatchetError("invalid", "bad-number", "Give the number as 56000.50, or as 56,000.50.");
}

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");

/** `2026-09-21`, or with the month's name, as the list shows it. `03/04/2026` could be either of two days. */
function readDay(typed: string): Temporal.PlainDate {
  const month = MONTHS.findIndex((name) => typed.toLowerCase().includes(name)) + 1;
  const [day = 0, year = 0] = [/(?<!\d)\d\d?(?!\d)/, /\d{4}/].map((digits) => Number(digits.exec(typed)?.[0]));
  try {
    return Temporal.PlainDate.from(month > 0 ? { year, month, day } : typed, { overflow: "reject" });
  } catch {
    throw new RatchetError("invalid", "bad-day", "Give the day as 2027-01-31, or as 31 Jan 2027.");
  }
}

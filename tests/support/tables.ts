import { getBacklog } from "@/lib/queue/health";
import { newContext } from "./database";
import { drain, edit, feed, PORTAL, T0 } from "./notifications";

export const TABLE_JOBS = ["layouts", "tables", "rows"];

/** Takes batches through step 1 and into the tables. */
export async function feedTables(context, ...batches) {
  await drain(context, ...TABLE_JOBS);
  await feed(context, ...batches);
  await drain(context, ...TABLE_JOBS);
}

/** Makes whatever was delayed or refused due now, and does it. */
export async function retryTables(context) {
  for (const table of ["layouts", "table_cursors", "refused_rows", "erasures"]) {
    await context.sql`update ratchet.${context.sql(table)} set due_at = now()`;
  }
  await drain(context, ...TABLE_JOBS);
  await drain(context, "erasures");
}

export const unfinished = async (context) => (await getBacklog(context)).batches;

/** Stores definitions as HubSpot's list would, from each property's type by its name. */
export async function define({ sql }, objectType, types) {
  const rows = Object.entries(types).map(([name, type]) => ({
    ...{ portal_id: PORTAL, object_type: objectType, name, label: name, listed: true },
    ...(type === "checkbox" ? { type: "enumeration", field_type: type } : { type, field_type: "" }),
  }));
  await sql`insert into ratchet.definitions ${sql(rows)}`;
}

export const withContacts = (contact = {}, environment = {}) =>
  newContext(environment, { objects: { contact: { properties: "all", ...contact } } });

/** An edit for each of a contact's `values`. */
export const valuesOf = (id, values, at = T0) =>
  Object.entries(values).map(([name, value]) => edit(id, at, name, value));

export async function typesOf({ sql }, table = "contacts") {
  const rows = await sql`
    select attname, atttypid::regtype::text from pg_attribute
    where attrelid = ${`hubspot.${table}`}::regclass and attnum > 0 and not attisdropped`.values();
  return Object.fromEntries(rows);
}

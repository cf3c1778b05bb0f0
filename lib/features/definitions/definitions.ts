import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf, rowsOf } from "@/db/fragments";
import { definitions } from "@/db/schema/definitions";
import type { Context } from "@/lib/features/feature";
import { type HubSpotDefinition, listProperties, REFUSALS } from "@/lib/hubspot/definitions";
import { tolerating } from "@/lib/hubspot/faults";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import { hastenChore } from "@/lib/queue/job";
import { lockUnpurged } from "@/lib/store/locks";
import { isOfType } from "@/lib/store/record-keys";
import { keepRedactedAsText } from "@/lib/store/withhold";
import { emptySensitiveValues } from "./empty-values";
import { EMPTYING } from "./sensitive";

export type Definition = typeof definitions.$inferSelect;

/** One object type's definitions. */
export interface Definitions {
  /** The properties that HubSpot lists and that are not sensitive. None if it has never given this token its list. */
  open: Map<string, Definition>;
  sensitive: Set<string>;
  /** One that HubSpot's list leaves out is gone or sensitive, and asking for a sensitive one can fail a whole call. */
  mayRead(name: string): boolean;
}

export async function getDefinitions(db: Queryable, portalId: string, objectType: string): Promise<Definitions> {
  const rows = await db
    .select()
    .from(definitions)
    .where(isOfType(definitions, portalId, objectType));
  const open = new Map(rows.filter(({ listed, sensitive }) => listed && !sensitive).map((row) => [row.name, row]));
  const named = new Set(rows.map(({ name }) => name));
  const sensitive = new Set(rows.filter((row) => row.sensitive).map(({ name }) => name));
  return { open, sensitive, mayRead: (name) => open.has(name) || (open.size === 0 && !named.has(name)) };
}

/** Asks HubSpot for a type's definitions and stores them. If it gives none, those from before stay. */
export async function refreshDefinitions(context: Context, hubspot: HubSpot, objectType: string): Promise<Definitions> {
  await readProperties(context, hubspot, objectType).catch(tolerating(...REFUSALS));
  return getDefinitions(context.db, hubspot.portalId, objectType);
}

/** The same, but it throws if HubSpot refuses. Returns how many there are. */
export async function readProperties(context: Context, hubspot: HubSpot, objectType: string): Promise<number> {
  const listed = await listProperties(hubspot, objectType);
  if (listed.length === 0) return 0;
  await transact(context, (tx) => store(tx, hubspot.portalId, objectType, listed));
  if ((await emptySensitiveValues(context)) === "more") await transact(context, (tx) => hastenChore(tx, EMPTYING));
  return listed.length;
}

async function store(tx: Transaction, portalId: string, type: string, listed: HubSpotDefinition[]): Promise<void> {
  const given = rowsOf(listed, {
    name: ["text", ({ name }) => name],
    label: ["text", ({ label }) => label],
    type: ["text", ({ type }) => type],
    field_type: ["text", ({ fieldType }) => fieldType],
    options: ["text", ({ options }) => JSON.stringify(options)],
    names_owners: ["boolean", ({ namesOwners }) => namesOwners],
    calculated: ["boolean", ({ calculated }) => calculated],
    read_only: ["boolean", ({ readOnly }) => readOnly],
    sensitive: ["boolean", ({ sensitive }) => sensitive],
  });
  const names = listed.map(({ name }) => name);
  const isUnlisted = sql`${isOfType(definitions, portalId, type)} and name <> all(${arrayOf(names, "text")})`;

  const locked = await lockUnpurged(tx, portalId);
  const cleared = await tx.execute<{ name: string }>(sql`
    select name from ${definitions} where ${isOfType(definitions, portalId, type)} and redacted and not listed and not sensitive
      and name in (select name from ${given} where not given.sensitive)`);
  await keepRedactedAsText(locked, { portalId, objectType: type, names: cleared.map(({ name }) => name) });
  await tx.execute(sql`
    insert into ${definitions} as known
      (portal_id, object_type, name, listed, label, type, field_type, options, names_owners, calculated, read_only,
        sensitive, empty_from)
    select ${portalId}, ${type}, name, true, label, type, field_type, options::jsonb, names_owners, calculated, read_only,
      sensitive, case when sensitive then 0 end
    from ${given}
    on conflict (portal_id, object_type, name) do update
    set listed = true, label = excluded.label, type = excluded.type, field_type = excluded.field_type,
      options = excluded.options, names_owners = excluded.names_owners, calculated = excluded.calculated,
      read_only = excluded.read_only, sensitive = known.sensitive or excluded.sensitive,
      empty_from = case when known.sensitive then known.empty_from else excluded.empty_from end`);
  await tx.execute(sql`delete from ${definitions} where ${isUnlisted} and not sensitive and not redacted`);
  await tx.execute(sql`
    update ${definitions} set listed = false, sensitive = true, empty_from = case when sensitive then empty_from else 0 end
    where ${isUnlisted}`);
}

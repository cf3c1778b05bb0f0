import { sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { portals } from "@/db/schema/hubspot";
import { records } from "@/db/schema/mirror";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";

/** For contacts of items that name no portal: each portal that has a contact of that id, and the only one that there is. */
export async function findPossiblePortals(
  db: Queryable,
  contactIds: readonly string[],
): Promise<{ contactId: string; portalId: string }[]> {
  if (contactIds.length === 0) return [];
  const ids = arrayOf(contactIds, "bigint");
  return db.execute(sql`
    select object_id as "contactId", portal_id as "portalId" from ${records}
    where object_id = any(${ids}) and object_type = ${OBJECT_TYPES.contact}
    union
    select unnest(${ids}), min(id) from ${portals} where purged_at is null and not unlisted having count(*) = 1`);
}

import { and, eq, type SQL } from "drizzle-orm";
import type { PgInsertValue, PgTable } from "drizzle-orm/pg-core";
import type { definitionReads } from "@/db/schema/definitions";
import { customTypes, emailTypes, linkTypes, owners, stages } from "@/db/schema/definitions";
import type { Context } from "@/lib/features/feature";
import { isLabel } from "@/lib/hubspot/association-types";
import {
  listCustomTypes,
  listEmailTypes,
  listLinkTypes,
  listOwners,
  listStages,
  REFUSALS,
} from "@/lib/hubspot/definitions";
import { isCustomType, OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { HubSpot } from "@/lib/hubspot/reads";
import { isRatchetError } from "@/lib/platform/errors";
import { chunks } from "@/lib/platform/lists";
import { transact } from "@/lib/platform/platform";
import { numberLinks } from "@/lib/store/changes";
import { lockUnpurged } from "@/lib/store/locks";
import { isOfType } from "@/lib/store/record-keys";
import { readProperties } from "./definitions";

export type DefinitionRead = typeof definitionReads.$inferSelect;

/** One of the lists that a portal keeps. */
export type Part = Pick<DefinitionRead, "part" | "objectType" | "toObjectType">;

const ROWS_AT_ONCE = 1000;

/** Asks HubSpot for one list, stores it in place of the last, and returns its length. */
export async function readPart(context: Context, hubspot: HubSpot, which: Part): Promise<number> {
  const { portalId } = hubspot;
  const { part, objectType, toObjectType } = which;
  switch (part) {
    case "properties":
      return readProperties(context, hubspot, objectType);
    case "owners": {
      const rows = (await listOwners(hubspot)).map((owner) => ({ ...owner, portalId }));
      return replace(context, portalId, owners, eq(owners.portalId, portalId), rows);
    }
    case "custom-types": {
      const rows = (await listCustomTypes(hubspot)).map((type) => ({ ...type, portalId }));
      return replace(context, portalId, customTypes, eq(customTypes.portalId, portalId), rows);
    }
    case "email-types": {
      const isOfPortal = eq(emailTypes.portalId, portalId);
      const listed = await listEmailTypes(hubspot).catch(async (error: unknown) => {
        // Brands that can no longer be checked must not narrow an opt-out.
        if (isRatchetError(error, ...REFUSALS)) await context.db.delete(emailTypes).where(isOfPortal);
        throw error;
      });
      return replace(
        context,
        portalId,
        emailTypes,
        isOfPortal,
        listed.map((type) => ({ ...type, portalId })),
      );
    }
    case "stages": {
      const rows = (await listStages(hubspot, objectType)).map((stage) => ({ ...stage, portalId, objectType }));
      return replace(context, portalId, stages, isOfType(stages, portalId, objectType), rows);
    }
    case "link-types": {
      const listed = await listLinkTypes(hubspot, objectType, toObjectType);
      const rows = listed
        .filter(({ associationType }) => isLabel(associationType))
        .map((type) => ({ ...type, portalId, objectType, toObjectType, role: roleOf(type.label, which) }));
      await replaceLinkTypes(context, portalId, which, rows);
      return listed.length;
    }
  }
}

/** HubSpot has no fixed ids for a custom object's links, so only their labels tell them apart. */
function roleOf(label: string | null, { objectType, toObjectType }: Part): (typeof linkTypes.$inferSelect)["role"] {
  if (label === null) return "plain";
  const ends = [objectType, toObjectType];
  return label === "Primary" && ends.includes(OBJECT_TYPES.company) && ends.some(isCustomType) ? "primary" : "label";
}

/** A type's role decides whether its links show, and as primary, so a new role is a change to their records. */
async function replaceLinkTypes(
  context: Context,
  portalId: string,
  { objectType, toObjectType }: Part,
  rows: (typeof linkTypes.$inferSelect)[],
): Promise<void> {
  const isOfPair = and(eq(linkTypes.objectType, objectType), eq(linkTypes.toObjectType, toObjectType));
  await transact(context, async (begun) => {
    const tx = await lockUnpurged(begun, portalId);
    const before = await tx
      .delete(linkTypes)
      .where(and(eq(linkTypes.portalId, portalId), isOfPair))
      .returning();
    if (rows.length > 0) await tx.insert(linkTypes).values(rows).onConflictDoNothing();
    const roleIn = (list: typeof rows, type: string): string | undefined =>
      list.find(({ associationType }) => associationType === type)?.role;
    const types = [...before, ...rows].map(({ associationType }) => associationType);
    await numberLinks(
      tx,
      portalId,
      types.filter((type) => roleIn(before, type) !== roleIn(rows, type)),
    );
  });
}

async function replace<Table extends PgTable>(
  context: Context,
  portalId: string,
  table: Table,
  where: SQL | undefined,
  rows: PgInsertValue<Table>[],
): Promise<number> {
  await transact(context, async (tx) => {
    await lockUnpurged(tx, portalId);
    await tx.delete(table).where(where);
    for (const some of chunks(rows, ROWS_AT_ONCE)) await tx.insert(table).values(some).onConflictDoNothing();
  });
  return rows.length;
}

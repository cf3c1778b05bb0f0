import { and, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { objectTypeSchema } from "@/lib/hubspot/object-types";
import { KINDS } from "@/lib/hubspot/payloads/change";
import { oneOf, timeSchema } from "@/lib/platform/schemas";
import { storable } from "@/lib/platform/storable";
import { OUTCOMES } from "./notification";

const nameSchema = z.string().trim().min(1).max(255).transform(storable);

/** What a notification must be. */
export const traitFields = {
  portalId: hubspotIdSchema.optional(),
  objectType: objectTypeSchema.optional(),
  kind: oneOf(KINDS).optional(),
  propertyName: nameSchema.optional(),
  outcome: oneOf(OUTCOMES).optional(),
  changeSource: nameSchema.optional(),
};

/** When it must have been received or have occurred: at `from` or later, and before `to`. Add `forwards` as a check. */
export const rangeFields = {
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  by: oneOf(["received", "occurred"]).default("received"),
};

export const forwards = z.refine<{ from?: Date; to?: Date }>(
  ({ from, to }) => !(from instanceof Date && to instanceof Date) || from < to,
  { path: ["to"], error: "must be later than the start of the range" },
);

export type LogFilter = z.infer<z.ZodObject<typeof traitFields & typeof rangeFields>> & {
  /** A further condition, on columns that both the log and the tallies have. */
  where?: (row: SQL) => SQL;
};

/** The condition that `row`, of the log or of the tallies, has the traits that the filter asks for. */
export function hasTraits(filter: LogFilter, row: SQL): SQL {
  const is = (column: string, value?: string, usual = value): SQL | undefined =>
    value === undefined ? undefined : sql`${row}.${sql.identifier(column)} in ${[...new Set([value, usual])]}`;
  const conditions = and(
    is("portal_id", filter.portalId),
    is("object_type", filter.objectType),
    is("kind", filter.kind),
    is("outcome", filter.outcome),
    // HubSpot spells properties in lower case and change sources in upper case; people type either.
    is("property_name", filter.propertyName, filter.propertyName?.toLowerCase()),
    is("change_source", filter.changeSource, filter.changeSource?.toUpperCase()),
    filter.where?.(row),
  );
  return conditions ?? sql`true`;
}

/** The condition that some time from `earliest` to `latest` is in the filter's range. */
export function reachesRange({ from, to }: Pick<LogFilter, "from" | "to">, earliest: SQL, latest = earliest): SQL {
  return (
    and(from && sql`${latest} >= ${from.toISOString()}`, to && sql`${earliest} < ${to.toISOString()}`) ?? sql`true`
  );
}

/** The condition that `row` of the log passes the filter. */
export function passes(filter: LogFilter, row: SQL): SQL {
  // The range is first because it is the cheaper.
  return sql`(${reachesRange(filter, sql`${row}.${sql.identifier(`${filter.by}_at`)}`)} and ${hasTraits(filter, row)}) is true`;
}

/** The condition that `row`, of the log or of the tallies, may be acted on. */
export function isReal(row: SQL): SQL {
  return sql`${row}.outcome not in ('test', 'erased')`;
}

import { z } from "zod";
import { storable } from "@/lib/platform/storable";
import { associationTypeOf } from "./association-types";
import { hubspotIdSchema, readId } from "./ids";

export const MERGED_IDS = "hs_merged_object_ids";

const time = z.coerce.date();

/** Null for a cleared value, as in the mirror. */
function asValue(given: unknown): string | null {
  return given === null || given === undefined || given === "" ? null : storable(String(given));
}

/** By hand, because a backfill reads tens of millions of values, and a schema for each took most of its time. */
const values = z
  .custom<Record<string, unknown>>((given) => typeof given === "object" && !Array.isArray(given))
  .nullish()
  .transform((given, context) => {
    const byName = new Map<string, string | null>();
    for (const name in given) {
      const one = given[name];
      if (one !== null && typeof one === "object") context.addIssue("A value must be text");
      else byName.set(name, asValue(one));
    }
    return byName;
  });

const history = z
  .array(
    z.object({ value: z.union([z.string(), z.number(), z.boolean()]).nullish().transform(asValue), timestamp: time }),
  )
  .transform((entries) => entries.sort((a, b) => b.timestamp.getTime() - a.timestamp.getTime()));

const record = z
  .object({
    id: hubspotIdSchema,
    createdAt: time,
    updatedAt: time,
    archived: z.boolean().nullish(),
    archivedAt: time.nullish(),
    properties: values,
    propertiesWithHistory: z.record(z.string(), history).nullish(),
  })
  .transform(({ id, createdAt, updatedAt, archived, archivedAt, properties, propertiesWithHistory }) => ({
    id,
    createdAt,
    updatedAt,
    /** Null unless it is deleted. */
    archivedAt: archived ? (archivedAt ?? updatedAt) : null,
    /** The ids that have been merged into it. */
    mergedIds: (properties.get(MERGED_IDS) ?? "").split(";").flatMap((part) => {
      const mergedId = readId(part);
      return mergedId && mergedId !== id ? [mergedId] : [];
    }),
    /** A property that HubSpot left out is absent, which is not the same as cleared. */
    values: properties,
    /** Newest first. HubSpot keeps only a property's latest 45 values for a contact, and 20 for other records. */
    history: new Map(Object.entries(propertiesWithHistory ?? {})),
  }));

export type HubSpotRecord = z.infer<typeof record>;

export const paging = z
  .object({ next: z.object({ after: z.coerce.string() }).nullish() })
  .nullish()
  .transform((given) => given?.next?.after);

const idList = z.array(hubspotIdSchema).catch([]);

const errors = z
  .array(
    z.object({
      category: z.string().nullish(),
      // HubSpot's reference calls it an object.
      subCategory: z.string().nullish().catch(null),
      context: z.object({ ids: idList, fromObjectId: idList }).nullish(),
    }),
  )
  .nullish()
  .transform((given) => given ?? []);

export const accountReply = z.object({ portalId: hubspotIdSchema });

export const countReply = z.object({ total: z.int32().nonnegative() });

export const recordsReply = z.object({ results: z.array(record), paging, errors });

export type RecordsReply = z.infer<typeof recordsReply>;

const associationType = z
  .object({ category: z.string(), typeId: hubspotIdSchema, label: z.string().nullish() })
  .transform((type) => ({ ...type, name: associationTypeOf(type) }));

const link = z.object({ toObjectId: hubspotIdSchema, associationTypes: z.array(associationType).min(1) });

export type HubSpotLink = z.infer<typeof link>;

export const linksReply = z.object({
  results: z.array(z.object({ from: z.object({ id: hubspotIdSchema }), to: z.array(link), paging })),
  errors,
});

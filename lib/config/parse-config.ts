import { z } from "zod";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { OBJECT_TYPES, objectTypeSchema, typeInWords, typeNameOf } from "@/lib/hubspot/object-types";
import { OPT_OUT_NAME } from "@/lib/hubspot/property-values";
import { RatchetError } from "@/lib/platform/errors";
import { type Config, type DeclaredType, VIEWS } from "./config";
import { strictObject, suggestion } from "./misspellings";
import type { Processor } from "./processor";

/** The last three go in that schema if `public` has their names. */
const RESERVED_TABLES = [...VIEWS, "target_emails", "hubspot_records", "hubspot_associations"];

const PROPERTY_LISTS = ["history", "indexes", "writable"] as const;

const distinct = (names: string[]): string[] => [...new Set(names)];

const repeated = (names: string[]): string[] => distinct(names.filter((name, index) => names.indexOf(name) < index));

function readType(typed: string, context: z.RefinementCtx, path: string[] = []): string {
  const { data } = objectTypeSchema.safeParse(typed);
  const hint = suggestion(typed, Object.keys(OBJECT_TYPES));
  const message = `"${typed}" is no object type${hint || ": give a name such as contact, or a type id such as 2-123"}`;
  if (!data) context.addIssue({ code: "custom", path, message });
  return data ?? typed;
}

const propertyNames = z
  .array(z.string("must be a property's name").trim().min(1, "must be a property's name"), "must be a list of names")
  .transform(distinct);

const objectSchema = strictObject({
  properties: z.union([z.literal("all"), propertyNames], 'must be "all" or a list of names'),
  links: z
    .array(
      z.string().transform((typed, context) => readType(typed, context)),
      "must be a list of object types",
    )
    .transform(distinct)
    .default([]),
  history: propertyNames.default([]),
  indexes: propertyNames.default([]),
  writable: propertyNames
    .refine(
      (names) => !names.some((name) => OPT_OUT_NAME.test(name)),
      "must not list hs_email_optout or another opt-out: see writeOptOuts",
    )
    .default([]),
  table: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[a-z_][a-z\d_]{0,62}$/, "must be at most 63 letters, digits and underscores, and not start with a digit")
    .refine((table) => !RESERVED_TABLES.includes(table), {
      error: ({ input }) => `Ratchet has its own hubspot.${input}: choose another name`,
    })
    .optional(),
}).superRefine(({ properties, ...lists }, context) => {
  if (properties === "all") return;
  for (const list of PROPERTY_LISTS) {
    for (const name of lists[list].filter((name) => !properties.includes(name))) {
      const message = `"${name}" is not among its properties${suggestion(name, properties)}`;
      context.addIssue({ code: "custom", path: [list], message });
    }
  }
});

function defaultTable(objectType: string): string {
  const name = typeNameOf(objectType);
  return name ? `${name.replace(/y$/, "ie")}s` : `objects_${objectType.replace("-", "_")}`;
}

const objectsSchema = z.record(z.string(), objectSchema, "must be an object").transform((objects, context) => {
  const declared = Object.entries(objects).map(([key, { table, ...lists }]): DeclaredType => {
    const objectType = readType(key, context, [key]);
    return { objectType, table: table ?? defaultTable(objectType), ...lists };
  });
  const types = repeated(declared.map(({ objectType }) => objectType));
  const tables = types.length > 0 ? [] : repeated(declared.map(({ table }) => table));
  for (const type of types) context.addIssue(`the type ${typeInWords(type)} is declared twice`);
  for (const table of tables) context.addIssue(`two types have the table "${table}"`);
  return declared;
});

const madeByDefineProcessor = z.object({ name: z.string(), appliesTo: z.function(), read: z.function() });

const processorsSchema = z
  .array(
    z.custom<Processor>((given) => madeByDefineProcessor.safeParse(given).success, "must come from defineProcessor"),
    "must be a list of processors",
  )
  .superRefine((processors, context) => {
    for (const name of repeated(processors.map(({ name }) => name))) context.addIssue(`two are named "${name}"`);
  });

const configSchema = strictObject({
  portals: z
    .array(hubspotIdSchema, "must be a list of portal ids")
    .min(1, "would take no portal's items: name one, or leave the key out")
    .transform(distinct)
    .optional(),
  objects: objectsSchema.default([]),
  processors: processorsSchema.default([]),
  writeOptOuts: z.boolean("must be true or false").default(false),
});

/** Throws `invalid-config`, with a line for each key at fault. */
export function parseConfig(given: unknown): Config {
  const { data, error } = configSchema.safeParse(given);
  if (data) return data;
  const lines = error.issues.map(({ path, message }) => [z.core.toDotPath(path), message].filter(Boolean).join(": "));
  throw new RatchetError("invalid", "invalid-config", lines.join("\n"));
}

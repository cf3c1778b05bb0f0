import { z } from "zod";
import { DEFAULT_LIMITS, endpoints } from "@/db/schema/relay";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { objectTypeSchema } from "@/lib/hubspot/object-types";
import { KINDS } from "@/lib/hubspot/payloads/change";
import { destinationNameSchema, destinationSchema } from "@/lib/platform/post";
import { LARGEST_BODY } from "@/lib/platform/read-body";
import { oneOf } from "@/lib/platform/schemas";
import { versionSchema } from "@/lib/platform/version";
import { formatCount } from "@/lib/platform/words";

export const SECRET_PREFIX = "whsec_";
const MOST_VALUES = 1000;

/** A list, which may also be given as one value, or as text with commas or line ends between the values. */
function listOf<Value>(value: z.ZodType<Value>): z.ZodDefault<z.ZodType<Value[]>> {
  const split = (given: unknown): unknown[] =>
    typeof given === "string" ? given.split(/[,;\r\n]/).filter((part) => part.trim()) : [given ?? []].flat();
  const list = z.array(value).max(MOST_VALUES, `must list at most ${MOST_VALUES} values`);
  const one = z.union([z.string(), z.number()]);
  // The union is what the OpenAPI document shows.
  return z
    .union([one, z.array(one), z.null()], "must be a value, or a list of them")
    .transform(split)
    .pipe(list)
    .default([]);
}

const name = z
  .string()
  .trim()
  .regex(/^[^\s\0]{1,255}$/, "must be HubSpot's internal name, without spaces");

// Strict, because a misspelled key would otherwise send everything to an endpoint that was meant to get a part.
const filter = z.strictObject({
  portalId: listOf(hubspotIdSchema),
  objectType: listOf(objectTypeSchema),
  kind: listOf(oneOf(KINDS)),
  propertyName: listOf(name.toLowerCase()),
  changeSource: listOf(name.toUpperCase()),
  echo: z
    .union([z.boolean(), z.stringbool()], "must be true or false")
    .optional()
    .describe("false leaves out the echoes of writes"),
});
export type Filter = z.infer<typeof filter>;

const secret = z
  .string()
  .trim()
  .startsWith(SECRET_PREFIX, { error: `must start with ${SECRET_PREFIX}`, abort: true })
  .refine((text) => z.base64().min(20).max(344).safeParse(text.slice(SECRET_PREFIX.length)).success, {
    error: `must be ${SECRET_PREFIX} followed by 15 to 256 bytes in base64`,
  });

const authorization = z
  .string()
  .trim()
  .regex(/^[ -~]{1,4000}$/, "must be one line of at most 4,000 ASCII characters");

const format = z.enum(endpoints.format.enumValues);
const mode = z.enum(endpoints.mode.enumValues);

function countUpTo(most: number): z.ZodType<number> {
  const error = `must be a whole number from 1 to ${formatCount(most)}`;
  const read = (given: unknown): unknown =>
    typeof given === "string" ? Number(given.replace(/[,\s](?=\d{3}\b)/g, "")) : given;
  return z.preprocess(read, z.int(error).min(1, error).max(most, error));
}

const maxItems = countUpTo(1000).describe("The most notifications in a request");
const maxBytes = countUpTo(LARGEST_BODY).describe("The largest body. A notification that is larger goes alone");

export const newEndpointSchema = z.object({
  name: destinationNameSchema.default(null),
  url: destinationSchema,
  secret: secret.optional().describe("Generated if left out"),
  authorization: authorization.nullish().describe("Sent as the Authorization header"),
  format: format.default("hubspot"),
  mode: mode.default("all"),
  maxItems: maxItems.default(DEFAULT_LIMITS.maxItems),
  maxBytes: maxBytes.default(DEFAULT_LIMITS.maxBytes),
  filter: filter.prefault({}),
});
export type NewEndpoint = z.infer<typeof newEndpointSchema>;

export const endpointChangesSchema = z.object({
  version: versionSchema,
  name: destinationNameSchema.optional().describe("null removes it"),
  url: destinationSchema.optional(),
  authorization: authorization.nullish().describe("null removes it"),
  format: format.optional(),
  mode: mode.optional(),
  maxItems: maxItems.optional(),
  maxBytes: maxBytes.optional(),
  filter: filter.optional().describe("Replaces the whole filter"),
});
export type EndpointChanges = z.infer<typeof endpointChangesSchema>;

export const rotationSchema = z.object({
  secret: secret.optional().describe("Generated if left out"),
  overlapHours: z.coerce.number().min(0).max(168).default(24).describe("How long the old secret goes on signing"),
  endEarlier: z.boolean().optional().describe("Also ends the overlaps of earlier rotations, now"),
});
export type Rotation = z.infer<typeof rotationSchema>;

/** The only time that a secret is given out. */
export const issuedSchema = z.object({ id: z.coerce.string<number>(), secret: z.string() });
export type Issued = z.input<typeof issuedSchema>;

const texts = z.array(z.string());

export const endpointSchema = z.object({
  id: z.coerce.string<number>(),
  version: z.number().describe("Goes up with each change of its settings"),
  name: z.string().nullable(),
  url: z.string().describe("Only an admin gets its path and query"),
  format,
  mode,
  maxItems: z.number(),
  maxBytes: z.number(),
  filter: z.object({
    ...{ portalId: texts, objectType: texts, kind: texts, propertyName: texts, changeSource: texts },
    echo: z.literal(false).optional(),
  }),
  hasAuthorization: z.boolean(),
  previousSecretUntil: z.date().nullable().describe("The latest of oldSecretsUntil"),
  oldSecretsUntil: z.array(z.date()).describe("The end of each rotation's overlap that still lasts, the soonest first"),
  createdAt: z.date(),
  health: z
    .enum(["healthy", "failing", "paused", "locked", "deleted"])
    .describe("locked: RATCHET_SECRET does not open its secrets"),
  gone: z.boolean().describe("Whether it is paused because it answered 410"),
  failures: z.number().describe("Failed requests in a row"),
  nextProbeAt: z.date().nullable(),
  backlog: z.number().describe("Unfinished deliveries"),
  failed: z.number().describe("Deliveries that have run out of retries"),
  latencyMs: z.number().nullable().describe("The median time to answer, over its latest 100 deliveries"),
});
export type Endpoint = z.input<typeof endpointSchema>;

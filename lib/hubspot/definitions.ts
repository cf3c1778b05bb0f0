import { z } from "zod";
import { storable } from "@/lib/platform/storable";
import { associationTypeOf } from "./association-types";
import { call } from "./call";
import { tolerating } from "./faults";
import { hubspotIdSchema } from "./ids";
import { scopeFor } from "./object-types";
import type { HubSpot } from "./reads";
import { paging } from "./replies";
import { VERSION } from "./send";

// What a portal says of itself, as opposed to its records.

/** The codes of errors that are an answer: HubSpot has no such list, or will not show it to this token. */
export const REFUSALS = ["hubspot-400", "hubspot-404", "hubspot-scope-missing"];

const words = z
  .string()
  .nullish()
  .transform((given) => storable(given ?? ""));

const listOf = <Item extends z.ZodType>(item: Item) => z.object({ results: z.array(item), paging });

const property = z
  .object({
    name: z.string(),
    label: words,
    type: words,
    fieldType: words,
    options: z.array(z.object({ value: words, label: words })).nullish(),
    calculated: z.boolean().nullish(),
    referencedObjectType: z.string().nullish(),
    dataSensitivity: z.string().nullish(),
    modificationMetadata: z.object({ readOnlyValue: z.boolean().nullish() }).nullish(),
  })
  .transform(({ options, calculated, referencedObjectType, dataSensitivity, modificationMetadata, ...rest }) => ({
    ...rest,
    options: options ?? [],
    namesOwners: referencedObjectType === "OWNER",
    calculated: calculated === true || rest.fieldType.startsWith("calculation_"),
    readOnly: modificationMetadata?.readOnlyValue === true,
    sensitive: (dataSensitivity ?? "non_sensitive") !== "non_sensitive",
  }));

export type HubSpotDefinition = z.infer<typeof property>;

/** The sensitive ones are lists of their own, which most tokens may not read. */
export async function listProperties({ connection }: HubSpot, type: string): Promise<HubSpotDefinition[]> {
  const list = (dataSensitivity: string) =>
    call(connection, {
      path: `/crm/properties/${VERSION}/${type}`,
      query: { dataSensitivity },
      scope: scopeFor(type),
      reply: listOf(property),
    });
  const { results } = await list("non_sensitive");
  if (results.length === 0) return [];
  for (const sensitivity of ["sensitive", "highly_sensitive"]) {
    const reply = await list(sensitivity).catch(tolerating(...REFUSALS));
    if (!reply) break;
    results.push(...reply.results);
  }
  return [...new Map(results.map((one) => [one.name, one])).values()];
}

const optionalWords = words.transform((given) => given || null);

const owner = z
  .object({
    id: hubspotIdSchema,
    email: optionalWords,
    firstName: optionalWords,
    lastName: optionalWords,
    userId: hubspotIdSchema.nullish(),
    // A former owner's `userId` is null.
    userIdIncludingInactive: hubspotIdSchema.nullish(),
  })
  .transform(({ userId, userIdIncludingInactive, ...rest }) => ({
    ...rest,
    userId: userId ?? userIdIncludingInactive ?? null,
  }));

type HubSpotOwner = z.infer<typeof owner> & { archived: boolean };

/** Former owners too, since old records keep their ids. */
export async function listOwners({ connection }: HubSpot): Promise<HubSpotOwner[]> {
  const owners: HubSpotOwner[] = [];
  for (const archived of [false, true]) {
    let after: string | undefined;
    do {
      const page = await call(connection, {
        path: `/crm/owners/${VERSION}`,
        query: { limit: "100", archived: String(archived), ...(after && { after }) },
        scope: "crm.objects.owners.read",
        reply: listOf(owner),
      });
      owners.push(...page.results.map((one) => ({ ...one, archived })));
      after = page.paging;
    } while (after);
  }
  return owners;
}

const stage = z
  .object({
    id: words,
    label: words,
    displayOrder: z.int32().catch(0),
    metadata: z.record(z.string(), z.unknown()).nullish(),
  })
  .transform(({ id, label, displayOrder, metadata }) => ({
    id,
    label,
    position: displayOrder,
    // A ticket's stage may say so only by `ticketState`, and a custom object's by `state`.
    closed: String(metadata?.isClosed) === "true" || (metadata?.ticketState ?? metadata?.state) === "CLOSED",
  }));

type HubSpotStage = z.infer<typeof stage> & { pipelineId: string; pipelineLabel: string };

/** The stages of all of a type's pipelines. */
export async function listStages({ connection }: HubSpot, type: string): Promise<HubSpotStage[]> {
  const { results } = await call(connection, {
    path: `/crm/pipelines/${VERSION}/${type}`,
    scope: scopeFor(type),
    reply: listOf(z.object({ id: words, label: words, stages: z.array(stage) })),
  });
  return results.flatMap(({ id, label, stages }) =>
    stages.map((one) => ({ ...one, pipelineId: id, pipelineLabel: label })),
  );
}

const customType = z
  .object({
    objectTypeId: words,
    name: words,
    labels: z.object({ singular: words }).nullish(),
    primaryDisplayProperty: optionalWords,
  })
  .transform(({ objectTypeId, name, labels, primaryDisplayProperty }) => ({
    objectType: objectTypeId,
    name,
    label: labels?.singular || name,
    namedBy: primaryDisplayProperty,
  }));

export async function listCustomTypes({ connection }: HubSpot): Promise<z.infer<typeof customType>[]> {
  const { results } = await call(connection, {
    path: `/crm-object-schemas/${VERSION}/schemas`,
    scope: "crm.schemas.custom.read",
    reply: listOf(customType),
  });
  return results;
}

const linkType = z
  .object({ category: z.string(), typeId: hubspotIdSchema, label: optionalWords })
  .transform((type) => ({ associationType: associationTypeOf(type), label: type.label }));

/** The kinds of link from one type to another, the unlabelled one included. None if they cannot be linked. */
export async function listLinkTypes(
  { connection }: HubSpot,
  type: string,
  toType: string,
): Promise<z.infer<typeof linkType>[]> {
  const { results } = await call(connection, {
    path: `/crm/associations/${VERSION}/${type}/${toType}/labels`,
    scope: scopeFor(toType),
    reply: listOf(linkType),
  });
  return results;
}

const emailType = z
  .object({ id: hubspotIdSchema, name: words, businessUnitId: hubspotIdSchema.nullish() })
  .transform(({ id, name, businessUnitId }) => ({ id, name, brandId: businessUnitId ?? null }));

export async function listEmailTypes({ connection }: HubSpot): Promise<z.infer<typeof emailType>[]> {
  const { results } = await call(connection, {
    path: `/communication-preferences/${VERSION}/definitions`,
    scope: "communication_preferences.read",
    reply: listOf(emailType),
  });
  return results;
}

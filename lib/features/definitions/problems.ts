import { eq } from "drizzle-orm";
import { isOfPortal } from "@/db/fragments";
import { customTypes, definitionReads } from "@/db/schema/definitions";
import type { DeclaredType } from "@/lib/config/config";
import type { Context } from "@/lib/features/feature";
import { isCustomType, OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";
import { groupBy } from "@/lib/platform/lists";
import { nearestName } from "@/lib/platform/words";
import { getDefinitions } from "./definitions";
import type { DefinitionRead, Part } from "./parts";
import { typesNamedIn } from "./plan-reads";

/** Something that keeps a part of the CRM out of the mirror. The rest is mirrored all the same. */
export interface Problem {
  portalId: string;
  /** `unread` means that HubSpot has not answered, so the config could not be checked. */
  kind: "unknown-name" | "sensitive" | "read-only" | "scope-missing" | "unread";
  message: string;
}

type Found = Omit<Problem, "portalId">;
type CustomType = typeof customTypes.$inferSelect;

/** Compares the config with what one portal, or each, last said. It does not ask HubSpot. */
export async function findProblems(context: Context, onlyPortalId?: string): Promise<Problem[]> {
  const reads = await context.db
    .select()
    .from(definitionReads)
    .where(isOfPortal(onlyPortalId))
    .orderBy(definitionReads.id);
  const problems: Problem[] = [];
  for (const [portalId, own] of groupBy(reads, (read) => read.portalId)) {
    const found = [...(await checkConfig(context, portalId, own)), ...missingScopes(own), ...unanswered(own)];
    problems.push(...found.map((problem) => ({ portalId, ...problem })));
  }
  return problems;
}

async function checkConfig(context: Context, portalId: string, reads: DefinitionRead[]): Promise<Found[]> {
  const isUnknown = (part: Part["part"], type: string, toType = ""): boolean =>
    reads.some(
      (read) =>
        read.answer === "unknown" && read.part === part && read.objectType === type && read.toObjectType === toType,
    );
  const unknownTypes = typesNamedIn(context.config).filter((type) => isUnknown("properties", type));
  const custom = await context.db.select().from(customTypes).where(eq(customTypes.portalId, portalId));
  const found = unknownTypes.map((type) =>
    unknownName(`The config names the type ${type}, which HubSpot does not have.${nearestType(type, custom)}`),
  );
  for (const declared of context.config.objects) {
    const { objectType, links } = declared;
    if (unknownTypes.includes(objectType)) continue;
    found.push(...(await checkProperties(context, portalId, declared)));
    for (const toType of links) {
      if (unknownTypes.includes(toType) || !isUnknown("link-types", objectType, toType)) continue;
      const pair = `${typeInWords(objectType)} to ${typeInWords(toType)}`;
      found.push(unknownName(`The config links ${pair}, but HubSpot has no links between those types.`));
    }
  }
  return found;
}

async function checkProperties({ db }: Context, portalId: string, declared: DeclaredType): Promise<Found[]> {
  const { objectType, properties, history, indexes, writable } = declared;
  const { open, sensitive } = await getDefinitions(db, portalId, objectType);
  const named = new Set([...(properties === "all" ? [] : properties), ...history, ...indexes, ...writable]);
  // People copy the label that HubSpot shows them, so it too leads to the name.
  const spellings = new Map([...open.values()].map(({ label, name }) => [label, name]));
  for (const name of open.keys()) spellings.set(name, name);

  return [...named].flatMap((name): Found[] => {
    const subject = `The config names the ${typeInWords(objectType)} property "${name}"`;
    if (sensitive.has(name)) {
      return [{ kind: "sensitive", message: `${subject}, which is sensitive. Ratchet never reads such a value.` }];
    }
    if (writable.includes(name) && (open.get(name)?.readOnly || open.get(name)?.calculated)) {
      return [{ kind: "read-only", message: `${subject} as writable, but it is read-only in HubSpot.` }];
    }
    if (open.size === 0 || open.has(name)) return [];
    const nearest = spellings.get(nearestName(name, [...spellings.keys()]) ?? "");
    // A token is shown no sensitive property unless it may read them.
    const hint = nearest ? `Did you mean "${nearest}"?` : "It is misspelt, deleted or sensitive.";
    return [unknownName(`${subject}, which HubSpot does not list. ${hint}`)];
  });
}

function nearestType(typed: string, custom: CustomType[]): string {
  const known = new Map(
    isCustomType(typed)
      ? custom.map(({ objectType, label }) => [objectType, label])
      : Object.entries(OBJECT_TYPES).map(([name, id]) => [id, name]),
  );
  known.delete(typed);
  const nearest = nearestName(typed, [...known.keys()], Number.POSITIVE_INFINITY);
  return nearest ? ` The nearest is ${nearest} (${known.get(nearest)}).` : "";
}

function unknownName(message: string): Found {
  return { kind: "unknown-name", message };
}

/** One for each scope, with all that it leaves out. */
function missingScopes(reads: DefinitionRead[]): Found[] {
  // Most portals have no custom objects, and cannot grant the scope for them.
  const usesCustomTypes = reads.some(({ objectType }) => isCustomType(objectType));
  const refused = reads.filter(
    ({ answer, part }) => answer === "scope-missing" && (part !== "custom-types" || usesCustomTypes),
  );
  return [...new Set(refused.map(({ refusal }) => refusal))].map((refusal) => {
    const parts = new Set(refused.filter((read) => read.refusal === refusal).map(partInWords));
    return { kind: "scope-missing", message: `Left out: ${[...parts].join(", ")}. ${refusal}` };
  });
}

function unanswered(reads: DefinitionRead[]): Found[] {
  const waiting = reads.filter(({ answer, note }) => answer === null || note !== null);
  if (waiting.length === 0) return [];
  const parts = [...new Set(waiting.map(partInWords))].join(", ");
  const why = waiting.find(({ note }) => note)?.note ?? "";
  return [{ kind: "unread", message: `Still to be read from HubSpot: ${parts}. ${why}`.trim() }];
}

function partInWords({ part, objectType }: Part): string {
  return {
    properties: `${typeInWords(objectType)} properties`,
    stages: `${typeInWords(objectType)} pipelines`,
    "link-types": "association labels",
    owners: "owners",
    "custom-types": "custom types' names",
    "email-types": "email types",
  }[part];
}

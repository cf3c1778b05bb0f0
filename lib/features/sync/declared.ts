import { hash } from "node:crypto";
import type { Plan } from "@/db/schema/sync";
import type { Config } from "@/lib/config/config";
import { declarationOf } from "@/lib/config/config";
import { emailTypeOf, newsletterProperties, OPT_OUT_PROPERTY } from "@/lib/features/consent/opt-out";
import type { Definitions } from "@/lib/features/definitions/definitions";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";

// What the config asks syncs to read.

/** What can be read of a type's records. */
export type Parts = Pick<Plan, "properties" | "history" | "linkedTypes">;

/** Changes whenever `objects` does. */
export function hashOfDeclaration({ objects }: Config): string {
  return hash("sha256", JSON.stringify(objects));
}

/** What is declared of a type and may be read, with a contact's opt-outs. Nothing if the type is not declared. */
export function declaredParts(context: Context, objectType: string, defined: Definitions): Parts {
  const declared = declarationOf(context.config, objectType);
  if (!declared) return { properties: [], history: [], linkedTypes: [] };
  const listed = declared.properties === "all" ? defined.open.keys() : declared.properties;
  const properties = new Set([...listed, ...declared.history, ...optOutProperties(context, objectType, defined)]);
  return {
    properties: [...properties].filter(defined.mayRead),
    history: declared.history.filter(defined.mayRead),
    linkedTypes: declared.links,
  };
}

export function optOutProperties({ settings }: Context, objectType: string, { open }: Definitions): string[] {
  if (objectType !== OBJECT_TYPES.contact) return [];
  return [OPT_OUT_PROPERTY, ...newsletterProperties(settings), ...open.keys()].filter(emailTypeOf);
}

/** Words for the declared properties that may not be read, if there are any. */
export function unreadableProperties(config: Config, objectType: string, { mayRead }: Definitions): string[] {
  const { properties = [], history = [] } = declarationOf(config, objectType) ?? {};
  const names = [...new Set([...(properties === "all" ? [] : properties), ...history])].filter(
    (name) => !mayRead(name),
  );
  const type = typeInWords(objectType);
  return names.length > 0 ? [`Left out of ${type}, as sensitive or unknown to HubSpot: ${names.join(", ")}.`] : [];
}

import { z } from "zod";
import { emailTypeNamer, listOptOutProperties } from "@/lib/features/consent/email-types";
import { emailTypeOf } from "@/lib/features/consent/opt-out";
import { findOptions, type PickerOption } from "@/lib/features/definitions/options";
import type { Context } from "@/lib/features/feature";
import { readId } from "@/lib/hubspot/ids";
import { objectTypeSchema } from "@/lib/hubspot/object-types";
import { storable } from "@/lib/platform/storable";

/** These come from fields that are still being filled in, so what cannot be read narrows nothing. */
const commaList = (read: (typed: string) => string | undefined) =>
  z
    .string()
    .default("")
    .transform((list) => list.split(",").flatMap((typed) => read(typed) ?? []));

export const optionsQuery = z.object({
  of: z.enum(["portals", "types", "properties", "seen-properties", "values", "email-types", "sources"]),
  portalId: commaList(readId),
  objectType: commaList((typed) => objectTypeSchema.safeParse(typed).data),
  propertyName: z.string().trim().transform(storable).default(""),
});

export type OptionsQuery = z.infer<typeof optionsQuery>;

/** What a field can be set to in these portals and types, or with none given, in any. `only` picks out some values. */
export function listOptions(
  context: Context,
  { of, ...within }: OptionsQuery,
  only?: string[],
): Promise<PickerOption[]> {
  return of === "email-types"
    ? listEmailTypes(context, within.portalId[0])
    : findOptions(context.db, { of, ...within }, only);
}

async function listEmailTypes(context: Context, portalId?: string): Promise<PickerOption[]> {
  const nameOf = await emailTypeNamer(context, portalId);
  const types = (await listOptOutProperties(context, portalId)).flatMap((name) => emailTypeOf(name) ?? []);
  return types.map((value) => ({ value, label: nameOf(value) }));
}

import type { ReactNode } from "react";
import type { ComboboxProps } from "@/app/ui/combobox";
import { Select } from "@/app/ui/fields";
import { anyOf, ObjectTypePicker, PropertyPicker, SourcePicker } from "@/app/ui/pickers";
import { KINDS } from "@/lib/hubspot/payloads/change";

type Trait = "objectType" | "kind" | "propertyName" | "changeSource";

interface TraitFieldsProps {
  /** Goes before each field's name, and before that of the form's `portalId`. */
  prefix?: string;
  typed(name: Trait): string | undefined;
  within?: ComboboxProps["within"];
}

/** The fields that narrow notifications by what they are about. */
export function TraitFields({ prefix = "", typed, within }: TraitFieldsProps): ReactNode {
  const kept = (name: Trait): { name: string; defaultValue?: string } => ({
    name: prefix + name,
    defaultValue: typed(name),
  });
  const [portalId, objectType] = [`${prefix}portalId`, `${prefix}objectType`];
  return (
    <>
      <ObjectTypePicker {...kept("objectType")} placeholder="Any" follows={{ portalId }} />
      <Select {...kept("kind")} label="Kind" options={anyOf(KINDS)} />
      <PropertyPicker
        {...kept("propertyName")}
        seenOnly
        placeholder="Any"
        within={within}
        follows={{ portalId, objectType }}
      />
      <SourcePicker {...kept("changeSource")} placeholder="Any" />
    </>
  );
}

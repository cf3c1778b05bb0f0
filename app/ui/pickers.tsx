import type { ReactNode } from "react";
import { getContext } from "@/app/runtime";
import { listOptions, type OptionsQuery, optionsQuery } from "@/lib/features/records/list-options";
import { inWords } from "@/lib/platform/words";
import { Combobox, type ComboboxProps } from "./combobox";

interface PickerProps extends Omit<ComboboxProps, "of" | "label" | "initial"> {
  label?: string;
  defaultValue?: string | readonly string[];
}

/** A page carries only the labels of what is chosen. The options, which may be thousands, are fetched on focus. */
async function Picker(props: PickerProps & { of: OptionsQuery["of"]; label: string }): Promise<ReactNode> {
  const { defaultValue, ...rest } = props;
  const values = [defaultValue ?? []].flat().filter(Boolean);
  const query = optionsQuery.parse({ of: props.of, ...props.within });
  const options = values.length > 0 ? await listOptions(getContext(), query, values) : [];
  const initial = values.map((value) => options.find((option) => option.value === value) ?? { value, label: value });
  return <Combobox {...rest} initial={initial} />;
}

export function PortalPicker(props: PickerProps): ReactNode {
  return <Picker of="portals" label="Portal" {...props} />;
}

/** Its values are type ids. */
export function ObjectTypePicker(props: PickerProps): ReactNode {
  return <Picker of="types" label="Object type" {...props} />;
}

/** With `seenOnly`, it offers only the properties that webhooks have reported. */
export function PropertyPicker({ seenOnly, ...props }: PickerProps & { seenOnly?: boolean }): ReactNode {
  return <Picker of={seenOnly ? "seen-properties" : "properties"} label="Property" {...props} />;
}

/** A property's options, stages, pipelines or owners. It needs a `propertyName`, from `within` or `follows`. */
export function ValuePicker(props: PickerProps): ReactNode {
  return <Picker of="values" label="Value" {...props} />;
}

export function EmailTypePicker(props: PickerProps): ReactNode {
  return <Picker of="email-types" label="Email type" {...props} />;
}

export function SourcePicker(props: PickerProps): ReactNode {
  return <Picker of="sources" label="Change source" {...props} />;
}

/** The options of a `Select` that narrows to one of these codes, or to none. */
export function anyOf(codes: readonly string[]): [string, string][] {
  return [["", "Any"], ...codes.map((code): [string, string] => [code, inWords(code)])];
}

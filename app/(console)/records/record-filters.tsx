import type { ReactNode } from "react";
import { z } from "zod";
import { FilterForm } from "@/app/ui/filter-form";
import { PropertyPicker, ValuePicker } from "@/app/ui/pickers";
import { objectTypeSchema } from "@/lib/hubspot/object-types";
import { textSchema } from "@/lib/platform/schemas";
import type { ListedProperty } from "./columns";

/** `where` holds the type's usual filters, and `property` and `value` any one more. */
export const listSchema = z.object({
  objectType: objectTypeSchema.optional(),
  where: z.record(z.string(), textSchema).default({}),
  property: textSchema.transform((name) => name.toLowerCase()).optional(),
  value: textSchema.optional(),
  cursor: z.string().optional(),
});

export type ListQuery = z.infer<typeof listSchema>;

interface RecordFiltersProps {
  type: { portalId: string; objectType: string };
  usual: Required<Pick<ListedProperty, "name" | "label">>[];
  query: ListQuery;
}

export function RecordFilters({ type, usual, query }: RecordFiltersProps): ReactNode {
  return (
    <FilterForm path="/records" keep={{ objectType: type.objectType }}>
      {usual.map(({ name, label }) => (
        <ValuePicker
          key={name}
          name={`where.${name}`}
          label={label}
          placeholder="Any"
          within={{ ...type, propertyName: name }}
          defaultValue={query.where[name]}
        />
      ))}
      <PropertyPicker name="property" placeholder="Any" within={type} defaultValue={query.property} />
      <ValuePicker
        name="value"
        label="Is"
        placeholder="Value or day"
        within={{ ...type, propertyName: query.property ?? "" }}
        follows={{ propertyName: "property" }}
        defaultValue={query.value}
      />
    </FilterForm>
  );
}

import type { ReactNode } from "react";
import { z } from "zod";
import { readQuery, type SearchParams } from "@/app/query";
import { Field, Select } from "@/app/ui/fields";
import { FilterForm } from "@/app/ui/filter-form";
import { anyOf, PortalPicker } from "@/app/ui/pickers";
import { TimeRange, WhichTime } from "@/app/ui/time-range";
import { rangeFields, traitFields } from "@/lib/store/log-filter";
import { OUTCOMES } from "@/lib/store/notification";
import { TraitFields } from "./trait-fields";

/** Without the check that the range runs forwards, so that a backwards one stays in its fields to be mended. */
const fieldsSchema = z.object({ ...traitFields, ...rangeFields, objectId: z.string().optional() });

export function LogFilters({ searchParams }: { searchParams: SearchParams }): ReactNode {
  const filter = readQuery(fieldsSchema, searchParams).query;
  const kept = (name: keyof typeof traitFields | "objectId"): { name: string; defaultValue: string | undefined } => ({
    name,
    defaultValue: filter?.[name],
  });

  return (
    <FilterForm path="/log">
      <TimeRange from={filter?.from} to={filter?.to} />
      <WhichTime by={filter?.by} />
      <Select {...kept("outcome")} label="Outcome" options={anyOf(OUTCOMES)} />
      <PortalPicker {...kept("portalId")} placeholder="Any" />
      <TraitFields
        typed={(name) => filter?.[name]}
        within={{ portalId: filter?.portalId, objectType: filter?.objectType }}
      />
      <Field {...kept("objectId")} label="Record id" inputMode="numeric" placeholder="Any" />
    </FilterForm>
  );
}

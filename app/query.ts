import type { z } from "zod";
import { isRatchetError } from "@/lib/platform/errors";
import { inWords } from "@/lib/platform/words";
import { describeFaults, type FieldFault, fieldsOf, parseFields } from "./fields";
import { withInstants } from "./zone";

export type SearchParams = Record<string, string | string[] | undefined>;

/** What Next.js gives a page. */
export interface PageProps<Name extends string = never> {
  params: Promise<Record<Name, string>>;
  searchParams: Promise<SearchParams>;
}

/** Parses a page's query string with the schema that the API uses. `error` is ready to show. */
export function readQuery<Query>(
  schema: z.ZodType<Query>,
  searchParams: SearchParams,
): { query: Query; error?: undefined } | { query?: undefined; error: string } {
  try {
    const parsed = parseFields(schema, withInstants(fieldsOf(entriesOf(searchParams))));
    return parsed.faults ? { error: describeFaults(parsed.faults.map(labelled)) } : { query: parsed.value };
  } catch (error) {
    if (isRatchetError(error)) return { error: error.message };
    throw error;
  }
}

/** `“Portal id”` for `filter.portalId`. What the API calls an object's id, the console calls a record's. */
function labelled({ field, message }: FieldFault): FieldFault {
  const name = field.replace(/^.*\./, "").replace("objectId", "recordId");
  return { field: field && `“${inWords(name)}”`, message };
}

/** `path` with a query string of those parameters that have a value. */
export function hrefOf(path: string, searchParams: SearchParams): string {
  const query = String(new URLSearchParams(entriesOf(searchParams)));
  return query ? `${path}?${query}` : path;
}

function entriesOf(searchParams: SearchParams): [string, string][] {
  return Object.entries(searchParams).flatMap(([name, values]) =>
    [values].flat().flatMap((value): [string, string][] => (value ? [[name, value]] : [])),
  );
}

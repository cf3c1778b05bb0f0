import type { Queryable } from "@/db/client";
import { findOptions, type OptionsSought } from "@/lib/features/definitions/options";
import { inWords } from "@/lib/platform/words";
import type { Endpoint } from "./endpoint-schema";

export const MODES = { all: "Every change", latest: "Only the latest" };

export const FORMATS = { hubspot: "As HubSpot sends it", envelope: "Envelope" };

export const LIMIT_LABELS = { maxItems: "Most notifications in a request", maxBytes: "Largest body, in bytes" };

export const FILTER_LABELS = {
  portalId: "Portals",
  objectType: "Object types",
  kind: "Kinds",
  propertyName: "Properties",
  changeSource: "Change sources",
  echo: "Echoes of writes",
};

/** Each part of a filter in HubSpot's words: empty where it lets everything through. */
export async function filterInWords(
  db: Queryable,
  filter: Endpoint["filter"],
): Promise<Record<keyof Endpoint["filter"], string>> {
  const { portalId, objectType } = filter;
  async function labelled(of: OptionsSought["of"], values: string[]): Promise<string> {
    if (values.length === 0) return "";
    const options = await findOptions(db, { of, portalId, objectType }, values);
    const labels = new Map(options.map(({ value, label }) => [value, label]));
    // It may be misspelt, and then nothing will ever match it.
    return values.map((value) => labels.get(value) ?? `${value} (not seen yet)`).join(", ");
  }
  return {
    portalId: await labelled("portals", portalId),
    objectType: await labelled("types", objectType),
    kind: filter.kind.map(inWords).join(", "),
    propertyName: await labelled("properties", filter.propertyName),
    changeSource: await labelled("sources", filter.changeSource),
    echo: filter.echo === false ? "Left out" : "",
  };
}

import { isDeepStrictEqual } from "node:util";
import type { Queryable } from "@/db/client";
import { formatCount, plural } from "@/lib/platform/words";
import type { EndpointRow } from "./get-endpoints";
import { filterOf, overlapping } from "./get-endpoints";
import { FILTER_LABELS, FORMATS, filterInWords, LIMIT_LABELS, MODES } from "./words";

/** What differs, a phrase for each setting. Of what may be a secret, it says only that it has changed. */
export async function describeEdit(db: Queryable, before: EndpointRow, after: EndpointRow): Promise<string[]> {
  if (after.deletedAt) return [];
  const [from, to] = [await settingsOf(db, before), await settingsOf(db, after)];
  const phrases = from.flatMap(({ label, stored, words }, place) =>
    isDeepStrictEqual(stored, to[place]?.stored) ? [] : `${label}: ${words} → ${to[place]?.words}`,
  );
  const pathOf = ({ url }: EndpointRow): string => url.slice(new URL(url).origin.length);
  if (pathOf(before) !== pathOf(after)) phrases.push("the URL's path or query changed");
  if (before.authorization !== after.authorization) {
    phrases.push(`Authorization header ${after.authorization ? "set" : "removed"}`);
  }
  if (before.secret !== after.secret) {
    phrases.push(`${plural(overlapping(after).length, "old secret goes", "old secrets go")} on working`);
  }
  return phrases;
}

interface Setting {
  label: string;
  /** Compared instead of the words, since two properties may share a label. */
  stored: unknown;
  words: string;
}

/** The settings that anyone may read, as the console shows them. */
async function settingsOf(db: Queryable, row: EndpointRow): Promise<Setting[]> {
  const plain = (label: string, words: string): Setting => ({ label, stored: words, words });
  const filter = filterOf(row);
  const parts = await filterInWords(db, filter);
  return [
    plain("Name", row.name ?? "None"),
    plain("URL", new URL(row.url).origin),
    plain("Format", FORMATS[row.format]),
    plain("Mode", MODES[row.mode]),
    plain(LIMIT_LABELS.maxItems, formatCount(row.maxItems)),
    plain(LIMIT_LABELS.maxBytes, formatCount(row.maxBytes)),
    ...(["portalId", "objectType", "kind", "propertyName", "changeSource"] as const).map((part) => ({
      label: FILTER_LABELS[part],
      stored: filter[part],
      words: parts[part] || "Any",
    })),
    plain(FILTER_LABELS.echo, parts.echo || "Sent"),
  ];
}

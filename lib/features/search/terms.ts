import { domainToUnicode } from "node:url";
import { type SQL, sql } from "drizzle-orm";
import { erasures } from "@/db/schema/privacy";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { nameFrom } from "@/lib/store/get-record";
import { AS_RECORD_KEY, KEY, PERSON } from "@/lib/store/record-keys";

// A term is a domain, or a whole name turned to begin at one of its words: "mira holt" and "holt mira". So a btree
// finds a name by the start of any word, and has the other words at hand to check.

const { contact, company, deal, ticket, product } = OBJECT_TYPES;

/** Those of HubSpot's own types that are searched by name. */
export const NAMED_TYPES = [contact, company, deal, ticket, product];

export type NamedRecord = RecordKey & { name: string | null; sites: (string | null)[] | null };

const textOf = (property: string | SQL): SQL => sql`left(properties -> ${property}::text ->> 1, 500)`;

const isVisible = sql`(select id from ${erasures} where (${KEY}) = (${PERSON})) is null`;

/** The columns of a `NamedRecord`, from a row of `records` called `person`. */
export const AS_NAMED_RECORD = sql`${AS_RECORD_KEY},
  case when ${isVisible} then ${nameFrom(textOf)} end as name,
  case when object_type = ${company} and ${isVisible}
    then json_build_array(${textOf("domain")}, ${textOf("website")}) end as sites`;

export function termsOf({ name, sites }: NamedRecord): string[] {
  // People type O'Brien with and without its apostrophe, and Chinese, Japanese and Korean names with no space.
  const spellings = name ? [name, name.replace(/['’`´]/g, "")] : [];
  const turned = [...new Set(spellings)].map(wordsOf).flatMap(rotations);
  const unspaced = /[\p{sc=Han}\p{sc=Hangul}]/u.test(name ?? "") ? turned.map((term) => term.replaceAll(" ", "")) : [];
  return [...new Set([...turned, ...unspaced, ...(sites ?? []).flatMap((site) => domainOf(site ?? "") ?? [])])];
}

function rotations(words: string[]): string[] {
  return words.map((_, start) => [...words.slice(start), ...words.slice(0, start)].join(" "));
}

/** With the 200 characters below, this bounds what one record adds to the index. */
const MOST_WORDS = 30;

/** The first words of a text, in lower case and without accents. */
export function wordsOf(text: string): string[] {
  const start = /^.{0,200}/su.exec(fold(text))?.[0];
  return start?.match(/[\p{L}\p{N}]+/gu)?.slice(0, MOST_WORDS) ?? [];
}

/** The host in a URL or a bare domain, without `www.`. */
export function domainOf(text: string): string | undefined {
  const host = /^(?:https?:\/\/|@)?([^\s/?#:@]{3,253})(?:[/?#:]|$)/i.exec(text.trim())?.[1];
  const domain = fold(domainToUnicode(host ?? "")).replace(/^www\.|\.$/g, "");
  return /[^.]\.\p{L}/u.test(domain) ? domain : undefined;
}

/** The letters that Unicode does not take apart into a plain one and an accent. */
const PLAIN: Record<string, string> = {
  ...{ ß: "ss", æ: "ae", œ: "oe", þ: "th", ø: "o", ł: "l" },
  ...{ đ: "d", ð: "d", ħ: "h", ı: "i", ς: "σ", ʼ: "'" },
};

function fold(text: string): string {
  const bare = text.normalize("NFKD").toLowerCase();
  return bare.replace(/[\p{M}\p{Cf}]/gu, "").replace(/\P{ASCII}/gu, (letter) => PLAIN[letter] ?? letter);
}

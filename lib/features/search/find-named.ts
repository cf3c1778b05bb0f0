import { and, type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { records } from "@/db/schema/mirror";
import { searchTerms } from "@/db/schema/search";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { AS_RECORD_KEY, KEY, keyText, PERSON, recordRows } from "@/lib/store/record-keys";
import type { Sought } from "./read-search";
import { AS_NAMED_RECORD, type NamedRecord, termsOf } from "./terms";

type Hit = RecordKey & { term: string };

/** A record can match by several terms, so this is well above the records that a search shows. */
const MOST_HITS = 200;

/** How many terms are read for one word of a search, and for how many of its words. */
const [TERMS_PER_WORD, WORDS_TRIED] = [30_000, 3];

/** The records with this domain, or with these words' starts in their name. `cut` says that there may be more. */
export async function findNamed(
  db: Queryable,
  { domain, words = [] }: Sought,
  ofPortal: SQL,
): Promise<{ keys: RecordKey[]; cut: boolean }> {
  const hits = domain ? await findDomain(db, ofPortal, domain) : [];
  let cut = words.length > 0;
  if (words.length > 1) hits.push(...(await readTerms(db, ofPortal, beginsWith(sql`term`, sql`${words.join(" ")}`))));
  // Any one word leads to every match. The longest is likely to be the rarest.
  for (const word of words.toSorted((one, other) => other.length - one.length).slice(0, WORDS_TRIED)) {
    if (!cut || hits.length >= MOST_HITS) break;
    const found = await findWords(db, ofPortal, word, words);
    hits.push(...found.hits);
    cut = found.cut;
  }
  return { keys: await stillNamedSo(db, hits), cut: cut || hits.length >= MOST_HITS };
}

/** In byte order, a text comes just before those that begin with it. */
export function beginsWith(column: SQL, start: SQL): SQL {
  return sql`${column} >= ${start} and ${column} < ${start} || U&'\\+10FFFF'`;
}

async function readTerms(db: Queryable, ofPortal: SQL, where: SQL): Promise<Hit[]> {
  const query = sql`
    select ${AS_RECORD_KEY}, term from ${searchTerms} where ${where} and ${ofPortal} order by term limit ${MOST_HITS}`;
  return [...(await db.execute<Hit>(query))];
}

/** A link to shop.example.test also leads to the company at example.test. */
async function findDomain(db: Queryable, ofPortal: SQL, domain: string): Promise<Hit[]> {
  const labels = domain.split(".");
  const parents = labels.slice(2).map((_, skipped) => labels.slice(skipped + 1).join("."));
  const own = await readTerms(db, ofPortal, beginsWith(sql`term`, sql`${domain}`));
  return own.length > 0 ? own : readTerms(db, ofPortal, sql`term = any(${arrayOf(parents, "text")})`);
}

async function findWords(
  db: Queryable,
  ofPortal: SQL,
  first: string,
  words: string[],
): Promise<{ hits: Hit[]; cut: boolean }> {
  // Told the limit, the planner would sort that many terms rather than stop at the first matches.
  const rows = await db.execute<Hit & { matches: boolean; last: boolean }>(sql`
    select * from (
      select ${AS_RECORD_KEY}, term, row_number() over () = ${TERMS_PER_WORD} as last,
        ${and(...words.map((word) => sql`' ' || term like ${`% ${word}%`}`))} as matches
      from (
        select * from ${searchTerms} where ${beginsWith(sql`term`, sql`${first}`)} and ${ofPortal}
        order by term limit (select ${TERMS_PER_WORD}::int)) as candidate) as judged
    where matches or last limit ${MOST_HITS}`);
  return { hits: rows.filter(({ matches }) => matches), cut: rows.some(({ last }) => last) };
}

/** The terms may be behind the mirror, and must not give away a name that has since been erased or withheld. */
async function stillNamedSo(db: Queryable, hits: Hit[]): Promise<RecordKey[]> {
  if (hits.length === 0) return [];
  const named = await db.execute<NamedRecord>(sql`
    select ${AS_NAMED_RECORD} from (
      select own.* from ${recordRows(hits)}, lateral (select * from ${records} where (${KEY}) = (${PERSON}) offset 0) as own
    ) as person`);
  const terms = new Map(named.map((record) => [keyText(record), termsOf(record)]));
  return hits.filter((hit) => terms.get(keyText(hit))?.includes(hit.term));
}

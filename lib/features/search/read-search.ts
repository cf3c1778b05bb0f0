import { readId } from "@/lib/hubspot/ids";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import { readHubspotUrl } from "@/lib/hubspot/record-links";
import { RatchetError } from "@/lib/platform/errors";
import { addressesIn } from "@/lib/platform/pasted";
import { storable } from "@/lib/platform/storable";
import { domainOf, wordsOf } from "./terms";

/** Each thing that a search may mean: "Deal 42" is an id or a name, and "mira" a name or the start of an address. */
export interface Sought {
  key?: RecordKey;
  id?: string;
  address?: string;
  domain?: string;
  words?: string[];
}

const LONGEST_SEARCH = 2000;

/** Works out what was typed or pasted into the search box. */
export function readSearch(typed: string): Sought {
  if (typed.length > LONGEST_SEARCH) throw refusal(`A search can be at most ${LONGEST_SEARCH} characters long.`);
  // Text that is copied brings invisible characters with it, and the quotes and punctuation around it.
  const text = storable(typed)
    .replace(/\p{Cf}/gu, "")
    .replace(/^[^\p{L}\p{N}@_]+|[^\p{L}\p{M}\p{N}@_]+$/gu, "");

  const key = readHubspotUrl(text);
  if (key) return { key };
  if (/\bapp[\w-]*\.hubspot\.com/i.test(text)) {
    throw refusal("That link does not open one record. Open the record in HubSpot, and copy the address from there.");
  }

  const url = /https?:\/\/[^\s<>"”)\]|,;]+/i.exec(text)?.[0];
  const [address, ...others] = addressesIn(text.replace(url ?? "", ""));
  if (others.length > 0) throw refusal("That holds several email addresses. Search for one at a time.");
  if (address) return { address };
  const domain = domainOf(url ?? text);
  if (domain && (url || text.startsWith("@"))) return { domain };
  return { id: idIn(text), domain, words: wordsOf(text), address: /^\S+$/.test(text) ? text : undefined };
}

const ID = /^(?:(?:hubspot|hs|record|object|contact|company|deal|ticket|batch|v?id|no|is)[\s_.:#=]*)*(\d[\d\s,]*)$/i;

function idIn(text: string): string | undefined {
  if (/^\d[.,]\d+e\+\d+$/i.test(text)) {
    throw refusal(
      "A spreadsheet has rounded that id. Format its cell as text or as a whole number, and copy it again.",
    );
  }
  // Whatever stands around it, a number of ten digits or more is worth trying.
  const digits = ID.exec(text)?.[1]?.replace(/\D/g, "") ?? /\b\d{10,18}\b/.exec(text)?.[0];
  if (digits && !readId(digits)) throw refusal("That number is too long to be an id.");
  return readId(digits);
}

function refusal(message: string): RatchetError {
  return new RatchetError("invalid", "bad-search", message);
}

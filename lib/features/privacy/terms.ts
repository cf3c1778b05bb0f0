import { readId } from "@/lib/hubspot/ids";
import { objectTypeIn } from "@/lib/hubspot/object-types";
import { isObject } from "@/lib/hubspot/payloads/body";
import { isAddressLike } from "@/lib/platform/pasted";
import { storable } from "@/lib/platform/storable";

/** Whom an item may be about, as far as can be told without understanding it. */
export interface Terms {
  portalId: string | null;
  objectType: string | null;
  /** Ids and email addresses. */
  terms: string[];
}

/** Numbers that are in every item and are no record's id. */
const REPORTING_NUMBER =
  /"((event|subscription|portal|app)_?id|attempt_?number|occurred_?at|\w*type_?id)"\s*:\s*"?[\d-]+/gi;
const BETWEEN_WORDS = /[\s",;:<>()[\]{}\\/=&?|]+/;

/** `item` is what `splitBody` made of `text`, if anything. An item that says which record it is about is believed. */
export function termsInItem(text: string, item: unknown): Terms {
  const fields = isObject(item) ? item : {};
  const plain = unescaped(text);
  const objectId = readId(fields.objectId ?? fields.fromObjectId);
  const ids = objectId
    ? [objectId]
    : (plain.replace(REPORTING_NUMBER, "").match(/\d+/g) ?? []).flatMap((digits) => readId(digits) ?? []);
  const addresses = plain
    .split(BETWEEN_WORDS)
    .filter(isAddressLike)
    .map((word) => word.replace(/^['.]+|['.!]+$/g, ""));

  return {
    portalId: readId(fields.portalId) ?? null,
    objectType: objectTypeIn(fields),
    terms: [...new Set([...ids, ...addresses])],
  };
}

/** Undoes the escapes of JSON and of forms, in text that may be neither. */
function unescaped(text: string): string {
  const character = (_: string, json?: string, form?: string): string =>
    String.fromCharCode(Number.parseInt(json ?? form ?? "20", 16));
  return storable(text.replace(/\\u([\da-f]{4})|%([2-7][\da-f])|\\[nrt]/gi, character));
}

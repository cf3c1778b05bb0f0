import type { Fields } from "./fields";
import { camelCased } from "./fields";
import type { Span } from "./item-spans";

/**
 * A brace, or a key with its value if that is plain or a list of ids. It takes up again after anything else.
 * Millions of escapes would overflow the engine's stack, and HubSpot's longest value has 65,536 characters.
 */
const TOKEN = /[{}]|"(\w+)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*){0,200000}"?|\[[\d\s,"]*\]|[\w.+-]*)/g;

const NEXT_KEY = /"\w+"\s*:|$/g;

/** What may stand between a whole value and the next key, which may be cut short. */
const BETWEEN = /^(?:\}|,?\s*(?:"\w*"?)?$)/;

interface LooseItem {
  /** A value that is nested, garbled or cut short is given as an object. */
  fields: Fields;
  /** Where its property's value lies. */
  valueSpan?: Span;
}

/** What can be made out of the items in a body that is no list, or is cut short. */
export function looseItems(body: Buffer): LooseItem[] {
  const found: LooseItem[] = [];
  let item: LooseItem | undefined;
  const all = body.toString("latin1");
  for (const { 0: token, 1: key, 2: text = "", index } of all.matchAll(TOKEN)) {
    if (key === undefined) {
      item = undefined;
      continue;
    }
    item ??= { fields: {} };
    if (found.at(-1) !== item) found.push(item);
    const [start, end] = [index + token.length - text.length, index + token.length];
    if (/^property_?value$/i.test(key)) {
      item.valueSpan = [start, endOfValue(all, end)];
      item.fields[key] = parsed(body.toString("utf8", ...item.valueSpan));
    } else if (/^\d+$/.test(text)) {
      // An id may be too large for a number.
      item.fields[key] = end < all.length ? text : {};
    } else item.fields[key] = parsed(text);
  }
  // The body ends inside this item, perhaps before its value.
  if (item && !item.valueSpan && isAboutProperty(camelCased(item.fields))) item.fields.propertyValue = {};
  return found.map(({ fields, valueSpan }) => ({ fields: camelCased(fields), valueSpan }));
}

function isAboutProperty({ propertyName, subscriptionType, eventType }: Fields): boolean {
  return propertyName !== undefined || String(subscriptionType ?? eventType).endsWith(".propertyChange");
}

/** A value that seems to end at `end` but is garbled, say by a bare quote, goes on until the punctuation before the next key. */
function endOfValue(all: string, end: number): number {
  NEXT_KEY.lastIndex = end;
  let last = NEXT_KEY.exec(all)?.index ?? end;
  if (BETWEEN.test(all.slice(end, last).trimStart())) return end;
  while (last > end && /[\s,{}]/.test(all.charAt(last - 1))) last--;
  return last;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

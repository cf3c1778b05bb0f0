import type { Fields } from "./fields";
import { camelCased } from "./fields";
import type { Span } from "./item-spans";

/**
 * A brace, or a key with its value if that is plain. It takes up again after anything else.
 * Millions of escapes would overflow the engine's stack, and HubSpot's longest value has 65,536 characters.
 */
const TOKEN = /[{}]|"(\w+)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*){0,200000}"?|[\w.+-]*)/g;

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
  for (const { 0: token, 1: key, 2: text = "", index } of body.toString("latin1").matchAll(TOKEN)) {
    if (key === undefined) {
      item = undefined;
      continue;
    }
    item ??= { fields: {} };
    if (found.at(-1) !== item) found.push(item);
    const end = index + token.length;
    // An id may be too large for a number.
    item.fields[key] = /^\d+$/.test(text) ? text : parsed(text);
    if (text && /^property_?value$/i.test(key)) item.valueSpan = [end - text.length, end];
  }
  return found.map(({ fields, valueSpan }) => ({ fields: camelCased(fields), valueSpan }));
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

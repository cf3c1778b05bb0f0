import { ID_RULE, isWholeNumber, readId } from "@/lib/hubspot/ids";
import { TYPE_ID } from "@/lib/hubspot/object-types";
import { storable } from "@/lib/platform/storable";

/** An item of a batch, with camelCase keys. */
export type Fields = Record<string, unknown>;

/** Why an item or a body cannot be read. It never quotes a value. Not an Error, whose stack trace would cost more than the reading. */
export class Unreadable {
  constructor(
    readonly field: string | null,
    readonly cause: string,
  ) {}
}

/** Names end up in indexes, whose entries Postgres limits. HubSpot's own are at most 100 characters. */
const LONGEST_NAME = 255;

const ISO_WITH_ZONE = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/;

/** Gives an item's keys in camelCase. Where an item has both spellings of a key, camelCase wins. */
export function camelCased(item: Fields): Fields {
  const snakeKeys = Object.keys(item).filter((key) => key.includes("_") && !key.startsWith("_"));
  if (snakeKeys.length === 0) return item;
  const fields = { ...item };
  for (const key of snakeKeys) {
    delete fields[key];
    fields[key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())] ??= item[key];
  }
  return fields;
}

export function required<Value>(
  fields: Fields,
  field: string,
  read: (fields: Fields, field: string) => Value | null,
): Value {
  const value = read(fields, field);
  if (value === null) throw new Unreadable(field, "is missing");
  return value;
}

// Each reader gives null for a field that is missing, null or empty, and throws for one of the wrong shape.

export function text(fields: Fields, field: string): string | null {
  const value = fields[field] ?? "";
  if (typeof value === "object") throw new Unreadable(field, "must be text");
  return value === "" ? null : storable(String(value));
}

export function name(fields: Fields, field: string): string | null {
  const value = text(fields, field);
  if (value && value.length > LONGEST_NAME) throw new Unreadable(field, `is longer than ${LONGEST_NAME} characters`);
  return value;
}

/** For fields that only describe a change, where a bad one is no reason to lose the change. */
export function remark(fields: Fields, field: string): string | null {
  const value = fields[field];
  return typeof value === "object" || value === undefined
    ? null
    : storable(String(value).slice(0, LONGEST_NAME)) || null;
}

export function id(fields: Fields, field: string): string | null {
  const value = fields[field] ?? "";
  if (value === "") return null;
  const digits = readId(value);
  if (digits === undefined) throw new Unreadable(field, ID_RULE);
  return digits;
}

export function ids(fields: Fields, field: string): string[] {
  const values = fields[field] ?? [];
  if (!Array.isArray(values)) throw new Unreadable(field, "must be a list of ids");
  return values.map((value) => required({ [field]: value }, field, id));
}

export function typeId(fields: Fields, field: string): string | null {
  const value = text(fields, field);
  if (value && !TYPE_ID.test(value)) throw new Unreadable(field, "must be a type id such as 0-1");
  return value;
}

export function flag(fields: Fields, field: string): boolean | null {
  const value = text(fields, field)?.trim().toLowerCase();
  if (value === undefined) return null;
  if (value !== "true" && value !== "false") throw new Unreadable(field, "must be true or false");
  return value === "true";
}

export function epochMs(fields: Fields, field: string): number | null {
  const value = fields[field] ?? "";
  if (value === "") return null;
  if (isWholeNumber(value)) return value;
  const ms = typeof value === "string" && ISO_WITH_ZONE.test(value) ? Date.parse(value) : Number(readId(value));
  if (!(ms >= 0)) throw new Unreadable(field, "must be a time in epoch milliseconds");
  return ms;
}

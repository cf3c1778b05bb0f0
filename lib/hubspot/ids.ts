import { z } from "zod";

const LARGEST_ID = "9223372036854775807";

export function isWholeNumber(value: unknown): value is number {
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0;
}

/** A HubSpot id as digits without leading zeros, from a number or a digit string; undefined if it is none. */
export function readId(value: unknown): string | undefined {
  if (typeof value === "number") return isWholeNumber(value) ? String(value) : undefined;
  if (typeof value === "bigint") return readId(String(value));
  const digits = typeof value === "string" ? /^0*(\d{1,19})$/.exec(value.trim())?.[1] : undefined;
  return digits && (digits.length < LARGEST_ID.length || digits <= LARGEST_ID) ? digits : undefined;
}

export const ID_RULE = "must be a whole number from 0 to 2^63 - 1";

export const hubspotIdSchema = z.union([z.string(), z.number()], ID_RULE).transform((value, context) => {
  const id = readId(value);
  if (id === undefined) context.addIssue(ID_RULE);
  return id ?? z.NEVER;
});

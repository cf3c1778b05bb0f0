import { z } from "zod";
import { storable } from "./storable";

/** One of Ratchet's own ids, as a URL or a request spells it. */
export const idSchema = z
  .string()
  .trim()
  .regex(/^\d{1,15}$/, "must be a whole number of at most 15 digits")
  .transform(Number);

/** One of Ratchet's own ids, as a URL or JSON gives it. */
export const ownIdSchema = z.union([idSchema, z.int().nonnegative()], "must be an id");

export const textSchema = z.string().trim().min(1).max(500).transform(storable);

/** Whom a person signs in as. Its case is lowered last, which would turn a look-alike such as the Kelvin sign into a letter. */
export const loginSchema = z
  .email("must be an email address")
  .max(254, "must have at most 254 characters")
  .toLowerCase();

export const idParams = z.object({ id: idSchema });

/** One of `words`, however it is spaced or capitalised. */
export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, "");
  return z.preprocess(
    (typed) => words.find((word) => plain(word) === plain(String(typed))) ?? typed,
    z.enum(words, `must be one of ${words.join(", ")}`),
  );
}

/** A time without a zone is refused, since a guess would be hours out. */
export const timeSchema = z
  .string()
  .trim()
  .toUpperCase()
  // A URL turns the plus of an offset into a space.
  .overwrite((typed) => typed.replace(/^(.{10}) /, "$1T").replace(/ (?=\d\d:\d\d$)/, "+"))
  .overwrite((typed) => typed.replace(/(?<=T\d\d:\d\d)(?=[Z+-])/, ":00"))
  .pipe(z.iso.datetime({ offset: true, error: "must be a time with its zone, such as 2026-09-21T14:00:00Z" }))
  .transform((text) => new Date(text))
  .refine((time) => time.getUTCFullYear() > 0 && time.getUTCFullYear() < 10_000, "must be in the years 1 to 9999");

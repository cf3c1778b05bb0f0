import { readId } from "../ids";

/** In JSON with either key style, in JSON that is quoted, and in a form. */
const PORTAL_ID = /portal_?id[\\"]{0,2}\s{0,9}[:=]\s{0,9}[\\"]{0,2}\d{1,19}/gi;

/** The portals that some bytes seem to name, the least often named first. It parses nothing, so a value can mislead it. */
export function namedPortals(bytes: Buffer): string[] {
  const counts = new Map<string, number>();
  for (const naming of bytes.toString("latin1").match(PORTAL_ID) ?? [])
    counts.set(naming, (counts.get(naming) ?? 0) + 1);
  const namings = [...counts].sort(([, one], [, other]) => one - other);
  return [...new Set(namings.flatMap(([naming]) => readId(naming.replace(/\D+/, "")) ?? []))];
}

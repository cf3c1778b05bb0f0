import { unescape as decode } from "node:querystring";
import type { endpoints } from "@/db/schema/relay";
import type { Streak } from "@/lib/features/alerts/streaks";

// The path and query of an endpoint's URL may hold a token, which only admins may read. These stand in for the URL.

type Named = Pick<typeof endpoints.$inferSelect, "id" | "name" | "url">;

/** `Warehouse`, or without a name `example.com` */
export function nameOf({ name, url }: Omit<Named, "id">): string {
  return name ?? new URL(url).host;
}

/** `3 (Warehouse)`: names need not differ, and they change. */
export function labelOf(endpoint: Named): string {
  return `${endpoint.id} (${nameOf(endpoint)})`;
}

export function streakOf(endpoint: Named): Streak {
  return { of: "endpoint", id: String(endpoint.id), label: labelOf(endpoint) };
}

/** `https://example.com/…` */
export function withoutPath(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return pathname + search === "/" ? url : `${origin}/…`;
}

/** A shorter piece of a URL is taken for a word, unless it is quoted with the whole path. */
const SHORTEST_TOKEN = 8;

/** What a handler might quote of its URL that could be a token, the longest first. */
export function privatePartsOf(url: string): string[] {
  const { pathname, search } = new URL(url);
  const pieces = (pathname + search).split(/[/?&=;]/).filter(({ length }) => length >= SHORTEST_TOKEN);
  return [pathname + search, pathname, ...pieces]
    .filter((part) => part !== "/")
    .flatMap((part) => [part, decode(part)])
    .sort((a, b) => b.length - a.length);
}

import { closestMatch } from "leven";

const counts = new Intl.NumberFormat("en-US");

/** `12,345` */
export function formatCount(count: number): string {
  return counts.format(count);
}

/** `1 batch`, `2 batches` */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** `line 4`, or `lines 4, 7 and 12 more` */
export function someInWords(noun: string, ids: readonly (string | number)[], most: number): string {
  const more = ids.length > most ? ` and ${formatCount(ids.length - most)} more` : "";
  return `${noun}${ids.length === 1 ? "" : "s"} ${ids.slice(0, most).join(", ")}${more}`;
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

/** `3 minutes`: whole ones of the largest unit that fits. */
export function formatDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["millisecond", 1];
  return plural(Math.floor(ms / size), unit);
}

const DAY = { day: "numeric", month: "short" } as const;
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const FULL = { ...DAY, ...CLOCK, year: "numeric", second: "2-digit", timeZoneName: "short" } as const;
const STYLES = {
  day: DAY,
  date: { ...DAY, year: "numeric" },
  minute: { ...FULL, second: undefined },
  clock: CLOCK,
  full: FULL,
  precise: { ...FULL, fractionalSecondDigits: 3 },
} as const;

// Making a format costs far more than using one, and a page shows hundreds of times.
const formats = new Map<string, Intl.DateTimeFormat>();
const MOST_FORMATS = 200;

/** `2 Jan`, `2 Jan 2027`, `05:04`, or `2 Jan 2027, 05:04 CET` to the minute, second or millisecond. */
export function formatTime(at: Date, timeZone: string, style: keyof typeof STYLES = "full"): string {
  const key = `${style} ${timeZone}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat("en-GB", { ...STYLES[style], timeZone });
  if (formats.size < MOST_FORMATS) formats.set(key, format);
  return format.format(at);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The name that `typed` was most likely meant for, whatever its letter case. By default a third of it may be wrong. */
export function nearestName(
  typed: string,
  names: readonly string[],
  mostEdits = Math.ceil(typed.length / 3),
): string | undefined {
  const byLowerCase = new Map(names.map((name) => [name.toLowerCase(), name]));
  const nearest = closestMatch(typed.toLowerCase(), [...byLowerCase.keys()], { maxDistance: mostEdits });
  return nearest && byLowerCase.get(nearest);
}

/** `Property change` for `propertyChange`, and `Line item` for `line_item`. */
export function inWords(name: string): string {
  return capitalised(name.replace(/_|(?=[A-Z])/g, " ").toLowerCase());
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

import type { ReactNode } from "react";
import { hrefOf } from "@/app/query";
import { Link } from "@/app/ui/link";
import { viewerZones } from "@/app/zone";
import { formatCount, formatTime } from "@/lib/platform/words";
import type { Bar, ItemOutcome } from "@/lib/store/traffic";

const SERIES: { outcome: ItemOutcome; label: string; colour: string }[] = [
  { outcome: "applied", label: "Applied", colour: "bg-good-mark" },
  { outcome: "stale", label: "Stale", colour: "bg-warn-mark" },
  { outcome: "duplicate", label: "Duplicate", colour: "bg-neutral-mark" },
  { outcome: "unsupported", label: "Unsupported", colour: "bg-accent-mark" },
  { outcome: "test", label: "Test", colour: "bg-muted" },
  { outcome: "erased", label: "Erased", colour: "bg-ink" },
];

const TICKS = 4;

/** Stacked bars. The legend has the totals, and each part of a bar and each total links to its rows. */
export async function TrafficChart({ bars }: { bars: Bar[] }): Promise<ReactNode> {
  const { shown: zone } = await viewerZones();
  const top = roundUp(Math.max(...bars.map(({ total }) => total)));
  const moment = (at: Date): string => `${formatTime(at, zone, "day")}, ${formatTime(at, zone, "clock")}`;
  const from = bars[0]?.from.toISOString();
  const totals = SERIES.map((series) => ({
    ...series,
    total: bars.reduce((sum, { counts }) => sum + (counts[series.outcome] ?? 0), 0),
  })).filter(({ total }, index) => total > 0 || index < 3);

  return (
    <>
      <section aria-label="Totals" className="flex flex-wrap gap-x-6 gap-y-1">
        {totals.map(({ outcome, label, colour, total }) => (
          <Link
            key={outcome}
            href={rowsHref(outcome, { from })}
            className="flex min-h-6 items-center gap-2 text-[13px] hover:underline"
          >
            <span className={`size-2.5 rounded-xs ${colour}`} />
            {label} <b className="font-semibold tabular-nums">{formatCount(total)}</b>
          </Link>
        ))}
      </section>

      {/* The keyboard and screen readers get the same rows from the legend and the log's filters. */}
      <div aria-hidden className="grid grid-cols-[auto_1fr] gap-x-2 gap-y-3 text-muted text-xs tabular-nums">
        <div className="-my-2 flex flex-col justify-between text-right">
          <span>{formatCount(top)}</span>
          <span>{formatCount(top / 2)}</span>
          <span>0</span>
        </div>
        <div className="relative flex h-44 gap-px border-y before:absolute before:inset-x-0 before:top-1/2 before:border-line before:border-t md:gap-0.5">
          {bars.map(({ from, to, counts }) => {
            const parts = SERIES.map((series) => ({ ...series, count: counts[series.outcome] ?? 0 })).filter(
              ({ count }) => count > 0,
            );
            const range = { from: from.toISOString(), to: to.toISOString() };
            return (
              <div key={range.to} className="relative flex flex-1 flex-col-reverse hover:bg-sunken">
                <Link
                  href={hrefOf("/log", range)}
                  tabIndex={-1}
                  title={[moment(from), ...parts.map(inWords)].join("\n")}
                  className="absolute inset-0"
                />
                {parts.map((part) => (
                  <Link
                    key={part.outcome}
                    href={rowsHref(part.outcome, range)}
                    tabIndex={-1}
                    title={`${moment(from)}\n${inWords(part)}`}
                    className={`relative min-h-px last:rounded-t-xs ${part.colour}`}
                    style={{ height: `${(100 * part.count) / top}%` }}
                  />
                ))}
              </div>
            );
          })}
        </div>
        {/* The first bar is only part of one, so the labels start at the second. */}
        <div
          className="col-start-2 grid auto-cols-fr grid-flow-col max-sm:*:even:hidden"
          style={{ marginLeft: `${100 / bars.length}%` }}
        >
          {bars
            .filter((_, index) => index % ((bars.length - 1) / TICKS) === 1)
            .map(({ from }) => (
              <span key={from.getTime()}>{moment(from)}</span>
            ))}
        </div>
      </div>
    </>
  );
}

function inWords({ label, count }: { label: string; count: number }): string {
  return `${label}: ${formatCount(count)}`;
}

/** Duplicates are not in the log. */
function rowsHref(outcome: ItemOutcome, range: { from?: string; to?: string }): string {
  return outcome === "duplicate"
    ? hrefOf("/batches/items", { only: "duplicates", ...range })
    : hrefOf("/log", { outcome, ...range });
}

/** A round, even number that is no less than `most`, so that the axis can be halved. */
function roundUp(most: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  return Math.max(Math.ceil(most / step), 1) * step;
}

import type { ReactNode } from "react";
import { viewerZones } from "@/app/zone";
import { formatDuration, formatTime } from "@/lib/platform/words";

interface TimeProps {
  at: Date | string;
  /** With milliseconds. */
  precise?: boolean;
  /** As `3 minutes ago` or `in 5 seconds`. */
  relative?: boolean;
}

/** A time in the viewer's zone. Its tooltip has UTC. */
export async function Time({ at, precise, relative }: TimeProps): Promise<ReactNode> {
  const date = new Date(at);
  const local = formatTime(date, (await viewerZones()).shown, precise ? "precise" : "full");
  const utc = formatTime(date, "UTC", "precise");
  return (
    <time
      dateTime={date.toISOString()}
      title={relative ? `${local}\n${utc}` : utc}
      className="whitespace-nowrap tabular-nums"
    >
      {relative ? fromNow(date.getTime() - Date.now()) : local}
    </time>
  );
}

function fromNow(ms: number): string {
  if (Math.abs(ms) < 1000) return "just now";
  return ms < 0 ? `${formatDuration(-ms)} ago` : `in ${formatDuration(ms)}`;
}

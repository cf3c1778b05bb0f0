import type { ReactNode } from "react";
import { formatCount } from "@/lib/platform/words";

export function Progress({ label, done, total }: { label: string; done: number; total: number }): ReactNode {
  const percent = total > 0 ? Math.min(100, (100 * done) / total) : 100;
  return (
    <div className="flex min-w-40 items-center gap-3">
      <div
        role="progressbar"
        aria-label={label}
        aria-valuenow={Math.floor(percent)}
        className="h-1.5 flex-1 overflow-hidden rounded-full bg-line"
      >
        <div className="h-full bg-accent-mark transition-[width] duration-500" style={{ width: `${percent}%` }} />
      </div>
      <span className="whitespace-nowrap text-muted text-xs tabular-nums">
        {formatCount(done)} of {formatCount(total)}
      </span>
    </div>
  );
}

import type { ReactNode } from "react";
import { Card } from "@/app/ui/card";
import { Facts } from "@/app/ui/facts";
import { Time } from "@/app/ui/time";
import type { Storage } from "@/lib/features/retention/storage";
import { plural } from "@/lib/platform/words";

const UNITS = ["kB", "MB", "GB", "TB"];

function formatBytes(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes) / 3), 1), UNITS.length);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${UNITS[power - 1]}`;
}

export function HistorySize({ retentionDays, oldestBatchAt, historyBytes, otherBytes }: Storage): ReactNode {
  const parts = Object.entries(historyBytes);
  const total = parts.reduce((sum, [, bytes]) => sum + bytes, 0);
  const policy = retentionDays
    ? `Finished history is pruned ${plural(retentionDays, "day")} after it arrives. Unfinished and failed work is kept.`
    : "Everything is kept. To prune finished history after a number of days, set RATCHET_RETENTION_DAYS.";
  return (
    <Card title="Retention" description={`${policy} The sizes are of the whole installation.`}>
      <Facts
        facts={{
          History: formatBytes(total),
          "Mirror and consent, never pruned": formatBytes(otherBytes),
          "Oldest batch": oldestBatchAt && <Time at={oldestBatchAt} relative />,
        }}
      />
      <p className="text-muted text-xs">
        Of the history: {parts.map(([part, bytes]) => `${part} ${formatBytes(bytes)}`).join(", ")}.
      </p>
    </Card>
  );
}

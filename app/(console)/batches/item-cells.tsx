import type { ReactNode } from "react";
import { namesFor } from "@/app/labels";
import type { Context } from "@/lib/features/feature";
import type { BatchItem } from "@/lib/features/intake/read-items";
import { labelled } from "@/lib/store/describe";
import { ChangeLink } from "../notifications/parts";
import { RecordLink } from "../records/record-link";

type Cell = (item: BatchItem) => ReactNode;

/** For a table of these items, the cells that name each one's record and change. */
export async function cellsOf(context: Context, items: readonly BatchItem[]): Promise<{ record: Cell; change: Cell }> {
  const entries = items.flatMap(({ notification }) => notification ?? []);
  const { cards, labels } = await namesFor(context, entries);
  return {
    record: ({ notification }) => notification && <RecordLink to={notification} cards={cards} labels={labels} />,
    change({ notification, outcome, reason }) {
      const entry = notification && labelled(notification, labels);
      // A duplicate has a reason of its own.
      const why = entry?.outcome === outcome ? entry.reason : reason;
      return (
        <>
          {entry && <ChangeLink entry={entry} />}
          {outcome !== "applied" && <span className="wrap-anywhere block text-muted text-xs">{why}</span>}
        </>
      );
    },
  };
}

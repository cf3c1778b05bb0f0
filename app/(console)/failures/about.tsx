import type { ReactNode } from "react";
import { namesFor } from "@/app/labels";
import type { Context } from "@/lib/features/feature";
import { describeIds, labelled } from "@/lib/store/describe";
import { RecordLink } from "../records/record-link";

type Work = { notificationId: string | null };

/** For a list of work, the line that says which record and change a row is for, if it is for only one. */
export async function aboutEach(context: Context, rows: readonly Work[]): Promise<(row: Work) => ReactNode> {
  const entries = await describeIds(
    context.db,
    rows.map(({ notificationId }) => notificationId),
  );
  const { cards, labels } = await namesFor(context, entries);
  return ({ notificationId }) => {
    const entry = entries.find(({ id }) => id === notificationId);
    return (
      entry && (
        <p className="text-muted text-xs">
          <RecordLink to={entry} cards={cards} labels={labels} />
          <span className="wrap-anywhere max-md:hidden">: {labelled(entry, labels).change}</span>
        </p>
      )
    );
  };
}

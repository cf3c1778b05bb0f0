import type { ReactNode } from "react";
import { namesFor } from "@/app/labels";
import { Status } from "@/app/ui/badge";
import { Link } from "@/app/ui/link";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import { type Entry, labelled } from "@/lib/store/describe";
import { sourceInWords } from "@/lib/store/plain-words";
import { ChangeLink } from "../notifications/parts";
import { RecordLink } from "../records/record-link";

interface LogTableProps {
  context: Context;
  entries: Entry[];
  /** Which of its two times to show. */
  by?: "received" | "occurred";
  empty?: ReactNode;
}

export async function LogTable({ context, entries, by = "received", empty }: LogTableProps): Promise<ReactNode> {
  const { cards, labels } = await namesFor(context, entries);
  return (
    <Table
      label="Notifications"
      rows={entries.map((entry) => labelled(entry, labels))}
      rowKey={({ id }) => id}
      empty={empty}
      columns={[
        {
          header: by === "received" ? "Received" : "Occurred",
          wideOnly: true,
          cell: (entry) => <Time at={entry[`${by}At`]} />,
        },
        {
          header: "Record",
          cell: (entry) => (
            <>
              <RecordLink to={entry} cards={cards} labels={labels} />
              <span className="block text-muted text-xs md:hidden">
                <Time at={entry[`${by}At`]} relative />
              </span>
            </>
          ),
        },
        { header: "Change", cell: (entry) => <ChangeLink entry={entry} /> },
        {
          header: "Outcome",
          cell: ({ outcome, reason }) => (
            <span title={reason}>
              <Status of={outcome} />
            </span>
          ),
        },
        {
          header: "Source",
          wideOnly: true,
          cell: ({ changeSource }) => (
            <span className="block max-w-44 truncate text-muted text-xs">
              {changeSource && sourceInWords(changeSource)}
            </span>
          ),
        },
        {
          header: "Batch",
          right: true,
          wideOnly: true,
          cell: ({ batchId }) => <Link href={`/batches/${batchId}`}>{batchId}</Link>,
        },
      ]}
    />
  );
}

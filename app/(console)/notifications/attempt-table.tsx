import type { ReactNode } from "react";
import { Table } from "@/app/ui/table";
import type { Attempt } from "@/db/schema/jobs";
import { formatDuration } from "@/lib/platform/words";
import { Frames } from "../failures/frames";
import { When } from "./parts";

export function AttemptTable({ attempts }: { attempts: Attempt[] }): ReactNode {
  return (
    <Table
      label="Attempts"
      rows={attempts.map((attempt, index) => ({ ...attempt, number: index + 1 }))}
      rowKey={({ number }) => number}
      empty={<p className="p-4 text-muted">None yet.</p>}
      columns={[
        { header: "Attempt", cell: ({ number }) => number },
        { header: "Began", cell: ({ at }) => <When at={at} /> },
        { header: "Took", wideOnly: true, cell: ({ ms }) => formatDuration(ms) },
        {
          header: "Result",
          cell: ({ error, number }) =>
            error ? (
              <span className="wrap-anywhere text-bad">
                {error.message}
                <Frames attempts={attempts} index={number - 1} />
              </span>
            ) : (
              "No error"
            ),
        },
      ]}
    />
  );
}

import type { ReactNode } from "react";
import { viewerLabels } from "@/app/labels";
import { Card } from "@/app/ui/card";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import { listMissing } from "@/lib/features/sync/missing";
import { plural } from "@/lib/platform/words";
import { keyText } from "@/lib/store/record-keys";
import { IdLink } from "../records/record-link";

const MOST_SHOWN = 100;

export async function MissingRecords({
  context,
  portalId,
}: {
  context: Context;
  portalId?: string;
}): Promise<ReactNode> {
  const { items, total } = await listMissing(context, MOST_SHOWN, portalId);
  if (total === 0) return null;
  const labels = await viewerLabels(context, items);
  const shown = total > items.length ? ` The latest ${items.length} are shown.` : "";
  return (
    <Card
      flush
      title="May have been erased in HubSpot"
      description={`HubSpot no longer has ${plural(total, "record")}, even among the deleted ones. The values are still stored here: erase each contact that was erased there.${shown}`}
    >
      <Table
        label="Records that may have been erased in HubSpot"
        rows={items}
        rowKey={(record) => keyText(record)}
        columns={[
          { header: "Record", cell: (record) => <IdLink record={record} labels={labels} /> },
          { header: "Portal", cell: ({ portalId }) => portalId, wideOnly: true },
          { header: "Marked deleted", cell: ({ markedDeletedAt }) => <Time at={markedDeletedAt} /> },
        ]}
        empty={null}
      />
    </Card>
  );
}

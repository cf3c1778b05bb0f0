import type { ReactNode } from "react";
import { Card } from "@/app/ui/card";
import { type Column, Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import type { WaitingOptOut } from "@/lib/features/consent/waiting";
import { countWaitingOptOuts, listWaitingOptOuts } from "@/lib/features/consent/waiting";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { plural } from "@/lib/platform/words";
import { IdLink } from "../records/record-link";

const MOST_SHOWN = 25;

const COLUMNS: Column<WaitingOptOut>[] = [
  {
    header: "Contact",
    cell: ({ portalId, contactId }) => (
      <IdLink record={{ portalId, objectType: OBJECT_TYPES.contact, objectId: contactId }} />
    ),
  },
  { header: "Portal", wideOnly: true, cell: ({ portalId }) => portalId },
  { header: "Since", cell: ({ waitingSince }) => <Time at={waitingSince} relative /> },
];

export async function WaitingOptOuts({
  context: { db },
  portalId,
}: {
  context: Context;
  portalId?: string;
}): Promise<ReactNode> {
  const [count, oldest] = await Promise.all([
    countWaitingOptOuts(db, 0, portalId),
    listWaitingOptOuts(db, MOST_SHOWN, portalId),
  ]);
  if (count === 0) return null;
  const shown = count > MOST_SHOWN ? ` These ${MOST_SHOWN} have waited longest.` : "";
  return (
    <Card
      flush
      title="Opt-outs that wait for an address"
      description={`${plural(count, "contact")} may still be mailed, until a webhook or HubSpot's API gives the address.${shown}`}
    >
      <Table
        label="Waiting opt-outs"
        rows={oldest}
        rowKey={(row) => `${row.portalId}/${row.contactId}`}
        columns={COLUMNS}
      />
    </Card>
  );
}

import type { ReactNode } from "react";
import { viewerLabels } from "@/app/labels";
import { Status } from "@/app/ui/badge";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import { listWrites, SUPERSEDED, type WriteInFull } from "@/lib/features/writes/get-writes";
import { recordKeySchema } from "@/lib/store/get-record";
import type { NotificationsQuery } from "@/lib/store/list-notifications";
import { type Labels, quote } from "@/lib/store/plain-words";

const SHOWN = 25;
const LONGEST_VALUE = 200;

const ASKERS: Record<WriteInFull["source"], string> = {
  processor: "by the processor",
  sql: "by the database role",
  api: "through the API by",
};

/** The top of a record's timeline: what Ratchet was asked to change in HubSpot, by whom, and what became of it. */
export async function Writes({ context, query }: { context: Context; query: NotificationsQuery }): Promise<ReactNode> {
  if (query.cursor || query.outcome || query.propertyName) return null;
  const writes = await listWrites(context.db, [recordKeySchema.parse(query)], SHOWN + 1);
  if (writes.length === 0) return null;
  const mentions = writes.flatMap((write) =>
    write.properties.map(({ name, value }) => ({ ...write, propertyName: name, propertyValue: value })),
  );
  const labels = await viewerLabels(context, mentions);
  return (
    <div className="border-b text-[13px]/5">
      <h3 id="writes" className="bg-canvas px-4 py-2 font-medium text-muted text-xs">
        {writes.length > SHOWN ? `The latest ${SHOWN} writes to HubSpot` : "Writes to HubSpot"}
      </h3>
      <ol aria-labelledby="writes">
        {writes.slice(0, SHOWN).map((write) => (
          <Write key={write.id} write={write} labels={labels} />
        ))}
      </ol>
    </div>
  );
}

function Write({ write, labels }: { write: WriteInFull; labels: Labels }): ReactNode {
  const { id, status, error, properties, source, askedBy, askedAt } = write;
  function inWords({ name, value }: WriteInFull["properties"][number]): string {
    const property = { ...write, propertyName: name };
    const label = labels.property(property);
    return value === null
      ? `Clear ${label}`
      : `Set ${label} to “${quote(labels.value(property, value), LONGEST_VALUE)}”`;
  }
  const note = status === "superseded" ? SUPERSEDED : error;
  return (
    <li className="flex flex-col gap-0.5 border-t px-4 py-2">
      <div className="flex items-start justify-between gap-2">
        <div className="wrap-anywhere font-medium">
          {properties.length === 0 && "Its values have been erased"}
          {properties.map((property) => (
            <p key={property.name}>
              {inWords(property)} {property.status !== status && <Status of={property.status} />}
            </p>
          ))}
        </div>
        <Status of={status} />
      </div>
      {note && <p className={`wrap-anywhere text-xs ${status === "failed" ? "text-bad" : "text-muted"}`}>{note}</p>}
      <p className="wrap-anywhere text-muted text-xs">
        Write {id}, asked for {ASKERS[source]} {askedBy} · <Time at={askedAt} />
      </p>
    </li>
  );
}

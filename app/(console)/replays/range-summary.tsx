import type { ReactNode } from "react";
import { Time } from "@/app/ui/time";
import type { Context } from "@/lib/features/feature";
import type { OptionsQuery } from "@/lib/features/records/list-options";
import type { Range } from "@/lib/features/replay/request";
import { inWords } from "@/lib/platform/words";
import { optionLabels } from "../option-labels";

/** `Received … to … · portal 123, Contact, property Email` */
export async function RangeSummary({ context, range }: { context: Context; range: Range }): Promise<ReactNode> {
  const { portalId, objectType, kind, propertyName, outcome, changeSource } = range.filter;
  const labelOf = async (of: OptionsQuery["of"], value: string): Promise<string> =>
    (await optionLabels(context, of, value, portalId, objectType)).get(value) ?? value;
  const filter = [
    portalId && `portal ${portalId}`,
    objectType && (await labelOf("types", objectType)),
    kind && inWords(kind).toLowerCase(),
    propertyName && `property ${await labelOf("properties", propertyName)}`,
    outcome,
    changeSource && `source ${await labelOf("sources", changeSource)}`,
  ].filter(Boolean);
  return (
    <>
      {range.by === "received" ? "Received" : "Occurred"} <Time at={range.from} /> to <Time at={range.to} />
      {filter.length > 0 && <span className="wrap-anywhere block">Only {filter.join(", ")}</span>}
    </>
  );
}

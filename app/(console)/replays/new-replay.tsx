import type { ReactNode } from "react";
import { chosenPortal } from "@/app/portal";
import { readQuery, type SearchParams } from "@/app/query";
import { Card } from "@/app/ui/card";
import { Field, Select } from "@/app/ui/fields";
import { FilterForm } from "@/app/ui/filter-form";
import { Notice } from "@/app/ui/notice";
import { PortalPicker } from "@/app/ui/pickers";
import { TimeRange, WhichTime } from "@/app/ui/time-range";
import type { Context } from "@/lib/features/feature";
import { endpointNames, listEndpoints } from "@/lib/features/relay/get-endpoints";
import { labelOf } from "@/lib/features/relay/names";
import { MODES } from "@/lib/features/relay/words";
import { countReplay } from "@/lib/features/replay/manage";
import { failingSince } from "@/lib/features/replay/plan";
import type { Range } from "@/lib/features/replay/request";
import { rangeSchema } from "@/lib/features/replay/request";
import { targetInWords } from "@/lib/features/replay/words";
import { DAY_MS, MINUTE_MS } from "@/lib/platform/durations";
import { plural } from "@/lib/platform/words";
import { TraitFields } from "../log/trait-fields";
import { refusal } from "../refusal";
import { RangeSummary } from "./range-summary";
import { ReplayButton } from "./replay-buttons";

interface Props {
  context: Context;
  searchParams: SearchParams;
}

/** The form's choices live in the URL. Sending it only counts; the replay starts from the count. */
export async function NewReplay({
  context,
  searchParams: { cursor: _, portalId: __, ...given },
}: Props): Promise<ReactNode> {
  const portalId = await chosenPortal();
  const typed: SearchParams = portalId ? { ...given, "filter.portalId": portalId } : given;
  // One list chooses both a target and, after a colon, one processor or endpoint of it.
  const choice = [typed.target ?? "processors", typed.processor ?? typed.endpointId].filter(Boolean).join(":");
  const [target, one] = choice.split(/:(.*)/);
  const fields = { only: "failed", ...typed, target, [target === "endpoints" ? "endpointId" : "processor"]: one };
  const { query: range, error } = typed.from || typed.to ? readQuery(rangeSchema, fields) : {};

  const endpoints = await listEndpoints(context);
  const targets = [
    ["processors", "All processors"],
    ...context.processors.map(({ name }) => [`processors:${name}`, `Processor ${name}`] as const),
    ["endpoints", "All endpoints"],
    ...endpoints.map((endpoint) => [`endpoints:${endpoint.id}`, `Endpoint ${labelOf(endpoint)}`] as const),
  ] as const;
  const kept = (name: string): { name: string; defaultValue: string | undefined } => ({
    name,
    defaultValue: typed[name]?.toString(),
  });
  const end = (Math.floor(Date.now() / MINUTE_MS) + 1) * MINUTE_MS;
  // The suggested range takes in the oldest failure. Batches that arrive together are logged in any order.
  const oldest = range ? undefined : await failingSince(context, target === "endpoints" ? target : "processors", one);
  const start = Math.min(end - DAY_MS, (oldest?.getTime() ?? end) - MINUTE_MS);

  return (
    <Card title="Replay a time range" description="You see how much it covers before anything starts.">
      <FilterForm path="/replays" submit="Count">
        <TimeRange required from={range?.from ?? new Date(start)} to={range?.to ?? new Date(end)} />
        <WhichTime by={typed.by?.toString()} />
        <Select {...kept("only")} label="Replay" options={ONLY} />
        <Select
          name="target"
          className="max-sm:col-span-full"
          defaultValue={choice}
          label="Send to"
          options={targets}
        />
        {portalId ? (
          <Field name="filter.portalId" label="Portal" value={portalId} readOnly />
        ) : (
          <PortalPicker {...kept("filter.portalId")} placeholder="Any" />
        )}
        <TraitFields prefix="filter." typed={(name) => typed[`filter.${name}`]?.toString()} />
      </FilterForm>
      {error && <Notice tone="bad">{error}</Notice>}
      {range && <Preview context={context} range={range} />}
    </Card>
  );
}

const ONLY = [
  ["failed", "Failed only"],
  ["all", "All"],
] as const;

async function Preview({ context, range }: { context: Context; range: Range }): Promise<ReactNode> {
  const request = { kind: "range", range } as const;
  const count = await countReplay(context, request).catch(refusal);
  if (typeof count === "string") return <Notice tone="bad">{count}</Notice>;
  const { total, exact } = count;
  const target = targetInWords(range, await endpointNames(context));
  if (total === 0) {
    return (
      <Notice tone="neutral" title="Nothing to replay">
        {range.only === "failed"
          ? "Nothing that matches has failed in this range."
          : `No notification in this range goes to ${target}.`}{" "}
        Try a wider range or fewer filters.
      </Notice>
    );
  }
  const sendsOldValues = range.target === "endpoints";
  return (
    <Notice
      tone={sendsOldValues ? "warn" : "accent"}
      title={`${exact ? "" : "Up to "}${plural(total, "notification")} for ${target}`}
    >
      {/* The form above may have been changed since it was counted. */}
      <p>
        <RangeSummary context={context} range={range} />
      </p>
      <p className="my-2">
        {sendsOldValues
          ? `An endpoint in the mode “${MODES.all}” gets old values again, even where newer ones have been sent since.`
          : "A processor runs on those that it matches today. The mirror and consent never move backwards."}{" "}
        Live work goes first.
      </p>
      <ReplayButton request={request} submit="Start the replay" variant="primary" />
    </Notice>
  );
}

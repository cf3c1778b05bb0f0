import type { ComponentProps, ReactNode } from "react";
import { Choice, Field, FieldGrid, Select } from "@/app/ui/fields";
import { ObjectTypePicker, PortalPicker, PropertyPicker, SourcePicker } from "@/app/ui/pickers";
import type { Endpoint } from "@/lib/features/relay/endpoint-schema";
import { newEndpointSchema } from "@/lib/features/relay/endpoint-schema";
import { FILTER_LABELS, FORMATS, LIMIT_LABELS, MODES } from "@/lib/features/relay/words";
import { KINDS } from "@/lib/hubspot/payloads/change";
import { inWords } from "@/lib/platform/words";

const defaults = newEndpointSchema.pick({ maxItems: true, maxBytes: true }).parse({});

const MODE_HINTS = [
  ["all", "Each notification once, late ones too. The handler must compare timestamps."],
  ["latest", "One request at a time, without what is already outdated. The handler can simply write what it gets."],
] as const;

/** The fields for a new endpoint, or for changing `endpoint`. */
export function EndpointFields({ endpoint }: { endpoint?: Endpoint }): ReactNode {
  const picking = (part: Exclude<keyof Endpoint["filter"], "echo">): ComponentProps<typeof PortalPicker> => ({
    name: `filter.${part}[]`,
    label: FILTER_LABELS[part],
    multiple: true,
    placeholder: "Any",
    defaultValue: endpoint?.filter[part],
  });
  return (
    <>
      <Field
        name="name"
        label="Name"
        autoComplete="off"
        maxLength={100}
        placeholder="Warehouse"
        defaultValue={endpoint?.name ?? ""}
        hint="Optional. Lists, alerts and the audit log call it by this."
      />
      <Field
        name="url"
        label="URL"
        required
        inputMode="url"
        placeholder="https://example.com/hubspot"
        defaultValue={endpoint?.url}
        hint="Only admins see its path and query."
      />
      <div className="grid gap-3 sm:grid-cols-2">
        <Select
          name="format"
          label="Format"
          options={Object.entries(FORMATS)}
          defaultValue={endpoint?.format}
          hint="An envelope is for another Ratchet, or a forwarder's consumer."
        />
        <Field
          name="authorization"
          label="Authorization header"
          autoComplete="off"
          placeholder="Bearer …"
          hint={
            endpoint?.hasAuthorization ? "Leave it blank to keep the stored one." : "Optional. It is stored encrypted."
          }
        />
        <Field
          name="maxItems"
          label={LIMIT_LABELS.maxItems}
          inputMode="numeric"
          defaultValue={endpoint?.maxItems ?? defaults.maxItems}
        />
        <Field
          name="maxBytes"
          label={LIMIT_LABELS.maxBytes}
          inputMode="numeric"
          defaultValue={endpoint?.maxBytes ?? defaults.maxBytes}
          hint="A notification that is larger goes alone."
        />
      </div>
      {endpoint?.hasAuthorization && <Choice name="removeAuthorization" label="Stop sending an Authorization header" />}
      <Group legend="Mode">
        {MODE_HINTS.map(([mode, hint]) => (
          <Choice
            key={mode}
            type="radio"
            name="mode"
            value={mode}
            label={MODES[mode]}
            hint={hint}
            defaultChecked={mode === (endpoint?.mode ?? "all")}
          />
        ))}
      </Group>
      <Group legend="Filter">
        <p className="text-muted text-xs">
          What you leave blank lets everything through. With properties listed, it gets their changes, and any other
          kinds that you tick.
        </p>
        <div className="grid gap-3 sm:grid-cols-2">
          <PortalPicker {...picking("portalId")} />
          <ObjectTypePicker {...picking("objectType")} follows={{ portalId: "filter.portalId[]" }} />
          <PropertyPicker
            {...picking("propertyName")}
            follows={{ portalId: "filter.portalId[]", objectType: "filter.objectType[]" }}
          />
          <SourcePicker {...picking("changeSource")} />
        </div>
        <p className="font-medium text-xs">{FILTER_LABELS.kind}</p>
        <FieldGrid dense>
          {KINDS.map((kind) => (
            <Choice
              key={kind}
              name="filter.kind[]"
              value={kind}
              label={inWords(kind)}
              defaultChecked={endpoint?.filter.kind.includes(kind)}
            />
          ))}
        </FieldGrid>
        <Choice
          name="filter.echo"
          value="false"
          label="Leave out echoes"
          hint="An echo reports a change that Ratchet itself wrote to HubSpot."
          defaultChecked={endpoint?.filter.echo === false}
        />
      </Group>
    </>
  );
}

function Group({ legend, children }: { legend: string; children: ReactNode }): ReactNode {
  return (
    <fieldset className="mt-2 flex min-w-0 flex-col gap-3">
      <legend className="mb-2 font-semibold">{legend}</legend>
      {children}
    </fieldset>
  );
}

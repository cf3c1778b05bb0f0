"use client";

import { ChevronDown } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useId } from "react";
import type { FieldFault } from "@/app/fields";

/** What the enclosing form's last submission found wrong. */
export const Faults = createContext<FieldFault[]>([]);

export interface Captions {
  name: string;
  label: string;
  hint?: ReactNode;
  /** For the whole of label, control and hint. */
  className?: string;
}

interface ControlProps {
  id: string;
  name: string;
  className: string;
  "aria-invalid"?: boolean;
  "aria-describedby"?: string;
}

export function Labelled(props: Captions & { control(props: ControlProps): ReactNode }): ReactNode {
  const { name, label, hint, className = "", control } = props;
  const id = useId();
  const fault = use(Faults).find(({ field }) => belongsTo(name, field))?.message;
  const note = fault ? fault.replace(/^(?=[a-z])/, `${label} `).replace(/\.?$/, ".") : hint;
  const noteId = note ? `${id}-note` : undefined;
  return (
    <div className={`flex min-w-0 flex-col gap-1 ${className}`}>
      <label htmlFor={id} className="font-medium text-xs">
        {label}
      </label>
      {control({ id, name, className: "control", "aria-invalid": Boolean(fault), "aria-describedby": noteId })}
      {note && (
        <p id={noteId} role={fault && "alert"} className={`text-xs ${fault ? "text-bad" : "text-muted"}`}>
          {note}
        </p>
      )}
    </div>
  );
}

/** A fault in `filter.kinds.0` belongs to the control named `filter.kinds` or `filter.kinds[]`. */
export function belongsTo(name: string, field: string): boolean {
  return field.replace(/\.\d+$/, "") === name.replace(/\[]$/, "");
}

export function Field({ name, label, hint, className, ...rest }: Captions & ComponentProps<"input">): ReactNode {
  return <Labelled {...{ name, label, hint, className }} control={(props) => <input {...props} {...rest} />} />;
}

interface SelectProps extends Captions, ComponentProps<"select"> {
  name: string;
  /** Pairs of value and label. A blank value is sent as nothing, so it can mean "any". */
  options: readonly (readonly [value: string, label: string])[];
}

export function Select({ name, label, hint, className, options, ...rest }: SelectProps): ReactNode {
  const control = (props: ControlProps): ReactNode => (
    <div className="relative">
      <select {...props} {...rest}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
      <Caret />
    </div>
  );
  return <Labelled {...{ name, label, hint, className }} control={control} />;
}

/** At the end of a control that opens a list. */
export function Caret(): ReactNode {
  return (
    <ChevronDown aria-hidden className="pointer-events-none absolute inset-y-0 right-2 my-auto size-4 text-muted" />
  );
}

/** A checkbox, or with `type="radio"` a radio button. */
export function Choice({ label, hint, ...rest }: Omit<Captions, "className"> & ComponentProps<"input">): ReactNode {
  return (
    <label className="flex min-h-6 cursor-pointer items-start gap-2">
      <input type="checkbox" value="true" className="mt-0.5 size-4 shrink-0 accent-accent" {...rest} />
      <span>
        {label}
        {hint && <span className="block text-muted text-xs">{hint}</span>}
      </span>
    </label>
  );
}

/** Lays fields out in as many columns as fit; if `dense`, in two even on a phone. */
export function FieldGrid({ dense, children }: { dense?: boolean; children: ReactNode }): ReactNode {
  const onPhones = dense ? "grid-cols-2" : "grid-cols-1";
  return (
    <div className={`grid gap-3 sm:grid-cols-[repeat(auto-fill,minmax(13.5rem,1fr))] ${onPhones}`}>{children}</div>
  );
}

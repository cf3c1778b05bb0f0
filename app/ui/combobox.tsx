"use client";

import { X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Caret } from "@/app/ui/fields";
import type { PickerOption } from "@/lib/features/definitions/options";
import type { OptionsQuery } from "@/lib/features/records/list-options";
import { type Captions, Labelled } from "./fields";

type Scope = Partial<Record<Exclude<keyof OptionsQuery, "of">, string>>;

export interface ComboboxProps extends Captions {
  of: OptionsQuery["of"];
  initial: PickerOption[];
  /** It sends one field for each value, so end its `name` with `[]`. */
  multiple?: boolean;
  placeholder?: string;
  required?: boolean;
  /** Narrows the options, as in `{ objectType: "0-3" }`. Commas separate several values. */
  within?: Scope;
  /** Narrows them by what other fields of the form hold, if anything, as in `{ objectType: "filter.objectType[]" }`. */
  follows?: Scope;
}

const MOST_SHOWN = 50;

/** A text field with a list to choose from. What is typed counts too: as the option that it spells, or else as it is. */
export function Combobox(props: ComboboxProps): ReactNode {
  const { initial, multiple, placeholder, required } = props;
  const input = useRef<HTMLInputElement>(null);
  const listId = useId();
  const [options, loadOptions] = useOptions(props);
  const [chosen, setChosen] = useState(initial);
  const [typed, setTyped] = useState("");
  const [open, setOpen] = useState(false);
  const [active, setActive] = useState(-1);

  const spelt = (multiple ? typed.split(/[,;]/) : [typed]).flatMap((text) => readTyped(text, options));
  const all = [...new Map([...chosen, ...spelt].map((option) => [option.value, option])).values()];
  const matches = search(
    multiple ? options.filter(({ value }) => !chosen.some((one) => one.value === value)) : options,
    typed,
  );
  const shown = open ? matches.slice(0, MOST_SHOWN) : [];

  function choose(next: PickerOption[]): void {
    setChosen(next);
    setTyped("");
    setOpen(false);
    setActive(-1);
  }
  const add = (option: PickerOption): void => choose(multiple ? [...chosen, option] : [option]);

  useEffect(() => {
    const form = input.current?.form;
    const reset = (): void => {
      setChosen(initial);
      setTyped("");
    };
    form?.addEventListener("reset", reset);
    return () => form?.removeEventListener("reset", reset);
  }, [initial]);

  function onKeyDown(event: KeyboardEvent): void {
    const option = shown[active];
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const count = Math.min(matches.length, MOST_SHOWN);
      setOpen(true);
      setActive(count > 0 ? (event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) + count - 1) % count : -1);
    } else if (event.key === "Enter" && option) add(option);
    else if (event.key === "Enter" && multiple && typed) choose(all);
    else if (event.key === "Escape" && open) setOpen(false);
    else if (event.key === "Backspace" && multiple && !typed) setChosen(chosen.slice(0, -1));
    else return;
    event.preventDefault();
  }

  return (
    <Labelled
      {...props}
      control={({ name, className, ...control }) => (
        <>
          <div className="relative">
            <input
              {...control}
              ref={input}
              role="combobox"
              aria-autocomplete="list"
              aria-expanded={shown.length > 0}
              aria-controls={listId}
              aria-activedescendant={shown[active] && `${listId}-${active}`}
              autoComplete="off"
              spellCheck={false}
              className={`${className} truncate pr-7`}
              placeholder={all.length > 0 ? "Add another" : placeholder}
              required={required && all.length === 0}
              value={typed || (multiple ? "" : (chosen[0]?.label ?? ""))}
              onChange={({ target }) => {
                if (!multiple) setChosen([]);
                setTyped(target.value);
                setOpen(true);
                setActive(-1);
              }}
              onFocus={({ target }) => loadOptions(target.form)}
              onClick={() => setOpen(true)}
              onBlur={() => setOpen(false)}
              onKeyDown={onKeyDown}
            />
            <Caret />
            <OptionList
              id={listId}
              options={shown}
              active={active}
              hasMore={matches.length > MOST_SHOWN}
              onPick={add}
            />
          </div>
          {multiple && <Chips chosen={chosen} onChange={setChosen} />}
          {/* A form finds the field that a fault belongs to by this name and class. */}
          {(all.length > 0 ? all : [{ value: "" }]).map(({ value }) => (
            <input key={value} type="hidden" name={name} className={className} value={value} />
          ))}
        </>
      )}
    />
  );
}

/** With none, as when the server cannot be reached, the field still takes what is typed. */
function useOptions({
  of,
  within = {},
  follows = {},
}: ComboboxProps): [PickerOption[], (form: HTMLFormElement | null) => void] {
  const [options, setOptions] = useState<PickerOption[]>([]);
  const wanted = useRef("");

  async function load(form: HTMLFormElement | null): Promise<void> {
    const fields = new FormData(form ?? undefined);
    const query = new URLSearchParams({ of });
    for (const [part, value = ""] of Object.entries(within)) query.set(part, value);
    for (const [part, name = ""] of Object.entries(follows)) {
      query.set(part, fields.getAll(name).join(",") || (query.get(part) ?? ""));
    }
    const url = `/options?${query}`;
    if (url === wanted.current) return;
    wanted.current = url;
    setOptions([]);
    const loaded: unknown = await fetch(url)
      .then((response) => response.json())
      .catch(() => undefined);
    if (url !== wanted.current) return;
    if (Array.isArray(loaded)) setOptions(loaded);
    else wanted.current = "";
  }
  return [options, load];
}

function readTyped(typed: string, options: PickerOption[]): PickerOption[] {
  const text = typed.trim();
  const spells = (part: keyof PickerOption): PickerOption | undefined =>
    options.find((option) => option[part].toLowerCase() === text.toLowerCase());
  return text ? [spells("value") ?? spells("label") ?? { value: text, label: text }] : [];
}

/** Those with each typed word in their label or value; first those whose label begins as typed. */
function search(options: PickerOption[], typed: string): PickerOption[] {
  const text = typed.trim().toLowerCase();
  const begins = ({ label }: PickerOption): number => Number(label.toLowerCase().startsWith(text));
  return options
    .filter(({ value, label }) => text.split(" ").every((word) => `${label} ${value}`.toLowerCase().includes(word)))
    .sort((one, other) => begins(other) - begins(one));
}

interface OptionListProps {
  id: string;
  options: PickerOption[];
  active: number;
  hasMore: boolean;
  onPick(option: PickerOption): void;
}

function OptionList({ id, options, active, hasMore, onPick }: OptionListProps): ReactNode {
  return (
    <div
      id={id}
      role="listbox"
      aria-label="Options"
      tabIndex={-1}
      hidden={options.length === 0}
      className="absolute z-20 mt-1 max-h-64 w-full overflow-y-auto rounded-md border border-edge bg-surface p-1 shadow-lg"
      // The focus stays in the field.
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map((option, place) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the field takes the keys
        <div
          key={option.value}
          id={`${id}-${place}`}
          ref={place === active ? (element) => element?.scrollIntoView({ block: "nearest" }) : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={place === active}
          className="wrap-anywhere cursor-pointer rounded-sm px-2 py-1 hover:bg-sunken aria-selected:bg-accent-soft"
          onClick={() => onPick(option)}
        >
          {option.label} {option.label !== option.value && <code className="block text-muted">{option.value}</code>}
        </div>
      ))}
      {hasMore && <p className="px-2 py-1 text-muted text-xs">Type to find more.</p>}
    </div>
  );
}

function Chips({ chosen, onChange }: { chosen: PickerOption[]; onChange(chosen: PickerOption[]): void }): ReactNode {
  return (
    <div className="flex flex-wrap gap-1 empty:hidden">
      {chosen.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-label={`Remove ${option.label}`}
          title={option.value}
          className="badge min-h-6 max-w-full cursor-pointer bg-accent-soft text-accent"
          onClick={() => onChange(chosen.filter((other) => other !== option))}
        >
          <span className="truncate">{option.label}</span> <X aria-hidden className="size-3 shrink-0" />
        </button>
      ))}
    </div>
  );
}

import type { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { RatchetError } from "@/lib/platform/errors";
import type { Processor } from "./processor";

/** A standard type's name, or any type's id, such as `2-4417`. */
type GivenType = keyof typeof OBJECT_TYPES | `${number}-${number}`;

/** What to mirror of one object type. Properties go by their internal names. */
export interface GivenObject {
  /** `"all"` is every property that is not sensitive, new ones included. */
  properties: "all" | readonly string[];
  /** The types whose links to this one are mirrored. */
  links?: readonly GivenType[];
  /** The properties whose past values are kept. */
  history?: readonly string[];
  /** The properties whose columns get an index. */
  indexes?: readonly string[];
  /** The properties that Ratchet may change in HubSpot. */
  writable?: readonly string[];
  /** Its table in the schema `hubspot`. By default `contacts`, `line_items` and so on, or `objects_2_4417`. */
  table?: string;
}

/** The config as its user writes it. */
export interface GivenConfig {
  /** If given, no other portal's items are taken. */
  portals?: readonly (number | string)[];
  objects?: { [Type in GivenType]?: GivenObject };
  /** The first that matches a notification gets it. */
  processors?: readonly Processor[];
  /** Whether opt-outs that your app posts are sent to HubSpot too. */
  writeOptOuts?: boolean;
}

/** An object type that the user has asked to be mirrored. Types are given by their ids. */
export interface DeclaredType {
  objectType: string;
  /** Its table's name in the schema `hubspot`. */
  table: string;
  properties: "all" | string[];
  links: string[];
  history: string[];
  indexes: string[];
  writable: string[];
}

/** What the user's config says, with its defaults filled in. */
export interface Config {
  /** If given, no other portal's items are taken. */
  portals?: string[];
  objects: DeclaredType[];
  processors: Processor[];
  writeOptOuts: boolean;
  /** Only for a test of a processor that is given no `objects`. */
  allWritable?: boolean;
}

export const NO_CONFIG: Config = { objects: [], processors: [], writeOptOuts: false };

export function isListed({ portals }: Config, portalId: string): boolean {
  return portals?.includes(portalId) ?? true;
}

export function requireListed(config: Config, portalId: string): void {
  if (isListed(config, portalId)) return;
  const message = `Portal ${portalId} is not among the config's portals. Add it there, and restart Ratchet.`;
  throw new RatchetError("invalid", "portal-not-listed", message);
}

/** Gives an editor the config's type. Ratchet checks the config when it loads it. */
export function defineConfig(config: GivenConfig): GivenConfig {
  return config;
}

/** Ratchet's views in the schema `hubspot`. */
export const VIEWS = ["links", "history", "owners", "stages", "properties", "options"];

export function declarationOf({ objects }: Config, objectType: string): DeclaredType | undefined {
  return objects.find((declared) => declared.objectType === objectType);
}

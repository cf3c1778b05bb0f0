import { sql } from "drizzle-orm";
import { isOfPortal } from "@/db/fragments";
import { sightings } from "@/db/schema/notifications";
import type { Subscription } from "@/lib/config/processor";
import { listOptOutProperties } from "@/lib/features/consent/email-types";
import { EMAIL_OPT_OUT } from "@/lib/features/consent/waiting";
import { typesNamedIn } from "@/lib/features/definitions/plan-reads";
import type { Context } from "@/lib/features/feature";
import { OBJECT_TYPES, typeInWords } from "@/lib/hubspot/object-types";
import type { Kind } from "@/lib/hubspot/payloads/change";
import { formatCount, plural } from "@/lib/platform/words";
import { type Declared, loadDeclared } from "./declared";

export interface NeededSubscription extends Subscription {
  /** Processors' names, and `mirror`. */
  neededBy: string[];
  lastSeenAt: Date | null;
}

export interface SubscriptionPlan {
  subscriptions: NeededSubscription[];
  /** The properties that get none, by object type and reason. */
  leftOut: LeftOutProperties[];
  /** The types with `"all"` whose properties HubSpot has not listed yet, so that the plan lacks them. */
  unlisted: string[];
}

export interface LeftOutProperties {
  objectType: string;
  reason: "limit" | "calculated";
  /** Whether the config declares them. Only those are polled. */
  declared: boolean;
  names: string[];
}

/** HubSpot's limit for one app. */
const MOST_SUBSCRIPTIONS = 1000;

const MIRROR = "mirror";
const LIFECYCLE: Subscription["kind"][] = ["creation", "deletion", "restore", "merge", "associationChange"];

/** The subscriptions that a portal needs, or with none given, any portal. */
export async function planSubscriptions(context: Context, portalId?: string): Promise<SubscriptionPlan> {
  const declared = await loadDeclared(context, portalId);
  const wanted = await listWanted(context, declared, portalId);
  const chosen: NeededSubscription[] = [];
  const leftOut = new Map<string, LeftOutProperties>();
  for (const subscription of wanted) {
    const { objectType, propertyName } = subscription;
    const isCalculated = propertyName !== undefined && declared.isCalculated(objectType, propertyName);
    if (!isCalculated && chosen.length < MOST_SUBSCRIPTIONS) chosen.push(subscription);
    else if (propertyName !== undefined) {
      const reason = isCalculated ? "calculated" : "limit";
      const group = { objectType, reason, declared: declared.has(objectType, propertyName) } as const;
      const key = JSON.stringify(group);
      leftOut.set(key, { ...group, names: [...(leftOut.get(key)?.names ?? []), propertyName].sort() });
    }
  }
  const subscriptions = chosen.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  return { subscriptions, leftOut: [...leftOut.values()], unlisted: declared.unlisted };
}

/** `38 contact properties are calculated, …` */
export function leftOutInWords({ objectType, reason, declared, names }: LeftOutProperties): string {
  const type = typeInWords(objectType);
  const subject = plural(names.length, `${type} property`, `${type} properties`);
  const why =
    reason === "limit"
      ? `past HubSpot's limit of ${formatCount(MOST_SUBSCRIPTIONS)} subscriptions`
      : "calculated by HubSpot, which sends no webhook for that";
  const polled = reason === "limit" ? "Polled instead" : "Read at least daily instead";
  return `${subject} ${names.length === 1 ? "is" : "are"} ${why}. ${declared ? polled : "Not in the config, so not polled"}.`;
}

export function unlistedInWords({ unlisted }: SubscriptionPlan): string | undefined {
  if (unlisted.length === 0) return undefined;
  const types = unlisted.map(typeInWords).join(", ");
  return `This list lacks the properties of ${types}: HubSpot has not listed them. That takes a token with their scopes.`;
}

/** The most needed first. */
async function listWanted(context: Context, declared: Declared, portalId?: string): Promise<NeededSubscription[]> {
  const { db, processors, config } = context;
  const { objectType, kind, propertyName } = sightings;
  const seen = await db
    .select({ objectType, kind, propertyName, at: sql`max(${sightings.lastSeenAt})`.mapWith(sightings.lastSeenAt) })
    .from(sightings)
    .where(sql`${kind} <> 'unsupported' and ${isOfPortal(portalId)}`)
    .groupBy(objectType, kind, propertyName)
    .orderBy(objectType, kind, propertyName);
  const lastSeen = new Map(seen.map((sighting) => [keyOf(sighting), sighting.at]));

  const needed = new Map<string, NeededSubscription>();
  const need = (by: string, subscription: Subscription): void => {
    const key = keyOf(subscription);
    const neededBy = [...new Set([...(needed.get(key)?.neededBy ?? []), by])];
    needed.set(key, { ...subscription, neededBy, lastSeenAt: lastSeen.get(key) ?? null });
  };

  for (const { name, subscriptions } of processors) for (const subscription of subscriptions) need(name, subscription);
  for (const propertyName of await listOptOutProperties(context, portalId)) {
    const subscription = { objectType: OBJECT_TYPES.contact, kind: "propertyChange", propertyName } as const;
    if (!needed.has(keyOf(subscription))) need(EMAIL_OPT_OUT, subscription);
  }
  const named = typesNamedIn(config).filter((type) => !declared.unknownTypes.includes(type));
  for (const objectType of new Set([OBJECT_TYPES.contact, ...named, ...seen.map((one) => one.objectType)])) {
    for (const kind of kindsFor(objectType)) need(MIRROR, { objectType, kind });
  }
  for (const subscription of declared.byName) need(MIRROR, subscription);
  // An app has these already, and an endpoint may depend on them.
  for (const { objectType, kind, propertyName } of seen) {
    if (kind !== "unsupported") need(MIRROR, { objectType, kind, ...(propertyName && { propertyName }) });
  }
  for (const subscription of declared.byAll) need(MIRROR, subscription);
  return [...needed.values()];
}

/** Without these, a record of this type would stay in the mirror after it was deleted, merged or unlinked. */
function kindsFor(objectType: string): Subscription["kind"][] {
  if (objectType === OBJECT_TYPES.contact) return [...LIFECYCLE, "privacyDeletion"];
  if (objectType === OBJECT_TYPES.conversation) return ["creation", "deletion", "privacyDeletion"];
  return LIFECYCLE.filter((kind) => kind !== "associationChange" || objectType !== OBJECT_TYPES.product);
}

function keyOf({ objectType, kind, propertyName }: { objectType: string; kind: Kind; propertyName?: string }): string {
  return `${objectType} ${kind} ${propertyName ?? ""}`;
}

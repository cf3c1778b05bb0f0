import { stringify } from "lossless-json";
import { associationTypeOf } from "@/lib/hubspot/association-types";
import { isWholeNumber, readId } from "@/lib/hubspot/ids";
import { OBJECT_TYPES, TYPE_ID, typeIdOf } from "@/lib/hubspot/object-types";
import { DAY_MS } from "@/lib/platform/durations";
import { isObject } from "./body";
import type { Change, Particulars } from "./change";
import { KINDS, NO_RECORD } from "./change";
import type { Fields } from "./fields";
import { epochMs, flag, id, ids, name, remark, required, text, typeId, Unreadable } from "./fields";

type Subject = { objectType: string; objectId: string } & Particulars;

const LARGEST_SMALLINT = 32_767;
const ERASABLE_TYPES: string[] = [OBJECT_TYPES.contact, OBJECT_TYPES.conversation];

/** Such as `contact.creation`. A generic one, such as `object.creation`, leaves the object type to a field. */
const SUBSCRIPTION_TYPES = new Map(
  [...Object.keys(OBJECT_TYPES), "object"].flatMap((family) =>
    KINDS.map((kind) => [`${family}.${kind}`, { kind, classicType: typeIdOf(family) }]),
  ),
);

/** Fields that say how a change was reported, not what it was. */
const REPORTING_FIELDS = new Set([
  ...["eventId", "attemptNumber", "subscriptionId", "appId", "changeSource", "sourceId"],
  ...["portalId", "occurredAt", "subscriptionType", "eventType"],
]);

/** Turns an item from `splitBody`, classic or generic, into a change. It never throws. */
export function readItem(item: unknown, receivedAt: Date): Change | Unreadable {
  if (!isObject(item)) return new Unreadable(null, "The item is not a JSON object");
  try {
    const type = !item.subscriptionType && item.eventType ? "eventType" : "subscriptionType";
    const subscriptionType = required(item, type, name);
    const portalId = required(item, "portalId", id);
    const occurredAt = required(item, "occurredAt", epochMs);
    // A value from the future would win over every real one until then.
    if (occurredAt > receivedAt.getTime() + DAY_MS) return new Unreadable("occurredAt", "is more than a day ahead");

    return Object.assign(readSubject(item, subscriptionType) ?? readUnsupported(item, subscriptionType), {
      portalId,
      occurredAt: new Date(occurredAt),
      changeSource: remark(item, "changeSource"),
      sourceId: remark(item, "sourceId"),
      attemptNumber: attemptNumberOf(item),
    });
  } catch (thrown) {
    return thrown instanceof Unreadable ? thrown : new Unreadable(null, "The item is nested too deeply");
  }
}

function attemptNumberOf({ attemptNumber }: Fields): number {
  return Math.min(isWholeNumber(attemptNumber) ? attemptNumber : Number(readId(attemptNumber) ?? 0), LARGEST_SMALLINT);
}

/** What even an unreadable item may say of how it came. */
export function readOrigin(item: unknown): { portalId?: string; attemptNumber: number } {
  return isObject(item)
    ? { portalId: readId(item.portalId), attemptNumber: attemptNumberOf(item) }
    : { attemptNumber: 0 };
}

/** The sample that HubSpot's settings page sends. It carries a real portal id, and must change nothing. */
export function isTestSample(item: unknown): boolean {
  if (!isObject(item) || item.changeSource !== "CRM" || readId(item.objectId) !== "123") return false;
  return readId(item.eventId) === "100" || readId(item.eventId) === "1";
}

export function saysSensitive(item: unknown): boolean {
  return isObject(item) && (item.isSensitive === true || item.isSensitive === "true");
}

function readSubject(item: Fields, subscriptionType: string): Subject | undefined {
  const { kind, classicType } = SUBSCRIPTION_TYPES.get(subscriptionType) ?? {};
  if (kind === "associationChange") return readAssociation(item, classicType);

  const objectType = (): string => classicType ?? required(item, "objectTypeId", typeId);
  const objectId = (): string => required(item, "objectId", id);
  switch (kind) {
    case "propertyChange": {
      const [propertyName, propertyValue] = [required(item, "propertyName", name), text(item, "propertyValue")];
      return { kind, objectType: objectType(), objectId: objectId(), propertyName, propertyValue };
    }
    case "creation":
    case "deletion":
    case "restore":
      return { kind, objectType: objectType(), objectId: objectId() };
    case "privacyDeletion":
      return ERASABLE_TYPES.includes(objectType())
        ? { kind, objectType: objectType(), objectId: objectId() }
        : undefined;
    case "merge":
      return readMerge(item, objectType());
    case "newMessage": {
      const [messageId, messageType] = [name(item, "messageId"), name(item, "messageType")];
      return { kind, objectType: objectType(), objectId: objectId(), messageId, messageType };
    }
    default:
      return undefined;
  }
}

function readMerge(item: Fields, objectType: string): Subject {
  const primaryId = id(item, "primaryObjectId");
  const survivorId = id(item, "newObjectId") ?? required(item, "primaryObjectId", id);
  // What `objectId` means on a merge is not documented, so it decides nothing about who survives.
  const objectId = id(item, "objectId") ?? primaryId ?? survivorId;
  const everyId = new Set([primaryId ?? survivorId, ...ids(item, "mergedObjectIds")]);
  const mergedIds = [...everyId].filter((mergedId) => mergedId !== survivorId).sort();
  return { kind: "merge", objectType, objectId, survivorId, mergedIds };
}

function readAssociation(item: Fields, classicType: string | undefined): Subject | undefined {
  // The classic form names both ends' types in one field: DEAL_TO_LINE_ITEM.
  const isClassic = classicType && !item.toObjectTypeId;
  const named = isClassic ? required(item, "associationType", name).toLowerCase().split("_to_").map(typeIdOf) : [];
  const toObjectType = isClassic ? named[1] : required(item, "toObjectTypeId", typeId);
  if (!toObjectType) return undefined;
  return {
    kind: "associationChange",
    objectType: named[0] ?? classicType ?? required(item, "fromObjectTypeId", typeId),
    objectId: required(item, "fromObjectId", id),
    toObjectType,
    toObjectId: required(item, "toObjectId", id),
    associationType: associationTypeOf({
      category: name(item, "associationCategory"),
      typeId: id(item, "associationTypeId"),
      primary: flag(item, "isPrimaryAssociation") ?? false,
    }),
    removed: required(item, "associationRemoved", flag),
  };
}

/** Nothing says which of an unknown type's fields matter, so all of them are kept, and count for dedupe. */
function readUnsupported(item: Fields, subscriptionType: string): Subject {
  const genericType = remark(item, "objectTypeId");
  const objectType = genericType?.match(TYPE_ID)?.[0] ?? typeIdOf(subscriptionType.split(".")[0] ?? "");
  const objectId = readId(item.objectId ?? item.fromObjectId);
  const entries = Object.entries(objectId && "objectId" in item ? { ...item, objectId } : item);
  const kept = entries.filter(([field]) => !REPORTING_FIELDS.has(field)).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    kind: "unsupported",
    ...(objectType && objectId ? { objectType, objectId } : NO_RECORD),
    subscriptionType,
    fields: stringify(Object.fromEntries(kept)) ?? "{}",
  };
}

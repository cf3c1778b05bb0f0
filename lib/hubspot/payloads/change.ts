import { z } from "zod";
import { notificationKind } from "@/db/schema/notifications";

export const KINDS = notificationKind.enumValues;
export type Kind = (typeof KINDS)[number];
/** What HubSpot sends in place of a sensitive value. */
export const WITHHELD = "REDACTED";

/** The `changeSource` of a notification that a sync made, for a change that no webhook reported. */
export const REPAIR = "RATCHET_REPAIR";

/** The `changeSource` of a privacy deletion that was made here, and not in HubSpot. */
export const ERASURE = "RATCHET_ERASURE";

/** The object type and id of an unsupported notification that names no record. */
export const NO_RECORD = { objectType: "", objectId: "0" } as const;

export type RecordKey = {
  portalId: string;
  /** HubSpot's type id, such as `0-1`. */
  objectType: string;
  objectId: string;
};

export const particulars = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("creation") }),
  z.object({ kind: z.literal("deletion") }),
  z.object({ kind: z.literal("restore") }),
  z.object({ kind: z.literal("privacyDeletion") }),
  // A null value means cleared.
  z.object({ kind: z.literal("propertyChange"), propertyName: z.string(), propertyValue: z.string().nullable() }),
  z.object({ kind: z.literal("merge"), survivorId: z.string(), mergedIds: z.array(z.string()) }),
  z.object({
    kind: z.literal("associationChange"),
    toObjectType: z.string(),
    toObjectId: z.string(),
    // `plain`, `primary`, or a label such as `USER_DEFINED:57`.
    associationType: z.string(),
    removed: z.boolean(),
  }),
  z.object({ kind: z.literal("newMessage"), messageId: z.string().nullable(), messageType: z.string().nullable() }),
  // `fields` is JSON text: all that the item says about the change.
  z.object({ kind: z.literal("unsupported"), subscriptionType: z.string(), fields: z.string() }),
]);

/** The part of a change that depends on its kind. */
export type Particulars = z.infer<typeof particulars>;

/** One change in the CRM, whichever form HubSpot reported it in. */
export type Change = RecordKey & {
  occurredAt: Date;
  changeSource: string | null;
  sourceId: string | null;
  attemptNumber: number;
} & Particulars;

/** A change that no webhook reported. */
export function ownChange(key: RecordKey, at: number, changeSource: string | null, said: Particulars): Change {
  const { portalId, objectType, objectId } = key;
  return {
    portalId,
    objectType,
    objectId,
    occurredAt: new Date(at),
    changeSource,
    sourceId: null,
    attemptNumber: 0,
    ...said,
  };
}

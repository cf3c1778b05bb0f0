import { sql } from "drizzle-orm";
import { z } from "zod";
import { arrayOf } from "@/db/fragments";
import type { Config } from "@/lib/config/config";
import type { Write } from "@/lib/config/processor";
import type { Context } from "@/lib/features/feature";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Actor } from "@/lib/platform/actor";
import { type FaultKind, RatchetError } from "@/lib/platform/errors";
import { type Transaction, transact } from "@/lib/platform/platform";
import { storable } from "@/lib/platform/storable";
import { recordKeySchema } from "@/lib/store/get-record";
import type { Notification } from "@/lib/store/notification";
import { writeLaneOf, writeQueue } from "./queue";
import { writableOf } from "./writable";

type Asker = { source: "api"; name: string } | { source: "processor"; name: string; notification: Notification };
type Properties = Readonly<Record<string, unknown>>;

export const writeRequestSchema = z.object({
  properties: z
    .record(z.string(), z.unknown())
    .describe("By name: text, a number, a boolean, a date or time in ISO 8601, or a list. Null clears"),
});

export function requestWrite(context: Context, actor: Actor, key: RecordKey, properties: Properties): Promise<string> {
  return transact(context, (tx) =>
    queueWrite(tx, context.config, { source: "api", name: actor.name }, key, properties),
  );
}

/** A run's own `write`. */
export function writeFor(tx: Transaction, config: Config, processor: string, notification: Notification): Write {
  return async (objectType, objectId, properties) => {
    const { data: key, error } = recordKeySchema.safeParse({ portalId: notification.portalId, objectType, objectId });
    if (key) return queueWrite(tx, config, { source: "processor", name: processor, notification }, key, properties);
    const field = String(error.issues[0]?.path[0]);
    throw new RatchetError(
      "invalid",
      "bad-write",
      `write needs a type such as "contact" and an id: check its ${field}.`,
    );
  };
}

const KINDS: Record<string, FaultKind> = {
  "unknown-portal": "not-found",
  "portal-purged": "not-found",
  deleted: "conflict",
  erased: "conflict",
};

async function queueWrite(
  tx: Transaction,
  config: Config,
  asker: Asker,
  key: RecordKey,
  properties: Properties,
): Promise<string> {
  const entries = Object.entries(properties ?? {}).filter(([, value]) => value !== undefined);
  const given = Object.fromEntries(
    entries.map(([name, value]) => [storable(name), Array.isArray(value) ? value.map(asJson) : asJson(value)]),
  );
  const writable = config.allWritable ? Object.keys(given) : writableOf(config, key.objectType);
  const notification = asker.source === "processor" ? asker.notification : undefined;
  const [answer] = await tx.execute<{ write_id: string | null; code: string; reason: string }>(sql`
    select * from ratchet.queue_write(
      ${key.portalId}, ${key.objectType}, ${key.objectId}, ${JSON.stringify(given)}, ${arrayOf(writable, "text")},
      ${asker.source}, ${asker.name}, ${notification?.id ?? null}, ${notification?.occurredAt ?? null})`);
  const { write_id: id, code = "", reason = "" } = answer ?? {};
  if (!id) throw new RatchetError(KINDS[code] ?? "invalid", code, reason);
  tx.wake(writeQueue.name, writeLaneOf(key));
  return id;
}

/** No property takes this, so it is refused by name. */
const UNFIT = {};

/** JSON would make null of NaN and of an invalid date, and null clears a property. */
function asJson(value: unknown): unknown {
  if (value instanceof Date) return value.toJSON() ?? UNFIT;
  if (typeof value === "bigint") return String(value);
  if (typeof value === "string") return storable(value) === value ? value : UNFIT;
  return value === null || typeof value === "boolean" || Number.isFinite(value) ? value : UNFIT;
}

import type { Kind } from "@/lib/hubspot/payloads/change";
import type { HubSpot } from "@/lib/hubspot/reads";
import type { Log } from "@/lib/platform/log";
import type { Transaction } from "@/lib/platform/platform";
import { storable } from "@/lib/platform/storable";
import type { Verdict } from "@/lib/queue/settle";
import type { MirrorRecord } from "@/lib/store/get-record";
import type { Notification, NotificationOf } from "@/lib/store/notification";
import { checkProcessor } from "./check-processor";

type SubscribedKind = Exclude<Kind, "unsupported">;

/** Something that HubSpot must be told to send. */
export interface Subscription<K extends SubscribedKind = SubscribedKind> {
  /** A name such as `deal`, or a type id such as `2-4417`. */
  objectType: string;
  kind: K;
  /** Only for a `propertyChange`. */
  propertyName?: string;
}

type WrittenValue = string | number | bigint | boolean | Date | readonly (string | number)[] | null | undefined;

/** Queues a change to a record in HubSpot, and gives its id. Null clears a property. It throws if it is refused. */
export type Write = (
  objectType: string,
  objectId: string | number,
  properties: Readonly<Record<string, WrittenValue>>,
) => Promise<string>;

export interface Run<Subject = Notification, Mirrored = MirrorRecord | undefined> {
  notification: Subject;
  /** With `withRecord`: its record as the API gives it, no older than the notification. */
  record: Mirrored;
  /** The mirror now holds something newer about the same property, link or deletion. */
  stale: boolean;
  replayed: boolean;
  /** Commits with the run, and counts as asked for when its notification occurred. */
  write: Write;
}

/** How a run ends, where it is not simply done. */
export interface Ending {
  run: Run;
  verdict: Verdict;
}

export interface Reading<Subject = Notification> {
  /** All of one portal, in order of occurrence. */
  notifications: Subject[];
  /** That portal's API; undefined if there is no token for it. */
  connect(): Promise<HubSpot | undefined>;
  log: Log;
}

type QueryMethod = "execute" | "insert" | "update" | "delete" | "with" | "$with" | "$count" | `select${string}`;

/** A Drizzle transaction on Ratchet's database. */
export interface ProcessorTransaction
  extends Pick<Transaction, Extract<keyof Transaction, QueryMethod> | "refreshMaterializedView" | "rollback"> {
  /** A savepoint: if `work` throws, only its own writes are undone. */
  transaction<Result>(work: (tx: ProcessorTransaction) => Promise<Result>): Promise<Result>;
}

export interface Processing<Given = Run, Tx = ProcessorTransaction> {
  /** Commits with the runs' status. Never commit it, or keep it for later. */
  tx: Tx;
  /** All of one portal, in order of occurrence. Never empty. */
  runs: Given[];
  log: Log;
}

interface Options {
  /** One sentence, for the console. */
  description: string;
  /** If false, it runs on all that it matches, and takes nothing from the others. Otherwise the first match wins. */
  exclusive: boolean;
  /** How long `read` may take, and then `process`. 15,000 by default. */
  timeoutMs: number;
  /** The longest list that it is given. 1,000 by default. */
  mostAtOnce: number;
}

interface Definition<Subscribed extends SubscribedKind, K extends Kind, WithRecord extends boolean, Found, Tx>
  extends Partial<Options> {
  /** Stored with each run, so keep it stable. */
  name: string;
  subscriptions: readonly Subscription<Subscribed>[];
  /** It is offered only notifications of these kinds. By default, those of its subscriptions. */
  kinds?: readonly K[];
  /** Gives each run its `record`. */
  withRecord?: WithRecord;
  /** Pure and quick. It replaces the default, which takes the object types and properties of the subscriptions. */
  appliesTo?(notification: NotificationOf<NoInfer<K>>): boolean;
  /** Slow work, such as calls to HubSpot, outside any transaction. */
  read?(reading: Reading<NotificationOf<NoInfer<K>>>): Promise<Found>;
  /** Gets what `read` has found. Every run that it returns no ending for is done. */
  process(
    processing: Processing<NoInfer<RunOf<K, WithRecord>>, Tx> & { found: Found | undefined },
  ): Promise<Ending[]> | Promise<void>;
}

type RunOf<K extends Kind, WithRecord> = Run<NotificationOf<K>, WithRecord extends true ? MirrorRecord : undefined>;

export type Process = (processing: Processing<Run, Transaction>) => Promise<Ending[]>;

/** A processor with its defaults filled in and its own types hidden, so that one list can hold any of them. */
export interface Processor extends Options {
  name: string;
  /** Their object types are type ids. */
  subscriptions: readonly Subscription[];
  withRecord: boolean;
  appliesTo(notification: Notification): boolean;
  /** The read phase. What it returns processes any of those notifications. */
  read(reading: Reading): Promise<Process>;
}

/** Checks a processor's definition, and fills in its defaults. List the result under `processors` in the config. */
export function defineProcessor<
  Subscribed extends SubscribedKind,
  K extends Kind = Subscribed,
  WithRecord extends boolean = false,
  Found = undefined,
>(definition: Definition<Subscribed, K, WithRecord, Found, ProcessorTransaction>): Processor {
  return build(definition);
}

/** One of Ratchet's own. It runs beside the user's, and its transaction can take Ratchet's locks. */
export function defineBuiltInProcessor<K extends SubscribedKind, Found>(
  definition: Definition<K, K, false, Found, Transaction>,
): Processor {
  return build({ ...definition, exclusive: false });
}

function build<Subscribed extends SubscribedKind, K extends Kind, WithRecord extends boolean, Found>(
  definition: Definition<Subscribed, K, WithRecord, Found, Transaction>,
): Processor {
  const checked = checkProcessor(definition);
  const { name, description, subscriptions, exclusive, withRecord, timeoutMs, mostAtOnce } = checked;
  const kinds = new Set(checked.kinds ?? subscriptions.map(({ kind }) => kind));
  const isOfKind = (notification: Notification): notification is NotificationOf<K> => kinds.has(notification.kind);
  const isOwnRun = (run: Run): run is RunOf<K, WithRecord> => isOfKind(run.notification);
  const applies = (notification: NotificationOf<K>): boolean =>
    definition.appliesTo ? definition.appliesTo(notification) : subscriptions.some((one) => asksFor(one, notification));
  return {
    ...{ name, description, subscriptions, exclusive, withRecord, timeoutMs, mostAtOnce },
    appliesTo: (notification) => isOfKind(notification) && applies(notification),
    async read(reading) {
      const found = await definition.read?.({ ...reading, notifications: reading.notifications.filter(isOfKind) });
      return async (processing) =>
        (await definition.process({ ...processing, runs: processing.runs.filter(isOwnRun), found })) ?? [];
    },
  };
}

function asksFor({ objectType, kind, propertyName }: Subscription, notification: Notification): boolean {
  if (kind !== notification.kind || objectType !== notification.objectType) return false;
  if (propertyName === undefined || notification.kind !== "propertyChange") return true;
  return propertyName.toLowerCase() === notification.propertyName.toLowerCase();
}

/** Ends a run that there is nothing to do for, such as one with a value that the processor does not support. */
export function skip(run: Run, reason: string): Ending {
  return { run, verdict: { outcome: "skipped", note: storable(reason) } };
}

/** Tries a run again after `ms`, without using up an attempt. */
export function wait(run: Run, reason: string, ms: number): Ending {
  return { run, verdict: { outcome: "waiting", ms, note: storable(reason) } };
}

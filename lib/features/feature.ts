import type { SQL } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import type { Database, Queryable } from "@/db/client";
import type { alertKinds } from "@/db/schema/alerts";
import type { Config } from "@/lib/config/config";
import type { Processor } from "@/lib/config/processor";
import type { RecordKey } from "@/lib/hubspot/payloads/change";
import type { Platform, Transaction } from "@/lib/platform/platform";
import type { Settings } from "@/lib/platform/settings";
import type { Chore, Job } from "@/lib/queue/job";
import type { ListedQueue, Queue } from "@/lib/queue/queue";
import type { Erasing, Holding } from "@/lib/store/locks";
import type { Notification } from "@/lib/store/notification";
import type { Item, ReadBatch } from "@/lib/store/read-batch";
import type { RecentBodies } from "@/lib/store/recent-bodies";
import type { Mirrored } from "@/lib/store/write-changes";

/** What every function of a feature is given. */
export interface Context extends Platform {
  /** Intake's own pool: nothing else can use up its connections, and it gives up inside HubSpot's five seconds. */
  intakeDb: Database;
  /** Step 1's own pool, so that it never waits behind other jobs' lanes. */
  batchDb: Database;
  /** The processors' own pool, so that however many of them hang, other work has connections. */
  processorDb: Database;
  /** The typed tables' own pool, since users' locks and triggers can hold those up. */
  tableDb: Database;
  /** Not in a module's variable, since Next.js loads each module once for the routes and again for the jobs. */
  recentBodies: RecentBodies;
  config: Config;
  features: readonly Feature[];
  // These three are gathered from the features and the config.
  processors: readonly Processor[];
  jobs: readonly Job<Context>[];
  queues: readonly Queue[];
}

/** All that a feature adds. The drivers, step 1, the backlog, failures, alerts, privacy and retention go by this alone. */
export interface Feature {
  /** Every table that it owns. */
  tables: TableRules[];
  jobs?: Job<Context>[];
  chores?: Chore<Context>[];
  watches?: Watch[];
  processors?(settings: Settings): Processor[];

  // Its parts in step 1, in the order in which they are called. All of them commit together.
  /** May withhold values from items that are about to be logged. */
  beforeLog?(tx: Transaction, context: Context, items: readonly Item[]): Promise<void>;
  /** Follows every write to the mirror, a backfill's too. */
  afterMirror?(tx: Holding<"mirror">, context: Context, written: Mirrored): Promise<void>;
  /** Gets the new notifications that may be acted on: no test samples, and nothing about the erased. */
  afterLog?(tx: Holding<"mirror">, context: Context, notifications: readonly Notification[]): Promise<void>;
  /** Gets the batches, with the items that could not be read or written. In reverse order, so the mentions' lock is last. */
  afterBatches?(tx: Transaction, context: Context, batches: readonly ReadBatch[]): Promise<void>;

  /** Sensitive values have been taken out of these items, in their raw bodies. */
  afterWithholding?(tx: Transaction, itemIds: readonly number[]): Promise<void>;
  /** Called when work that an admin had paused goes on. */
  afterResume?(tx: Transaction): Promise<void>;
  /** Called before any other lock is taken, in a transaction that may split these rows of work. */
  beforeSplit?(tx: Transaction, queue: ListedQueue, ids: readonly number[]): Promise<void>;
  /** Some of a row's notifications have been moved into new rows. */
  afterSplit?(tx: Transaction, queue: ListedQueue, id: number, addedIds: readonly number[]): Promise<void>;
  /** The erased records that it has yet to remove by work of its own. Their erasures are not done until then. */
  stillHolds?(db: Queryable, erased: readonly RecordKey[]): Promise<RecordKey[]>;
  /** What it holds about a person. */
  exportPerson?(context: Context, person: DataSubject): Promise<Exported>;
}

/** What becomes of some tables' rows when a person is erased, history is pruned, and a portal is purged. */
export interface TableRules {
  tables: PgTable[];
  erase: "holds-no-values" | ((tx: Erasing, erasure: Erasure) => Promise<void>);
  prune: "kept" | Pruning;
  /** `by-portal` rows go by their `portal_id`. */
  purge: "kept" | "by-portal" | Purging;
}

/** In the order in which they are applied: the later a feature is in the list, the earlier, so the store goes last. */
export function tableRulesOf({ features }: Context): TableRules[] {
  return features.flatMap(({ tables }) => tables).toReversed();
}

/** One round of an erasure. */
export interface Erasure {
  /** With all that have been merged with them. */
  records: readonly RecordKey[];
  /** The address that the request named, which no contact need have. */
  address?: Address;
  /** The items whose values go in this round. */
  itemIds: readonly number[];
  /** Their deletions and merges, which hold only ids and stay. What was said about those does not. */
  keptIds: readonly number[];
  /** What a text may have quoted. */
  values: readonly string[];
  /** Nothing about them is left in the log after this round. */
  isLast: boolean;
}

export interface Address {
  email?: string;
  /** Undefined means any. */
  portalId?: string;
}

export interface Pruning {
  /** The part of the history that the Privacy page counts its size under. */
  part: string;
  /** The condition that unfinished work still needs `batch`, a row of `batches` from before `cutOff`. */
  needsBatch?(cutOff: SQL): SQL;
  /** Deletes what came of these batches. */
  deleteBatches?(tx: Holding<"mirror">, batchIds: readonly string[], context: Context): Promise<void>;
  /** Deletes some of the finished rows that belong to no batch. */
  deleteOlder?(db: Queryable, cutOff: SQL): Promise<"done" | "more">;
}

/** For tables with no `portal_id`. */
export interface Purging {
  /** The condition that a row of any of these tables is the portal's. */
  where?(portalId: string): SQL;
  /** Deletes what is kept of these items, which are being taken out of their batches. */
  deleteItems?(tx: Transaction, itemIds: readonly number[]): Promise<void>;
  /** Tables that it has made at run time, each with a `portal_id`. They go last, since a user can hold them up. */
  madeTables?(db: Queryable): Promise<{ schema: string; name: string }[]>;
}

export interface DataSubject {
  contacts: readonly RecordKey[];
  address: Address;
  notificationIds: readonly number[];
}

export interface Exported {
  /** Lists for the export, by their key there. */
  sections?: Record<string, unknown[]>;
  /** Fields to add to the notification with each `id`. */
  notifications?: ({ id: string } & Record<string, unknown>)[];
}

export type AlertKind = (typeof alertKinds)[number];

/** What an alert says. It leaves this system, so it must hold no personal data and quote no error's text. */
export interface Finding {
  /** What happened. */
  title: string;
  /** What to do. */
  advice: string;
  /** The console's page for it. */
  path: string;
}

/** A trouble that no single piece of work would notice. It is looked for twice a minute. */
export interface Watch {
  kind: AlertKind;
  /** Undefined if all is well. */
  find(context: Context): Promise<Finding | undefined>;
}

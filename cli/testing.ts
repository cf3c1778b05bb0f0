/** What `import "hubspot-ratchet/testing"` gives. It is here, and not in `lib`, because it starts PostgreSQL. */
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "@/db/client";
import type { GivenConfig } from "@/lib/config/config";
import { parseConfig } from "@/lib/config/parse-config";
import type { Processor } from "@/lib/config/processor";
import { listAllWrites } from "@/lib/features/writes/get-writes";
import { typeInWords } from "@/lib/hubspot/object-types";
import { runTrial, type TrialOutcome } from "@/lib/trial";
import { configure } from "./configuration";
import { migrateDatabase, openDatabase } from "./database";

/** An item as HubSpot sends it. By default each is of one portal, and occurs a second after the one before. */
export interface TrialItem {
  /** Such as `deal.propertyChange`. */
  subscriptionType: string;
  objectId?: number | string;
  portalId?: number | string;
  /** In milliseconds since 1970. */
  occurredAt?: number;
  propertyName?: string;
  propertyValue?: string;
  [field: string]: unknown;
}

export interface Trial {
  /** They are sent as one batch. */
  notifications: readonly TrialItem[];
  /** As in the config, for a processor that reads `hubspot.deals` and the like. With no definitions, properties are text. Without it, anything is writable. */
  objects?: GivenConfig["objects"];
  /** Makes your tables first: SQL, or a function that gets the scratch database's URL. */
  setUp?: string | ((databaseUrl: string) => unknown);
  /** SQL that is run last. Its result is `rows`. */
  query?: string;
  /** A PostgreSQL server on which to make the scratch database. By default, a private one is started. */
  serverUrl?: string;
}

export interface TrialResult {
  /** One for each notification. */
  outcomes: TrialOutcome[];
  rows: Record<string, unknown>[];
  /** What it asked to be written, as HubSpot would get it. The type is its name, if it has one. Nothing is sent. */
  writes: { objectType: string; objectId: string; properties: Record<string, string> }[];
}

/** Runs a processor as the server would, on a database of its own, which is gone when this returns. */
export async function tryProcessor(processor: Processor, trial: Trial): Promise<TrialResult> {
  const folder = mkdtempSync(join(tmpdir(), "ratchet-trial-"));
  const run = (url?: string): Promise<TrialResult> => runIn(folder, url, processor, trial);
  try {
    return await (trial.serverUrl ? withScratchDatabase(trial.serverUrl, run) : run());
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function runIn(
  folder: string,
  url: string | undefined,
  processor: Processor,
  trial: Trial,
): Promise<TrialResult> {
  const { notifications, objects, setUp, query } = trial;
  // Nothing is taken from the environment, so a test reaches neither the user's database nor HubSpot.
  const given = { RATCHET_DATA_DIR: folder, DATABASE_URL: url, RATCHET_LOG_LEVEL: "warn" };
  const config = { ...parseConfig({ objects, processors: [processor] }), allWritable: !objects };
  const { context, close } = await openDatabase(configure(given, config));
  try {
    await (typeof setUp === "string" ? context.db.$client.unsafe(setUp) : setUp?.(context.settings.DATABASE_URL));
    await migrateDatabase(context);
    const start = Date.now() - notifications.length * 1000;
    const items = notifications.map((item, index) => ({
      portalId: 1,
      eventId: index,
      occurredAt: start + index * 1000,
      ...item,
    }));
    const outcomes = await runTrial(context, processor, items);
    const writes = (await listAllWrites(context.db)).map(({ objectType, objectId, properties }) => ({
      objectType: typeInWords(objectType),
      objectId,
      properties: Object.fromEntries(properties.map(({ name, value }) => [name, value ?? ""])),
    }));
    return { outcomes, writes, rows: query ? [...(await context.db.$client.unsafe(query))] : [] };
  } finally {
    await close();
  }
}

async function withScratchDatabase<Result>(serverUrl: string, work: (url: string) => Promise<Result>): Promise<Result> {
  const name = `ratchet_trial_${randomUUID().replaceAll("-", "")}`;
  const url = new URL(serverUrl);
  url.pathname = `/${name}`;
  url.searchParams.delete("dbname");
  const server = connect(serverUrl, { connections: 1, timeoutSeconds: 60 }).$client;
  try {
    await server.unsafe(`create database ${name}`);
    return await work(url.href).finally(() => server.unsafe(`drop database ${name} with (force)`));
  } finally {
    await server.end();
  }
}

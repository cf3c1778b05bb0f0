import { mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { shellQuoted } from "@/lib/platform/words";
import { codeOf, refusal } from "../refusal";
import { findOrCreate, startServer, stopServer } from "./control";

/** Marks the one connection that each Ratchet process keeps open for as long as it needs the cluster. */
const HOLDER = "ratchet holder";

/** A socket's whole path must fit in 104 bytes on macOS, and 108 on Linux. */
const LONGEST_SOCKET_FOLDER = 103 - "/.s.PGSQL.5432".length;

export interface PrivateCluster {
  /** A shell command that opens the database. */
  psql: string;
  /** Stops the cluster, unless another Ratchet process holds it. */
  release(): Promise<void>;
}

export function privateClusterUrl(dataFolder: string): string {
  return `postgres:///ratchet?user=ratchet&port=5432&sslmode=disable&host=${encodeURIComponent(socketFolder(dataFolder))}`;
}

function socketFolder(dataFolder: string): string {
  const folder = join(dataFolder, "postgres");
  // In a connection string, a comma separates hosts and a colon a port.
  if (Buffer.byteLength(folder) <= LONGEST_SOCKET_FOLDER && !/[,:]/.test(folder)) return folder;
  if (process.platform !== "linux") {
    throw refusal("data-folder", `RATCHET_DATA_DIR: ${dataFolder} is too long for a socket. Name a shorter path.`);
  }
  // A short name for the same folder, which lasts as long as this process.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return `/proc/${process.pid}/fd/${openSync(folder, "r")}`;
}

/** Starts the cluster, or joins one that is running: another command's, or one that a killed server left. */
export async function holdPrivateCluster(dataFolder: string, url: string): Promise<PrivateCluster> {
  const cluster = await findOrCreate(join(dataFolder, "postgres"));
  const holder = postgres(url, {
    database: "postgres",
    max: 1,
    max_lifetime: null,
    backoff: false,
    connection: { application_name: HOLDER },
  });

  async function ensureRunning(): Promise<void> {
    const fault = await holder`select`.then(() => undefined, codeOf);
    if (fault === "ENOENT" || fault === "ECONNREFUSED") await startServer(cluster);
    // The server is recovering from a crash, or going down.
    else if (fault === "57P03") await sleep(200).then(ensureRunning);
  }

  await ensureRunning();
  const { length: exists } = await holder`select from pg_database where datname = 'ratchet'`;
  if (!exists) {
    // By default a user's own tables would go in the schema that has the role's name, among Ratchet's.
    await holder`alter role ratchet set search_path = public, ratchet`;
    await holder`create database ratchet`;
  }

  // Nothing else would bring back a server that was killed under us.
  let check = Promise.resolve();
  const watch = setTimeout(() => {
    check = ensureRunning()
      .catch((error: Error) => console.error(error.message))
      .finally(() => watch.refresh());
  }, 5000);

  const host = new URL(url).searchParams.get("host") ?? "";
  return {
    psql: `${[join(cluster.programs.folder, "psql"), "-h", host].map(shellWord).join(" ")} -U ratchet`,
    async release(): Promise<void> {
      await check;
      clearTimeout(watch);
      const holders = await holder`select from pg_stat_activity where application_name = ${HOLDER}`.catch(() => []);
      await holder.end();
      if (holders.length === 1) await stopServer(cluster);
    },
  };
}

function shellWord(word: string): string {
  return /^[\w@./-]+$/.test(word) ? word : shellQuoted(word);
}

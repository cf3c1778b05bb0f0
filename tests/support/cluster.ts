import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { newestPrograms, postgresUser } from "../../cli/cluster/programs";
import { freePort } from "./wait";

/** Every test copies a database's hundreds of files, which is quicker in memory, if the machine can spare it. */
function scratchFolder() {
  const { bavail = 0, bsize = 0 } = existsSync("/dev/shm") ? statfsSync("/dev/shm") : {};
  return Math.min(bavail * bsize, process.availableMemory() / 2) > 6 * 2 ** 30 ? "/dev/shm" : tmpdir();
}

/** Removes a cluster once its input closes, which it does however the tests end. */
const REAPER = 'read _; "$0" stop --pgdata=data --mode=immediate; rm -r "$1"';

/** A throwaway PostgreSQL cluster on loopback. `durable` keeps fsync and autovacuum on, for tests that crash it and for timings. */
export async function startCluster({ durable = false } = {}) {
  const programs = process.env.TEST_POSTGRES_BIN ?? (await newestPrograms()).folder;
  const folder = mkdtempSync(join(durable ? tmpdir() : scratchFolder(), "ratchet-test-pg-"));
  const { uid, gid } = postgresUser() ?? {};
  if (uid) chownSync(folder, uid, gid);
  const how = { uid, gid, cwd: folder, encoding: "utf8", maxBuffer: 2 ** 30 };
  const run = (program, args) => execFileSync(join(programs, program), args, how);
  // For what takes seconds, during which the endpoints and proxies of concurrent tests must go on answering.
  const runAside = (program, args) => promisify(execFile)(join(programs, program), args, how);

  const reaper = spawn("sh", ["-c", REAPER, join(programs, "pg_ctl"), folder], {
    ...how,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const removed = once(reaper, "exit");
  reaper.unref();

  const port = await freePort();
  // Autovacuum would take locks and change plans at moments of its own choosing.
  const safeguards = ["fsync", "full_page_writes", "autovacuum"].map((name) => `${name}=${durable}`);
  const settings = [...safeguards, "shared_buffers=256MB", "max_wal_size=4GB"];
  // Else Postgres keeps some of its memory in /dev/shm, of which Docker gives only 64 MB.
  if (!durable) settings.push("dynamic_shared_memory_type=mmap");
  const options = `-p ${port} -k '' -h 127.0.0.1 -N 600 -c ${settings.join(" -c ")}`;
  const cluster = {
    port,
    folder,
    owner: { uid, gid },
    run,
    urlOf: (database) => `postgres://postgres@127.0.0.1:${port}/${database}`,
    start: () => runAside("pg_ctl", ["start", "--wait", "--pgdata=data", "--log=log", `--options=${options}`]),
    crash: () => run("pg_ctl", ["stop", "--pgdata=data", "--mode=immediate"]),
    async remove() {
      reaper.ref();
      reaper.stdin.end();
      await removed;
    },
  };
  await runAside("initdb", [
    "--pgdata=data",
    "--username=postgres",
    "--auth=trust",
    "--encoding=UTF8",
    "--locale=C.UTF-8",
    "--no-sync",
  ]);
  await cluster.start();
  return cluster;
}

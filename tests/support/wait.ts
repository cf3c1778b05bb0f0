import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** Calls `probe` until it stops throwing and returns something truthy. */
export async function eventually(probe, seconds = 60, everyMs = 25) {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    try {
      const result = await probe();
      if (result) return result;
      throw new Error(`Still not true after ${seconds} s: ${probe}`);
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(everyMs);
  }
}

/** Waits until at least `count` sessions of this database are waiting for a lock. */
export function untilBlocked({ sql }, count = 1) {
  const blocked = () =>
    sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  return eventually(async () => (await blocked()).length >= count);
}

// Ports come from below the range that the system gives to outgoing connections. Each worker goes round a part of its
// own, so that none is given a port that another's server has yet to take, or is about to take again.
const PORTS_EACH = 4000;
const WORKER = Number(process.env.VITEST_POOL_ID ?? process.env.TEST_PARALLEL_INDEX ?? 0);
const FIRST_PORT = 12_000 + (WORKER % 5) * PORTS_EACH;
let portsTried = randomInt(PORTS_EACH);

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (portsTried++ % PORTS_EACH);
    if (await isFree(port)) return port;
  }
}

export function isFree(port) {
  const server = createServer().listen(port, "127.0.0.1");
  return once(server, "listening").then(
    () => once(server.close(), "close").then(() => true),
    () => false,
  );
}

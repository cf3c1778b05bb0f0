import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import postgres from "postgres";
import { expect, inject } from "vitest";
import { edit, T0 } from "./notifications";
import { startReceiver } from "./receiver";
import { startServer } from "./server";
import { eventually } from "./wait";

const CONTACTS = 40;
const WAVE = 12;
const SENDERS = 4;
const OPT_OUT = "hs_email_optout";

/**
 * An import through the production build, with a processor and an endpoint at work, for a test to break things under.
 * It takes the test's context, since such tests run side by side. In a `cluster` of its own, its database starts empty.
 */
export async function newTrial({ onTestFinished }, { seed = 1, cluster, empty = Boolean(cluster) } = {}) {
  const clusterUrl = cluster?.urlOf("") ?? inject("clusterUrl");
  const name = `faults_${randomUUID().replaceAll("-", "")}`;
  const admin = postgres(`${clusterUrl}postgres`, { max: 1, onnotice: () => {} });
  await admin.unsafe(`create database ${name} ${empty ? "" : "template migrated"} strategy file_copy`);
  const url = clusterUrl + name;
  const sql = postgres(url, { max: 3, onnotice: () => {}, backoff: () => 0.05 });
  const endpoint = await startReceiver();
  const randoms = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 20_000 });
  const randomBelow = (limit) => randoms.pop() % limit;
  const [started, items, answered] = [[], [], new Map()];
  let finished = false;
  onTestFinished(async () => {
    finished = true;
    await Promise.all(started.map((server) => server.kill()));
    endpoint.close();
    await sql.end({ timeout: 0 });
    await admin`drop database ${admin(name)} with (force)`.finally(() => admin.end());
  });

  /** A change that no other item repeats. Its time is shuffled, and its `eventId` says which it is. */
  function newItem(contact, property, value, rank = 1 + randomBelow(1000)) {
    const eventId = 1000 + items.length;
    items.push(edit(contact, T0 + rank * 100_000 + eventId, property, value, { eventId }));
    return items.at(-1);
  }

  const trial = {
    url,
    sql,
    endpoint,
    /** The server that batches are sent to: the one started last. */
    server: undefined,

    async start(overrides = trial.server?.environment) {
      const settings = { DATABASE_URL: url, RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true", RATCHET_LOG_LEVEL: "warn" };
      const server = await startServer({ ...settings, ...overrides });
      started.push(server);
      trial.server = server;
      return server;
    },

    /** Adds the endpoint, and gives each contact the address that its opt-outs need. */
    async begin() {
      await trial.server.api("/endpoints", { url: endpoint.url });
      await trial.send(Array.from({ length: CONTACTS }, (_, n) => newItem(n + 1, "email", `c${n}@example.test`, 0)));
      // An opt-out that overtakes its address has its run skipped, and a fault can bring that about.
      await trial.server.settle(["batches"]);
    },

    newBatch: () =>
      Array.from({ length: 100 }, (_, n) => {
        const contact = 1 + randomBelow(CONTACTS);
        return n < 5
          ? newItem(contact, OPT_OUT, String(n < 3))
          : newItem(contact, `field_${n % 7}`, `v${items.length}`);
      }),

    /** Sends a batch as HubSpot does: again and again, until it gets a 200. */
    async send(batch, server) {
      const reply = await eventually(async () => {
        const response = finished ? Response.json({}) : await (server ?? trial.server).post(batch);
        return response.status === 200 && response.json();
      }, 80);
      trial.answered(reply.batchId, batch);
    },
    answered: (batchId, batch) => answered.set(batchId, JSON.stringify(batch)),

    /** Sends a wave of batches, and calls `fault` at a random point in it. */
    async wave(fault = () => {}) {
      const batches = Array.from({ length: WAVE }, trial.newBatch);
      let [untilFault, striking] = [1 + randomBelow(WAVE - 1)];
      const delay = randomBelow(40);
      const sender = async () => {
        while (batches.length > 0) {
          await trial.send(batches.shift());
          if (--untilFault === 0) striking = sleep(delay).then(fault);
          // The test fails with the fault's own error, below, once the senders are done.
          striking?.catch(() => {});
        }
      };
      await Promise.all(Array.from({ length: SENDERS }, sender));
      await striking;
    },

    health: async () => (await trial.server.call("GET", "/api/health")).status,

    /** Waits, giving no help, until the backlog is empty. Then nothing may be missing, and nothing done twice. */
    async expectRecovery({ deliveriesMayRepeat = false } = {}) {
      await trial.server.settle(undefined, 120).catch(async () => {
        expect.fail(
          `The backlog stays at ${JSON.stringify(await trial.server.api("/backlog"))}.\n${trial.server.output}`,
        );
      });
      expect(await trial.health()).toBe(200);
      await expectStoredOnce(sql, answered, items);
      expectRelayed(endpoint, items, deliveriesMayRepeat);
    },
  };
  return trial;
}

async function expectStoredOnce(sql, answered, items) {
  const batches = await sql`select id, status, size, convert_from(body, 'utf8') as body from ratchet.batches`;
  const bodies = new Map(batches.map(({ id, body }) => [id, body]));
  expect([...answered].filter(([id, body]) => bodies.get(id) !== body).map(([id]) => id)).toEqual([]);
  expect(new Set(batches.map(({ status }) => status))).toEqual(new Set(["done"]));

  // A batch that was stored but not answered is sent again, so more items may have arrived than there are changes.
  const arrived = batches.reduce((sum, { size }) => sum + size, 0);
  const optOuts = items.filter(({ propertyName }) => propertyName === OPT_OUT).length;
  // A run whose own connection fails may lose an attempt to that, but only one of its attempts can succeed.
  const [counts] = await sql`select
    (select count(*)::int from ratchet.notifications) as notifications,
    (select count(*)::int from ratchet.duplicates) as duplicates,
    (select sum(count)::int from ratchet.traffic where minutes = 1) as traffic,
    (select count(*)::int from ratchet.runs where status = 'done') as runs,
    (select count(*)::int from ratchet.runs, jsonb_array_elements(attempts) as attempt where not attempt ? 'error') as successes,
    (select sum(done)::int from ratchet.run_counts) as effects,
    (select count(*)::int from ratchet.opt_outs) as opt_outs,
    (select sum(cardinality(notification_ids))::int from ratchet.deliveries where status = 'done') as relayed`;
  expect(counts).toEqual({
    notifications: items.length,
    duplicates: arrived - items.length,
    traffic: arrived,
    runs: optOuts,
    successes: optOuts,
    effects: optOuts,
    opt_outs: optOuts,
    relayed: items.length,
  });

  const newest = {};
  for (const { objectId, propertyName, propertyValue } of items.toSorted((a, b) => a.occurredAt - b.occurredAt)) {
    newest[objectId] = { ...newest[objectId], [propertyName]: propertyValue };
  }
  const records = await sql`select object_id, properties from hubspot_records`;
  expect(Object.fromEntries(records.map((record) => [record.object_id, record.properties]))).toEqual(newest);
}

/** A delivery that a fault cut off is repeated, but under the same id, by which a handler can tell. */
function expectRelayed({ requests }, items, mayRepeat) {
  const whole = requests.filter(({ body }) => body);
  const distinct = new Map(whole.map(({ headers, body }) => [headers["webhook-id"], JSON.parse(body)]));
  if (!mayRepeat) expect(requests).toHaveLength(distinct.size);
  const timesOf = (list) => list.map(({ occurredAt }) => occurredAt).sort();
  expect(timesOf([...distinct.values()].flat())).toEqual(timesOf(items));
}

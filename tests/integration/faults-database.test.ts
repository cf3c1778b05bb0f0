import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { connect } from "@/db/client";
import { startCluster } from "../support/cluster";
import { newTrial } from "../support/faults";
import { PORTAL } from "../support/notifications";
import { startSilentProxy } from "../support/silent-proxy";
import { eventually, untilBlocked } from "../support/wait";

async function begin(t, options) {
  const trial = await newTrial(t, options);
  await trial.start();
  await trial.begin();
  return trial;
}

/** While the fault lasts a batch gets a 503, and health says so. HubSpot would send that batch again, and so do we. */
async function expectRefusal(trial, heal) {
  const batch = trial.newBatch();
  try {
    expect([(await trial.server.post(batch)).status, await trial.health()]).toEqual([503, 503]);
  } finally {
    await heal();
  }
  await trial.send(batch);
}

/** Locks a table until the function that it returns is called. */
async function lock(sql, table) {
  const connection = await sql.reserve();
  await connection.unsafe(`begin; lock ratchet.${table}`);
  return () => connection`rollback`.finally(() => connection.release());
}

describe.concurrent("the server recovers by itself, with nothing lost or done twice, after", () => {
  test("connections go silent in the middle of a transaction", async (t) => {
    const trial = await newTrial(t);
    const proxy = await startSilentProxy(trial.url);
    t.onTestFinished(proxy.close);
    await trial.start({ DATABASE_URL: proxy.url });
    await trial.begin();
    await trial.wave();

    // Step 1 is stopped here until the network fails, so that Postgres is left holding its transaction and its locks.
    const unlock = await lock(trial.sql, "records");
    await trial.send(trial.newBatch());
    await eventually(() =>
      trial.sql`select from pg_locks where relation = 'ratchet.records'::regclass and not granted`.then(
        ({ length }) => length > 0,
      ),
    );
    proxy.silence();
    await unlock();

    await expectRefusal(trial, proxy.heal);
    await trial.expectRecovery({ deliveriesMayRepeat: true });
  });

  test("Postgres crashes at random points in an import", async (t) => {
    const cluster = await startCluster({ durable: true });
    t.onTestFinished(cluster.remove);
    const trial = await begin(t, { seed: 2, cluster });
    for (let crashes = 0; crashes < 3; crashes++) {
      await trial.wave(() => {
        cluster.crash();
        return expectRefusal(trial, cluster.start);
      });
    }
    await trial.expectRecovery({ deliveriesMayRepeat: true });
  });

  test("the database turns read-only", async (t) => {
    const cluster = await startCluster();
    t.onTestFinished(cluster.remove);
    const trial = await begin(t, { seed: 3, cluster });
    async function setReadOnly(value) {
      await trial.sql.unsafe(`alter system set default_transaction_read_only = ${value}`);
      await trial.sql`select pg_reload_conf()`;
      await eventually(async () => (await trial.health()) === (value ? 503 : 200));
    }
    await trial.wave(() => setReadOnly(true).then(() => expectRefusal(trial, () => setReadOnly(false))));
    await trial.expectRecovery({ deliveriesMayRepeat: true });
  });

  test("the disk is full", async (t) => {
    const trial = await begin(t, { seed: 4 });
    const { sql } = trial;
    await sql.unsafe(`
      create table full_disk ();
      create function refuse() returns trigger language plpgsql as $$ begin
        if exists (select from public.full_disk) then raise disk_full; end if;
        return null;
      end $$`);
    for (const { tablename } of await sql`select tablename from pg_tables where schemaname = 'ratchet'`) {
      await sql`create trigger refuse before insert or update on ratchet.${sql(tablename)} execute function refuse()`;
    }
    await trial.wave(async () => {
      await sql`insert into full_disk default values`;
      await expectRefusal(trial, () => sql`delete from full_disk`);
    });
    await trial.expectRecovery({ deliveriesMayRepeat: true });
  });

  test("every connection is busy: intake's own pool goes on storing, until that is busy too", async (t) => {
    const trial = await begin(t, { seed: 5 });
    const { sql, server } = trial;
    await server.settle();
    const unlockMirror = await lock(sql, "records");
    const reads = Array.from({ length: 30 }, () => server.call("GET", `/api/v1/portals/${PORTAL}/records/contact/1`));
    await untilBlocked(trial, 9);

    await trial.wave();
    expect(await trial.health()).toBe(200);

    const unlockBatches = await lock(sql, "batches in share mode");
    const wave = trial.wave();
    await expectRefusal(trial, () => Promise.all([unlockBatches(), unlockMirror()]));
    await Promise.all([wave, ...reads]);
    await trial.expectRecovery();
  });
});

test("a pool that has failed again and again answers as soon as the database is back", async (t) => {
  const cluster = await startCluster();
  t.onTestFinished(cluster.remove);
  const sql = connect(cluster.urlOf("postgres"), { connections: 2, timeoutSeconds: 25 }).$client;
  t.onTestFinished(() => sql.end());
  cluster.crash();
  for (const end = Date.now() + 1700; Date.now() < end; await sleep(20)) await expect(sql`select`).rejects.toThrow();

  await cluster.start();

  expect(await sql`select 1 as one`).toEqual([{ one: 1 }]);
});

import { sql } from "drizzle-orm";
import { expect, onTestFinished, test, vi } from "vitest";
import { wait } from "@/lib/config/processor";
import { listProcessors, setPaused } from "@/lib/features/processors/manage";
import { runQueue } from "@/lib/features/processors/runs";
import { listFailureGroups, listFailures } from "@/lib/queue/failures";
import { getRecord } from "@/lib/store/get-record";
import { newContext } from "../support/database";
import { drain, edit, feed, item, stageEdits, T0 } from "../support/notifications";
import { allRuns, anyEdit, feedAndRun, retryNow, tryProcessor } from "../support/processors";
import { ADMIN } from "../support/relay";
import { eventually } from "../support/wait";

const idsOf = (runs) => runs.map(({ notification }) => Number(notification.objectId));
const write = (tx, runs) => tx.execute(sql`insert into written select unnest(${sql.param(idsOf(runs))}::int[])`);
const written = async (context) => (await context.sql`select id from written order by id`).map(({ id }) => id);

async function withTable(constraint = "") {
  const context = await newContext();
  await context.sql.unsafe(`create table written (id int ${constraint})`);
  return context;
}

test("no two processors share a name", async () => {
  const names = (await newContext()).processors.map(({ name }) => name);
  expect(names).toEqual([...new Set(names)]);
});

test("the first match wins, and no match makes no run", async () => {
  const context = await newContext();
  context.processors = [
    anyEdit({ name: "specific", appliesTo: ({ propertyName }) => propertyName === "a" }),
    anyEdit({ name: "general" }),
  ];
  await feedAndRun(context, [edit(1, T0, "a", "x"), edit(1, T0, "b", "x"), item("contact.creation", 1, T0)]);
  expect(await allRuns(context)).toMatchObject([
    { processor: "specific", status: "done" },
    { processor: "general", status: "done" },
  ]);
});

test("a batch's runs share one read and one transaction, a portal at a time", async () => {
  const calls = [];
  const processor = anyEdit({
    read: async ({ notifications }) => notifications.length,
    process: async ({ runs, found }) => void calls.push([runs.length, found]),
  });
  await tryProcessor(await newContext(), processor, [
    ...stageEdits(90),
    edit(1, T0 + 1, "stage", "x", { portalId: 5 }),
  ]);
  expect(calls).toEqual([
    [90, 90],
    [1, 1],
  ]);
});

const is45 = ({ objectId }) => objectId === "45";
const refuse45 = (notifications) => {
  if (notifications.some(is45)) throw new Error("Not 45");
  return true;
};

test.each([
  [
    "throws",
    "",
    { process: ({ tx, runs }) => write(tx, runs).then(() => refuse45(runs.map((run) => run.notification)) && []) },
  ],
  ["throws while reading", "", { read: async ({ notifications }) => refuse45(notifications) }],
  ["throws while matching", "", { appliesTo: (notification) => refuse45([notification]) }],
  ["breaks a constraint", "check (id <> 45)", {}],
])("one run of 90 that %s is rolled back alone", async (_, constraint, fault) => {
  const context = await withTable(constraint);
  const processor = anyEdit({ process: async ({ tx, runs }) => void (await write(tx, runs)), ...fault });
  const outcomes = await tryProcessor(context, processor, stageEdits(90));

  expect(outcomes.splice(44, 1)[0]).toMatch(constraint ? /^failed: A write broke a constraint/ : "failed: Not 45");
  expect(outcomes).toEqual(Array(89).fill("done"));
  expect(await written(context)).toEqual(stageEdits(90).flatMap(({ objectId }) => (objectId === 45 ? [] : objectId)));
  expect((await allRuns(context)).map(({ attempts }) => attempts.length)).toEqual(Array(90).fill(1));
});

test("a run is retried for about a day with every attempt kept, alerts on the way, and then stays failed", async () => {
  const context = await newContext();
  await tryProcessor(
    context,
    anyEdit({ process: () => Promise.reject(new TypeError("<b>Broken</b>")) }),
    stageEdits(1),
  );
  const [retrying] = await listFailureGroups(context);
  expect(retrying).toMatchObject({
    of: "runs",
    owner: "any-edit",
    cause: expect.stringMatching(/^TypeError:\w{4}$/),
    count: 1,
    retrying: 1,
  });
  expect(retrying.nextTryAt).toBeInstanceOf(Date);

  for (const _ of runQueue.retryWaits) await retryNow(context);
  const [failure] = (await listFailures(context, { of: "runs", limit: 10 })).items;
  expect(failure.nextTryAt).toBeNull();
  expect(failure.attempts.map(({ error }) => error.message)).toEqual(
    Array(runQueue.retryWaits.length + 1).fill("<b>Broken</b>"),
  );
  expect(runQueue.retryWaits.reduce((sum, wait) => sum + wait) / 3_600_000).toBeCloseTo(24, -1);

  await tryProcessor(context, anyEdit(), [edit(2, T0, "stage", "lead")]);
  expect(await context.sql`select kind, failures from ratchet.alerts order by id`).toMatchObject([
    { kind: "processor-failing", failures: 1 },
    { kind: "processor-failing", failures: 5 },
    { kind: "processor-recovered" },
  ]);
});

test.each([
  ["in its code", () => new Promise(() => {}), "ClientRead"],
  ["in a query", (tx) => tx.execute(sql`select pg_sleep(600)`), "PgSleep"],
])("a run that hangs %s is timed out alone, keeps no lock, and cannot write later", async (_, hang, waitEvent) => {
  const context = await withTable();
  const hanging = () => context.sql`
    select from pg_stat_activity
    where datname = current_database() and backend_xid is not null and wait_event = ${waitEvent}`;
  // Time passes only while the run hangs, so that the others cannot be too slow.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(vi.useRealTimers);
  const outlast = () => eventually(async () => (await hanging()).length).then(() => vi.advanceTimersByTime(1000));
  let kept = null;
  const process = async ({ tx, runs }) => {
    await write(tx, runs);
    if (!idsOf(runs).includes(2)) return;
    kept = tx;
    await Promise.all([hang(tx), outlast()]);
  };
  const outcomes = await tryProcessor(context, anyEdit({ process, timeoutMs: 1000 }), stageEdits(3));
  vi.useRealTimers();

  expect(outcomes).toEqual(["done", "failed: It took over 1 s.", "done"]);
  await expect(kept.execute(sql`insert into written values (2)`)).rejects.toThrow();
  expect(await written(context)).toEqual([1, 3]);
  const ours = context.sql`database = (select oid from pg_database where datname = current_database())`;
  await expect.poll(() => context.sql`select from pg_locks where locktype = 'advisory' and ${ours}`).toHaveLength(0);
});

test("a processor that hangs holds back neither step 1 nor another processor", async () => {
  const context = await newContext();
  let release = null;
  const hanging = anyEdit({
    name: "hanging",
    appliesTo: ({ objectId }) => objectId === "1",
    process: () => new Promise((resolve) => (release = resolve)),
    timeoutMs: 80_000,
  });
  context.processors = [hanging, anyEdit()];
  await feed(context, stageEdits(1));
  const stuck = drain(context, "runs");
  await eventually(() => release);

  await feedAndRun(context, [edit(2, T0, "stage", "lead")]);
  expect(await allRuns(context)).toMatchObject([{ status: "pending" }, { status: "done" }]);
  release();
  await stuck;
});

test("a pause loses nothing, and a run is stale if the mirror has moved on by the time it runs", async () => {
  const context = await newContext();
  const seen = [];
  context.processors = [anyEdit({ process: async ({ runs }) => void seen.push(...runs) })];
  await setPaused(context, ADMIN, "any-edit", true);
  await feedAndRun(
    context,
    [edit(1, T0, "stage", "lead"), edit(1, T0, "city", "Oslo")],
    [edit(1, T0 + 1, "stage", "won")],
  );
  expect(await listProcessors(context)).toMatchObject([{ paused: true, waiting: 3, done: 0, lastRunAt: null }]);

  await setPaused(context, ADMIN, "any-edit", false);
  await drain(context, "runs");
  expect(seen.map(({ notification, stale }) => [notification.propertyValue, notification.outcome, stale])).toEqual([
    ["lead", "applied", true],
    ["Oslo", "applied", false],
    ["won", "applied", false],
  ]);
  expect(await listProcessors(context)).toMatchObject([{ paused: false, waiting: 0, done: 3 }]);
});

test("a processor hears of a privacy deletion, but gets none of that contact's values", async () => {
  const outcomes = await tryProcessor(await newContext(), anyEdit({ kinds: ["propertyChange", "privacyDeletion"] }), [
    edit(1, T0, "lastname", "Quill"),
    item("contact.privacyDeletion", 1, T0 + 1),
  ]);
  expect(outcomes).toEqual(["skipped", "done"]);
});

test("a waiting run goes to the processor that matches it today", async () => {
  const context = await newContext();
  context.processors = [anyEdit()];
  await feed(context, stageEdits(2));
  context.processors = [anyEdit({ name: "newer", appliesTo: ({ objectId }) => objectId === "1" }), anyEdit()];
  await drain(context, "runs");
  expect(await allRuns(context)).toMatchObject([
    { processor: "newer", status: "done" },
    { processor: "any-edit", status: "done" },
  ]);
});

test("a run that its processor asks to wait says why, and uses up no attempt", async () => {
  const context = await newContext();
  context.processors = [anyEdit({ process: async ({ runs }) => runs.map((run) => wait(run, "Not yet.", 60_000)) })];
  await feedAndRun(context, [edit(1, T0, "stage", "lead")]);
  expect(await allRuns(context)).toMatchObject([{ status: "pending", failures: 0, note: "Not yet." }]);
});

test("with withRecord each run gets its record as the API gives it, in as many queries for 200 runs as for 2", async () => {
  const context = await newContext();
  const seen = [];
  context.processors = [anyEdit({ withRecord: true, process: async ({ runs }) => void seen.push(...runs) })];
  let queries = 0;
  context.processorDb.$client.options.debug = context.db.$client.options.debug = () => queries++;
  async function queriesFor(batch) {
    await feed(context, batch);
    queries = 0;
    await drain(context, "runs");
    return queries;
  }
  // The first use of a connection takes a query of its own.
  await queriesFor([edit(1, T0 - 1, "city", "Oslo")]);
  const few = await queriesFor([edit(1, T0 + 1, "stage", "won"), edit(1, T0 + 2, "city", "Lima")]);
  expect(few).toBeGreaterThan(5);
  expect(await queriesFor(stageEdits(201).slice(1))).toBeLessThanOrEqual(few + 2);

  expect(seen[1].record).toEqual(await getRecord(context, seen[1].notification));
  expect(seen[1].record.properties.city.value).toBe("Lima");
  expect(seen.map(({ record }) => record.objectId)).toEqual(seen.map(({ notification }) => notification.objectId));
});

test("a run has a record even if its notification leaves nothing in the mirror", async () => {
  const seen = [];
  const processor = anyEdit({
    kinds: ["unsupported"],
    withRecord: true,
    process: async ({ runs }) => void seen.push(...runs),
  });
  await tryProcessor(await newContext(), processor, [item("contact.somethingNew", 7, T0)]);
  expect(seen).toMatchObject([{ record: { objectId: "7", properties: {}, associations: [] } }]);
});

const lockNow = (db) => db.execute(sql`select from written for update nowait`);

test.each([
  ["Ratchet's database uses up no attempt", ({ tx }) => lockNow(tx), 0],
  ["a savepoint there uses up none either", ({ tx }) => tx.transaction((inner) => inner.transaction(lockNow)), 0],
  ["another database is the run's failure", (_, other) => lockNow(other), 1],
  ["another database is that in a savepoint too", ({ tx }, other) => tx.transaction(() => lockNow(other)), 1],
])("a lock error from %s", async (_, query, failures) => {
  const [context, other] = [await withTable(), await withTable()];
  context.processors = [anyEdit({ process: (processing) => query(processing, other.db) })];
  await feed(context, stageEdits(1));
  const locked = failures === 0 ? context : other;
  await locked.sql`insert into written values (1)`;
  const thrown = await locked.sql.begin(async (locker) => {
    await locker`select from written for update`;
    return drain(context, "runs").then(
      () => 0,
      () => 1,
    );
  });
  expect(thrown).toBe(1 - failures);
  expect(await allRuns(context)).toMatchObject([{ status: "pending", failures, cause: "database:55P03" }]);
});

test("a processor that has only ever failed says when it last ran", async () => {
  const context = await newContext();
  await tryProcessor(context, anyEdit({ process: () => Promise.reject(new Error("No")) }), stageEdits(1));
  expect(await listProcessors(context)).toMatchObject([{ done: 0, failing: 1, lastRunAt: expect.any(Date) }]);
});

import { sql as drizzleSql } from "drizzle-orm";
import { expect, test } from "vitest";
import { checkJobs } from "@/cli/doctor/server-checks";
import { wait } from "@/lib/config/processor";
import { sql } from "@/lib/config/sql";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { batchesJob } from "@/lib/features/intake/job";
import { narrow } from "@/lib/features/intake/narrow";
import { batchQueue } from "@/lib/features/intake/store-batch";
import { framesOf } from "@/lib/platform/frames";
import { listFailureGroups, listFailures } from "@/lib/queue/failures";
import { choresJob } from "@/lib/queue/job";
import { liftAllowance } from "../support/clocks";
import { leaveOpen, newContext } from "../support/database";
import { drain, feed, item, PORTAL, stageEdits, store, T0 } from "../support/notifications";
import { allRuns, anyEdit, retryNow, tryProcessor } from "../support/processors";
import { eventually } from "../support/wait";

const openAlerts = async (context) => (await listOpenAlerts(context)).map(({ kind }) => kind);
const executing = (query, more) => anyEdit({ process: async ({ tx }) => void (await tx.execute(query)), ...more });

test("ordinary values can be passed to sql", async () => {
  const context = await newContext();
  await context.sql`create table notes (at timestamptz, tags text[], ats timestamptz[], list jsonb, doc jsonb, big bigint, nothing text)`;
  const at = new Date(T0);
  const query = sql`
    insert into notes select ${at}, ${['a"', undefined]}, ${[at]}, ${[1, "b"]}, ${{ id: 1n, at }}, ${2n ** 60n}, ${undefined}
    where 1 in ${[1, 2]} and 1 not in ${[]} and not 1 in ${[]} and 2 = any(${[1, 2]}) and ${at} + interval '1 s' > ${at}`;
  expect(await tryProcessor(context, executing(query), stageEdits(1))).toEqual(["done"]);
  const plain = drizzleSql`update notes set at = ${at}, doc = doc || ${{ more: true }}`;
  expect(await tryProcessor(context, executing(plain), stageEdits(1, "lead", 2))).toEqual(["done"]);
  expect(
    await context.sql`select at = ${at.toISOString()} and ats = array[at] as dates, tags, list, doc, big::text, nothing from notes`,
  ).toEqual([
    {
      dates: true,
      tags: ['a"', null],
      list: [1, "b"],
      doc: { id: "1", at: at.toISOString(), more: true },
      big: String(2n ** 60n),
      nothing: null,
    },
  ]);
});

const lost = Object.assign(new Error("Failed query"), {
  query: "",
  params: [],
  cause: Object.assign(new Error(), { code: "ECONNREFUSED" }),
});
const KILL = sql`select pg_terminate_backend(pg_backend_pid())`;

test.each([
  ["throws a lost connection", anyEdit({ process: () => Promise.reject(lost) })],
  ["throws one while reading", anyEdit({ read: () => Promise.reject(lost) })],
  ["throws what has no text", anyEdit({ process: () => Promise.reject(Object.create(null)) })],
  ["has its query killed", executing(KILL)],
  ["hides that", anyEdit({ process: ({ tx }) => tx.execute(KILL).catch(() => []) })],
  ["makes its transaction read-only", executing(sql`set transaction read only`)],
])("a processor that %s has failed", async (_, processor) => {
  const context = await newContext();
  expect(await tryProcessor(context, processor, stageEdits(2))).toEqual(
    Array(2).fill(expect.stringMatching(/^failed/)),
  );
  expect(await openAlerts(context)).toEqual(["processor-failing"]);
  expect((await checkJobs(context)).status).toBe("FAIL");
});

test("a processor has its own connections, and may be silent for as long as its time-out", async () => {
  const context = await newContext();
  const process = async ({ tx }) => {
    const [session] = await tx.execute(
      sql`select current_setting('application_name') as name, current_setting('statement_timeout') as limit`,
    );
    expect(session).toEqual({ name: "ratchet +90 s", limit: "0" });
  };
  const processor = anyEdit({ process, timeoutMs: 90_000 });
  expect(await tryProcessor(context, processor, stageEdits(1))).toEqual(["done"]);
  await context.processorDb.$client.end();
  await expect(tryProcessor(context, processor, stageEdits(1, "lead", 2))).rejects.toThrow(/CONNECTION_ENDED/);
  expect(await allRuns(context)).toMatchObject([{ status: "done" }, { status: "pending", failures: 0 }]);
});

test("a processor's errors are grouped by their wording, and keep their frames", async () => {
  const context = await newContext();
  const messages = [
    () => "No plan is mapped",
    () => "The mail service refused the key",
    ({ objectId }) => `No account ${objectId} for Mira Quill <mira@example.test> on "gold"`,
    ({ objectId }) => `No account ${objectId} for Tom <tom@example.test> on "free plan"`,
    ({ propertyValue }) => `Unknown stage ${propertyValue}`,
    ({ propertyValue }) => `Unknown stage ${propertyValue}`,
  ];
  const process = async ({ runs: [{ notification }] }) => {
    throw new Error(messages[notification.objectId - 1](notification));
  };
  await tryProcessor(context, anyEdit({ process }), [...stageEdits(5), ...stageEdits(1, "closed won", 6)]);
  const groups = await listFailureGroups(context);
  expect(groups.map(({ count }) => count)).toEqual([2, 2, 1, 1]);
  for (const { cause } of groups) expect(cause).toMatch(/^Error:[\da-f]{4}$/);
  const [{ attempts }] = (await listFailures(context, { of: "runs", limit: 1 })).items;
  expect(attempts[0].error.frames[0]).toMatch(/^tests\/integration\/failures\.test\.ts:\d+:\d+$/);
});

test("frames hold nothing of a message, even one that looks like a frame", () => {
  expect(framesOf(new Error("Mira\n    at home (/mira/quill:1:1)")).join()).not.toMatch(/mira/i);
});

test.each([
  ["select from orders", "A table is missing (42P01, orders)."],
  ["select r.plan from ratchet.runs as r", "A column is missing (42703, r.plan)."],
  ["update ratchet.runs set plan = 1", "A column is missing (42703, runs.plan)."],
  ['select "mira@example.test"', "A column is missing (42703)."],
])("%s says what is missing", async (query, message) => {
  expect(await tryProcessor(await newContext(), executing(sql.raw(query)), stageEdits(1))).toEqual([
    `failed: ${message}`,
  ]);
});

test("a run that waits for a lock uses up no attempt, and is seen", async () => {
  const context = await newContext();
  await context.sql`create table orders ()`;
  const unlock = await leaveOpen(context, "lock orders");
  await expect(
    tryProcessor(context, executing(sql`select from orders`, { timeoutMs: 6000 }), stageEdits(2)),
  ).rejects.toThrow();
  await unlock();
  await watch(context);
  expect(await listOpenAlerts(context)).toMatchObject([{ title: "Runs are waiting for a lock (database:55P03)" }]);
  await retryNow(context);
  await watch(context);
  expect(await allRuns(context)).toMatchObject(Array(2).fill({ status: "done", attempts: [{}] }));
  expect(await openAlerts(context)).toEqual([]);
});

test("a run that asks to wait is neither failing nor stuck", async () => {
  const context = await newContext();
  const process = async ({ runs }) => runs.map((run) => wait(run, "The order is not there yet.", 60_000));
  expect(await tryProcessor(context, anyEdit({ process }), stageEdits(1))).toEqual(["waiting"]);
  expect((await checkJobs(context)).status).toBe("ok");
});

test("a batch that waits for a lock uses up no attempt, and is seen", async () => {
  const context = await newContext();
  const unlock = await leaveOpen(context, "lock ratchet.records");
  const blocked = expect(feed(context, stageEdits(2))).rejects.toThrow();
  await eventually(async () => /ratchet.records is locked/.test((await checkJobs(context)).message));
  await blocked;
  await unlock();
  expect(await openAlerts(context)).toEqual(["batches-failing"]);
  expect(await checkJobs(context)).toMatchObject({
    status: "FAIL",
    message: expect.stringContaining("waiting for a lock"),
  });
  await context.sql`update ratchet.batches set due_at = now()`;
  await drain(context, "batches");
  expect(await context.sql`select status, attempts from ratchet.batches`).toMatchObject([
    { status: "done", attempts: [{}] },
  ]);
  expect((await checkJobs(context)).status).toBe("ok");
});

test("a batch is retried for days, at most two minutes apart in the first hour", () => {
  let elapsed = 0;
  for (const wait of batchQueue.retryWaits) {
    if (elapsed < 3_600_000) expect(wait).toBeLessThanOrEqual(120_000);
    elapsed += wait * 0.9;
  }
  expect(elapsed).toBeGreaterThan(6 * 86_400_000);
});

test("an import whose every item fails holds back no live edit, and goes on by itself once mended", async () => {
  liftAllowance();
  const context = await newContext();
  const mirrored = async () => (await context.sql`select from ratchet.properties`).length;
  await context.sql`alter table ratchet.records add constraint no_poison check (properties::text !~ '"poison"')`;
  for (let batch = 1; batch <= 5; batch++) await store(context, stageEdits(100, "poison", batch * 100));
  await store(context, stageEdits(1));
  await batchesJob.run(context, "all");
  expect(await mirrored()).toBe(1);

  await store(context, stageEdits(1, "lead", 2));
  await batchesJob.run(context, "all");
  expect([await mirrored(), await openAlerts(context)]).toEqual([2, ["batches-failing"]]);
  expect(await context.sql`select from ratchet.batches where failures > 0`).toHaveLength(1);

  await context.sql`alter table ratchet.records drop constraint no_poison`;
  await context.sql`update ratchet.batches set due_at = now()`;
  await drain(context, "batches");
  expect([await mirrored(), await openAlerts(context)]).toEqual([502, []]);
});

test.each([
  ["one bad item", (bad) => (n) => n === bad, 1],
  ["one good item", (good) => (n) => n !== good, 9],
])("%s in 100 is told from the rest, wherever it is, in few and bounded rounds", async (_, isBadAt, rounds) => {
  for (let position = 0; position < 100; position++) {
    const isBad = isBadAt(position);
    const whole = Array.from({ length: 100 }, (_, n) => n);
    let items = whole;
    for (let failures = 0; failures < rounds; failures++) {
      let tries = 0;
      const left = await narrow({ items, error: null }, failures, async (part) => {
        tries++;
        if (part.some(isBad)) throw new Error();
      });
      expect(tries).toBeLessThanOrEqual(24);
      items = left.flatMap((part) => part.items).sort((a, b) => a - b);
    }
    expect(items).toEqual(whole.filter(isBad));
  }
});

const TROUBLES = {
  "an unreadable item": ["items-unreadable", (context) => feed(context, [7])],
  "a failing erasure": [
    "work-failing",
    async (context) => {
      await feed(context, [item("contact.privacyDeletion", 1, T0)]);
      await context.sql`alter table ratchet.erasures add check (status <> 'done')`;
      await drain(context, "erasures");
    },
  ],
  "a failed scheduled sync": [
    "work-failing",
    async (context) => {
      await context.sql`insert into ratchet.syncs (portal_id, kind, scheduled) values (${PORTAL}, 'reconcile', true)`;
      await drain(context, "syncs");
    },
  ],
  "a failing chore": [
    "work-failing",
    async (context) => {
      const job = choresJob([{ name: "broken", everyMs: 60_000, run: () => Promise.reject(new TypeError()) }]);
      await job.run(context, (await job.lanes(context))[0]);
    },
  ],
};

test.each(Object.keys(TROUBLES))("%s raises an alert", async (name) => {
  const context = await newContext();
  const [kind, cause] = TROUBLES[name];
  await cause(context);
  await watch(context);
  expect(await openAlerts(context)).toEqual([kind]);
  expect((await checkJobs(context)).status).toBe(kind === "work-failing" ? "FAIL" : "ok");
});

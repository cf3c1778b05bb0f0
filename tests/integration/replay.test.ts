import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { setPaused } from "@/lib/features/processors/manage";
import { runQueue } from "@/lib/features/processors/runs";
import { getReplay, listReplays } from "@/lib/features/replay/get-replays";
import { cancelReplay, startReplay } from "@/lib/features/replay/manage";
import { failingSince } from "@/lib/features/replay/plan";
import { replayQueue } from "@/lib/features/replay/progress";
import { claimDue } from "@/lib/queue/claim";
import { countOpenFailures, listFailureGroups } from "@/lib/queue/failures";
import { newContext } from "../support/database";
import { drain, edit, feed, PORTAL, T0 } from "../support/notifications";
import { allRuns, anyEdit, feedAndRun } from "../support/processors";
import { ADMIN, addEndpoint, deliver, newRelayContext } from "../support/relay";
import { newReleasedDatabase } from "../support/released-database";
import { edits, finish, iso, look, range, totalOf, withProcessor } from "../support/replays";

test("a replay counts first, keeps to its range and filter, and tells the processor what is stale", async () => {
  const { context, seen } = await withProcessor();
  await feedAndRun(context, [...edits(4), edit(2, T0 + 1, "city", "Oslo"), edit(2, T0 + 9, "stage", "won")]);
  seen.length = 0;
  const request = range({ from: iso(T0 + 1), to: iso(T0 + 3), filter: { propertyName: "Stage" } });
  expect(await totalOf(context, request)).toBe(2);

  const replay = await finish(context, await startReplay(context, ADMIN, request));
  expect(replay).toMatchObject({ status: "done", total: 2, done: 2, failed: 0, startedBy: ADMIN.name });
  expect(seen).toEqual([
    { id: 2, replayed: true, stale: true },
    { id: 3, replayed: true, stale: false },
  ]);
});

test("a replay matches against today's processors, and can be for one of them", async () => {
  const context = await newContext();
  await feedAndRun(context, edits(3));
  context.processors = [anyEdit({ name: "new", appliesTo: ({ objectId }) => objectId !== "2" }), anyEdit()];
  await finish(context, await startReplay(context, ADMIN, range({ processor: "new" })));
  expect(await allRuns(context)).toMatchObject(Array(2).fill({ processor: "new", status: "done" }));
});

test("failed only takes what awaits a retry and what has run out of them, and says what failed again", async () => {
  const { context, seen, broken } = await withProcessor(1, 2, 3);
  await feedAndRun(context, edits(5));
  await context.sql`update ratchet.runs set due_at = now() + interval '1 hour', status = case when id = 1 then 'failed' else status end`;
  broken.delete(1);
  broken.delete(2);
  seen.length = 0;

  const replay = await finish(context, await startReplay(context, ADMIN, range({ only: "failed" })));
  expect(replay).toMatchObject({ status: "done", total: 3, done: 3, failed: 1 });
  expect(seen.map(({ id }) => id)).toEqual([1, 2]);
  expect(await listFailureGroups(context)).toMatchObject([{ count: 1, message: "Broken" }]);
});

test("a group of failures can be replayed, or one of them", async () => {
  const { context, broken } = await withProcessor(1, 2, 3);
  await feedAndRun(context, edits(3));
  await context.sql`update ratchet.runs set status = 'failed'`;
  broken.clear();
  const replay = async (failures) =>
    (await finish(context, await startReplay(context, ADMIN, { kind: "failures", failures }))).total;

  expect([await replay({ of: "runs", id: 2 }), await countOpenFailures(context)]).toEqual([1, 2]);
  expect([await replay({ of: "runs", cause: "TypeError" }), await countOpenFailures(context)]).toEqual([0, 2]);
  const [{ cause }] = await context.sql`select cause from ratchet.runs where failures > 0`;
  expect([await replay({ of: "runs", owner: "any-edit", cause }), await countOpenFailures(context)]).toEqual([2, 0]);
});

test("failed batches are replayed too, and a batch's replay runs its notifications again", async () => {
  const { context, seen } = await withProcessor();
  await context.sql`alter table ratchet.records add constraint broken check (object_id <> 2)`;
  const [batchId] = await feed(context, edits(3));
  await context.sql`update ratchet.batches set status = 'failed'`;
  await drain(context, "runs");
  expect(await listFailureGroups(context)).toMatchObject([{ of: "batches", cause: "database:23514:broken" }]);
  await context.sql`alter table ratchet.records drop constraint broken`;

  const failed = await finish(context, await startReplay(context, ADMIN, range({ only: "failed" })));
  expect([failed.total, await countOpenFailures(context), seen.map(({ id }) => id)]).toEqual([1, 0, [1, 3, 2]]);

  const whole = await finish(context, await startReplay(context, ADMIN, { kind: "batch", batchId }));
  expect([whole.status, whole.total, seen.slice(3).map(({ id }) => id)]).toEqual(["done", 3, [1, 2, 3]]);
});

test("a failed batch is replayed only if the range and the filter take one of its failed items", async () => {
  const context = await newContext();
  await context.sql`alter table ratchet.records add constraint broken check (not properties ? 'city')`;
  await feed(context, [edit(1, T0, "city", "Oslo"), edit(2, T0 + 5, "city", "Bergen"), edit(3, T0, "stage", "lead")]);
  await feed(context, [edit(1, T0, "city", "Lima", { portalId: 5 })]);
  await context.sql`update ratchet.batches set status = 'failed'`;
  await context.sql`alter table ratchet.records drop constraint broken`;
  const failed = (more) => range({ only: "failed", ...more });

  const narrowed = [{}, { from: iso(T0 + 1) }, { from: iso(T0 + 6) }, { filter: { propertyName: "stage" } }];
  expect(await Promise.all(narrowed.map((more) => totalOf(context, failed(more))))).toEqual([3, 1, 0, 0]);
  const replay = await finish(context, await startReplay(context, ADMIN, failed({ filter: { portalId: 5 } })));
  expect(replay).toMatchObject({ status: "done", total: 1 });
  expect(await context.sql`select status from ratchet.batches order by id`).toEqual([
    { status: "failed" },
    { status: "done" },
  ]);
});

test("a batch's replay gets past dedupe: it takes what the batch repeated, once", async () => {
  const { context, seen } = await withProcessor();
  await feedAndRun(context, edits(2));
  const [repeated, , fresh] = edits(3);
  const [batchId] = await feed(context, [repeated, repeated, fresh, fresh]);
  await drain(context, "runs");
  seen.length = 0;
  const replay = await finish(context, await startReplay(context, ADMIN, { kind: "batch", batchId }));
  expect([replay.total, seen.map(({ id }) => id)]).toEqual([2, [1, 3]]);
});

test("a replay survives the death of its server, and nothing runs twice", async () => {
  const { context, seen } = await withProcessor();
  await feed({ ...context, processors: [] }, edits(2600));
  const { id } = await startReplay(context, ADMIN, range());
  const turn = (name, lane) => context.jobs.find((job) => job.queue.name === name).run(context, lane);
  await turn("replays");
  await turn("runs", `any-edit/${PORTAL}`);
  await turn("replays");
  // What a killed process leaves behind: claims that nobody renews.
  const claims = await Promise.all([replayQueue, runQueue].map((queue) => claimDue(context.db, queue, { limit: 50 })));
  expect([seen.length, ...claims.map(({ ids }) => ids.length)]).toEqual([2500, 1, 50]);

  const { processors } = context;
  const restarted = Object.assign(await newContext({ DATABASE_URL: context.settings.DATABASE_URL }), { processors });
  await restarted.sql`update ratchet.runs set due_at = now() where claim is not null`;
  expect(await finish(restarted, { id })).toMatchObject({ status: "done", done: 2600 });
  expect(seen.map(({ id }) => id).sort((a, b) => a - b)).toEqual(edits(2600).map(({ objectId }) => objectId));
});

test("progress counts only what has been tried, and live work goes first", async () => {
  const { context, seen } = await withProcessor();
  await feed({ ...context, processors: [] }, edits(5200));
  const { id } = await startReplay(context, ADMIN, range());
  await look(context);
  expect(await getReplay(context, Number(id))).toMatchObject({ status: "running", total: 5200, done: 0 });

  await feed(context, [edit(9999, T0 + 999_999, "stage", "live")]);
  expect(await finish(context, { id })).toMatchObject({ status: "done", done: 5200 });
  expect(seen).toHaveLength(5201);
  expect(seen[2999]).toEqual({ id: 9999, replayed: false, stale: false });
});

test("a double click starts one replay, even if the first has already finished", async () => {
  const context = await newContext();
  const key = crypto.randomUUID();
  const [first] = await Promise.all([
    startReplay(context, ADMIN, range(), key),
    startReplay(context, ADMIN, range(), key),
  ]);
  await startReplay(context, ADMIN, range());
  await finish(context, first);
  await startReplay(context, ADMIN, range(), key);
  expect((await listReplays(context, { limit: 9 })).items).toHaveLength(1);
  expect(await context.sql`select action, subject from ratchet.audit_log`).toEqual([
    {
      action: "Started a replay",
      subject: expect.stringMatching(/^Replay 1 \(.*, to the processors\); occurred .* UTC to .* UTC$/),
    },
  ]);
  expect((await startReplay(context, ADMIN, range())).id).not.toBe(first.id);
});

test("endpoints get history by their own filters, each notification counts once, and a cancel sends nothing", async () => {
  const context = await newRelayContext();
  await feed(context, [...edits(2), edit(1, T0, "city", "Oslo")]);
  const stages = await addEndpoint(context, { filter: { propertyName: ["stage"] } });
  const everything = await addEndpoint(context);
  const request = range({ target: "endpoints" });
  expect(await totalOf(context, range({ target: "endpoints", endpointId: stages.id }))).toBe(2);

  const cancelled = await startReplay(context, ADMIN, request);
  await look(context);
  await cancelReplay(context, ADMIN, Number(cancelled.id));
  const replay = await startReplay(context, ADMIN, request);
  await look(context);
  expect(await getReplay(context, Number(replay.id))).toMatchObject({ total: 3, done: 0 });
  await deliver(context);
  expect(await finish(context, replay)).toMatchObject({ status: "done", done: 3 });
  expect([stages.accepted().length, everything.accepted().length]).toEqual([2, 3]);
});

test("failed only sends a failed delivery again, and no other", async () => {
  const context = await newRelayContext();
  let status = 500;
  const [failing, healthy] = [await addEndpoint(context, {}, () => status), await addEndpoint(context)];
  await feed(context, edits(2));
  await deliver(context);
  await context.sql`update ratchet.deliveries set status = 'failed' where failures > 0`;
  status = 200;

  const replay = await startReplay(context, ADMIN, range({ target: "endpoints", only: "failed" }));
  await look(context);
  await deliver(context);
  expect(await finish(context, replay)).toMatchObject({ status: "done", total: 2, failed: 0 });
  expect([failing.accepted().length, healthy.accepted().length]).toEqual([2, 2]);
});

test("a notification with several runs is done when all have been tried, and fails once", async () => {
  const context = await newContext();
  await feed(context, edits(3));
  const failing = (name, ids) => {
    const process = async ({ runs }) => {
      if (runs.some(({ notification }) => ids.includes(notification.objectId))) throw new Error("Broken");
    };
    return anyEdit({ name, exclusive: false, process });
  };
  context.processors = [failing("early", ["1", "2"]), failing("late", ["2"])];
  await setPaused(context, ADMIN, "late", true);
  const replay = await startReplay(context, ADMIN, range());
  expect(await finish(context, replay)).toMatchObject({ status: "running", total: 3, done: 0, failed: 0 });
  await setPaused(context, ADMIN, "late", false);
  expect(await finish(context, replay)).toMatchObject({ status: "done", total: 3, done: 3, failed: 2 });
});

test("a range from an endpoint's oldest failure finds a delivery that ran out of retries long ago", async () => {
  const context = await newRelayContext();
  const [failing, healthy] = [await addEndpoint(context, {}, () => 500), await addEndpoint(context)];
  await feed(context, edits(2));
  await deliver(context);
  await context.sql`update ratchet.deliveries set status = 'failed' where failures > 0`;
  await context.sql`update ratchet.notifications set received_at = ${iso(T0)}`;
  expect(await failingSince(context, "endpoints", String(healthy.id))).toBeUndefined();
  expect(await failingSince(context, "endpoints", String(failing.id))).toEqual(new Date(T0));
  const request = range({ target: "endpoints", endpointId: failing.id, only: "failed", by: "received" });
  expect(await totalOf(context, request)).toBe(2);
});

test.each([
  ["carries on", { status: "done", total: 3, done: 3, failed: 1 }],
  ["can be cancelled", { status: "cancelled", total: 3, done: 1, failed: 1 }],
])("a replay that 0.1.0 was running %s", async (_, end) => {
  const context = await newRelayContext({ DATABASE_URL: await newReleasedDatabase() });
  const { sql } = context;
  await sql`
    update ratchet.replays set status = 'pending', stage = 1, total = 3, queued = 3, done = 1, failed = 0.5,
      request = ${JSON.stringify(range())}::text::jsonb`;
  const ids = sql`select id from ratchet.runs where status = 'done' order by id limit 2`;
  await sql`
    with queued as (update ratchet.runs set status = 'pending', background = true where id in (${ids}) returning *)
    insert into ratchet.replay_items (replay_id, work_id, weight, sort, earlier)
    select 1, id, 1, 'runs', jsonb_build_object('status', 'done', 'background', false, 'processor', processor) from queued`;
  await migrate(context.db, "db");
  await look(context);
  expect(await getReplay(context, 1)).toMatchObject({ status: "running", total: 3, done: 1, failed: 1 });

  await setPaused(context, ADMIN, "email-opt-out", false);
  if (end.status === "cancelled") await cancelReplay(context, ADMIN, 1);
  expect(await finish(context, { id: 1 })).toMatchObject(end);
  expect(
    await sql`select from ratchet.runs where background and status = 'pending' or portal_id <> ${PORTAL}`,
  ).toHaveLength(0);
});

import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { NO_CONFIG } from "@/lib/config/config";
import { exportRuns } from "@/lib/features/processors/privacy";
import { getTrail } from "@/lib/features/records/get-trails";
import { startReplay } from "@/lib/features/replay/manage";
import { startLocalDriver } from "@/lib/queue/local-driver";
import { createContext } from "@/lib/ratchet";
import { newContext } from "../support/database";
import { drain, edit, feed, T0, upTo } from "../support/notifications";
import { allRuns, anyEdit, feedAndRun } from "../support/processors";
import { ADMIN } from "../support/relay";
import { eventually } from "../support/wait";

const outcomes = async (context) => (await allRuns(context)).map(({ processor, status }) => `${processor} ${status}`);
const LEAD = [edit(1, T0, "stage", "lead")];

test("built-in processors and those that are not exclusive run beside the first match, each with its own run", async () => {
  const context = await newContext();
  const failing = anyEdit({ name: "beside", exclusive: false, process: () => Promise.reject(new Error("No")) });
  context.processors = [...context.processors, failing, anyEdit({ name: "first" }), anyEdit({ name: "second" })];
  await feedAndRun(context, [edit(1, T0, "email", "a@example.test")]);
  await context.sql`delete from ratchet.runs`;
  await feedAndRun(context, [edit(1, T0 + 1, "hs_email_optout_44467216", "true")]);
  expect(await outcomes(context)).toEqual(["newsletter-opt-out done", "beside pending", "first done"]);

  const id = Number((await allRuns(context))[0].notification_id);
  expect((await getTrail(context, id)).runs.map(({ failures }) => failures)).toEqual([0, 1, 0]);
  expect((await exportRuns(context, { notificationIds: [id] })).notifications).toMatchObject([
    { processedBy: "beside, first, newsletter-opt-out", processorSaid: ["No"] },
  ]);
});

test("a user's processor cannot have a built-in one's name", async () => {
  const config = { ...NO_CONFIG, processors: [anyEdit({ name: "email-opt-out" })] };
  const { settings } = await newContext();
  expect(() => createContext(settings, config)).toThrow('"email-opt-out" is the name of a built-in processor');
});

test("only an exclusive processor hands a run on, and never to one that has had it", async () => {
  const context = await newContext();
  const beside = (name, more) => anyEdit({ name, exclusive: false, ...more });
  context.processors = [beside("promoted"), beside("narrowed"), anyEdit({ name: "old" })];
  await feed(context, LEAD);
  const narrowed = beside("narrowed", { appliesTo: () => false });
  context.processors = [anyEdit({ name: "promoted" }), narrowed, anyEdit({ name: "old" }), beside("new")];
  await drain(context, "runs");
  expect(await outcomes(context)).toEqual(["promoted done", "narrowed skipped", "old skipped"]);
});

test("a run is handed on to a processor whose own run was cancelled", async () => {
  const context = await newContext();
  context.processors = [anyEdit({ name: "heir", exclusive: false }), anyEdit()];
  await feed(context, LEAD);
  await context.sql`update ratchet.runs set status = 'cancelled' where processor = 'heir'`;
  context.processors = [anyEdit({ name: "heir" }), anyEdit()];
  await drain(context, "runs");
  expect(await outcomes(context)).toEqual(["heir done", "any-edit skipped"]);
});

test("replaying the runs of a name that has gone offers them to every processor that has not had them", async () => {
  const context = await newContext();
  const kept = anyEdit({ name: "kept", exclusive: false });
  context.processors = [kept, anyEdit({ name: "old" })];
  await feed(context, LEAD);
  context.processors = [kept, anyEdit({ name: "added", exclusive: false }), anyEdit({ name: "renamed" })];
  await drain(context, "runs");
  await startReplay(context, ADMIN, { kind: "failures", failures: { of: "runs", owner: "old" } });
  await drain(context, "replays", "runs");
  expect(await outcomes(context)).toEqual(["kept done", "added done", "renamed done"]);
  expect((await allRuns(context))[0].attempts).toHaveLength(1);
});

/** Starts the driver with processors that hang where `hangs` says, and gives a function that ends both. */
function startHanging(context, names, hangs) {
  const [gate, hanging] = [{}, []];
  const released = new Promise((resolve) => (gate.release = resolve));
  context.processors = names.map((name) => {
    async function process({ runs }) {
      if (!hangs(name, runs[0].notification.portalId)) return;
      hanging.push(name);
      await released;
    }
    return anyEdit({ name, exclusive: false, process, mostAtOnce: 1, timeoutMs: 80_000 });
  });
  const driver = startLocalDriver(
    context,
    context.jobs.filter(({ queue }) => queue.name === "runs"),
  );
  context.wake = driver.wake;
  return { hanging, stop: () => Promise.all([gate.release(), driver.stop()]) };
}

const editsOn = (portalId) => upTo(3).map((id) => edit(id, T0, "stage", "lead", { portalId }));
const doneWhere = (context, where) => async () =>
  (await context.db.execute(sql`select bool_and(status = 'done') as all from ratchet.runs where ${where}`))[0].all;

test("processors that hang on one portal delay their runs in no other, though they outnumber the connections", async () => {
  const context = await newContext();
  const names = upTo(9).map((number) => `p${number}`);
  const { hanging, stop } = startHanging(context, names, (_, portalId) => portalId === "5");
  await feed(
    context,
    editsOn(5),
    editsOn(5).map((one) => ({ ...one, occurredAt: T0 + 1 })),
  );
  await eventually(() => hanging.length === 6);
  await feed(context, editsOn(6));
  await eventually(doneWhere(context, sql`portal_id = 6`));
  expect(hanging).toHaveLength(6);
  await stop();
});

test("a processor that hangs on every portal leaves connections to the others", async () => {
  const context = await newContext();
  const { hanging, stop } = startHanging(context, ["hung", "well"], (name) => name === "hung");
  await feed(context, upTo(9).flatMap(editsOn));
  await eventually(() => hanging.length === 6);
  await feed(context, editsOn(10));
  await eventually(doneWhere(context, sql`processor = 'well'`));
  expect(hanging).toHaveLength(6);
  await stop();
});

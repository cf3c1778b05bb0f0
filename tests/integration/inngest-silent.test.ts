import { expect, onTestFinished, test } from "vitest";
import { newChannelSchema } from "@/lib/features/alerts/channel-schema";
import { createChannel } from "@/lib/features/alerts/channels";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { isCallLate } from "@/lib/queue/expected-calls";
import { getBacklog } from "@/lib/queue/health";
import { holdSleeps } from "../support/clocks";
import { startInngest } from "../support/inngest";
import { serveDriver } from "../support/inngest-driver";
import { edit, store, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, newReceiver, newRelayContext } from "../support/relay";
import { eventually, freePort } from "../support/wait";

/** The server's sleeps: before each look at what Inngest owes, for its last chance to call, and for a shift of work. */
const [LOOK, LAST_CHANCE, SHIFT] = [5000, 5000, 3000];

/** The driver with the real jobs, after its first sweep. */
async function start() {
  const inngest = await startInngest();
  const context = await newRelayContext(inngest.environment(await freePort()));
  const sleeps = holdSleeps(LOOK, LAST_CHANCE, SHIFT);
  const { driver, stop } = await serveDriver(inngest, context);
  onTestFinished(stop);
  onTestFinished(sleeps.release);
  const sweepsAskedFor = () => inngest.runs.filter(({ event }) => event.name === "ratchet/sweep.requested").length;
  /** Waits for that many such sweeps, and for all that follows from them. */
  const untilSwept = (count) =>
    eventually(async () => {
      const runs = inngest.runs.length;
      if (sweepsAskedFor() < count || !inngest.isIdle()) return false;
      await driver.finish();
      return inngest.runs.length === runs;
    });
  const pass = (seconds) =>
    context.sql`update ratchet.expected_calls set due_at = due_at - ${seconds} * interval '1 second'`;
  await untilSwept(1);
  return { inngest, context, driver, sleeps, untilSwept, pass };
}

test("a minute after an unanswered wake-up the server does the work and says so, until Inngest is back", async () => {
  const { inngest, context, driver, sleeps, untilSwept, pass } = await start();
  const [endpoint, channel] = [await addEndpoint(context), await newReceiver()];
  await createChannel(context, ADMIN, newChannelSchema.parse({ kind: "webhook", url: channel.url }));
  await inngest.become("losing");
  await store(context, [edit(1, T0, "stage", "lead")]);
  await driver.wake("batches", "all");
  expect((await getBacklog(context)).batches).toBe(1);

  await eventually(() => isCallLate(context.db, 0));
  await pass(61);
  await sleeps.end(LOOK);
  await sleeps.end(LAST_CHANCE);
  await eventually(() => endpoint.accepted().length === 1 && channel.requests.length === 1);
  expect(JSON.parse(channel.requests[0].body).kind).toBe("inngest-silent");

  // All that a serverless host gives is the time until this resolves, so that must cover a whole shift.
  await store(context, [edit(2, T0, "stage", "lead")]);
  let isAwake = true;
  const waking = driver.wake("batches", "all").then(() => (isAwake = false));
  await eventually(() => endpoint.accepted().length === 2);
  await sleeps.end(SHIFT);
  await sleeps.begun(SHIFT);
  await driver.finish();
  expect(isAwake).toBe(true);

  await inngest.become("up");
  inngest.cron();
  await untilSwept(1);
  await eventually(async () => (await listOpenAlerts(context)).length === 0);
  await sleeps.end(SHIFT);
  await waking;
  // The server asks for a sweep once it has seen that Inngest is back.
  await untilSwept(2);
  expect(await listOpenAlerts(context)).toEqual([]);
  await inngest.become("losing");
  await store(context, [edit(3, T0, "stage", "lead")]);
  await driver.wake("batches", "all");
  expect((await getBacklog(context)).batches).toBe(1);
  expect((await listAlerts(context, { limit: 9 })).items).toHaveLength(1);
});

test("an idle server is owed only the next sweep, and one that was itself away raises no alert", async () => {
  const { inngest, context, sleeps, untilSwept, pass } = await start();
  await pass(330);
  expect(await isCallLate(context.db, 60_000)).toBe(false);

  await pass(3600);
  await sleeps.end(LOOK);
  await untilSwept(2);
  await eventually(async () => !(await isCallLate(context.db, 60_000)));
  await sleeps.end(LAST_CHANCE);
  await sleeps.begun(LOOK);
  expect(inngest.runs).toHaveLength(2);
  expect((await listAlerts(context, { limit: 9 })).items).toEqual([]);
});

test("an idle server notices that the sweeps have stopped", async () => {
  const { inngest, context, sleeps, pass } = await start();
  await inngest.become("down");
  await pass(361);
  await sleeps.end(LOOK);
  await sleeps.end(LAST_CHANCE);
  await sleeps.begun(SHIFT);
  expect(await listOpenAlerts(context)).toMatchObject([{ kind: "inngest-silent" }]);
});

import { expect, onTestFinished, test } from "vitest";
import { newChannelSchema } from "@/lib/features/alerts/channel-schema";
import { createChannel } from "@/lib/features/alerts/channels";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { isCallLate } from "@/lib/queue/expected-calls";
import { getBacklog } from "@/lib/queue/health";
import { startInngest } from "../support/inngest";
import { serveDriver } from "../support/inngest-driver";
import { edit, store, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, newReceiver, newRelayContext } from "../support/relay";
import { eventually, freePort } from "../support/wait";

/** The driver with the real jobs, after its first sweep. */
async function start() {
  const inngest = await startInngest();
  const environment = inngest.environment(await freePort());
  const context = await newRelayContext(environment);
  const { driver, stop } = await serveDriver(inngest, context);
  onTestFinished(stop);
  await eventually(() => inngest.runs.length > 0 && inngest.isIdle());
  const pass = (seconds) =>
    context.sql`update ratchet.expected_calls set due_at = due_at - ${seconds} * interval '1 second'`;
  return { inngest, context, driver, pass };
}

test("a minute after an unanswered wake-up the server does the work and says so, until Inngest is back", async () => {
  const { inngest, context, driver, pass } = await start();
  const [endpoint, channel] = [await addEndpoint(context), await newReceiver()];
  await createChannel(context, ADMIN, newChannelSchema.parse({ kind: "webhook", url: channel.url }));
  await inngest.become("losing");
  await store(context, [edit(1, T0, "stage", "lead")]);
  await driver.wake("batches", "all");
  expect((await getBacklog(context)).batches).toBe(1);

  await pass(61);
  await eventually(() => endpoint.accepted().length === 1 && channel.requests.length === 1);
  expect(JSON.parse(channel.requests[0].body).kind).toBe("inngest-silent");

  // All that a serverless host gives is the time until this resolves.
  await store(context, [edit(2, T0, "stage", "lead")]);
  await driver.wake("batches", "all");
  expect(endpoint.accepted()).toHaveLength(2);

  await inngest.become("up");
  const runs = inngest.runs.length;
  inngest.cron();
  // The server asks for a sweep once it has seen that Inngest is back.
  const hasAsked = () => inngest.runs.slice(runs).some(({ event }) => event.name === "ratchet/sweep.requested");
  await eventually(() => hasAsked() && inngest.isIdle());
  expect(await listOpenAlerts(context)).toEqual([]);
  await inngest.become("losing");
  await store(context, [edit(3, T0, "stage", "lead")]);
  await driver.wake("batches", "all");
  expect((await getBacklog(context)).batches).toBe(1);
  expect((await listAlerts(context, { limit: 9 })).items).toHaveLength(1);
});

test("an idle server is owed only the next sweep, and one that was itself away raises no alert", async () => {
  const { inngest, context, driver, pass } = await start();
  await pass(330);
  expect(await isCallLate(context.db, 60_000)).toBe(false);

  await pass(3600);
  await eventually(() => inngest.runs.length === 2 && inngest.isIdle());
  await driver.stop();
  expect((await listAlerts(context, { limit: 9 })).items).toEqual([]);
});

test("an idle server notices that the sweeps have stopped", async () => {
  const { inngest, context, pass } = await start();
  await inngest.become("down");
  await pass(361);
  await eventually(async () => (await listOpenAlerts(context)).length > 0);
  expect(await listOpenAlerts(context)).toMatchObject([{ kind: "inngest-silent" }]);
});

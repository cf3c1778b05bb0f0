import { expect, onTestFinished, test } from "vitest";
import { defineProcessor, skip } from "@/lib/config/processor";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { startInngest } from "../support/inngest";
import { serveDriver } from "../support/inngest-driver";
import { edit, PORTAL, store, T0 } from "../support/notifications";
import { addEndpoint } from "../support/relay";
import { eventually, freePort } from "../support/wait";
import { addContacts, inHubSpot } from "../support/writes";

const NONE = { done: 0, skipped: 0, failed: 0, continuing: 0 };

function markPaid(process) {
  return defineProcessor({
    name: "mark-paid",
    description: "Marks an account as paid.",
    subscriptions: [{ objectType: "0-1", kind: "propertyChange", propertyName: "stage" }],
    process,
  });
}

/** The driver with the real jobs, with its first sweep over and forgotten. */
async function start(config = {}, more = {}) {
  const inngest = await startInngest();
  const environment = { RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true", ...inngest.environment(await freePort()) };
  const context = await newContext({ ...environment, ...more }, config);
  const { driver, stop } = await serveDriver(inngest, context);
  onTestFinished(stop);
  async function quiet() {
    await eventually(() => inngest.runs.length > 0 && inngest.isIdle());
    await driver.finish();
    await eventually(inngest.isIdle);
  }
  await quiet();
  Object.assign(inngest, { runs: [], executions: 0 });
  const webhook = (items) => store({ ...context, wake: driver.wake }, items);
  const runsOf = (id) => inngest.runs.filter(({ functionId }) => functionId === `ratchet-${id}`);
  return { inngest, context, driver, quiet, webhook, runsOf };
}

test("a lone webhook with one endpoint costs four executions, in steps that say what they did", async () => {
  const { inngest, context, quiet, webhook } = await start();
  const endpoint = await addEndpoint(context);
  await webhook([edit(1, T0, "stage", "lead")]);
  await eventually(() => endpoint.accepted().length === 1);
  await quiet();

  expect(inngest.executions).toBe(4);
  expect(inngest.runs.map(({ status, outputs: [step] }) => [status, step.displayName, step.data])).toMatchObject([
    ["done", "Log and mirror batches", { batches: { ...NONE, done: 1 } }],
    ["done", "Deliver to endpoints", { deliveries: { ...NONE, done: 1 } }],
  ]);
});

test("a table costs no execution of its own", async () => {
  const { inngest, context, quiet, webhook } = await start({ objects: { contact: { properties: ["stage"] } } });
  await webhook([edit(1, T0, "stage", "lead")]);
  await quiet();
  expect(await context.sql`select stage from hubspot.contacts`).toEqual([{ stage: "lead" }]);
  expect(inngest.executions).toBe(2);
});

test("a run's write goes at once, and one from SQL at the sweep", async () => {
  const fake = await newHubSpot();
  const [one, other] = addContacts(fake.portal, 2);
  const processors = [markPaid(async ({ runs }) => void (await runs[0].write("contact", one.id, { plan: "pro" })))];
  const objects = { contact: { properties: ["plan"], writable: ["plan"] } };
  const { inngest, context, webhook } = await start({ objects, processors }, fake.environment);

  await webhook([edit(one.id, Date.now(), "stage", "won")]);
  await eventually(() => inHubSpot(one) === "pro");
  await context.sql`select hubspot.write(${PORTAL}, 'contact', ${other.id}, '{"plan": "team"}')`;
  inngest.cron();

  await eventually(async () => (await context.sql`select from ratchet.writes where status = 'done'`).length === 2);
  expect(inHubSpot(other)).toBe("team");
});

test("an idle sweep is one run", async () => {
  const { inngest, context, quiet } = await start();
  await context.sql`update ratchet.chores set due_at = now()`;
  inngest.cron();
  await quiet();
  expect(inngest.runs).toMatchObject([{ status: "done", output: { chores: { failed: 0 } } }]);
  expect(inngest.executions).toBe(2);
});

test("each processor is a function, whose run fails with its work and still schedules the retry", async () => {
  let broken = true;
  const { inngest, webhook, runsOf } = await start({
    processors: [
      markPaid(async ({ runs }) => {
        const withValue = (value) => runs.filter(({ notification }) => notification.propertyValue === value);
        if (broken && withValue("mira@example.test").length > 0) throw new Error("No account for mira@example.test");
        return withValue("lost").map((run) => skip(run, "Not paid."));
      }),
    ],
  });
  expect(inngest.functions.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["mark-paid", "newsletter-opt-out", "email-opt-out"]),
  );

  await webhook(["won", "lost", "mira@example.test"].map((value, index) => edit(index + 1, T0, "stage", value)));
  await eventually(() => runsOf("processor-mark-paid")[0]?.status === "failed");
  broken = false;
  await eventually(() => runsOf("processor-mark-paid")[1]?.status === "done");

  const [first, second] = runsOf("processor-mark-paid");
  expect(first.outputs).toMatchObject([
    { displayName: "Run mark-paid", data: { "processor-mark-paid": { ...NONE, done: 1, skipped: 1, failed: 1 } } },
  ]);
  expect(first.error.message).toMatch(/^processor-mark-paid: 1 failed \(Error:\w{4}\)/);
  expect(second.output).toEqual({ "processor-mark-paid": { ...NONE, done: 1 } });
  expect(JSON.stringify(inngest.runs)).not.toMatch(/mira|No account/);
});

test("the runs of a processor that has gone are still called, and fail where it shows", async () => {
  const { context, driver, quiet, webhook, runsOf } = await start({ processors: [markPaid(async () => {})] });
  await webhook([edit(1, T0, "stage", "won")]);
  await eventually(() => runsOf("processor-mark-paid")[0]?.status === "done");
  await quiet();
  await context.sql`update ratchet.runs set processor = 'gone', status = 'pending', due_at = now()`;
  await driver.wake("runs");
  await eventually(() => runsOf("runs")[0]?.status === "failed");
  expect(runsOf("runs")[0].error.message).toContain("no-such-processor");
});

test("a delivery that is refused is a failed run", async () => {
  const { context, webhook, runsOf } = await start();
  await addEndpoint(context, {}, () => [500, {}, "Who is mira@example.test?"]);
  await webhook([edit(1, T0, "stage", "lead")]);
  await eventually(() => runsOf("deliveries")[0]?.status === "failed");
  expect(JSON.stringify(runsOf("deliveries"))).not.toContain("mira");
});

test("a run whose work fails raises the alert, with no sweep", async () => {
  const { context, webhook, runsOf } = await start();
  await context.sql`alter table ratchet.erasures add constraint never_done check (status <> 'done')`;
  await webhook([{ ...edit(1, T0), subscriptionType: "contact.privacyDeletion" }]);
  await eventually(() => runsOf("erasures")[0]?.status === "failed");
  expect(await listOpenAlerts(context)).toMatchObject([{ title: expect.stringContaining("Erasures are failing") }]);
  expect(runsOf("sweep")).toEqual([]);
});

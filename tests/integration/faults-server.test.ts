import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { signedHeaders } from "@/lib/hubspot/signature";
import { newTrial } from "../support/faults";
import { startInngest } from "../support/inngest";
import { spawnRatchet } from "../support/server";
import { TEST_ENVIRONMENT } from "../support/settings";
import { eventually, freePort } from "../support/wait";

/** Begins to post a batch. The function that it returns sends the body, and gives the reply. */
async function postSlowly({ origin, environment }, batch) {
  const [url, body] = [`${origin}/api/webhooks/hubspot`, JSON.stringify(batch)];
  const headers = { ...signedHeaders(environment.HUBSPOT_CLIENT_SECRET, url, body), expect: "100-continue" };
  const posting = request(url, { method: "POST", headers });
  await once(posting, "continue");
  return async () => {
    const [response] = await once(posting.end(body), "response");
    return { status: response.statusCode, ...(await json(response)) };
  };
}

const DRIVERS = ["local", "Inngest"];

async function begin(t, driver, seed) {
  const trial = await newTrial(t, { seed });
  const inngest = driver === "Inngest" ? await startInngest() : undefined;
  t.onTestFinished(() => inngest?.stop());
  await trial.start(inngest?.environment(await freePort()));
  await trial.begin();
  return trial;
}

test.concurrent.for(DRIVERS)("kill -9 at random points in an import loses nothing (%s)", async (driver, t) => {
  const trial = await begin(t, driver, DRIVERS.indexOf(driver));
  for (let kills = 0; kills < 3; kills++) await trial.wave(() => trial.server.kill().then(() => trial.start()));
  await trial.expectRecovery({ deliveriesMayRepeat: true });
});

test.concurrent.for(DRIVERS)("SIGTERM finishes the request and the delivery in flight (%s)", async (driver, t) => {
  const trial = await begin(t, driver);
  const { server, endpoint, sql } = trial;
  await server.settle();
  let mayAnswer = false;
  endpoint.answer = () => eventually(() => mayAnswer && 200);
  await trial.send(trial.newBatch());
  await eventually(() => endpoint.requests.length === 2);
  const batch = trial.newBatch();
  const finishPost = await postSlowly(server, batch);

  const stopping = server.stop("SIGTERM");
  await eventually(() =>
    trial.health().then(
      () => false,
      () => true,
    ),
  );
  const reply = await finishPost();
  expect(reply.status).toBe(200);
  trial.answered(reply.batchId, batch);
  mayAnswer = true;
  expect(await stopping).toBe(0);

  const claims = await sql`
      select claim from ratchet.batches union select claim from ratchet.runs union select claim from ratchet.deliveries`;
  expect(claims).toEqual([{ claim: null }]);
  await trial.start();
  await trial.expectRecovery();
});

test.concurrent("three servers that start together on an empty database migrate once and share the work", async (t) => {
  const trial = await newTrial(t, { empty: true });
  const servers = await Promise.all([1, 2, 3].map(() => trial.start({})));
  await trial.begin();

  for (let round = 0; round < 12; round++) {
    const batch = trial.newBatch();
    await Promise.all(servers.map((server, n) => trial.send(n === 1 ? batch.toReversed() : batch, server)));
  }
  await trial.expectRecovery();
});

test.concurrent("a bad setting stops the app on a host that runs Next.js itself, and is named", async (t) => {
  const environment = {
    ...TEST_ENVIRONMENT,
    DATABASE_URL: "postgres://127.0.0.1:9/unused",
    RATCHET_RETENTION_DAYS: "1",
  };
  const args = ["start", "--hostname=127.0.0.1", `--port=${await freePort()}`];
  // The last keeps Next.js from reading the project's `.env`.
  const nextEnvironment = { NEXT_TELEMETRY_DISABLED: "1", __NEXT_PROCESSED_ENV: "true" };
  const run = spawnRatchet(args, { ...environment, ...nextEnvironment }, { bin: "node_modules/next/dist/bin/next" });
  t.onTestFinished(() => run.child.kill());
  expect(await run.exited).toBe(1);
  expect(run.output).toContain("RATCHET_RETENTION_DAYS");
});

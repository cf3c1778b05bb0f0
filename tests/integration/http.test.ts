import { expect, test } from "vitest";
import { recordNewsletterTypes } from "@/lib/features/consent/email-types";
import { renderMetrics } from "@/lib/features/metrics/metrics";
import { apiOf } from "../support/api";
import { newServer } from "../support/command";
import { newContext, newDatabase } from "../support/database";
import { edit, feed, T0 } from "../support/notifications";
import { feedAndRun } from "../support/processors";

const start = async () => newServer({ DATABASE_URL: await newDatabase() });

test("a bad request gets a problem document that names the cause", async () => {
  const server = await start();
  const headers = { authorization: `bearer ${server.environment.RATCHET_API_TOKEN}` };
  const post = (body) => fetch(`${server.origin}/api/v1/replays`, { method: "POST", headers, body });
  const cases = [
    [server.call("GET", "/api/v1/batches?cursor=abc"), 400, /^cursor must be the nextCursor/],
    [server.call("GET", "/api/v1/batches/one"), 400, /^id must be a whole number/],
    [server.call("GET", "/api/v1/batches/7"), 404, /7/],
    [server.call("GET", "/api/v1/no/such/route"), 404, /openapi\.json/],
    [server.call("GET", "/api/v1/batches?onyl=failing"), 400, /^onyl is not a known field/],
    [server.call("GET", "/api/v1/portals/1/records/contact?where[email]="), 400, /^where\.email must not be blank/],
    [server.call("DELETE", "/api/v1/replays"), 405, /takes GET or POST, not DELETE/],
    [server.call("GET", "/api/webhooks/hubspot"), 405, /takes POST, not GET/],
    [post("{"), 400, /not valid JSON/],
    [post("\uFEFF{}"), 400, /^from is required\. to is required\./],
    [post(" ".repeat(10 * 2 ** 20 + 1)), 413, /10 MiB/],
  ];
  for (const [request, status, detail] of cases) {
    const response = await request;
    expect(response.headers.get("content-type")).toBe("application/problem+json");
    expect(await response.json()).toMatchObject({ status, detail: expect.stringMatching(detail) });
  }
});

test("the OpenAPI document has each route's parameters, bodies and replies", async () => {
  const { openapi, paths } = await (await start()).api("/openapi.json");
  expect(openapi).toBe("3.1.0");
  const schemaOf = (part) => part.content["application/json"].schema;
  const { requestBody, responses } = paths["/api/v1/replays"].post;
  expect(schemaOf(requestBody).properties.target.enum).toEqual(["processors", "endpoints"]);
  expect(Object.keys(responses)).toEqual(["200", "201", "default"]);
  const notification = schemaOf(paths["/api/v1/notifications"].get.responses[200]).properties.items.items;
  expect(notification.properties).toMatchObject({ id: { type: "string" }, occurredAt: { format: "date-time" } });

  const operations = Object.entries(paths).flatMap(([path, item]) =>
    Object.values(item).map((one) => ({ path, ...one })),
  );
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { path, parameters } of operations) {
    const declared = parameters.filter((one) => one.in === "path" && one.required).map(({ name }) => `{${name}}`);
    expect.soft(declared.sort(), path).toEqual((path.match(/{\w+}/g) ?? []).sort());
  }
  // A reference in a schema would be read from the document's root, where zod has not put its target.
  expect(JSON.stringify(paths)).not.toContain("$defs");
});

test("metrics count answers, outcomes and the backlog", async () => {
  const server = await start();
  const newer = edit(1, T0 + 1, "firstname", "Mira");
  await server.post([newer]);
  await server.settle();
  await server.post([newer, edit(1, T0, "firstname", "M", { attemptNumber: 2 })]);
  await server.post([], { secret: "another app's secret" });
  await server.settle();

  const lines = (await (await server.call("GET", "/api/metrics")).text()).split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      'ratchet_webhook_answer_seconds_count{status="200"} 2',
      'ratchet_webhook_answer_seconds_count{status="401"} 1',
      'ratchet_recent_items{window="5m",outcome="applied"} 1',
      'ratchet_recent_items{window="5m",outcome="stale"} 1',
      'ratchet_recent_items{window="24h",outcome="duplicate"} 1',
      'ratchet_recent_hubspot_retries{window="1h"} 1',
      'ratchet_backlog{queue="batches"} 0',
      "ratchet_backlog_age_seconds 0",
      'ratchet_open_failures{sort="runs"} 0',
      "ratchet_database_up 1",
    ]),
  );
});

test("each page has security headers, and a nonce of its own on every script", async () => {
  const { origin } = await start();
  const nonces = new Set();
  for (const path of ["/sign-in", "/sign-in", "/no-such-page"]) {
    const response = await fetch(origin + path);
    const [, nonce] = response.headers.get("content-security-policy").match(/script-src 'nonce-([^']+)'/);
    const scripts = (await response.text()).match(/<script[^>]*>/g);
    expect(scripts.filter((script) => !script.includes(`nonce="${nonce}"`))).toEqual([]);
    expect(response.headers.get("x-frame-options")).toBe("DENY");
    expect(response.headers.get("cache-control")).toContain("no-store");
    nonces.add(nonce);
  }
  expect(nonces.size).toBe(3);
});

test("a mailer's view follows a corrected newsletter id from the start", async () => {
  const context = await newContext();
  await feedAndRun(context, [edit(1, T0, "email", "a@example.test"), edit(1, T0, "hs_email_optout_5", "true")]);
  await context.sql`insert into ratchet.chores (name, due_at) values ('consent', now() + interval '5 minutes')`;
  await recordNewsletterTypes(context.db, context.settings);
  const flags = () => context.sql`select newsletter_opt_out from target_emails`.values();
  expect(await flags()).toEqual([[false]]);
  await newServer({ DATABASE_URL: context.settings.DATABASE_URL, HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID: "5" });
  expect(await flags()).toEqual([[true]]);
});

test("metrics have a series for each processor and endpoint", async () => {
  const context = await newContext({ RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true" });
  await apiOf(context).call("POST", "/endpoints", { url: "http://127.0.0.1:9/never-sent-to" });
  await feed(context, [edit(1, T0, "hs_email_optout", "true")]);
  const metrics = await renderMetrics(context);
  expect(metrics).toContain('ratchet_processor_waiting{processor="email-opt-out"} 1');
  expect(metrics).toContain('ratchet_endpoint_backlog{endpoint="1"} 1');
});

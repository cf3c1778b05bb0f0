import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { signedHeaders } from "@/lib/hubspot/signature";
import { TEST_ENVIRONMENT } from "../support/settings";

/** HubSpot keeps up to ten requests in flight for a portal. */
const CONNECTIONS = 10;

// node:http rather than fetch, which would take three times the CPU from the servers that are being timed.
const agent = new Agent({ keepAlive: true, timeout: 4000 });

async function call(url, headers, body) {
  const reply = await new Promise((resolve, reject) => {
    request(url, { agent, headers, method: body ? "POST" : "GET" }, resolve)
      .on("error", reject)
      .end(body);
  });
  const answer = await text(reply);
  if (reply.statusCode !== 200) throw new Error(`${url} answered ${reply.statusCode}: ${answer.slice(0, 200)}`);
  return answer;
}

export function post({ origin }, body) {
  const url = `${origin}/api/webhooks/hubspot`;
  return call(
    url,
    { "content-type": "application/json", ...signedHeaders(TEST_ENVIRONMENT.HUBSPOT_CLIENT_SECRET, url, body) },
    body,
  );
}

export function get({ origin }, path, headers = { authorization: `Bearer ${TEST_ENVIRONMENT.RATCHET_API_TOKEN}` }) {
  return call(origin + path, headers);
}

/** Waits for these parts of the backlog to be empty. A baseline has only some of them. */
export async function drained(server, parts = ["batches", "runs", "deliveries"]) {
  await until(async () => {
    const backlog = JSON.parse(await get(server, "/api/v1/backlog"));
    return parts.every((part) => !backlog[part]);
  });
}

/** Waits for search to catch up with the contacts. It does so seconds after an import, and would slow what is timed next. */
export async function idle({ sql }) {
  const behind = () => sql`
    select from ratchet.records left join ratchet.search_cursors as cursors using (portal_id, object_type)
    where object_type = '0-1' and records.change_number > coalesce(cursors.change_number, 0) limit 1`;
  await until(async () => (await behind()).length === 0);
}

export async function until(isTrue) {
  const deadline = Date.now() + 900_000;
  while (!(await isTrue())) {
    if (Date.now() > deadline) throw new Error(`Not true after 15 minutes: ${isTrue}`);
    await sleep(25);
  }
}

/** How many milliseconds `work` takes. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Sends traffic as HubSpot would. The rate is from the first request until `finished`; `answers` are in milliseconds. */
export async function send(server, { items, bodies }, finished = () => drained(server)) {
  await sleep(50);
  const waiting = bodies.values();
  const answers = [];
  const connection = async () => {
    for (const body of waiting) answers.push(await timed(() => post(server, body)));
  };
  const ms = await timed(() => Promise.all(Array.from({ length: CONNECTIONS }, connection)).then(finished));
  return { rate: (items.length / ms) * 1000, answers };
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

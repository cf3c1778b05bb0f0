import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { admitForm } from "@/cli/admit-form";
import { admitCall } from "@/inngest/admit";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { receiveWebhook } from "@/lib/features/intake/receive";
import { listRejections, recordRejection } from "@/lib/features/intake/rejections";
import { signedHeaders, signV3 } from "@/lib/hubspot/signature";
import { readUnverifiedBody } from "@/lib/platform/read-body";
import { newContext } from "../support/database";
import { eventually } from "../support/wait";

const URL = "http://ratchet.example.test/api/webhooks/hubspot";
const MEBIBYTE = 2 ** 20;

const request = (headers, body) =>
  new Request(URL, { method: "POST", body, duplex: "half", headers: { host: "ratchet.example.test", ...headers } });

const signedLongAgo = (secret) => ({
  "x-hubspot-request-timestamp": "1",
  "x-hubspot-signature-v3": signV3(secret, { url: URL, body: "[]", timestamp: "1" }),
});

/** A body that brings this much, and then stalls until the test ends. */
function stalled(bytes = 0) {
  return new ReadableStream({
    start(controller) {
      controller.enqueue(new Uint8Array(bytes));
      onTestFinished(() => controller.close());
    },
  });
}

test.each([
  ["unsigned", () => ({})],
  ["too-large", () => ({ ...signedHeaders("wrong", URL, ""), "content-length": String(11 * MEBIBYTE) })],
  ["timestamp", () => ({ "x-hubspot-signature-v3": "x" })],
  ["timestamp", () => ({ ...signedLongAgo("wrong"), "content-length": String(2 * MEBIBYTE) })],
])("a request that is refused as %s has none of its body read, and raises no alert", async (reason, headers) => {
  const context = await newContext();
  const refused = request(headers(), stalled());
  await expect(receiveWebhook(context, refused)).rejects.toThrow();
  expect(refused.bodyUsed).toBe(false);
  expect(await listRejections(context, 9)).toMatchObject([{ reason }]);
  await watch(context);
  expect(await listOpenAlerts(context)).toEqual([]);
});

test("an old timestamp raises the alert only if the secret signed it", async () => {
  const context = await newContext();
  async function alertsAfter(secret) {
    await expect(receiveWebhook(context, request(signedLongAgo(secret), "[]"))).rejects.toThrow("five minutes off");
    await watch(context);
    return (await listOpenAlerts(context)).map(({ kind }) => kind);
  }
  expect(await alertsAfter("wrong")).toEqual([]);
  expect(await alertsAfter(context.settings.HUBSPOT_CLIENT_SECRET)).toEqual(["signatures-rejected"]);
});

test("a flood of other rejections hides no wrong secret", async () => {
  const context = await newContext();
  const flood = ["unsigned", "too-large"];
  await Promise.all([...flood, ...flood, "secret"].map((reason) => recordRejection(context, reason, URL)));
  for (let count = 0; count < 201; count++) await Promise.all(flood.map((one) => recordRejection(context, one, URL)));
  expect(await listRejections(context, 1)).toMatchObject([{ reason: "secret" }]);
});

test("uploads that fill the room for unverified bodies give way to an ordinary batch", async () => {
  const context = await newContext();
  const refusals = [];
  for (let count = 0; count < 25; count++) {
    const upload = request(signedHeaders("wrong", URL, ""), stalled(5 * MEBIBYTE - 1000));
    receiveWebhook(context, upload).catch(({ code }) => refusals.push(code));
  }
  await eventually(() => refusals.length === 5);
  const body = `["${"x".repeat(50_000)}"]`;
  const batch = request(signedHeaders(context.settings.HUBSPOT_CLIENT_SECRET, URL, body), body);
  expect(await receiveWebhook(context, batch)).toBe("1");
  expect(refusals).toEqual(Array(6).fill("busy"));
});

test("a body that stalls is refused after ten seconds", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(vi.useRealTimers);
  const reading = readUnverifiedBody(request({}, stalled(9)), MEBIBYTE);
  vi.advanceTimersByTime(10_000);
  await expect(reading).rejects.toMatchObject({ code: "too-slow" });
});

test.each([
  ["unauthorized", () => ({ "x-inngest-signature": "x" })],
  ["unauthorized", () => ({ "x-inngest-signature": "t=1&s=00" })],
  ["too-large", () => ({ "x-inngest-signature": `t=${Date.now() / 1000}&s=00`, "content-length": "2000000" })],
])("Inngest's route refuses a call as %s on its headers (%#)", async (kind, headers) => {
  const refused = request(headers(), stalled());
  await expect(admitCall(refused, {})).rejects.toMatchObject({ kind });
  expect(refused.bodyUsed).toBe(false);
});

test("large forms that never arrive give way to a sign-in", async () => {
  const server = createServer(async (incoming, response) => {
    if (admitForm(incoming, response)) response.end(await buffer(incoming).catch(() => ""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  function declare(bytes, path = "/opt-outs?portal=1") {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    socket.write(`POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${bytes}\r\n\r\n`);
    return socket;
  }

  expect(String(await once(declare(11 * MEBIBYTE), "data"))).toMatch(/^HTTP\/1.1 413/);
  expect(String(await once(declare(2 * MEBIBYTE, "/sign-in"), "data"))).toMatch(/^HTTP\/1.1 413/);
  const sockets = Array.from({ length: 30 }, () => declare(10 * MEBIBYTE).resume());
  await eventually(() => sockets.filter(({ closed }) => closed).length === 20);
  const reply = await fetch(`http://127.0.0.1:${port}/sign-in`, { method: "POST", body: "email=ada" });
  expect(await reply.text()).toBe("email=ada");
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { signedHeaders } from "../../lib/hubspot/signature";
import { TEST_ENVIRONMENT } from "./settings";
import { eventually, freePort } from "./wait";

/** The built command: `npm run build` makes it. Tests run from the project's root. */
const RATCHET = resolve("dist/ratchet.js");

/** A test's command lives for seconds, in which compiling and collecting garbage would be a large part of its work. */
const SHORT_LIVED = [
  "--no-opt",
  "--single-threaded-gc",
  "--min-semi-space-size=32",
  "--initial-old-space-size=256",
  `--require=${resolve("tests/support/code-cache.cjs")}`,
];
const IS_TEST = Boolean(process.env.VITEST || process.env.TEST_PARALLEL_INDEX);

/** Runs the command with only these settings. `output` grows as it prints; `exited` gives its exit code. */
export function spawnRatchet(args, environment, { cwd, bin = RATCHET }) {
  const env = { PATH: process.env.PATH, ...environment };
  // The benchmark and the tests of a package or a clone run it as users do. The demo works long enough to need no help.
  const flags = IS_TEST && bin === RATCHET && args[0] !== "demo" ? SHORT_LIVED : [];
  const child = spawn(process.execPath, [...flags, bin, ...args], { cwd, env });
  const run = { child, output: "", exited: once(child, "close").then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (run.output += chunk));
  return run;
}

/**
 * Starts the production build with TEST_ENVIRONMENT and `overrides`, where `undefined` unsets a setting.
 * It runs in an empty folder unless given one, so that it finds no `.env`. The caller stops it.
 */
export async function startServer(overrides, { cwd, bin } = {}) {
  const environment = { ...TEST_ENVIRONMENT, PORT: String(await freePort()), ...overrides };
  const origin = `http://127.0.0.1:${environment.PORT}`;
  const folder = cwd ?? mkdtempSync(join(tmpdir(), "ratchet-test-server-"));
  const run = spawnRatchet(["start"], environment, { cwd: folder, bin });

  const server = {
    origin,
    environment,
    pid: run.child.pid,
    get output() {
      return run.output;
    },

    /** Posts a list of items, or the exact text, as HubSpot would. Returns the Response. */
    post(batch, { secret = environment.HUBSPOT_CLIENT_SECRET, headers } = {}) {
      const path = "/api/webhooks/hubspot";
      const body = typeof batch === "string" ? batch : JSON.stringify(batch);
      const signed = signedHeaders(secret, (environment.RATCHET_PUBLIC_URL ?? origin) + path, body);
      return fetch(origin + path, {
        method: "POST",
        body,
        headers: { "content-type": "application/json", ...signed, ...headers },
      });
    },

    /** Any request with the admin's token. Returns the Response. */
    call(method, path, body) {
      const headers = { authorization: `Bearer ${environment.RATCHET_API_TOKEN}`, "content-type": "application/json" };
      return fetch(origin + path, { method, headers, body: body && JSON.stringify(body) });
    },

    /** GETs a path under /api/v1, or POSTs `body` to it, and returns the JSON of a success. */
    async api(path, body) {
      const response = await server.call(body ? "POST" : "GET", `/api/v1${path}`, body);
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
      return response.json();
    },

    /** Waits until these parts of the backlog are empty. Asking more often would cost more than the work does. */
    settle(parts = ["batches", "runs", "deliveries"], seconds = 60) {
      const isEmpty = () => server.api("/backlog").then((backlog) => parts.every((part) => backlog[part] === 0));
      return eventually(isEmpty, seconds, 200);
    },

    /** Returns the exit code. It may be called again. */
    async stop(signal = "SIGTERM") {
      run.child.kill(signal);
      const code = await run.exited;
      if (!cwd) rmSync(folder, { recursive: true, force: true });
      return code;
    },
    kill: () => server.stop("SIGKILL"),
  };

  const isRunning = () => run.output.includes("Ratchet is running");
  await eventually(() => isRunning() || run.child.exitCode !== null, 80).catch(() => {});
  if (isRunning()) return server;
  await server.kill();
  throw new Error(`The server did not start:\n${run.output}`);
}

import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { acceptInvitation, invite } from "@/lib/features/auth/invitations";
import { signIn } from "@/lib/features/auth/session";
import { createToken } from "@/lib/features/auth/tokens";
import { newServer } from "../support/command";
import { newContext } from "../support/database";
import { edit, T0 } from "../support/notifications";
import { findActions, findInApp } from "../support/route-tree";
import { ADMIN } from "../support/syncs";
import { eventually } from "../support/wait";

// Whatever is not listed here must refuse strangers, and whatever changes anything must refuse support.
const PUBLIC_PAGES = ["/sign-in", "/join/1"];
const PUBLIC_ACTIONS = ["signInAction", "joinAction"];
const OWN_ACCOUNT_ACTIONS = ["signOutAction", "changePasswordAction"];
/** The first two check a signature instead. Health says nothing, and nor does the 404 of any other path. */
const TOKENLESS_ROUTES = ["/api/webhooks/hubspot", "/api/inngest", "/api/health", "/api/1"];
const ENVELOPE = "/api/webhooks/envelope";
/** It changes nothing. It is a POST because a list of addresses does not fit in a URL. */
const READING_POSTS = ["/api/v1/portals/40000001/consent"];

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const VALUE = "a-value-that-strangers-must-not-see";

async function start() {
  const context = await newContext();
  const server = await newServer({ DATABASE_URL: context.settings.DATABASE_URL, RATCHET_LOG_LEVEL: "error" });
  await server.post([edit(1, T0, "firstname", VALUE)]);
  await server.settle();

  const person = { email: "support@example.test", password: "correct horse battery" };
  const link = await invite(context, ADMIN, { ...person, role: "support" });
  await acceptInvitation(context, link.split("/").at(-1), person);
  const [{ name, value }] = await signIn(context, person);

  async function send(path, { redirect = "manual", ...init } = {}) {
    const response = await fetch(server.origin + path, { redirect, ...init });
    return { status: response.status, headers: response.headers, text: await response.text() };
  }
  return { context, server, send, asSupport: { cookie: `${name}=${encodeURIComponent(value)}` } };
}

test("every page checks for itself, also when it is asked for without its layout", async () => {
  const { send, asSupport } = await start();
  // What the browser sends when it moves from one console page to another.
  const tree = ["", { children: ["(console)", { children: ["elsewhere", {}] }] }];
  const navigation = { rsc: "1", "next-router-state-tree": encodeURIComponent(JSON.stringify(tree)) };
  const record = await send("/records/40000001/0-1/1", {
    redirect: "follow",
    headers: { ...navigation, ...asSupport },
  });
  expect(record.text).toContain(VALUE);
  expect(record.text).not.toContain("Sign out");

  for (const { path } of findInApp("page").filter(({ path }) => !PUBLIC_PAGES.includes(path))) {
    const whole = await send(path);
    const alone = await send(path, { redirect: "follow", headers: navigation });
    expect.soft(whole.headers.get("location") ?? "", path).toMatch(/^\/sign-in/);
    expect.soft(alone.text, path).toContain("NEXT_REDIRECT;replace;/sign-in");
    expect.soft(whole.text + alone.text, path).not.toContain(VALUE);
  }
});

test("the console reaches the database only through a role check", () => {
  const files = readdirSync("app/(console)", { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const unchecked = files.filter((file) => /runtime"|publicAction/.test(readFileSync(`app/(console)/${file}`, "utf8")));
  expect(unchecked).toEqual([]);
});

test("every action refuses strangers, and support can change nothing", async () => {
  const { send, asSupport } = await start();
  const actions = findActions().filter(({ name }) => !PUBLIC_ACTIONS.includes(name));
  expect(actions.map(({ name }) => name)).toContain("removePersonAction");

  for (const { id, name, path } of actions) {
    const call = (headers) => send(path, { method: "POST", body: "[[]]", headers: { "next-action": id, ...headers } });
    expect.soft((await call()).headers.get("x-action-redirect") ?? "", name).toMatch(/^\/sign-in/);
    if (OWN_ACCOUNT_ACTIONS.includes(name)) continue;
    expect.soft((await call(asSupport)).text, name).toContain("This needs the role admin, and yours is support.");
  }
});

test("every route refuses strangers and the wrong role, and is in the OpenAPI document", async () => {
  const { context, send, asSupport } = await start();
  const bearer = async (role) => ({
    authorization: `Bearer ${await createToken(context, ADMIN, { name: role, role })}`,
  });
  const [support, forwarder] = [await bearer("support"), await bearer("forwarder")];
  const { paths } = JSON.parse((await send("/api/v1/openapi.json", { headers: support })).text);

  for (const { file, path } of findInApp("route").filter(({ path }) => !TOKENLESS_ROUTES.includes(path))) {
    const allowed = (await send(path, { method: "OPTIONS" })).headers.get("allow") ?? METHODS;
    for (const method of METHODS.filter((method) => allowed.includes(method))) {
      const check = (value) => expect.soft(value, `${method} ${path}`);
      const status = async (headers) => (await send(path, { method, headers })).status;
      if (!path.startsWith("/api/")) {
        check((await send(path, { method })).headers.get("location") ?? "").toMatch(/^\/sign-in/);
        if (method !== "GET")
          check((await send(path, { method, headers: asSupport })).headers.get("location") ?? "").toBe("/admins-only");
        continue;
      }
      check(await status()).toBe(401);
      check(await status(asSupport)).toBe(401);
      check(await status({ authorization: "Bearer ratchet_unknown" })).toBe(401);
      check(await status(forwarder)).toBe(path === ENVELOPE ? 400 : 403);
      if (method !== "GET" && !READING_POSTS.includes(path)) check(await status(support)).toBe(403);
      const documented = `/${file}`.replace("/route.ts", "").replace(/\[(\w+)]/g, "{$1}");
      if (!path.endsWith("openapi.json")) check(paths[documented]?.[method.toLowerCase()]?.summary).toBeTruthy();
    }
  }
});

test("a page whose query fails logs a code, and neither what was searched for nor the session", async () => {
  const { context, server, send, asSupport } = await start();
  const [{ token }] = await context.sql`select token from ratchet.sessions`;
  for (const table of ["addresses", "sessions"]) {
    await context.sql.unsafe(`alter table ratchet.${table} rename to ${table}_gone`);
    const printed = server.output.length;
    expect((await send("/search?q=mira@example.test", { headers: asSupport })).status).toBe(500);
    await eventually(() =>
      /"error":"database:42P01:ratchet\.\w+".*"request failed"/.test(server.output.slice(printed)),
    );
  }
  expect(server.output).not.toContain("mira@example.test");
  expect(server.output).not.toContain(token);
});

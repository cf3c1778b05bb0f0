import { randomUUID } from "node:crypto";
import { test as base, expect } from "@playwright/test";
import postgres from "postgres";
import { ZONE_COOKIE } from "@/app/ui/zone-cookies";
import { acceptInvitation, invite } from "@/lib/features/auth/invitations";
import { startSession } from "@/lib/features/auth/session";
import { closeContext, createContext } from "@/lib/ratchet";
import { parseSettings } from "../../../lib/platform/settings";
import { startServer } from "../../support/server";

export { expect };

export const PASSWORD = "correct horse battery";
export const EMAILS = { admin: "admin@example.test", support: "support@example.test" };

/** A page lives for seconds, too few to repay optimizing its code or keeping a spare process for the next. */
const CHROMIUM_FLAGS = ["--disable-gpu", "--js-flags=--no-turbofan --no-maglev", "--renderer-process-limit=1"];

export const test = base.extend({
  /** Settings for the server, given by `test.use({ settings })`. `undefined` unsets one. */
  settings: [{}, { option: true }],

  launchOptions: [
    ({ launchOptions }, use) =>
      use({ ...launchOptions, executablePath: process.env.TEST_CHROMIUM, args: CHROMIUM_FLAGS }),
    { scope: "worker" },
  ],

  /** The production build on a database of its own: what `startServer` gives, with a `context` and its `sql`. */
  async server({ settings }, use) {
    const name = `test_${randomUUID().replaceAll("-", "")}`;
    const cluster = postgres(`${process.env.TEST_CLUSTER_URL}postgres`, { max: 1 });
    await cluster.unsafe(`create database ${name} template migrated strategy file_copy`).finally(() => cluster.end());
    const server = await startServer({
      DATABASE_URL: process.env.TEST_CLUSTER_URL + name,
      RATCHET_ADMIN_EMAIL: EMAILS.admin,
      RATCHET_ADMIN_PASSWORD: PASSWORD,
      ...settings,
    });
    const context = createContext(parseSettings(server.environment));
    await use(Object.assign(server, { context, sql: context.db.$client }));
    await Promise.all([closeContext(context), server.kill()]);
  },

  baseURL: ({ server }, use) => use(server.origin),

  /** Any test fails if its page throws, breaks the content security policy or asks another host for anything. */
  async page({ page }, use) {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => {
      if (!["127.0.0.1", "localhost"].includes(new URL(request.url()).hostname)) faults.push(request.url());
    });
    for (const method of ["goto", "reload"]) {
      const load = page[method].bind(page);
      page[method] = async (...args) => {
        const response = await load(...args);
        await untilListening(page);
        return response;
      };
    }
    await use(page);
    expect(faults).toEqual([]);
  },

  /** `await signIn("support", "/log")` leaves the cookies that the sign-in page would, and opens that page. */
  signIn: ({ context, page, server, timezoneId }, use) =>
    use(async (role = "admin", path = "/") => {
      if (role === "support") await addSupport(server.context);
      const [{ name, value }] = await startSession(server.context, { email: EMAILS[role], signedOn: false });
      const cookies = Object.entries({ [name]: value, [ZONE_COOKIE]: timezoneId });
      await context.addCookies(
        cookies.map(([name, value]) => ({ name, value: encodeURIComponent(value), url: server.origin })),
      );
      await page.goto(path);
    }),
});

/** What is typed before a page's script is listening can be lost. Next.js adds its announcer once it is. */
async function untilListening(page) {
  const isOurs = (await page.locator('script[src^="/_next/"]').count()) > 0;
  if (isOurs) await page.locator("next-route-announcer").waitFor({ state: "attached" });
}

export async function submitSignIn(page, email, password) {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in" }).click();
}

async function addSupport(context) {
  const [known] = await context.db.$client`select from ratchet.people where email = ${EMAILS.support}`;
  if (known) return;
  const link = await invite(context, { name: EMAILS.admin, role: "admin" }, { email: EMAILS.support, role: "support" });
  await acceptInvitation(context, link.split("/").at(-1), { email: EMAILS.support, password: PASSWORD });
}

/** Presses an `ActionForm`'s button that asks first, and answers yes. `scope` is a page, or a row of one. */
export async function confirm(scope, name) {
  await scope.getByRole("button", { name, exact: true }).click();
  await scope.getByRole("dialog").getByRole("button", { name, exact: true }).click();
}

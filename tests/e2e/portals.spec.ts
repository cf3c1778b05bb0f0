import { resolve } from "node:path";
import { expectAccessible } from "./support/looks";
import { expect } from "./support/test";
import { test as base } from "./support/with-hubspot";

const test = base.extend({
  settings: ({ hubspot }, use) =>
    use({ ...hubspot.oauthEnvironment, RATCHET_CONFIG: resolve("tests/e2e/support/contacts.config.ts") }),
});

async function goToConsent(page) {
  await page.goto("/portals");
  const button = page.getByRole("button", { name: "Connect a portal" });
  await expect(button).toBeEnabled();
  await button.press("Enter");
  await expect(page.getByRole("heading", { name: "Choose an account" })).toBeVisible();
  return new URL(page.url()).searchParams.get("state");
}

test("an admin connects a portal through the consent screen, and purges it", async ({ page, signIn, hubspot }) => {
  const { portal } = hubspot.addPortal(50000001);
  portal.now = () => Date.now() - 3_600_000;
  for (let n = 0; n < 42; n++) portal.create("0-1", { email: `p${n}@example.test` });
  const other = hubspot.addPortal(50000002);

  await signIn("admin");
  await goToConsent(page);
  const callback = page.waitForRequest(/\/portals\/callback\?code/);
  await page.getByRole("button", { name: "Connect account 50000001" }).click();
  await expect(page).toHaveURL("/portals/50000001");
  await expect(page.getByText("42", { exact: true })).toBeVisible();
  await expectAccessible(page, "portal");
  await page.goto((await callback).url());
  await expect(page.getByText("This answer has been used")).toBeVisible();

  await page.goto("/portals");
  await page.getByLabel("Token", { exact: true }).fill("mistyped");
  await page.getByRole("button", { name: "Save the token" }).click();
  await expect(page.getByText("HubSpot refuses that access token")).toBeVisible();
  await page.getByLabel("Token", { exact: true }).fill(` ${other.staticToken} `);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("row", { name: /50000002/ })).toContainText("Connected");
  await expectAccessible(page, "portals");
  expect(await page.content()).not.toContain(other.staticToken);

  await page.goto("/syncs?portalId=50000002");
  await expect(page.getByRole("button", { name: "Start" })).toBeVisible();

  await page.goto("/portals/50000001");
  const purge = page.getByRole("button", { name: "Purge the portal" });
  await page.getByLabel("to confirm").fill("50000002");
  await purge.click();
  await expect(page.getByText("That is not this portal's id.")).toBeVisible();
  await page.getByLabel("to confirm").fill("50000001");
  await purge.click();
  await expect(page.getByText("Its webhooks are dropped")).toBeVisible();
  await expectAccessible(page, "portal-purged");
});

test("a refusal, a wrong code and a wrong state change nothing", async ({ page, server, signIn }) => {
  await signIn("admin");
  await goToConsent(page);
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("Access was declined")).toBeVisible();
  await expectAccessible(page, "portal-declined");

  await page.goto(`/portals/callback?code=wrong&state=${await goToConsent(page)}`);
  await expect(page.getByText("HubSpot refuses the code")).toBeVisible();

  const lateState = await goToConsent(page);
  await server.sql`update ratchet.oauth_states set expires_at = now()`;
  await page.goto(`/portals/callback?code=any&state=${lateState}`);
  await expect(page.getByText("is over 30 minutes old")).toBeVisible();

  await goToConsent(page);
  const consentScreen = page.url();
  await signIn("admin");
  await page.goto(consentScreen);
  await page.getByRole("button", { name: "Connect account" }).click();
  await expect(page.getByText("not asked for in this session")).toBeVisible();
  expect(await server.sql`select from ratchet.portals`).toHaveLength(0);
});

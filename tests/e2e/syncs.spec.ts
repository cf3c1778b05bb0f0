import { ODD_REPLIES } from "../../cli/demo/fake-hubspot/server";
import { expectAccessible } from "./support/looks";
import { confirm, expect } from "./support/test";
import { test } from "./support/with-hubspot";

test("an admin backfills, sees why a record differs, and refreshes it", async ({ page, server, signIn, hubspot }) => {
  const { portal } = hubspot;
  let time = Date.now() - 3_600_000;
  portal.now = () => ++time;
  const mira = portal.create("0-1", { email: "mira@example.test", lifecyclestage: "lead" });
  await server.post(portal.outbox.take());
  await server.settle();
  for (let n = 0; n < 40; n++) portal.create("0-1", { email: `p${n}@example.test` });

  await signIn("admin", "/syncs");
  await page.getByLabel("Backfill").check();
  await page.getByLabel("Properties").fill("Email; lifecyclestage,");
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("The records are loaded.")).toBeVisible();
  await expect(page.getByText("41 of 41")).toBeVisible();

  portal.edit(mira, { lifecyclestage: "customer", phone: "555 0100" });
  await page.goto(`/records/${portal.id}/contact/${mira.id}/compare`);
  await expect(page.getByRole("region", { name: "Missed" }).last()).toContainText("customer");
  await expect(page.getByRole("region", { name: "Not subscribed" }).last()).toContainText("555 0100");
  await expectAccessible(page, "compare");
  await page.getByRole("button", { name: "Refresh from HubSpot" }).click();
  await expect(page.getByText("agree on everything")).toBeVisible();

  // A failed sync is not among the failures, so their pages speak only of replays.
  await page.goto("/syncs");
  await page.getByLabel("Properties").fill("emial,");
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("HubSpot has no property emial")).toBeVisible();
  for (const path of ["/", "/failures"]) {
    await page.goto(path);
    await expect(page.getByText("No work awaits a replay")).toBeVisible();
  }
  await page.getByRole("main").getByRole("link", { name: "Syncs" }).click();
  await expect(page.getByRole("row", { name: /emial.*Failed/ })).toBeVisible();

  hubspot.intercept = (path) => (path.endsWith("/batch/read") ? ODD_REPLIES.dailyLimit : undefined);
  await page.goto("/syncs");
  await page.getByLabel("Reconcile every record").check();
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("daily limit")).toBeVisible();
  await expectAccessible(page, "sync");
  await confirm(page, "Cancel the sync");
  await expect(page.getByText("It was cancelled.")).toBeVisible();
  await server.sql`update ratchet.syncs set scheduled = true where kind = 'backfill'`;
  await page.goto("/syncs");
  await expect(page.getByRole("row", { name: "Automatic backfill Contact" })).toBeVisible();
  await expectAccessible(page, "syncs");
});

test("a contact that HubSpot no longer has is listed under Privacy", async ({ page, server, signIn, hubspot }) => {
  const { portal } = hubspot;
  portal.now = () => Date.now() - 3_600_000;
  const mira = portal.create("0-1", { email: "mira@example.test" });
  await server.post(portal.outbox.take());
  await server.settle();
  portal.erase(mira);

  await signIn("admin", "/syncs");
  for (const _ of [1, 2]) {
    await page.goto("/syncs");
    await page.getByLabel("Reconcile every record").check();
    await page.getByRole("button", { name: "Start" }).click();
    await expect(page.getByText("Ended")).toBeVisible();
  }
  await page.goto("/privacy");
  await expect(page.getByRole("region", { name: "May have been erased in HubSpot" }).first()).toContainText(
    `${mira.id}`,
  );
  await expectAccessible(page, "privacy-missing");
});

import { writeFileSync } from "node:fs";
import { startFakeHubSpot } from "../../cli/demo/fake-hubspot/server";
import { expectAccessible } from "./support/looks";
import { test as base, expect } from "./support/test";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  async hubspot({}, use) {
    const hubspot = await startFakeHubSpot(undefined, 10_000);
    hubspot.portal.traits.set("plan", { type: "enumeration", options: { free: "Free", pro: "Pro" } });
    hubspot.portal.create("0-1", { email: "mira@example.test", plan: "free", note: "old" }, 7);
    await use(hubspot);
    await hubspot.close();
  },
  settings({ hubspot }, use, info) {
    const RATCHET_CONFIG = info.outputPath("ratchet.config.ts");
    const contact = { properties: ["email", "plan", "note"], writable: ["plan", "note"] };
    writeFileSync(RATCHET_CONFIG, `export default ${JSON.stringify({ objects: { contact } })};`);
    return use({ ...hubspot.environment, RATCHET_CONFIG });
  },
});

test("a record's timeline shows its writes, and an endpoint can leave their echoes out", async ({
  page,
  server,
  signIn,
  hubspot: { portal },
}) => {
  await server.post(portal.outbox.take());
  await server.settle();
  await server.sql`select hubspot.write(${portal.id}, 'contact', 7, '{"plan": "pro"}')`;
  await server.settle(["writes"]);
  const properties = { plan: "<b>gold</b>", note: null };
  await server.call("PATCH", `/api/v1/portals/${portal.id}/records/contact/7`, { properties });
  await server.settle(["writes"]);

  await expect.poll(() => server.sql`select from ratchet.definitions where name = 'plan' and listed`).toHaveLength(1);
  await signIn("admin", "/failures");
  await expect(page.getByText("<b>gold</b> was not one of the allowed options")).toBeVisible();
  await page.goto(`/records/${portal.id}/contact/7`);
  await expect(page.getByRole("list", { name: "Writes to HubSpot" }).getByRole("listitem")).toHaveText([
    /Clear note Done.*<b>gold<\/b>.*Failed.*not one of the allowed options.*asked for through the API by RATCHET_API_TOKEN/,
    /plan to “Pro”.*Done.*asked for by the database role/,
  ]);
  await expectAccessible(page, "writes");

  await page.goto("/setup");
  await expect(page.getByText("crm.objects.contacts.write").first()).toBeVisible();

  const { id } = await server.api("/endpoints", { url: "https://example.test/" });
  await page.goto(`/endpoints/${id}/settings`);
  await page.getByLabel("Leave out echoes").check();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Left out", { exact: true })).toBeVisible();
  expect((await server.api(`/endpoints/${id}`)).filter.echo).toBe(false);
});

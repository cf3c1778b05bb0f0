import { edit, edits, PORTAL, T0 } from "../support/notifications";
import { expectAccessible } from "./support/looks";
import { expect, test } from "./support/test";

const rowsOf = (page) => page.getByRole("region", { name: "Records" }).locator("tbody tr");

test("support finds anything, however it is typed or pasted", async ({ page, server, signIn }) => {
  await server.post([
    ...edits("contact", 310000000001, { firstname: "Mira", lastname: "Hölt", email: "mira@example.test" }),
    edit(310000000001, T0, "hs_additional_emails", "m.holt@home.test"),
    ...edits("company", 2, { name: "Birch Foods", domain: "birch.test" }, { portalId: 7 }),
    ...edits("deal", 3, { dealname: "Renewal 2027" }),
    ...edits("ticket", 4, { subject: "Wrong invoice" }),
  ]);
  await server.settle(["batches"]);
  await signIn("support", "/log");
  for (const [name, ...searches] of [
    ["Mira Hölt", "holt MIR", "“mira@example.test”", "Mira Holt (mira@example.test)", "Email: mira@example.test?"],
    ["Renewal 2027", "renewal 2027"],
    ["Mira Hölt", "Record ID 310000000001", "m.holt@home.test"],
    ["Wrong invoice", "invoice"],
    ["Birch Foods", "foods", "https://www.birch.test/about"],
  ]) {
    for (const typed of searches) {
      await page.getByRole("searchbox").fill(typed);
      await page.keyboard.press("Enter");
      await page.waitForURL((url) => url.searchParams.get("q") === typed);
      await expect(rowsOf(page).getByRole("link"), typed).toHaveText([name]);
    }
  }
  await expectAccessible(page, "search-company");

  await page.goto(`/search?q=birch&portalId=${PORTAL}`);
  await expect(page.getByText(`Nothing was found for “birch” in portal ${PORTAL}`)).toBeVisible();
  await page.getByRole("link", { name: "Search every portal" }).click();
  await expect(rowsOf(page).getByRole("link")).toHaveText(["Birch Foods"]);

  await page.goto("/search?q=555 0100 x2");
  await expect(page.getByRole("link", { name: "filter the records" })).toHaveAttribute("href", "/records");

  for (const [typed, name] of [
    [`https://app.hubspot.com/contacts/${PORTAL}/record/0-3/3/`, "Renewal 2027"],
    ["#310,000,000,001", "Mira Hölt"],
  ]) {
    await page.goto(`/log?${new URLSearchParams({ objectId: typed })}`);
    await expect(page.locator("main tbody tr").first(), typed).toContainText(name);
    await expect(page.locator("main tbody tr").filter({ hasNotText: name })).toHaveCount(0);
  }
});

test("a search that is behind says so, and not that nothing was found", async ({ page, server, signIn }) => {
  await signIn("support");
  await server.sql.begin(async (tx) => {
    await tx`select pg_advisory_xact_lock(hashtextextended('ratchet search terms', 0))`;
    await server.post(edits("contact", 1, { firstname: "Mira" }));
    await server.settle(["batches"]);
    await page.goto("/search?q=mira");
    await expect(page.getByText("Search is catching up")).toBeVisible();
    await expect(page.getByText("Nothing was found")).toBeHidden();
    await expectAccessible(page, "search-behind");
  });
  await expect(page.getByRole("link", { name: "Mira" })).toBeVisible();
  await expect(page.getByText("Search is catching up")).toBeHidden();
});

test("records are listed by type, in HubSpot's words, filtered and paged", async ({ page, server, signIn }) => {
  await server.sql`insert into ratchet.stages values (${PORTAL}, '0-3', 'default', 'Sales', 'closedwon', 'Closed won', 1, true)`;
  const deal = (id) => ({ dealname: `Deal no. ${id}`, dealstage: id % 30 ? "new" : "closedwon", closedate: T0 });
  await server.post([
    edit(1, T0, "email", "mira@example.test"),
    ...Array.from({ length: 60 }, (_, place) => edits("deal", place + 1, deal(place + 1))).flat(),
  ]);
  await server.settle(["batches"]);
  await signIn("support");
  await page.getByRole("link", { name: "Records" }).click();
  await expect(rowsOf(page)).toContainText(["mira@example.test"]);

  await page.getByRole("link", { name: "Deal", exact: true }).click();
  await expect(rowsOf(page)).toHaveCount(50);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(rowsOf(page)).toHaveCount(10);

  await page.getByRole("combobox", { name: "Deal stage" }).fill("won");
  await page.getByRole("option", { name: "Closed won" }).click();
  await page.keyboard.press("Enter");
  await expect(rowsOf(page)).toHaveText([/Deal no. 30Closed won21 Sept? 2026/, /Deal no. 60/]);
  await expectAccessible(page, "records");

  await page.getByRole("combobox", { name: "Property" }).fill("dealname");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Give both a property and its value")).toBeVisible();
  await page.getByRole("combobox", { name: "Is", exact: true }).fill("Deal no. 1");
  await page.keyboard.press("Enter");
  await expect(page.getByText("No record matches")).toBeVisible();
  await page.getByRole("link", { name: "Clear" }).click();
  await expect(rowsOf(page)).toHaveCount(50);
});

test("a filter goes on looking through a long list by itself", async ({ page, server, signIn }) => {
  await server.sql`insert into ratchet.records (object_id, portal_id, object_type)
    select generate_series(1, 60000), ${PORTAL}, '0-7'`;
  await server.post(edits("product", 300_000, { name: "Last", price: "5" }));
  await server.settle(["batches"]);
  await signIn("support");
  await page.goto("/records?objectType=product&property=price&value=5");
  await expect(page.getByRole("link", { name: "Last" })).toBeVisible();
});

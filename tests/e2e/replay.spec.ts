import { edit, PORTAL, T0 } from "../support/notifications";
import { startReceiver } from "../support/receiver";
import { expectAccessible } from "./support/looks";
import { confirm, EMAILS, expect, test } from "./support/test";

const optOuts = (count) =>
  Array.from({ length: count }, (_, index) => [
    edit(index + 1, T0, "email", `p${index + 1}@example.test`),
    edit(index + 1, T0 + 1, "hs_email_optout_44467216", "true", { changeSource: "IMPORT" }),
  ]).flat();

test("an admin who has mended a processor runs again what failed in last night's import", async ({
  server,
  page,
  signIn,
}) => {
  const mayEmail = async () => (await server.api(`/portals/${PORTAL}/consent/p7@example.test`)).mayEmail;
  await server.sql`alter table ratchet.runs add constraint broken check (status <> 'done' or notification_id % 1000000 >= 24)`;
  await server.post(optOuts(30));
  await expect.poll(async () => (await server.api("/failures/runs")).items.length).toBe(12);
  expect(await mayEmail()).toBe(false);
  // As if the night's retries had run out.
  await server.sql`update ratchet.runs set status = 'failed', claim = null where failures > 0`;

  await signIn("admin", "/failures");
  await expect(page.getByRole("row", { name: /A write broke a constraint.* 12 .*Out of retries/ })).toBeVisible();
  await expectAccessible(page, "failures");
  await page.getByRole("link", { name: "Runs of newsletter-opt-out" }).click();
  await page.locator("summary", { hasText: "attempt" }).first().click();
  await expect(page.getByText(/^Attempt 1,/).first()).toBeVisible();
  await expectAccessible(page, "failure-group");

  await server.sql`alter table ratchet.runs drop constraint broken`;
  await page.getByRole("button", { name: "Replay", exact: true }).first().click();
  await expect(page.getByText("It has finished, and nothing failed.")).toBeVisible();
  expect((await server.api("/failures/runs")).items).toHaveLength(11);

  await page.goto("/replays");
  await page.getByLabel("Change source").fill(" import ");
  await page.getByRole("button", { name: "Count" }).click();
  await expect(page.getByText("11 notifications for the processors")).toBeVisible();
  await expect(page.getByText(/Only source import/i)).toBeVisible();
  await expectAccessible(page, "replays");
  await page.getByRole("button", { name: "Start the replay" }).dblclick();
  await expect(page.getByText("11 of 11")).toBeVisible();
  await expect(page.getByText("It has finished, and nothing failed.")).toBeVisible();
  await expectAccessible(page, "replay-done");

  expect((await server.api("/replays")).items.map(({ startedBy }) => startedBy)).toEqual([EMAILS.admin, EMAILS.admin]);
  await page.goto("/failures");
  await expect(page.getByText("No work awaits a replay")).toBeVisible();
  await expectAccessible(page, "failures-empty");
});

test("a replay waits for a paused processor and can be cancelled, but not by support", async ({
  server,
  page,
  signIn,
}) => {
  await server.post([...optOuts(3), edit(99, T0, "hs_email_optout", "true")]);
  await signIn("admin", "/processors");
  await expect(page.getByRole("link", { name: "Contact 99" })).toBeVisible();
  await confirm(page.locator("section", { has: page.getByRole("heading", { name: "newsletter-opt-out" }) }), "Pause");
  await expect(page.getByRole("button", { name: "Resume" })).toBeVisible();
  await expectAccessible(page, "processors");

  await page.goto("/replays?from=2030-01-02&to=2030-01-01&only=all");
  await expect(page.getByText("must be later than the start")).toBeVisible();
  await page.goto("/replays?from=2020-01-01&to=2100-01-01&only=all&target=processors:newsletter-opt-out");
  await expect(page.getByText("3 notifications for newsletter-opt-out")).toBeVisible();
  await page.getByRole("button", { name: "Start the replay" }).click();
  await expect(page.getByText("0 of 3")).toBeVisible();
  await expectAccessible(page, "replay-running");

  await signIn("support", "/replays/1");
  await expect(page.getByText("0 of 3")).toBeVisible();
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);

  await signIn("admin", "/replays/1");
  await confirm(page, "Cancel the replay");
  await expect(page.getByText("What had not been tried is as it was before.")).toBeVisible();
  await page.goto("/replays");
  await expect(
    page.getByRole("row", { name: /Everything, to newsletter-opt-out Received .*2020.* to .*2100/ }),
  ).toBeVisible();
});

test.describe("with an endpoint", () => {
  test.use({ settings: { RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true" } });

  test("its Replay… finds a delivery that ran out of retries weeks ago", async ({ server, page, signIn }) => {
    const receiver = await startReceiver(() => 500);
    const { id } = await server.api("/endpoints", { url: receiver.url });
    await server.post([edit(1, T0, "stage", "lead")]);
    const giveUp = () => server.sql`update ratchet.deliveries set status = 'failed' where failures > 0 returning id`;
    await expect.poll(giveUp).toHaveLength(1);
    await server.sql`update ratchet.notifications set received_at = received_at - interval '20 days'`;
    receiver.close();

    await signIn("admin", `/endpoints/${id}`);
    await page.getByRole("link", { name: "Replay…" }).click();
    await page.getByRole("button", { name: "Count" }).click();
    await expect(page.getByText(`1 notification for endpoint ${id}`)).toBeVisible();
  });
});

import { resolve } from "node:path";
import { edit, item, PORTAL, T0 } from "../support/notifications";
import { expectAccessible } from "./support/looks";
import { expect, test } from "./support/test";

test.use({ settings: { RATCHET_CONFIG: resolve("tests/e2e/support/two-processors.config.ts") } });

const DAY_MS = 86_400_000;
const contactPath = (id) => `/records/${PORTAL}/contact/${id}`;
const card = (page, name) => page.locator("section", { has: page.getByRole("heading", { name, exact: true }) });

async function send(server, ...items) {
  await server.post(items);
  await server.settle();
}

test("an opt-out shows while it waits for an address, and after a merge that made a new id", async ({
  page,
  server,
  signIn,
}) => {
  await send(server, edit(1, T0, "email", "old@example.test"), edit(1, T0 + 1, "email", ""));
  await send(server, edit(1, T0 + 60_000, "hs_email_optout", "true"));
  await signIn("support", contactPath(1));
  const consent = card(page, "Consent");
  await expect(consent.getByRole("listitem")).toHaveText([/not known yet.*Opted out.*All email/, "old@example.test"]);

  await send(
    server,
    edit(2, T0, "email", "ada@example.test"),
    edit(3, T0, "email", "bo@example.test"),
    edit(3, T0, "hs_email_optout", "true"),
  );
  await send(
    server,
    item("contact.merge", 2, T0 + DAY_MS, { primaryObjectId: 2, mergedObjectIds: [3], newObjectId: 4 }),
  );
  await page.goto(contactPath(4));
  await expect(consent.getByRole("listitem").filter({ hasText: "bo@" })).toHaveText(/Opted out.*Contact 3/);
  await expect(consent.getByRole("listitem").filter({ hasText: "ada@" })).toHaveText(/No opt-out.*Contact 2/);
  await expect(page.getByRole("link", { name: "Merged 2, 3 into 4" })).toBeVisible();
  await expectAccessible(page, "record-merged");
});

test("a contact is never green while its opt-out is failing or unread", async ({ page, server, signIn }) => {
  const optOut = (id, more) => edit(id, T0 + 1, "hs_email_optout", "true", more);
  await send(server, ...[1, 2, 3, 4, 5].map((id) => edit(id, T0, "email", `p${id}@example.test`)));
  await server.sql`alter table ratchet.runs add check (status not in ('done', 'skipped'))`;
  await server.sql`alter table ratchet.notifications add check (object_id <> 2) not valid`;
  await server.post([optOut(1), optOut(2), optOut(3, { occurredAt: "yesterday" })]);
  await server.post([edit(4, "yesterday", "phone", "1")]);
  await expect.poll(() => server.sql`select from ratchet.runs where failures > 0`).toHaveLength(1);
  await expect.poll(() => server.sql`select from ratchet.faulty_items`).toHaveLength(3);
  await signIn("support");

  async function expectConsent(id, badge) {
    for (const path of [`/opt-outs?email=p${id}@example.test`, contactPath(id)]) {
      await page.goto(path);
      await expect(page.locator(".badge", { hasText: /opt|known/i }), path).toHaveText([badge]);
      await expect(page.getByText("so it counts as an opt-out")).toHaveCount(badge === "May have opted out" ? 1 : 0);
    }
  }
  await expectConsent(1, "Opted out");
  for (const [id, badge] of [
    [2, "Opted out"],
    [3, "May have opted out"],
  ]) {
    await expectConsent(id, badge);
    await expect(page.getByText("A change may be missing here")).toBeVisible();
    await expect(page.getByRole("link", { name: "Batch 2" })).toBeVisible();
  }
  await expectAccessible(page, "record-left-out");
  await expectConsent(5, "No opt-out");
  await expectConsent(4, "None known yet");
  await expect(page.getByText("A change may be missing here")).toBeVisible();

  await server.sql`insert into ratchet.batches (source, headers, body, received_at, due_at)
    values ('hubspot', '{}', '[]', now() - interval '1 minute', now() + interval '1 day')`;
  await expectConsent(5, "None known yet");
});

test("a duplicate that arrives last is pointed out, and a record shows as it was", async ({ page, server, signIn }) => {
  const [lead, customer] = [edit(1, T0, "lifecyclestage", "Lead"), edit(1, T0 + DAY_MS, "lifecyclestage", "Customer")];
  for (const change of [lead, customer, lead]) await send(server, change);
  await signIn("support", contactPath(1));
  await expect(page.getByText("an app that takes changes as they arrive now has Lead")).toBeVisible();
  await send(server, customer);
  await page.reload();
  await expect(page.getByText("arrived last")).toHaveCount(0);

  // T0 is 16:00 in Berlin, the browser's zone.
  const values = card(page, "Values");
  await values.getByText("As it was on").click();
  for (const [time, value] of [
    ["2026-09-21T15:59", "None are known."],
    ["2026-09-22T16:00", "Customer"],
    ["2026-09-21T16:00", "Lead"],
  ]) {
    await page.getByLabel("Date and time (Europe/Berlin)").fill(time);
    await page.keyboard.press("Enter");
    await expect(values.getByText(value, { exact: true })).toBeVisible();
    await expect(values).toContainText("back to 21 Sept 2026, 16:00:00");
  }
  await expectAccessible(page, "record-as-it-was");
});

test("each of a notification's runs shows by itself", async ({ page, server, signIn }) => {
  await server.post([item("contact.creation", 1, T0)]);
  const tried = async () =>
    (await server.sql`select processor, status, failures > 0 as failed, note from ratchet.runs order by 1`).map(
      (run) => ({ ...run }),
    );
  await expect.poll(tried).toMatchObject([{ failed: true }, { failed: true }, { status: "done" }]);
  await signIn("support", contactPath(1));
  await expect(page.getByRole("link", { name: /^Processor .* Retrying/ })).toHaveCount(2);
  await page.getByRole("link", { name: "Processor scoring" }).click();
  await expect(card(page, "Processor welcome")).toContainText("No error");
  for (const name of ["billing", "scoring"])
    await expect(card(page, `Processor ${name}`)).toContainText(`${name} is down`);
  await expectAccessible(page, "notification-runs");
});

test("a processor's failure shows the user's own file and line", async ({ page, server, signIn }) => {
  await server.post([item("contact.creation", 1, T0)]);
  await expect.poll(async () => (await server.api("/failures")).items.length).toBe(2);
  await signIn("support", "/failures");
  await page.getByRole("link", { name: "Runs of billing" }).click();
  await expect(page.getByText("Contact 1: Created")).toBeVisible();
  await page.locator("summary", { hasText: "attempt" }).first().click();
  await expect(page.getByText(/^at \S*two-processors\.config\.ts:15:17/).first()).toBeVisible();
});

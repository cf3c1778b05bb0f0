import { drain, edit, PORTAL, T0 } from "../support/notifications";
import { expectAccessible } from "./support/looks";
import { confirm, expect, test } from "./support/test";

const OTHER = "40000002";
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** Takes a batch through step 1 as if it had arrived a while ago. */
async function arrived({ context, sql }, ago, items, source = "hubspot") {
  const [{ id }] = await sql`insert into ratchet.batches (source, headers, body, received_at)
    values (${source}, '{}', ${Buffer.from(JSON.stringify(items))}, ${new Date(Date.now() - ago).toISOString()})
    returning id`;
  await drain(context, "batches");
  // The server's own sweep may have taken it first, and the next batch must not overtake it.
  await expect.poll(() => sql`select from ratchet.batches where id = ${id} and status = 'done'`).toHaveLength(1);
}

/** At each age, both portals send 2 applied, 1 stale, 2 duplicates and 1 unreadable item, of which 3 are retries. */
async function seed(server) {
  const ages = [
    MINUTE,
    HOUR - 5 * MINUTE,
    HOUR + 2 * MINUTE,
    DAY - 5 * MINUTE,
    DAY + 2 * MINUTE,
    7 * DAY - 5 * MINUTE,
    8 * DAY,
  ];
  for (const [index, ago] of ages.reverse().entries()) {
    for (const portalId of [PORTAL, OTHER]) {
      const change = (at, name, more) => edit(index + 1, T0 + at, name, String(at), { portalId, ...more });
      const retry = { attemptNumber: 2 };
      await arrived(server, ago, [change(1, "a"), change(1, "b", retry), change(1, "a")]);
      await arrived(server, ago, [change(0, "a"), change(1, "a", retry), { portalId, ...retry }]);
    }
  }
  // Work that is not due for a day: in each portal a waiting run and two that failed, and one batch that is unread.
  await server.sql`
    insert into ratchet.runs (notification_id, processor, portal_id, due_at, status, failures, cause, attempts)
    select id, 'email-opt-out', portal_id, now() + interval '1 day', (array['pending', 'pending', 'failed'])[place]::ratchet.work_status,
      place - 1, 'Error', jsonb_build_array(jsonb_build_object('at', '2026-01-01T00:00:00Z', 'ms', 1, 'error', '{"code": "Error", "message": "No"}'::jsonb))
    from (select *, row_number() over (partition by portal_id order by id) as place from ratchet.notifications) as logged
    where place <= 3`;
  await server.sql`insert into ratchet.batches (source, headers, body, due_at) values ('hubspot', '{}', '[]', now() + interval '1 day')`;
}

const rowsOf = (page) => page.locator("main tbody tr");

/** Follows a link to the end of its list, as the server renders it. A group of failures stands for as many rows as it counts. */
async function countRows(page, href) {
  const { count, older } = await page.evaluate(async (href) => {
    const response = await fetch(href);
    const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main:has(h1)");
    const isGrouped = new URL(response.url).pathname === "/failures";
    const rows = [...main.querySelectorAll("tbody tr")];
    return {
      count: rows.reduce((sum, row) => sum + (isGrouped ? Number(row.cells[1].textContent) : 1), 0),
      older: [...main.querySelectorAll("a")].find((link) => link.textContent.includes("Older"))?.href,
    };
  }, href);
  return older ? count + (await countRows(page, older)) : count;
}

test("every figure on the overview leads to as many rows, in each period and portal", async ({
  page,
  server,
  signIn,
}) => {
  await seed(server);
  await signIn("support");
  for (const [period, ages] of Object.entries({ hour: 2, day: 4, week: 6 })) {
    for (const [narrowing, portals] of [
      ["", 2],
      [`&portalId=${OTHER}`, 1],
    ]) {
      await page.goto(`/?period=${period}${narrowing}`);
      const links = await page
        .getByRole("region", { name: /^(Figures|Totals)$/ })
        .getByRole("link")
        .evaluateAll((all) => all.map((link) => [link.textContent.replace(/(?<=[a-z])(?=\d)/, " ").trim(), link.href]));
      const sets = ages * portals;
      expect(links.map(([text]) => text)).toEqual([
        ...[`Notifications ${3 * sets}`, `HubSpot's retries ${3 * sets}`, `Unreadable items ${sets}`],
        ...["Backlog 1 batch", `${2 * portals} runs`, `Open failures ${2 * portals}`],
        ...[`Applied ${2 * sets}`, `Stale ${sets}`, `Duplicate ${2 * sets}`],
      ]);
      // The oldest parts of the chart, where the period begins.
      const parts = await page
        .locator("a[style][title]")
        .evaluateAll((all) => all.slice(0, 3).map((link) => [link.title.split("\n")[1], link.href]));
      expect(parts).toHaveLength(3);
      for (const [text, href] of [...links, ...parts]) {
        expect.soft(await countRows(page, href), `${text}: ${href}`).toBe(Number(/\d+/.exec(text)));
      }
    }
  }

  await page.goto("/?period=hour");
  await expectAccessible(page, "overview-figures");
  await page.getByRole("link", { name: "Duplicate 8" }).click();
  await expect(rowsOf(page).filter({ hasText: /first came in batch.*Duplicate/ })).toHaveCount(8);
  await page.getByRole("link", { name: "HubSpot's retries" }).click();
  await expect(rowsOf(page).filter({ hasText: "HubSpot's retry 2" })).toHaveCount(12);
  await expectAccessible(page, "items");

  await server.sql`insert into ratchet.syncs (portal_id, kind, status, drift, created_at, finished_at)
    values (${PORTAL}, 'reconcile', 'done', 1, now() - interval '1 hour', now())`;
  const repair = (id) => edit(id, T0, "a", "1", { changeSource: "RATCHET_REPAIR" });
  await arrived(server, 2 * HOUR, [repair(50)], "repair");
  await arrived(server, MINUTE, [repair(51), repair(52)], "repair");
  await page.goto("/");
  expect(await countRows(page, await page.getByRole("link", { name: "2 changes" }).getAttribute("href"))).toBe(2);
});

test("unreadable items stay in view, and their retries count", async ({ page, server, signIn }) => {
  await arrived(server, 2 * HOUR, [{ objectId: "x", attemptNumber: 3 }]);
  await signIn("support");
  await expect(page.getByRole("link", { name: "HubSpot's retries 1" })).toBeVisible();
  await page.getByRole("link", { name: "Unreadable items 1" }).click();
  await expect(rowsOf(page)).toHaveText([/Portal unknown.*subscriptionType is missing/]);
  await page.getByRole("link", { name: "Batch 1, item 1" }).click();
  await expect(page.getByText("HubSpot's retry 3")).toBeVisible();

  for (const [path, link] of [
    ["/?period=hour", "There are earlier ones"],
    ["/failures", "1 item"],
  ]) {
    await page.goto(path);
    await page.getByRole("link", { name: link }).click();
    await expect(rowsOf(page)).toHaveText([/Unreadable/]);
  }
});

test("the chosen portal goes from page to page, and stays in view", async ({ page, server, signIn }) => {
  const portals = page.getByLabel("Narrow to a portal");
  await arrived(server, 0, [edit(99, T0, "a", "1")]);
  await signIn("admin");
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await expect(portals).toHaveCount(0);

  await seed(server);
  await server.sql`insert into ratchet.portals (id) select generate_series(50000001, 50000198)`;
  await page.reload();
  await portals.pressSequentially(OTHER);
  await expect(page).toHaveURL(`/?portalId=${OTHER}`);
  await expectAccessible(page, "narrowed");

  const menu = page.getByRole("navigation", { name: "Main" });
  for (const name of await menu.getByRole("link").allTextContents()) {
    const link = menu.getByRole("link", { name, exact: true });
    await link.click();
    await expect(link).toHaveAttribute("aria-current", "page");
    await expect(page).toHaveURL(new RegExp(`portalId=${OTHER}`));
    const isWhole = ["People and tokens", "Audit log"].includes(name);
    await expect
      .soft(page.locator("main header").first(), name)
      .toContainText(isWhole ? "about the whole installation" : `Narrowed to portal ${OTHER}`);
    await expect.soft(page.locator(`main a[href*="/${PORTAL}/"]`), name).toHaveCount(0);
  }

  // A replay from a narrowed page leaves the other portal's work alone.
  await menu.getByRole("link", { name: "Failures" }).click();
  await confirm(page, "Replay");
  await expect(page).toHaveURL(`/replays/1?portalId=${OTHER}`);
  await expect(page.getByText("2 of 2")).toBeVisible();
  expect(await server.sql`select from ratchet.runs where portal_id = ${PORTAL} and failures > 0`).toHaveLength(2);
  await menu.getByRole("link", { name: "Replays" }).click();
  await page.getByLabel("Replay", { exact: true }).selectOption("All");
  await page.getByRole("button", { name: "Count" }).click();
  await expect(page.getByText(/Nothing to replay|notifications? for/)).toBeVisible();
  await expect(page.getByLabel("Portal", { exact: true })).toHaveValue(OTHER);

  await page.setViewportSize({ width: 390, height: 844 });
  await page.goto(`/log?portalId=${OTHER}&outcome=applied`);
  await expect(page.getByText("1 on", { exact: true })).toBeInViewport();
  await rowsOf(page).last().scrollIntoViewIfNeeded();
  await expect(portals).toBeInViewport();
  await expectAccessible(page, "narrowed-log");
  await portals.selectOption("All portals");
  await expect(page).toHaveURL("/log?outcome=applied");
});

test.describe("in New York", () => {
  test.use({ timezoneId: "America/New_York" });

  test("a time range stays the same range when the zone changes", async ({ page, server, signIn }) => {
    const [from, to] = [page.getByLabel(/^From \(/), page.getByLabel(/^To \(/)];
    await arrived(server, Date.now() - Date.parse("2026-12-01T13:10:00Z"), [edit(1, T0, "a", "1")]);
    await signIn("admin");
    for (const [path, submit] of [
      ["/replays", "Count"],
      ["/batches/items", "Filter"],
      ["/log", "Filter"],
    ]) {
      await page.goto(path);
      await page.getByLabel("From (America/New York)").fill("2026-12-01T08:00");
      await to.fill("2026-12-01T08:20");
      await page.getByRole("button", { name: submit, exact: true }).click();
      await expect(page).toHaveURL(/T08%3A20/);
      await page.getByRole("button", { name: "Show UTC" }).click();
      await expect(from).toHaveValue("2026-12-01T13:00");
      await page.getByRole("button", { name: submit, exact: true }).click();
      await expect(page).toHaveURL(/T13%3A00.*T13%3A20.*zone=UTC/);

      // So does a time that has been typed and not yet sent.
      await to.fill("2026-12-01T14:00");
      await page.getByRole("button", { name: "Show my zone" }).click();
      await expect(to).toHaveValue("2026-12-01T09:00");
    }
    await expect(rowsOf(page)).toHaveCount(1);

    // The clocks show 01:30 twice that night, and this is the second time.
    await page.goto("/log?from=2026-11-01T06:30:00Z");
    await page.getByRole("button", { name: "Filter", exact: true }).click();
    await expect(page).toHaveURL(/from=2026-11-01T06%3A30.*zone=America/);
  });
});

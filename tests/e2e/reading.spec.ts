import { readFile } from "node:fs/promises";
import { edit, PORTAL, T0 } from "../support/notifications";
import { expectAccessible } from "./support/looks";
import { expect, test } from "./support/test";

const MARKUP = `<img src=x onerror="document.title='run'">`;

test("from an empty overview to a batch, the log and its export", async ({ page, server, signIn }) => {
  await signIn("admin");
  for (const [path, name] of [
    ["/batches", "batches"],
    ["/log", "log"],
    ["/", "overview"],
  ]) {
    await page.goto(path);
    await expect(page.getByRole("link", { name: "Connect HubSpot" })).toBeVisible();
    await expectAccessible(page, `${name}-empty`);
  }

  const newer = edit(1, T0 + 1000, "note", MARKUP);
  await server.post([newer], { headers: { "x-note": MARKUP } });
  await server.post([{ ...newer, attemptNumber: 1 }, edit(1, T0, "note", "=1+1"), { objectId: "x" }]);
  await expect(page.getByRole("link", { name: "HubSpot's retries 1" })).toBeVisible();
  await expectAccessible(page, "overview");

  await page.getByRole("link", { name: "HubSpot's retries 1" }).click();
  await expect(page.getByRole("row", { name: /Duplicate HubSpot's retry 1/ })).toBeVisible();
  await page.goto("/batches?only=retried");
  await expect(page.getByRole("row", { name: /Done/ }).getByRole("cell")).toHaveText([
    ...["2", /Done.*1 unreadable.*retry 1/, /CES?T/, "HubSpot", "3", "1", "1"],
  ]);
  await expectAccessible(page, "batches");
  await page.getByRole("link", { name: "2", exact: true }).click();
  await expect(page.getByRole("region", { name: "Items" }).getByRole("row")).toHaveText([
    ...[
      /Outcome/,
      /first came in batch 1/,
      /Ignored: a newer value, <img/,
      /Could not be read: subscriptionType is missing/,
    ],
  ]);
  await expect(page.getByRole("button", { name: "Replay" })).toBeVisible();
  await expectAccessible(page, "batch");
  await page.goto("/batches/1");
  await expect(page.getByText(`x-note: ${MARKUP}`)).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);

  // T0 is 16:00 in Berlin, the browser's zone.
  await page.goto("/log");
  await expectAccessible(page, "log");
  await page.getByLabel("From (Europe/Berlin)").fill("2026-09-21T16:00");
  await page.getByLabel("To (Europe/Berlin)").fill("2026-09-21T16:00:01");
  await page.getByLabel("Times are when it").selectOption("occurred");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/by=occurred/);
  await page.reload();
  await expect(page.getByRole("link", { name: /^note set/ })).toHaveText(["note set to =1+1"]);

  const [file] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
  const lines = (await readFile(await file.path(), "utf8")).trim().split("\n");
  expect(lines).toEqual([expect.stringContaining('"propertyValue"'), expect.stringContaining(`"'=1+1"`)]);
});

test("bad input gets its cause, on the pages and in the API", async ({ page, server, signIn }) => {
  await server.post([edit(1, T0, "a", "b")]);
  await server.settle();
  await signIn("support");

  const faults = [
    ["/log?from=2026-09-02T00:00:00Z&to=2026-09-01T00:00:00Z", "/notifications", /to”? must be later than/i],
    ["/log?from=yesterday", "/notifications", /from/],
    ["/log?cursor=%00", "/notifications", /cursor”? must be/i],
    ["/log?objectId=1&cursor=5", "/notifications", /cursor is not in this record's timeline/],
    ["/log?objectId=mira", undefined, /“Record id” must be a whole number/],
    ["/batches?cursor=-1", "/batches", /cursor”? must be/i],
    ["/batches/999", "/batches/999", /no batch 999/],
    ["/batches/abc", "/batches/abc", /id”? must be a whole number/i],
    [`/records/${PORTAL}/contact/2`, `/portals/${PORTAL}/records/contact/2`, /nothing about contact 2/],
    [`/records/${PORTAL}/cat/1`, `/portals/${PORTAL}/records/cat/1`, /is no object type/],
    ["/notifications/5", undefined, /no notification 5/],
    ...["endpoints", "deliveries", "replays", "syncs"].map((list) => [`/${list}/9`, `/${list}/9`, /There is no \w+ 9/]),
    ["/batches/%E0%A4%A", "/batches/%E0%A4%A", /must be a whole number/],
    ["/failures/cats", undefined, /no such kind of work/],
    ["/endpoints/x", undefined, /must be a whole number/],
    ["/audit?cursor=x", undefined, /“Cursor” must be.*Start from the newest/],
    ["/search?q=https://app.hubspot.com/home", undefined, /does not open one record/],
  ];
  for (const [path, apiPath, cause] of faults) {
    await page.goto(path);
    await expect(page.getByRole("main").getByRole("alert"), path).toContainText(cause);
    if (!apiPath) continue;
    const reply = await server.call("GET", `/api/v1${apiPath}${new URL(path, server.origin).search}`);
    expect([400, 404], path).toContain(reply.status);
    expect((await reply.json()).detail).toMatch(cause);
  }
  await expectAccessible(page, "search-refused");
});

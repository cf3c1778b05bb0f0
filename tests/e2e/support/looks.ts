import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect } from "@playwright/test";

const require = createRequire(import.meta.url);
const AXE = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");
const PHONE = { width: 390, height: 844 };

/**
 * Fails if axe finds a serious fault in the page as it is now, light or dark, or if it is too wide for a phone.
 * With TEST_SCREENSHOTS set to a folder, it also saves how `name` looks in each of those.
 */
export async function expectAccessible(page, name) {
  const wide = page.viewportSize();
  await expect(page).toHaveTitle(/Ratchet/);
  if (await page.evaluate(() => !window.axe)) await page.evaluate(AXE);

  // This slow rule finds nothing that axe calls serious.
  expect(await seriousFaults(page, { rules: { region: { enabled: false } } })).toEqual([]);
  await save(page, name, "light-wide");
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await seriousFaults(page, { runOnly: ["color-contrast", "link-in-text-block"] })).toEqual([]);
  await save(page, name, "dark-wide");

  await page.setViewportSize(PHONE);
  await save(page, name, "dark-narrow");
  await page.emulateMedia({ colorScheme: "light" });
  await save(page, name, "light-narrow");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.width);
  await page.setViewportSize(wide);
}

function seriousFaults(page, options) {
  return page.evaluate(async (options) => {
    const { violations } = await window.axe.run({ ...options, resultTypes: ["violations"] });
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${location.pathname} ${id}: ${html}`));
  }, options);
}

async function save(page, name, look) {
  const folder = process.env.TEST_SCREENSHOTS;
  if (!folder || !name) return;
  await page.evaluate(() => scrollTo(0, 0));
  await page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: true, caret: "initial" });
}

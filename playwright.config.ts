import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests/e2e",
  globalSetup: "./tests/e2e/support/global-setup.ts",
  // Twice the cores that it is sized for, since a test often waits for its page to refresh itself.
  workers: 4,
  fullyParallel: true,
  timeout: 240_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    // Not UTC, so that a time in the wrong zone shows.
    timezoneId: "Europe/Berlin",
    viewport: { width: 1280, height: 800 },
  },
});

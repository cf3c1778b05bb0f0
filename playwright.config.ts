import { setFlagsFromString } from "node:v8";
import { defineConfig } from "@playwright/test";

// Each worker reads this file. It mostly passes messages on, so optimizing its code costs more than it saves.
setFlagsFromString("--no-opt");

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

import { defineConfig } from "@playwright/test";
import { getLaunchOptions } from "./tests/programs.ts";

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/page-tests",
  reporter: "dot",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    launchOptions: getLaunchOptions(),
    viewport: { width: 1440, height: 900 },
    timezoneId: "UTC",
    locale: "en-US",
  },
});

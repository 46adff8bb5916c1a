// Playwright fixtures: a temporary lake per test, and checks for page errors, dialogs and external requests.

import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, expect } from "@playwright/test";
import { createClaudeRecord, LakeProgram } from "./programs.ts";

const ROOT = join(import.meta.dirname, "../..");
export const START_TIME_MS = Date.parse("2026-03-02T10:00:00Z");
export const TOKEN = ["ghp", "Zk8qW3nVt7YbR2mXc9LdH4sGf6JpA1uEo5Ti"].join("_");

export const test = base.extend<{ lake: LakeProgram; open: (path: string) => Promise<void> }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright parses the pattern to find the fixture's dependencies.
  lake: async ({}, use) => {
    const program = new LakeProgram(
      join(ROOT, process.env.TL_BUILD ?? "build", "bin/transcript-lake"),
      mkdtempSync(join(tmpdir(), "transcript-lake-test-")),
    );
    await use(program);
    await program.stop();
    rmSync(program.home, { recursive: true });
  },
  /** The first call backfills the lake and starts the server. */
  open: async ({ lake, page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("dialog", (dialog) => errors.push(`dialog: ${dialog.message()}`));
    page.on(
      "request",
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || errors.push(request.url()),
    );
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
    let buildUrl: ((path: string) => string) | undefined;
    await use(async (path) => {
      if (!buildUrl) lake.run("backfill");
      buildUrl ??= await lake.startServer();
      await page.goto(buildUrl(path));
    });
    expect(errors).toEqual([]);
  },
});

export function copyRecordings(lake: LakeProgram, ...recordings: string[]): void {
  for (const name of recordings)
    cpSync(join(ROOT, "tests/data/recordings", name, "home"), lake.home, { recursive: true });
}

type Turn = ["user" | "assistant", string] | ["call", tool: string, input: object, output: string, failed?: boolean];

/** Returns Claude Code transcript records for `turns`, two seconds apart. */
export function createRecords(turns: Turn[], start = START_TIME_MS, overrides: object = {}): object[] {
  return turns.flatMap((turn, index) => {
    const time = start + index * 2000;
    if (turn[0] === "user") return createClaudeRecord("user", turn[1], time, overrides);
    if (turn[0] !== "call") return createClaudeRecord("assistant", [{ type: "text", text: turn[1] }], time, overrides);
    const [, name, input, content, is_error] = turn;
    const id = `toolu_${time}`;
    return [
      createClaudeRecord("assistant", [{ type: "tool_use", id, name, input }], time, overrides),
      createClaudeRecord("user", [{ type: "tool_result", tool_use_id: id, content, is_error }], time + 1500, overrides),
    ];
  });
}

export const createTaxFixTurns = (rate = "0.2"): Turn[] => [
  ["user", "Fix the tax rounding"],
  ["call", "Bash", { command: "pytest tests/test_tax.py" }, "AssertionError: 10.01 != 10.00", true],
  [
    "call",
    "Edit",
    { file_path: "/work/shop/tax.py", old_string: "rate = 0.19\nreturn x", new_string: `rate = ${rate}\nreturn x` },
    "Updated",
  ],
  [
    "assistant",
    "It is **fixed**:\n\n```python\ndef tax(x):\n    return x\n```\n\n| case | result |\n|---|---|\n| half | even |",
  ],
];

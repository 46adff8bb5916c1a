import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "@playwright/test";
import { copyRecordings, createRecords, createTaxFixTurns, START_TIME_MS, TOKEN, test } from "./fixtures.ts";

const DAY_MS = 86_400_000;

test("overview shows totals, filters by exact project, and opens its SQL in the console", async ({
  lake,
  open,
  page,
}) => {
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  lake.appendRecords(
    "other",
    createRecords([["user", "Are you there?"]], START_TIME_MS + DAY_MS, { cwd: "/work/shop2" }),
  );
  await open("/");
  await expect(page).not.toHaveURL(/token/);
  const tiles = page.locator(".tiles > div");
  await expect(tiles).toContainText(["Sessions2on 2 days", "Prompts2", "Tool calls250% failed", "63.6K", "$0.06"]);
  await expect(page.getByRole("row", { name: /Bash/ })).toContainText("100%");
  await expect(page.getByLabel("Interrupted sessions")).toContainText("Are you there?");
  await expect(page.getByLabel("2026-03-02: 1 session, 1 prompt, 2 tool calls")).toBeVisible();
  await page.getByRole("button", { name: "Runtime", exact: true }).click();
  await expect(page.locator(".legend")).toHaveText("claude$0.06100%");

  await page.getByRole("combobox", { name: "Project" }).selectOption("shop");
  await page.reload();
  await expect(tiles.first()).toHaveText("Sessions1on 1 day");
  await expect(page.locator(".card")).toHaveCount(5);
  for (const [card, cell] of [
    ["Cost by day", "0.06"],
    ["Activity", "2026-03-02"],
    ["Hours of the week", "10"],
    ["Top tools", "Bash"],
  ] as const) {
    await page.getByRole("region", { name: card }).getByRole("button", { name: "SQL" }).click();
    await page.getByRole("link", { name: "Open in the console" }).click();
    await expect(page.getByRole("cell", { name: cell, exact: true })).toBeVisible();
    await page.goBack();
  }
});

test("session list filters by text and nests sub-agents under their parent", async ({ lake, open, page }) => {
  copyRecordings(lake, "codex/subagent-0.177.4");
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await open("/sessions");
  await expect(page.getByText("3 sessions")).toBeVisible();
  await expect(page.locator(".session")).toHaveCount(2);
  await page.getByTitle("Sub-agents and forks").click();
  await page.locator(".session.child a").click();
  await expect(page.getByRole("link", { name: "sub-agent: open its parent" })).toBeVisible();
  await page.keyboard.press("Escape");

  await page.getByLabel("Filter sessions").fill("TAX shop");
  await page.reload();
  await expect(page.locator(".session")).toHaveText([/Fix the tax rounding/]);
  await page.keyboard.press("j");
  await page.keyboard.press("o");
  await expect(page.getByRole("heading", { name: "Fix the tax rounding" })).toBeVisible();
  await open("/sessions?q=nothing+like+it");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await expect(page.getByText("3 sessions")).toBeVisible();
});

test("sub-agent without its own session opens at its first step", async ({ lake, open, page }) => {
  copyRecordings(lake, "claude/subagent-2.1.358");
  await open("/sessions");
  await page.getByTitle("Sub-agents and forks").click();
  await page.locator(".session.child a", { hasText: "Count the bytes" }).click();
  await expect(page.locator(".step.sub-agent.current")).toContainText("Count the bytes of the price list.");
});

test("reader renders Markdown, expands tool calls, adds labels and exports", async ({ lake, open, page }) => {
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await open("/sessions?id=tax");
  const transcript = page.getByLabel("Transcript", { exact: true });
  await expect(transcript.locator("strong")).toHaveText("fixed");
  await expect(transcript.locator(".hljs-keyword")).toHaveText(["def", "return"]);
  await expect(transcript.getByRole("cell", { name: "even" })).toBeVisible();
  await expect(transcript).not.toContainText("AssertionError");
  await page.keyboard.press("e");
  await expect(transcript.locator(".current")).toContainText("pytest");
  await page.keyboard.press("o");
  await expect(transcript).toContainText("AssertionError");
  await transcript.getByRole("button", { name: /Edit tax.py/ }).click();
  await expect(transcript.locator(".patch > div")).toHaveText(["-rate = 0.19", "+rate = 0.2", "return x"]);
  await page.getByRole("button", { name: "Messages" }).click();
  await expect(transcript.getByRole("article")).toHaveCount(2);

  await page.getByLabel("Aspect").fill("outcome");
  await page.getByLabel("Value").fill("shipped");
  await page.keyboard.press("Enter");
  await expect(page.locator(".label")).toHaveText("outcomeshipped");
  expect(JSON.parse(lake.run("label", "list", "--json"))).toMatchObject([{ session_id: "tax", value: "shipped" }]);

  await page.getByRole("button", { name: "Export" }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Markdown" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe(lake.run("export", "tax", "--format", "md"));
});

test("search hits and timeline clicks scroll a long session", async ({ lake, open, page }) => {
  const getOutput = (index: number) => (index === 700 ? `${"filler\n".repeat(300)}the 針 Needle is here` : "ok");
  const turns = Array.from({ length: 1000 }, (_, index) =>
    createRecords(
      [
        ["user", `Request ${index}.`],
        ["call", "Bash", { command: "make" }, getOutput(index)],
      ],
      START_TIME_MS + index * 10_000,
    ),
  );
  lake.appendRecords("long", turns.flat());
  await open("/");
  await page.keyboard.press("/");
  await page.getByRole("searchbox").pressSequentially("針 needle");
  await expect(page.locator(".hit mark")).toHaveText(["針 Needle"]);
  await page.keyboard.press("Enter");
  await expect(page.locator(".current mark")).toBeInViewport();
  expect(await page.getByRole("article").count()).toBeLessThan(100);

  await page.getByRole("slider").click({ position: { x: 0, y: 10 } });
  await expect(
    page
      .getByRole("article")
      .getByText(/^Request [01]\.$/)
      .last(),
  ).toBeInViewport();
  await page.keyboard.press("G");
  await expect(page.getByRole("article").getByText("Request 999.")).toBeInViewport();
  await open("/search?regex=1&q=(");
  await expect(page.getByRole("alert")).toContainText(/expression|missing/);
});

test("appended events appear without a reload", async ({ lake, open, page }) => {
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await open("/sessions?id=tax&of=claude");
  await expect(page.getByText("Not streaming")).toBeVisible();
  await lake.startStream();
  const [call, result] = createRecords(
    [["call", "Bash", { command: "make deploy" }, "Refused", true]],
    START_TIME_MS + 60_000,
  );
  lake.appendRecords("tax", [call as object]);
  await expect(page.getByRole("button", { name: /make deploy/ })).toContainText("no result");
  lake.appendRecords("tax", [result as object]);
  await expect(page.getByRole("button", { name: /make deploy/ })).toContainText("failed");
  lake.appendRecords(
    "tax",
    createRecords(
      Array.from({ length: 60 }, (_, index) => ["assistant", `Reply ${index}.`]),
      START_TIME_MS + 70_000,
    ),
  );
  await expect(page.getByText("Reply 59.")).toBeInViewport();
  lake.appendRecords("next", createRecords([["user", "A new session"]], START_TIME_MS + DAY_MS));
  await expect(page.locator(".session").first()).toContainText("A new session");
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
});

test("page updates without a stream and warns when the lake is stale", async ({ lake, open, page }) => {
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await open("/sessions?id=tax&of=claude");
  await expect(page.getByText("Not streaming")).toBeVisible();
  lake.appendRecords("tax", createRecords([["assistant", "Appended without a stream."]], START_TIME_MS + 60_000));
  await expect(page.getByText("Appended without a stream.")).toBeVisible();
  const settingsPath = join(lake.home, ".config/transcript-lake/config.toml");
  mkdirSync(dirname(settingsPath), { recursive: true });
  writeFileSync(settingsPath, "[masking");
  await expect(page.locator(".stale-banner")).toContainText("config.toml");
  writeFileSync(settingsPath, "");
  await expect(page.locator(".stale-banner")).toHaveCount(0);
});

test("remask removes a secret from an open session", async ({ lake, open, page }) => {
  lake.appendRecords(
    "tax",
    createRecords([
      ["user", "Fix the tax"],
      ["assistant", "The word is plumtree."],
    ]),
  );
  await open("/sessions?id=tax&of=claude");
  await expect(page.getByText("plumtree")).toBeVisible();
  const settingsDirectory = join(lake.home, ".config/transcript-lake");
  mkdirSync(settingsDirectory, { recursive: true });
  writeFileSync(join(settingsDirectory, "config.toml"), '[masking]\nsecrets = ["plumtree"]\n');
  lake.run("remask", "--apply");
  await expect(page.getByText("plumtree")).toHaveCount(0, { timeout: 20_000 });
  await expect(page.getByText("The word is")).toBeVisible();
});

test("SQL console shows the schema, a table, a chart and errors", async ({ lake, open, page }) => {
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await open("/sql");
  await page.locator("summary", { hasText: "tool_calls" }).click();
  await expect(page.getByRole("button", { name: "duration_ms bigint" })).toBeVisible();
  const runQuery = async (sql: string) => {
    await page.getByRole("textbox", { name: "SQL" }).fill(sql);
    await page.keyboard.press("Control+Enter");
  };
  await runQuery("SELECT '=' || tool_name AS tool, duration_ms FROM tool_calls ORDER BY 1");
  await expect(page.getByRole("cell")).toHaveText(["=Bash", "1500", "=Edit", "1500"]);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "CSV" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toContain(`"'=Bash",1500\r\n`);
  await page.getByRole("button", { name: "Chart" }).click();
  await expect(page.locator(".bars .column")).toHaveText(["=Bash", "=Edit"]);
  await runQuery("SELECT nonsense FROM sessions");
  await expect(page.getByRole("alert")).toContainText("nonsense");
  for (const example of await page.locator(".schema .jump-link").all()) {
    await example.click();
    await expect(page.locator(".query-pane .status")).toContainText(/\d rows? in/);
  }
});

test("compare shows the differences between two sessions", async ({ lake, open, page }) => {
  lake.appendRecords("first", createRecords(createTaxFixTurns()));
  lake.appendRecords("again", createRecords(createTaxFixTurns(), START_TIME_MS + DAY_MS));
  lake.appendRecords("other", createRecords(createTaxFixTurns("0.25"), START_TIME_MS + 2 * DAY_MS));
  await open("/sessions?id=first");
  await page.locator(".reader").getByRole("link", { name: "Compare" }).click();
  await page.getByRole("region", { name: "Run B" }).getByRole("link", { name: /other/ }).click();
  await expect(page.locator(".comparison-summary")).toContainText("1 changed");
  await expect(page.locator(".pair.changed .word-diff")).toHaveText(["2", "25"]);
  await open("/compare?a=first&b=again");
  await expect(page.locator(".comparison-summary")).toContainText("What was recorded is equal");
});

test("masked value renders as a chip that links to its occurrences", async ({ lake, open, page }) => {
  lake.appendRecords("one", createRecords([["user", `Deploy with GITHUB_TOKEN=${TOKEN} please`]]));
  lake.appendRecords(
    "two",
    createRecords(
      [
        ["user", "Push it"],
        ["call", "Bash", { command: "env" }, `GITHUB_TOKEN=${TOKEN}`],
      ],
      START_TIME_MS + DAY_MS,
    ),
  );
  lake.appendRecords("three", createRecords([["user", "Log in with DB_PASSWORD=hunter22"]]));
  await open("/secrets");
  await expect(
    page
      .getByRole("row", { name: /GITHUB_TOKEN/ })
      .getByRole("cell")
      .last(),
  ).toHaveText("2");
  await open("/sessions?id=one");
  await page.getByRole("article").locator(".chip").click();
  await expect(page.locator(".hit")).toHaveCount(2);
  await page.locator(".hit").first().click();
  await expect(page.locator(".current .chip.search-match")).toBeVisible();
  expect(await page.content()).not.toContain(TOKEN);
  await open("/secrets");
  await page.getByRole("link", { name: "guessable" }).click();
  await expect(page.locator(".hit")).toHaveText(["Log in with DB_PASSWORD=••••••"]);
});

test("secrets screen shows context, resolves a secret, and lists hidden ones on request", async ({
  lake,
  open,
  page,
}) => {
  const blob = "mQ3vX8pLr2Tz9WkB5nYc7HdF1sJg6AeU4oRi0VbNxZw8KqM2";
  lake.appendRecords(
    "one",
    createRecords([
      ["user", `The image is ${blob}`],
      ...Array.from({ length: 40 }, (_, index): ["user", string] => ["user", `Step ${index}`]),
      ["user", `<b>Deploy</b> with GITHUB_TOKEN=${TOKEN} please`],
    ]),
  );
  await open("/secrets");
  const rows = page.locator("tbody tr");
  await expect(rows).toHaveCount(1);
  await expect(page.getByText("Hidden: 1 of low confidence, 0 resolved.")).toBeVisible();
  await page.getByRole("link", { name: "<b>Deploy</b> with GITHUB_TOKEN=•••••• please" }).click();
  await expect(page.locator(".current .chip.search-match")).toBeInViewport();
  await page.goBack();
  await page.getByRole("button", { name: "Rotated" }).click();
  await expect(page.getByRole("heading", { name: "Nothing to rotate" })).toBeVisible();
  expect(JSON.parse(lake.run("secrets", "--json"))).toEqual([]);
  await page.getByRole("button", { name: "Show all" }).click();
  await expect(rows).toHaveText([/high.*GITHUB_TOKEN.*rotated/, /low.*The image is/]);
  await page.getByRole("button", { name: "Undo" }).click();
  await rows.first().getByRole("button", { name: "Harmless" }).click();
  await expect(rows.first()).toContainText("harmless");
  await page.getByRole("button", { name: "Show all" }).click();
  await expect(rows).toHaveCount(0);
  lake.appendRecords("two", createRecords([["user", `Again ${TOKEN}`]], START_TIME_MS + DAY_MS));
  await expect(rows).toHaveText([/reopened/], { timeout: 20_000 });
});

test("public export lists what remains and removes further texts", async ({ lake, open, page }) => {
  lake.appendRecords("one", createRecords([["user", "Ask Greta Lindqvist about https://wiki.zorblat.example/a"]]));
  await open("/sessions?id=one");
  await page.getByRole("button", { name: "Export" }).click();
  await page.getByRole("checkbox", { name: "Public" }).check();
  const remainingTexts = page.locator(".review dd");
  await expect(remainingTexts).toHaveText([
    "Greta Lindqvist",
    "wiki.zorblat.example",
    "https://wiki.zorblat.example/a",
  ]);
  await page.getByRole("textbox", { name: "Also remove" }).fill("greta lindqvist\nwiki.zorblat.example");
  await expect(remainingTexts).toHaveText(["https://⟨redacted⟩/a"]);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Markdown" }).click(),
  ]);
  const document = readFileSync(await download.path(), "utf8");
  expect(document).toContain("Ask ⟨redacted⟩ about");
  expect(document).not.toContain("zorblat");
});

test("HTML in transcripts is escaped on every screen", async ({ lake, open, page }) => {
  const tag = "<img class=evil src=/evil.png onerror=alert(1)><script>alert(2)</script>";
  const markdown = `${tag}\n\n![picture](/evil.png) [run](javascript:alert(3)) [api](/api/labels)\n\n\`\`\`html\n${tag}\n\`\`\``;
  const turns = createRecords(
    [
      ["user", tag],
      ["assistant", markdown],
      ["call", tag, { command: tag, [tag]: tag }, tag],
      ["assistant", ">".repeat(30_000)],
      ["assistant", "*a [".repeat(10_000)],
      ["assistant", "1. ".repeat(10_000)],
      ["assistant", `${"*a _b ".repeat(450)}c${"_ d*".repeat(450)}`],
      ["user", tag],
    ],
    START_TIME_MS,
    { cwd: `/work/${tag}`, gitBranch: tag },
  );
  lake.appendRecords("evil", turns);
  const requestedPaths: string[] = [];
  page.on("request", (request) => requestedPaths.push(new URL(request.url()).pathname));
  const screens = [
    "/",
    "/sessions",
    "/search?q=onerror",
    "/sql?sql=FROM+events",
    "/compare?a=evil&b=evil",
    "/sessions?id=evil&view=open",
  ];
  for (const path of screens) {
    await open(path);
    await expect(
      page.locator("main :not(option)").getByText("<script>alert(2)</script>").filter({ visible: true }).first(),
    ).toBeVisible();
    await expect(
      page.locator("main :is(img, script, iframe, .evil, [href^='javascript' i], [href^='/api'])"),
    ).toHaveCount(0);
  }
  await expect(page.getByText("![picture](/evil.png)")).toBeVisible();
  expect(requestedPaths).not.toContain("/evil.png");
});

test("empty and error states show instructions", async ({ lake, open, page }) => {
  await open("/");
  await expect(page.locator(".notice")).toContainText("transcript-lake backfill");
  await lake.startStream();
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await expect(page.locator(".tiles")).toBeVisible();
  await open("/sessions?id=missing");
  await expect(page.getByRole("heading", { name: "No such session" })).toBeVisible();
  await open("/?since=whenever");
  await expect(page.getByRole("alert")).toContainText("whenever");
  await page.goto(new URL("/?token=wrong", page.url()).href);
  await expect(page.getByRole("heading", { name: "This page needs its token" })).toBeVisible();
  await open("/secrets");
  await expect(page.getByRole("heading", { name: "Nothing was masked" })).toBeVisible();
  await lake.stop();
  await expect(page.getByText("Server stopped")).toBeVisible();
});

test("screens fit a narrow viewport and the theme persists", async ({ lake, open, page }) => {
  copyRecordings(lake, "codex/tools-0.177.4", "claude/subagent-2.1.358");
  lake.appendRecords("tax", createRecords(createTaxFixTurns()));
  await page.setViewportSize({ width: 380, height: 800 });
  const screens = {
    "/": ".tools",
    "/sessions": ".session",
    "/sessions?id=tax&view=open": ".patch",
    "/search?q=tea": ".hit",
    "/sql?sql=FROM+sessions": "td",
    "/compare?a=tax": ".suggestions a",
  };
  for (const [path, content] of Object.entries(screens)) {
    await open(path);
    await expect(page.locator(content).first()).toBeVisible();
    expect(await page.locator("main").evaluate((main) => main.scrollWidth), path).toBeLessThanOrEqual(380);
  }
  await page.getByRole("button", { name: "Light or dark" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

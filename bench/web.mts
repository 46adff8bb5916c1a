// Benchmarks the web page in Chromium, and prints the timings in milliseconds as one JSON object.
//
// usage: node bench/web.mts BINARY HOME LAKE
//
// LAKE is a compacted lake that contains a corpus. HOME is a scratch directory: a 20,000-event session is written
// there and ingested into the lake, and a stream then tails it.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClaudeRecord, LakeProgram, launchBrowser, type Page } from "../web/tests/programs.ts";

const LONG_SESSION_EVENTS = 20_000;
const PAGE_LOAD_COUNT = 5;
const APPEND_COUNT = 40;
const CLIENT_COUNT = 16;

function computePercentile(times: number[], quantile: number): number {
  const sorted = times.toSorted((a, b) => a - b);
  return (
    Math.round(10 * (sorted[Math.min(sorted.length - 1, Math.floor(quantile * sorted.length))] ?? Number.NaN)) / 10
  );
}

declare global {
  /** Resolves to the epoch time after the first frame in which an element matching `selector` contains `text`. */
  function waitForPaint(selector: string, text?: string): Promise<number>;
  var pendingMeasurement: Promise<number>;
}

function installPaintObserver(selectorAtLoad: string): void {
  globalThis.waitForPaint = (selector, text = "") =>
    new Promise((resolve) => {
      const checkElements = () => {
        if (![...document.querySelectorAll(selector)].some((element) => element.textContent.includes(text))) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
      };
      const observer = new MutationObserver(checkElements);
      observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      checkElements();
    });
  globalThis.pendingMeasurement = waitForPaint(selectorAtLoad);
}

/** Builds a long session from texts sampled from the lake, ingests it, and returns the sampled reply texts. */
function addLongSession(program: LakeProgram, id: string): string[] {
  const sampleTexts = (type: string): string[] =>
    JSON.parse(program.run("query", "--json", `SELECT text FROM events WHERE event_type = '${type}' LIMIT 2000`)).map(
      (row: { text: string }) => row.text,
    );
  const [replyTexts, outputs] = [sampleTexts("assistant"), sampleTexts("tool_result")];
  const records: object[] = [];
  const getTimestamp = () => Date.now() - 1000 * (LONG_SESSION_EVENTS - records.length);
  for (let step = 0; records.length < LONG_SESSION_EVENTS; step++) {
    const [text, callId] = [replyTexts[step % replyTexts.length], `toolu_${step}`];
    if (step % 8 === 0) records.push(createClaudeRecord("user", text, getTimestamp()));
    records.push(createClaudeRecord("assistant", [{ type: "text", text }], getTimestamp()));
    records.push(
      createClaudeRecord(
        "assistant",
        [{ type: "tool_use", id: callId, name: "Bash", input: { command: `make ${step}` } }],
        getTimestamp(),
      ),
    );
    records.push(
      createClaudeRecord(
        "user",
        [{ type: "tool_result", tool_use_id: callId, content: outputs[step % outputs.length] }],
        getTimestamp(),
      ),
    );
  }
  program.appendRecords(id, records);
  program.run("backfill");
  program.run("compact");
  return replyTexts;
}

/** Types `phrases` and returns the latency from each keystroke to the painted results. */
async function measureKeystrokes(page: Page, phrases: string[]): Promise<number[]> {
  const times = [];
  for (const phrase of phrases) {
    await page.getByRole("searchbox").fill("");
    for (const key of phrase) {
      await page.evaluate(() => {
        globalThis.pendingMeasurement = new Promise((resolve) => {
          const handleInput = async ({ timeStamp }: Event) => {
            await new Promise((next) => setTimeout(next));
            resolve((await waitForPaint(".search[aria-busy=false]")) - performance.timeOrigin - timeStamp);
          };
          addEventListener("input", handleInput, { once: true });
        });
      });
      await page.keyboard.type(key);
      times.push(await page.evaluate(() => pendingMeasurement));
      await sleep(60);
    }
  }
  return times;
}

/** Returns the frame intervals while scrolling at about 3,600 pixels per second. */
function measureScrollFrames(page: Page): Promise<number[]> {
  return page.locator(".transcript .virtual").evaluate(async (container) => {
    const waitForFrame = () => new Promise<number>((resolve) => requestAnimationFrame(resolve));
    const times = [];
    for (let previous = await waitForFrame(); times.length < 300; ) {
      container.scrollTop += 60;
      const now = await waitForFrame();
      times.push(now - previous);
      previous = now;
    }
    return times;
  });
}

/** Returns the latency from each append to the source file until the message is painted. */
async function measureAppends(page: Page, program: LakeProgram, id: string): Promise<number[]> {
  await page.keyboard.press("G");
  const times = [];
  for (let count = 0; count < APPEND_COUNT; count++) {
    const text = `Appended reply ${count}.`;
    await page.evaluate(
      (text) => void Object.assign(globalThis, { pendingMeasurement: waitForPaint(".message", text) }),
      text,
    );
    await sleep(200);
    const start = Date.now();
    program.appendRecords(id, [createClaudeRecord("assistant", [{ type: "text", text }], start)]);
    times.push((await page.evaluate(() => pendingMeasurement)) - start);
  }
  return times;
}

async function measureConcurrentRequests(buildUrl: (path: string) => string, id: string): Promise<number[]> {
  const paths = ["search?q=the+value", "overview", "sessions", `outline?id=${id}`, "tools", "search?q=no+such+words"];
  const runClient = async (offset: number) => {
    const times = [];
    for (let count = 0; count < 12; count++) {
      const start = performance.now();
      const response = await fetch(buildUrl(`/api/${paths[(offset + count) % paths.length]}`));
      const body = await response.text();
      if (!response.ok) throw new Error(body);
      times.push(performance.now() - start);
    }
    return times;
  };
  return (await Promise.all(Array.from({ length: CLIENT_COUNT }, (_, offset) => runClient(offset)))).flat();
}

const [binary, home, lakePath] = process.argv.slice(2).map((path) => resolve(path));
if (!binary || !home || !lakePath) throw new Error("usage: node bench/web.mts BINARY HOME LAKE");
const program = new LakeProgram(binary, home, lakePath);
const id = randomUUID();
const replyTexts = addLongSession(program, id);
const browser = await launchBrowser();
const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });

/** Opens `url` in a new tab and measures the time from navigation start until `selector` is painted. */
async function loadPage(url: string, selector: string): Promise<{ page: Page; ms: number }> {
  for (const page of context.pages()) await page.close();
  const page = await context.newPage();
  await page.addInitScript(installPaintObserver, selector);
  await sleep(300);
  await page.goto(url, { waitUntil: "commit" });
  return { page, ms: await page.evaluate(async () => (await pendingMeasurement) - performance.timeOrigin) };
}

try {
  const [overviewTimes, newFilterTimes, openSessionTimes]: [number[], number[], number[]] = [[], [], []];
  const overviewSelector = ".cards:has(.bars):has(.tools)";
  for (let round = 0; round < PAGE_LOAD_COUNT; round++) {
    // Start a new server so that its conversation cache is empty. The sleep simulates browser startup time.
    const buildUrl = await program.startServer();
    await sleep(1500);
    overviewTimes.push((await loadPage(buildUrl("/"), overviewSelector)).ms);
    newFilterTimes.push((await loadPage(buildUrl("/?since=2001-01-01"), ".cards:has(.bars)")).ms);
    const { page } = await loadPage(buildUrl("/sessions"), ".session");
    await sleep(500);
    openSessionTimes.push(
      await page.locator(`a[href*="${id}"]`).evaluate(async (link: HTMLElement) => {
        const start = performance.timeOrigin + performance.now();
        link.click();
        return (await waitForPaint(".message .markdown")) - start;
      }),
    );
    await program.stop();
  }
  const buildUrl = await program.startServer();
  await program.startStream();
  await sleep(1500);
  const phrases = [...replyTexts.slice(0, 4).map((text) => text.replace(/\s+/g, " ").slice(0, 16)), "no such words"];
  const keystrokeTimes = await measureKeystrokes((await loadPage(buildUrl("/search"), ".search")).page, phrases);
  const { page } = await loadPage(buildUrl(`/sessions?id=${id}&of=claude`), ".message .markdown");
  await sleep(1000);
  const frameTimes = await measureScrollFrames(page);
  const appendTimes = await measureAppends(page, program, id);
  await page.close();
  console.log(
    JSON.stringify({
      overview: computePercentile(overviewTimes, 0.5),
      overview_new_filter: computePercentile(newFilterTimes, 0.5),
      keystroke: computePercentile(keystrokeTimes, 0.5),
      keystroke_p95: computePercentile(keystrokeTimes, 0.95),
      open_long_session: computePercentile(openSessionTimes, 0.5),
      scroll_frame: computePercentile(frameTimes, 0.5),
      scroll_frame_p95: computePercentile(frameTimes, 0.95),
      append: computePercentile(appendTimes, 0.5),
      append_p95: computePercentile(appendTimes, 0.95),
      request_among_16_clients: computePercentile(await measureConcurrentRequests(buildUrl, id), 0.5),
    }),
  );
} finally {
  await browser.close();
  await program.stop();
}

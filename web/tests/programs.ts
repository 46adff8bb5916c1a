// Launches Chromium and the transcript-lake binary for the tests and the benchmark.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "@playwright/test";

export type { Page } from "@playwright/test";

const BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_BROWSERS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

export function getLaunchOptions() {
  const pathCandidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((directory) => BROWSERS.map((name) => join(directory, name)));
  const executablePath = process.env.CHROMIUM || [...pathCandidates, ...MAC_BROWSERS].find(existsSync);
  if (!executablePath) {
    console.error(`error: neither Chromium nor Chrome was found on PATH. To install one:
  on Debian:      sudo apt-get install chromium
  on Ubuntu:      sudo snap install chromium
  with Homebrew:  brew install --cask google-chrome
Or set CHROMIUM to the path of the browser executable.`);
    process.exit(1);
  }
  // Chromium writes caches to HOME regardless of its profile directory.
  const HOME = join(import.meta.dirname, "../../build/browser-home");
  mkdirSync(HOME, { recursive: true });
  return { executablePath, args: ["--disable-gpu", "--disable-quic"], env: { HOME, PATH: process.env.PATH ?? "" } };
}

export const launchBrowser = () => chromium.launch(getLaunchOptions());

/** Returns one record of a Claude Code transcript. */
export function createClaudeRecord(role: "user" | "assistant", content: unknown, time: number, overrides: object = {}) {
  const usage = { input_tokens: 1000, output_tokens: 200, cache_read_input_tokens: 20_000 };
  const assistantFields = role === "assistant" && { id: randomUUID(), model: "claude-opus-4-5", usage };
  const timestamp = new Date(time).toISOString();
  return {
    type: role,
    uuid: randomUUID(),
    timestamp,
    cwd: "/work/shop",
    message: { role, content, ...assistantFields },
    ...overrides,
  };
}

/** Runs the transcript-lake binary on one lake, without inheriting environment variables. */
export class LakeProgram {
  readonly home: string;
  readonly #binary: string;
  readonly #lakePath: string;
  readonly #childProcesses: ChildProcess[] = [];

  constructor(binary: string, home: string, lakePath = join(home, ".transcript-lake")) {
    this.#binary = binary;
    this.home = home;
    this.#lakePath = lakePath;
  }

  get #env() {
    return { HOME: this.home, LAKE_DATA: this.#lakePath, TZ: "UTC" };
  }

  run(...args: string[]): string {
    return execFileSync(this.#binary, args, { env: this.#env, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
  }

  appendRecords(sessionId: string, records: object[]): void {
    const path = join(this.home, ".claude/projects/-work-shop", `${sessionId}.jsonl`);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  }

  /** Spawns the binary and returns the first line of stdout that contains `readyText`. */
  #startProcess(args: string[], readyText: string): Promise<string> {
    const child = spawn(this.#binary, args, { env: this.#env, stdio: ["ignore", "pipe", "ignore"] });
    this.#childProcesses.push(child);
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => line.includes(readyText) && resolve(line));
      child.on("error", reject).on("exit", (status) => reject(new Error(`${args[0]} exited with status ${status}`)));
    });
  }

  async startStream(): Promise<void> {
    await this.#startProcess(["stream", "--json"], "catch-up");
  }

  /** Returns a function that builds the URL for a path, including the token. */
  async startServer(): Promise<(path: string) => string> {
    const { url, token } = JSON.parse(await this.#startProcess(["serve", "--port", "0", "--json"], "url"));
    return (path) => {
      const pageUrl = new URL(path, url);
      pageUrl.searchParams.set("token", token);
      return pageUrl.href;
    };
  }

  async stop(): Promise<void> {
    for (const child of this.#childProcesses.splice(0)) {
      if (child.kill()) await once(child, "exit");
    }
  }
}

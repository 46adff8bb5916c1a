// Tests the MCP server with the official SDK client. Uses no browser.

import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect } from "@playwright/test";
import { createRecords, createTaxFixTurns, TOKEN, test } from "./fixtures.ts";

test("an MCP client can search, read and query sessions", async ({ lake }) => {
  lake.appendRecords("tax-fix", createRecords([...createTaxFixTurns(), ["user", `Deploy with ${TOKEN}`]]));
  lake.run("backfill");
  const client = new Client({ name: "test", version: "1" });
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  const command = join(import.meta.dirname, "../..", process.env.TL_BUILD ?? "build", "bin/transcript-lake");
  await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: { HOME: lake.home, PATH: "" } }));
  const callTool = async (name: string, input: Record<string, unknown> = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const text = (content as { text: string }[])[0]?.text ?? "";
    return isError ? { error: text } : JSON.parse(text);
  };

  expect(client.getServerVersion()?.name).toBe("transcript-lake");
  expect(await client.ping()).toEqual({});
  const { tools } = await client.listTools();
  expect(tools.map((tool) => tool.name)).toEqual(["search", "list_sessions", "read_session", "usage", "sql"]);

  const [hit] = (await callTool("search", { query: "assertionerror" })).hits;
  const { events } = await callTool("read_session", { session: hit.session_id, at: hit.event_id });
  expect(events[0]).toMatchObject({ text: "AssertionError: 10.01 != 10.00", is_error: true });
  expect(events.at(-1).text).toContain("Deploy with [masked:");
  expect((await callTool("list_sessions")).sessions).toMatchObject([{ title: "Fix the tax rounding" }]);
  expect((await callTool("usage", { by: "model" })).total.cost_usd).toBeGreaterThan(0);
  expect((await callTool("sql", { sql: "SELECT count(*) FROM sessions" })).rows).toEqual([[1]]);

  expect((await callTool("sql", { sql: "DROP VIEW events" })).error).toContain("read-only");
  await expect(callTool("forget")).rejects.toMatchObject({ code: -32602 });
  lake.appendRecords("later", createRecords([["user", "A new question"]]));
  lake.run("backfill");
  expect((await callTool("search", { query: "new question" })).hits).toHaveLength(1);
  await client.close();
  expect(errors).toEqual([]);
});

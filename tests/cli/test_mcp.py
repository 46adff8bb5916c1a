"""Protocol-level tests for the MCP server. web/tests/mcp.spec.ts tests it with the official client."""

import json
import re
import subprocess

from harness import BINARY, to_ndjson
from lake_rows import RowsTest, make_row

MAX_RESPONSE_BYTES = 24_000
PROTOCOL_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


def make_request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


class McpTest(RowsTest):
    def send_messages(self, lines):
        out = self.run_cli("mcp", input=lines if isinstance(lines, str) else to_ndjson(lines)).stdout
        return [json.loads(line) for line in out.split("\n")[:-1]]

    def call_tool(self, name, /, **arguments):
        result = self.send_messages([make_request("tools/call", name=name, arguments=arguments)])[0]["result"]
        text = result["content"][0]["text"]
        self.assertLessEqual(len(text.encode()), MAX_RESPONSE_BYTES)
        return result["isError"], text

    def call_tool_json(self, name, /, **arguments):
        is_error, text = self.call_tool(name, **arguments)
        self.assertFalse(is_error, text)
        return json.loads(text)

    def call_tool_expecting_error(self, name, /, **arguments):
        is_error, text = self.call_tool(name, **arguments)
        self.assertTrue(is_error, text)
        return text

    def fetch_all_pages(self, key, name, /, **arguments):
        items, next_arguments = [], {}
        while next_arguments is not None:
            page = self.call_tool_json(name, **arguments | next_arguments)
            items += page[key]
            next_arguments = page["next"]
        return items

    def test_initialize_negotiates_protocol_version(self):
        requested_versions = ["2024-11-05", "2025-06-18", "2026-07-28", "1999-01-01"]
        responses = self.send_messages(
            [make_request("initialize", protocolVersion=version) for version in requested_versions]
        )
        negotiated_versions = [response["result"]["protocolVersion"] for response in responses]
        self.assertEqual(negotiated_versions, ["2024-11-05", "2025-06-18", "2025-11-25", "2025-11-25"])

    def test_stateless_protocol_version_needs_no_handshake(self):
        meta = {PROTOCOL_VERSION_KEY: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
        discover_response, list_response, error_response = self.send_messages(
            [
                make_request("server/discover", _meta=meta),
                make_request("tools/list", _meta=meta),
                make_request("tools/list", _meta={PROTOCOL_VERSION_KEY: "2099-01-01"}),
            ]
        )
        self.assertIn("2026-07-28", discover_response["result"]["supportedVersions"])
        self.assertEqual((list_response["result"]["resultType"], list_response["result"]["ttlMs"]), ("complete", 0))
        self.assertEqual(error_response["error"]["code"], -32022)
        self.assertEqual(error_response["error"]["data"]["supported"], discover_response["result"]["supportedVersions"])

    def test_server_continues_after_invalid_messages(self):
        cases = [
            ("{oops", None, -32700),
            ("[" * 5000, None, -32700),
            ("7", None, -32600),
            ("[]", None, -32600),
            ('{"id":2,"method":"ping"}', 2, -32600),
            (json.dumps(make_request("ping", id={})), None, -32600),
            (json.dumps(make_request("ping", filler="x" * 2_000_000)), None, -32600),
            (json.dumps(make_request("resources/read", id="a")), "a", -32601),
            (json.dumps(make_request("initialize")), 1, -32602),
            (json.dumps(make_request("tools/call", name="nope")), 1, -32602),
            (json.dumps(make_request("tools/call", name="search", arguments=[])), 1, -32602),
        ]
        ping = json.dumps(make_request("ping", id=0))
        responses = self.send_messages("".join(f"{line}\n\n{ping}\r\n" for line, _, _ in cases))
        actual = [(item.get("id"), item["error"]["code"]) for item in responses[::2]]
        self.assertEqual(actual, [case[1:] for case in cases])
        self.assertEqual(["id" in item for item in responses[::2]], [case[1] is not None for case in cases])
        self.assertEqual(responses[1::2], [{"jsonrpc": "2.0", "id": 0, "result": {}}] * len(cases))

    def test_notifications_get_no_response(self):
        notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        responses = self.send_messages(
            [notification, notification | {"method": "unknown"}, [notification], [notification, make_request("ping")]]
        )
        self.assertEqual(responses, [[{"jsonrpc": "2.0", "id": 1, "result": {}}]])

    def test_cancelled_request_gets_no_response(self):
        def build_cancellation(request_id):
            return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}

        call = make_request("tools/call", id="a", name="search", arguments={"query": "x"})
        messages = [
            build_cancellation(3),
            call,
            make_request("ping", id=2),
            make_request("ping", id=3),
            make_request("ping", id="2"),
        ]
        responses = self.send_messages(
            [*messages, build_cancellation("a"), build_cancellation(2), build_cancellation(9)]
        )
        self.assertEqual([response["id"] for response in responses], [3, "2"])

    def test_cancellation_during_query_suppresses_response(self):
        # A DuckDB stub that blocks until it is killed.
        started = self.scratch / "started"
        shim = self.append_file("bin/duckdb", f'#!/bin/sh\n: > "{started}"\nexec /bin/sleep 600\n')
        shim.chmod(0o700)
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(shim)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        server = self.enterContext(subprocess.Popen([BINARY, "mcp"], env=self.env, text=True, **pipes))
        print(
            json.dumps(make_request("tools/call", name="sql", arguments={"sql": "SELECT 1"})),
            file=server.stdin,
            flush=True,
        )
        self.wait_until(started.exists)
        cancellation = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        output, _ = server.communicate(to_ndjson([cancellation, make_request("ping", id=2)]), timeout=60)
        self.assertEqual([json.loads(line)["id"] for line in output.splitlines()], [2])

    def test_search_matches_tool_calls_and_replies(self):
        self.write_rows(
            make_row("tool_call", json.dumps({"command": 'git commit -m "fix"'})), make_row("assistant", 'ran -m "fix"')
        )
        self.assertEqual(len(self.call_tool_json("search", query='-m "fix"')["hits"]), 2)

    def test_invalid_arguments_are_reported_according_to_protocol_version(self):
        self.assertIn("needs the argument 'query'", self.call_tool_expecting_error("search"))
        self.assertIn("no argument 'text'", self.call_tool_expecting_error("search", text="x"))
        self.assertIn("from 1 to 500", self.call_tool_expecting_error("search", query="x", limit=0))
        self.assertIn("one of day", self.call_tool_expecting_error("usage", by="year"))
        self.assertIn("an array", self.call_tool_expecting_error("read_session", session="s", include="user"))
        self.assertIn("unknown session", self.call_tool_expecting_error("read_session", session="s" * 100_000))
        responses = self.send_messages(
            [make_request("initialize", protocolVersion="2025-06-18"), make_request("tools/call", name="search")]
        )
        self.assertEqual(responses[1]["error"]["code"], -32602)

    def test_missing_lake_is_reported_and_not_created(self):
        self.assertIn("backfill", self.call_tool_json("search", query="x")["note"])
        self.assertEqual(self.call_tool_json("list_sessions")["sessions"], [])
        self.assertFalse(self.lake.exists())

    def test_pagination_returns_all_list_items(self):
        padding = '"é\x01' * 200
        self.write_rows(
            *(
                make_row(
                    text=f"{padding}needle{padding}",
                    session=f"s{n:02}",
                    ts=f"2026-03-01T10:{n:02}:00.000Z",
                    tokens_in=n + 1,
                )
                for n in range(60)
            )
        )
        newest_first = [f"s{n:02}" for n in reversed(range(60))]
        for key, name, arguments in [("hits", "search", {"query": "NEEDLE"}), ("sessions", "list_sessions", {})]:
            self.assertIsNotNone(self.call_tool_json(name, limit=500, **arguments)["next"])
            self.assertEqual(
                [item["session_id"] for item in self.fetch_all_pages(key, name, limit=500, **arguments)], newest_first
            )
        self.assertEqual(len(self.fetch_all_pages("rows", "usage", by="session", limit=30)), 60)
        self.assertEqual(self.call_tool_json("usage", by="session", limit=1)["total"]["tokens_in"], 1830)

    def test_search_excludes_its_own_tool_calls_and_results(self):
        self.write_rows(make_row(text="the needle"))
        response = self.call_tool("search", query="needle")[1]
        self.write_rows(
            make_row("tool_call", '{"query":"needle"}', tool_name="mcp__transcript-lake__search"),
            make_row("tool_result", response),
        )
        self.assertEqual(self.call_tool_json("search", query="needle"), json.loads(response))

    def test_read_session_paginates_events_and_long_text(self):
        long_text = "".join(f'{n}"é\x01🙂\n' for n in range(4500))
        texts = [f"turn {n} " + "x" * 500 for n in range(120)]
        self.write_rows(*(make_row(text=text, seq=n) for n, text in enumerate(texts)))
        self.write_rows(
            make_row("tool_result", long_text, seq=120, event_id="ab" * 16), make_row("assistant", "done", seq=121)
        )
        self.assertEqual(
            [event["text"] for event in self.fetch_all_pages("events", "read_session", session="s")], [*texts, "done"]
        )
        self.assertEqual(self.call_tool_json("read_session", session="s1", offset=-1)["events"][0]["text"], "done")

        call = {"session": "s1", "at": self.call_tool_json("search", query="4499")["hits"][0]["event_id"]}
        first, after = self.call_tool_json("read_session", **call)["events"]
        self.assertEqual((first["characters"], after["text"]), (len(long_text), "done"))
        remaining_events = self.fetch_all_pages("events", "read_session", **call | first["rest"])
        self.assertEqual("".join(event["text"] for event in [first, *remaining_events]), long_text)

    def test_sql_is_sandboxed_and_results_are_truncated(self):
        self.write_rows(make_row(text="x" * 60_000))
        self.assertRegex(
            self.call_tool_json("sql", sql="SELECT text FROM events")["rows"][0][0], r"x… \[58000 more characters]$"
        )
        truncated = self.call_tool_json("sql", sql="SELECT repeat('y', 1000) FROM range(90)")
        self.assertIn(f"Truncated after {len(truncated['rows'])} rows", truncated["note"])
        self.assertIn("fewer or shorter", self.call_tool_expecting_error("sql", sql="SELECT range(20000)"))
        self.assertIn(
            "only read the lake's views",
            self.call_tool_expecting_error("sql", sql=f"FROM read_text('{self.lake}/cursors.json')"),
        )

    def test_sql_tool_description_matches_view_schemas(self):
        tools = {tool["name"]: tool for tool in self.send_messages([make_request("tools/list")])[0]["result"]["tools"]}
        views = re.findall(r"^(\w+)\((.*)\)$", tools["sql"]["description"], re.MULTILINE)
        self.assertGreater(len(views), 10)
        for view, columns in views:
            self.assertEqual(self.call_tool_json("sql", sql=f"SELECT {columns} FROM {view}")["rows"], [])

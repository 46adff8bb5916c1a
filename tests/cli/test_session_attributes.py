"""All interfaces must report the same session attributes, `stopped_as` values and tool call results."""

import http.client
import json
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode, urlsplit

from harness import DATA, make_claude_record, to_ndjson
from lake_rows import RowsTest, make_row
from session_fixtures import (
    ATTRIBUTES,
    DAY,
    DEFAULT_ATTRIBUTES,
    ENDINGS,
    ROWS,
    TURN,
    make_agent_thread,
    make_call,
    make_thread,
)

SESSION_ID = "3f0c1a52-7d1e-4b7a-9c55-0a1b2c3d4e5f"


def get_attributes(record):
    # MCP leaves out null values.
    return {key: record.get(key) for key in DEFAULT_ATTRIBUTES}


def index_by_session(records, get_value=get_attributes):
    return {(record["runtime"], record["session_id"]): get_value(record) for record in records}


def get_ending(record):
    return record["stopped_as"]


def to_sql_time(iso_time):
    return iso_time.replace("T", " ").removesuffix("Z").rstrip("0").removesuffix(".")


class InterfacesTest(RowsTest):
    def start_server(self):
        server = self.start_cli("serve", "--port", "0", "--json", stdout=subprocess.PIPE)
        self.url = urlsplit(json.loads(server.stdout.readline())["url"])

    def call_api(self, path, **parameters):
        connection = http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=60)
        token = parse_qs(self.url.query)["token"][0]
        connection.request("GET", f"/api/{path}?{urlencode(parameters)}", headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        body = response.read()
        connection.close()
        self.assertEqual(response.status, 200, body)
        return json.loads(body)

    def call_mcp(self, name, argument_lists):
        requests = [
            {"jsonrpc": "2.0", "id": index, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            for index, arguments in enumerate(argument_lists)
        ]
        lines = self.run_cli("mcp", input=to_ndjson(requests)).stdout.split("\n")[:-1]
        responses = sorted(map(json.loads, lines), key=lambda response: response["id"])
        return [json.loads(response["result"]["content"][0]["text"]) for response in responses]

    def list_over_mcp(self, **arguments):
        sessions, next_arguments = [], {}
        while next_arguments is not None:
            [page] = self.call_mcp("list_sessions", [arguments | {"limit": 500} | next_arguments])
            sessions += page["sessions"]
            next_arguments = page["next"]
        return sessions

    def list_ids(self, *options):
        return sorted(record["session_id"] for record in self.run_json("sessions", "--limit", "500", *options))


class AgreementTest(InterfacesTest):
    def query_views(self, *options):
        """Returns the sessions, interrupted sessions and tool calls, using one DuckDB process."""
        views = {"sessions": "sessions", "endings": "interrupted_sessions", "calls": "tool_calls"}
        columns = ", ".join(f"(SELECT list(t ORDER BY t) FROM {view} AS t) AS {name}" for name, view in views.items())
        return self.run_json("query", *options, f"SELECT {columns}")[0]

    def get_outline_pairs(self, outline):
        """Counts the (call size, result size or None) pairs, excluding inherited calls."""
        items = outline["items"]
        result_sizes = {item[6]: item[5] for item in items}
        calls = [(index, item) for index, item in enumerate(items) if item[1] == "tool_call" and not item[8]]
        return Counter((item[5], result_sizes.get(index)) for index, item in calls)

    def check_agreement(self):
        """Returns the views, after comparing every other interface with them."""
        shutil.rmtree(self.lake / "parquet", ignore_errors=True)
        views = self.query_views()
        self.run_cli("compact")
        self.assertEqual(self.query_views(), views)
        self.run_cli("publish", self.scratch / "team")
        self.assertEqual(self.query_views("--from", self.scratch / "team"), views)

        sessions = index_by_session(views["sessions"])
        endings = index_by_session(views["endings"], get_ending)
        self.start_server()
        report = self.call_api("sessions")
        for records in (self.run_json("sessions", "--limit", "500"), report["sessions"]["rows"], self.list_over_mcp()):
            self.assertEqual(index_by_session(records), sessions)
        for records in (
            self.run_json("sessions", "--interrupted", "--limit", "500"),
            report["interrupted"]["rows"],
            self.list_over_mcp(interrupted=True),
        ):
            self.assertEqual(index_by_session(records, get_ending), endings)
        arguments = [{"session": session, "runtime": runtime, "limit": 1} for runtime, session in sessions]
        self.assertEqual(index_by_session(self.call_mcp("read_session", arguments)), sessions)

        for record in views["sessions"]:
            runtime, session = record["runtime"], record["session_id"]
            with self.subTest(runtime=runtime, session=session):
                expected = get_attributes(record)
                self.assertEqual(get_attributes(self.run_json("show", session, "--runtime", runtime)), expected)
                outline = self.call_api("outline", id=session, runtime=runtime)
                self.assertEqual((get_attributes(outline), outline["git_branch"]), (expected, record["git_branch"]))
                exported = self.call_api("export", id=session, runtime=runtime, format="json")
                exported |= {key: to_sql_time(exported[key]) for key in ("first_ts", "last_ts")}
                self.assertEqual(
                    get_attributes(exported | {"parent_session_id": record["parent_session_id"]}), expected
                )
                expected_pairs = Counter(
                    (len(call["arguments"].encode()), None if call["result"] is None else len(call["result"].encode()))
                    for call in views["calls"]
                    if (call["runtime"], call["session_id"]) == (runtime, session)
                )
                self.assertEqual(self.get_outline_pairs(outline), expected_pairs)
        return views

    def test_interfaces_agree_on_edge_cases(self):
        self.write_rows(*ROWS)
        self.append_file(self.lake / "cursors.json", "{}")
        views = self.check_agreement()
        self.assertEqual(
            {
                record["session_id"]: get_attributes(record)
                for record in views["sessions"]
                if record["session_id"] not in ENDINGS
            },
            {session: DEFAULT_ATTRIBUTES | attributes for session, attributes in ATTRIBUTES.items()},
        )
        self.assertEqual(
            {record["session_id"]: record["stopped_as"] for record in views["endings"]},
            {session: stopped_as for session, (_, stopped_as) in ENDINGS.items() if stopped_as},
        )

        pairs = {call["arguments"]: call["result"] for call in views["calls"] if call["session_id"] == "calls"}
        answered_calls = ["retried", "after stray", "outer", "inner", "first", "second", "agent's"]
        self.assertEqual(
            pairs, {"killed": None, "killed without id": None} | {text: f"of {text}" for text in answered_calls}
        )
        steps = json.loads(self.run_cli("export", "calls", "--format", "atif").stdout)["steps"]
        exported_pairs = {}
        for step in steps:
            results = reversed(step.get("observation", {}).get("results", []))
            contents = {result.get("source_call_id"): result.get("content") for result in results}
            exported_pairs |= {
                call["arguments"]["input"]: contents.get(call["tool_call_id"]) for call in step.get("tool_calls", [])
            }
        self.assertEqual(exported_pairs | {"agent's": "of agent's"}, pairs)

    def test_interfaces_agree_on_all_recordings(self):
        # Recordings of one client can have the same file paths, so each is ingested into a separate lake.
        for index, recording in enumerate(sorted(DATA.glob("recordings/*/*/home"))):
            home = shutil.copytree(recording, self.scratch / f"home-{index}")
            variables = json.loads((recording.parent / "expected.json").read_text()).get("env_under_home", {})
            self.env = {name: str(home / relative_path) for name, relative_path in variables.items()}
            self.env |= {"HOME": str(home), "TRANSCRIPT_LAKE_DUCKDB": "/bin/false"}  # Skips the Parquet cache.
            self.run_cli("backfill")
            shutil.copytree(home / ".transcript-lake/events", self.lake / "events", dirs_exist_ok=True)
        self.append_file(self.lake / "cursors.json", "{}")
        self.env = {"HOME": str(self.home), "TZ": "UTC"}
        views = self.check_agreement()
        self.assertEqual(len({record["runtime"] for record in views["sessions"]}), 10)


class ListingTest(InterfacesTest):
    def test_recent_unfinished_turn_is_working_until_its_timeout(self):
        now = datetime.now(UTC)
        sessions = {
            "long-call": [(-1800, "user"), make_call(-1800, "make", "c")],
            "dead-call": [(-7200, "user"), make_call(-7200, "make", "c")],
            "delegating": [(-7200, "user"), make_call(-7200, "delegate", "c")],
            "new-prompt": [(-30, "user")],
            "old-prompt": [(-1800, "user")],
            "stopped": [(-30, "user"), (-20, "assistant"), (-10, "interrupted")],
            "future": [(DAY, "user")],
        }
        for session, steps in sessions.items():
            self.write_rows(*make_thread(session, *steps, start=now))
        self.write_rows(*make_agent_thread("delegating", "a", (-60, "assistant", "Busy"), start=now))
        working, interrupted = (
            ["delegating", "long-call", "new-prompt"],
            ["dead-call", "future", "old-prompt", "stopped"],
        )
        self.assertEqual(self.list_ids("--interrupted"), interrupted)
        self.assertEqual(self.query_column("SELECT session_id FROM working_sessions ORDER BY 1"), working)
        self.start_server()
        report = self.call_api("sessions")
        for section, expected in {"working": working, "interrupted": interrupted}.items():
            self.assertEqual(sorted(record["session_id"] for record in report[section]["rows"]), expected)

    def test_cached_report_expires_when_working_session_times_out(self):
        self.write_rows(*make_thread("s1", (-296, "user"), start=datetime.now(UTC)))
        self.start_server()
        self.wait_until(lambda: self.call_api("sessions")["interrupted"]["rows"])

    def test_date_filter_requires_activity_in_period(self):
        self.write_rows(
            *make_thread("around", (-DAY, "user"), (0, "title", "Attached"), (DAY, "assistant")),
            *make_thread("during", (60, "user"), (720, "assistant")),
            *make_thread("later", (0, "injected", "Caveat"), (2 * DAY, "user")),
            *make_thread("copied", (-3 * DAY, "injected", "Caveat"), (2 * DAY, "user")),
        )
        self.start_server()
        for _ in range(2):
            day = {"since": "2026-03-05", "until": "2026-03-05"}
            self.assertEqual(self.list_ids("--since", day["since"], "--until", day["until"]), ["during"])
            for records in (self.call_api("sessions", **day)["sessions"]["rows"], self.list_over_mcp(**day)):
                self.assertEqual([record["session_id"] for record in records], ["during"])
            for until, expected in {"10:07": [], "10:12": ["during"]}.items():
                period = ["--since", "2026-03-05T10:05:00Z", "--until", f"2026-03-05T{until}:00Z"]
                self.assertEqual(self.list_ids(*period), expected)
            self.assertEqual(self.list_ids("--until", "2026-03-05"), ["around", "during"])
            self.run_cli("compact")
        days = self.call_api("overview")["days"]["rows"]
        self.assertEqual({day["day"][-2:]: day["sessions"] for day in days}, {"04": 1, "05": 1, "06": 1, "07": 2})

    def test_warmup_agents_count_only_in_tokens(self):
        self.write_rows(*(event for event in ROWS if event["session_id"] in ("warmed", "only-warmup")))
        self.start_server()
        for _ in range(2):
            [session] = self.run_json("sessions")
            self.assertEqual([session[key] for key in ("session_id", "assistant_msgs", "tool_calls")], ["warmed", 1, 0])
            [totals] = self.run_json("stats", "--since", "2026-01-01")
            self.assertEqual([totals[key] for key in ("events", "sessions", "tool_calls", "tokens_out")], [2, 1, 0, 14])
            self.assertEqual(sum(day["tokens_out"] for day in self.run_json("cost", "--since", "2026-01-01")), 14)
            self.assertEqual(self.run_query("FROM tools_daily"), [])
            self.run_cli("compact")
        self.assertEqual(self.call_api("sessions")["sub_agents"]["rows"], [])
        self.assertEqual([day["day"] for day in self.call_api("overview")["days"]["rows"]], ["2026-03-05"])

    def test_truncated_list_prints_warning(self):
        self.write_rows(*(make_row(session=f"s{index}") for index in range(21)))
        for options in ([], ["--json"], ["--resume"], ["--interrupted"]):
            self.assertRegex(self.run_cli("sessions", *options).stderr, "first 20 .*--limit")
        self.assertEqual(len(self.run_json("sessions")), 20)
        self.assertEqual(self.run_cli("sessions", "--limit", "21").stderr, "")

    def test_secrets_lists_every_value_of_one_event(self):
        passwords = [f"Xk9{index:03}vQ7zLp2mWr8T" for index in range(300)]
        self.append_claude(
            "s1", [make_claude_record("user", "\n".join(f"DB_PASSWORD={password}" for password in passwords))]
        )
        self.run_cli("backfill")
        self.assertEqual(len({secret["fingerprint"] for secret in self.run_json("secrets")}), 300)
        self.assertIn("first 5", self.run_cli("secrets", "--limit", "5").stderr)

    def test_label_lines_in_conflict_copy_count_once(self):
        lines = [{"session_id": "s1", "aspect": "a", "value": value} for value in ("one", "two")]
        self.append_file(self.lake / "labels/labels.ndjson", lines[:1])
        self.append_file(self.lake / "labels/labels (conflicted copy).ndjson", lines)
        sql = "SELECT value FROM labels ORDER BY value"
        self.assertEqual(self.query_column(sql), ["one", "two"])
        self.assertEqual(self.call_mcp("sql", [{"sql": sql}])[0]["rows"], [["one"], ["two"]])


class ImportTest(RowsTest):
    def test_imported_session_begins_with_history_of_other_runtime(self):
        marker = (5, "inherited", "", {"parent_session_id": "same", "parent_runtime": "claude"})
        self.write_rows(*make_thread("same", *TURN, (9, "user", "After the import"), client_version="2.1"))
        self.write_rows(*make_thread("same", marker, (6, "user", "Go on"), runtime="omp", client_version="17"))
        events = self.run_json("show", "same", "--runtime", "omp")["events"]
        self.assertEqual(
            [(event["text"], "inherited_from" in event) for event in events],
            [("Ask", True), ("Reply", True), ("Go on", False)],
        )
        exported = json.loads(self.run_cli("export", "same", "--runtime", "omp", "--format", "json").stdout)
        self.assertEqual([step["text"] for step in exported["steps"]], ["Ask", "Reply", "Go on"])
        self.assertEqual((exported["title"], exported["client_version"]), ("Go on", "17"))


class SubAgentDirectoryTest(RowsTest):
    def test_transcript_replaces_directory_of_sub_agent(self):
        self.write_rows(*make_thread("s1", *TURN))
        self.write_rows(*make_agent_thread("s1", "a", (1, "assistant", "Read /tmp/tree-81/a.py"), cwd="/tmp/tree-81"))
        transcript = self.run_cli("transcript", "s1").stdout
        self.assertIn("Read ⟨cwd-2⟩/a.py", transcript)
        self.assertNotIn("tree-81", transcript)


class ResumeTest(InterfacesTest):
    def test_resume_suggests_export_when_source_is_deleted(self):
        source = self.append_claude(SESSION_ID, [make_claude_record("user", "Raise the price")])
        agent_record = make_claude_record("user", "Look", isSidechain=True)
        self.append_file(f".claude/projects/-work-shop/{SESSION_ID}/subagents/agent-a1.jsonl", [agent_record])
        self.run_cli("backfill")
        command = f"cd /work/shop && claude --resume {SESSION_ID}"
        (self.home / ".claude/projects/-moved").mkdir()
        source = source.rename(self.home / ".claude/projects/-moved" / source.name)
        self.assertEqual(self.run_cli("show", SESSION_ID, "--resume", "--no-sync").stdout, command + "\n")

        source.unlink()
        export = f"transcript-lake export {SESSION_ID} --runtime claude"
        self.assertRegex(self.run_cli("show", SESSION_ID, "--resume", status=1).stderr, f"no longer .*{export}")
        for args in (["sessions", "--resume"], ["show", SESSION_ID]):
            output = self.run_cli(*args).stdout
            self.assertIn(export, output)
            self.assertNotIn(command, output)
        self.assertIn("Raise the price", self.run_cli(*export.split()[1:]).stdout)
        self.start_server()
        for record in (
            *self.run_json("sessions"),
            *self.list_over_mcp(),
            self.run_json("show", SESSION_ID),
            self.call_api("outline", id=SESSION_ID),
        ):
            self.assertEqual((record.get("resume"), record["source_missing"]), (None, True))

    def test_source_of_every_client_is_found_until_deleted(self):
        recordings = [max(directory.glob("*subagent*"), default=None) or max(directory.glob("*tools*"))
                      for directory in DATA.glob("recordings/*/")]  # fmt: skip
        self.copy_recordings(*recordings)
        self.run_cli("backfill")
        for is_deleted in (False, True):
            sessions = self.run_json("sessions", "--limit", "500")
            self.assertEqual(len({session["runtime"] for session in sessions}), 10)
            self.assertEqual([session for session in sessions if session["source_missing"] != is_deleted], [])
            for directory in set(self.home.iterdir()) - {self.lake}:
                shutil.rmtree(directory)

    def test_session_deleted_from_shared_database_is_missing(self):
        self.copy_recordings("opencode/v2-fork")
        self.run_cli("backfill")
        deleted, *remaining = self.list_ids()
        with closing(sqlite3.connect(self.home / ".local/share/opencode/opencode.db")) as database, database:
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE name IN ('session', 'session_v2')"):
                database.execute(f"DELETE FROM {table} WHERE id = ?", [deleted])
        self.assertTrue(remaining)
        self.assertEqual(
            [record["session_id"] for record in self.run_json("sessions") if record["source_missing"]], [deleted]
        )

    def test_source_outside_readers_environment_is_found(self):
        self.append_file(f"elsewhere/projects/-work-shop/{SESSION_ID}.jsonl", [make_claude_record("user", "Ask")])
        self.env["CLAUDE_CONFIG_DIR"] = str(self.home / "elsewhere")
        self.run_cli("backfill")
        del self.env["CLAUDE_CONFIG_DIR"]
        self.assertFalse(self.run_json("show", SESSION_ID)["source_missing"])


class FilesTouchedTest(InterfacesTest):
    def write_call(self, session, tool_name, arguments, result_fields, project="/work/shop"):
        steps = [(0, "tool_call", arguments, {"tool_name": tool_name})]
        if result_fields is not None:
            steps.append((1, "tool_result", "", result_fields))
        self.write_rows(*make_thread(session, *steps, call_id="c", project=project))

    def list_files(self):
        return self.query_column(
            "SELECT concat_ws(' ', session_id, action, path, is_error) FROM files_touched ORDER BY 1"
        )

    def test_call_without_result_is_not_counted_as_success(self):
        self.write_call("killed", "Edit", '{"file_path":"a.py"}', None)
        self.assertEqual(self.query_column("SELECT is_error FROM files_touched"), [None])
        self.assertEqual(self.list_ids("--file", "a.py"), [])

    def test_result_file_list_overrides_call_arguments(self):
        script = "apply_patch(`*** Begin Patch\n*** Add File: ${root}/a.py\n+x\n*** Delete File: b.py\n*** End Patch`)"
        # The script's patch applied, and its next command failed.
        files = [{"path": "/lib/a.py", "action": "write", "is_error": False}]
        self.write_call("listed", "exec", script, {"files": files, "is_error": True})
        self.write_call("unlisted", "exec", script, {})
        self.assertEqual(self.list_files(), ["listed write /lib/a.py false", "unlisted delete /work/shop/b.py false"])

    def test_windows_paths_are_resolved_and_matched(self):
        patch = "*** Begin Patch\n*** Update File: src\\new\\r.tsx\n@@\n*** End Patch"
        calls = {
            "absolute": ("Edit", json.dumps({"file_path": "C:\\shop\\src\\a.tsx"})),
            "relative": ("Edit", json.dumps({"file_path": "lib\\..\\src/a.tsx"})),
            "share": ("Write", json.dumps({"file_path": "\\\\host\\shop\\src\\A.tsx"})),
            "patch-0": ("apply_patch", patch),
            "patch-1": ("shell", json.dumps({"command": ["apply_patch", patch]})),
            "patch-2": ("exec", json.dumps({"code": f"apply_patch({json.dumps(patch)})"})),
        }
        for session, (tool_name, arguments) in calls.items():
            self.write_call(session, tool_name, arguments, {}, project="C:\\shop")
        self.write_call("posix", "Edit", '{"file_path":"src/A.tsx"}', {})
        self.assertEqual(
            self.list_files(),
            [
                "absolute edit C:\\shop\\src\\a.tsx false",
                *(f"patch-{depth} edit C:\\shop\\src\\new\\r.tsx false" for depth in range(3)),
                "posix edit /work/shop/src/A.tsx false",
                "relative edit C:\\shop\\src\\a.tsx false",
                "share write \\\\host\\shop\\src\\A.tsx false",
            ],
        )
        for path in ("src/a.tsx", ".\\src\\a.tsx"):
            self.assertEqual(self.list_ids("--file", path), ["absolute", "relative", "share"])
        self.assertEqual(self.list_ids("--file", "C:\\shop\\src\\a.tsx"), ["absolute", "relative"])
        self.assertEqual(self.list_ids("--file", "rc/a.tsx"), [])

"""Tests for `query`, `shell`, `sessions`, `stats` and the views."""

import shlex
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

from harness import DATA, ROOT
from lake_rows import RowsTest, make_row, serialize_row

VIEWS = {
    "events": "ts runtime machine session_id project event_type text tool_name model tokens_in tokens_out "
    "extra filename",
    "sessions": "runtime session_id project first_ts last_ts user_msgs assistant_msgs tool_calls tokens_in tokens_out "
    "oko_session_hash title git_branch parent_session_id",
    "interrupted_sessions": "runtime session_id project stopped_as first_ts last_ts user_msgs assistant_msgs "
    "tool_calls last_user_text",
    "tools_daily": "day runtime tool_name calls sessions",
    "tokens_daily": "day runtime model tokens_in tokens_out sessions",
    "hook_decisions": "ts session_id project hook_id decision hook_event infra reason",
    "blocks_by_hook": "hook_id blocks sessions first_block_ts last_block_ts last_reason",
    "labels": "ts session_id runtime aspect value note source filename",
}


def format_hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


class QueryTest(RowsTest):
    def test_missing_lake_has_empty_views_and_is_not_created(self):
        self.env["TMPDIR"] = str(self.scratch / "absent")
        names = self.query_column("SHOW TABLES")
        self.assertLessEqual({*VIEWS, "usage", "tool_calls", "files_touched", "masked_secrets"}, set(names))
        counts = " + ".join(f"(SELECT count(*) FROM {name})" for name in names if name != "prices")
        self.assertEqual(self.query_column(f"SELECT {counts}"), [0])
        for command in (["sessions"], ["sessions", "--interrupted"], ["stats"], ["cost"], ["query", "FROM events"]):
            self.assertEqual(self.run_cli(*command, "--json").stdout, "[]\n")
        self.assertEqual([path.name for path in self.scratch.rglob("*")], ["home"])

    def test_views_have_expected_columns(self):
        rows = self.run_query(
            "SELECT table_name, string_agg(column_name, ' ' ORDER BY ordinal_position) AS names "
            "FROM information_schema.columns GROUP BY ALL"
        )
        self.assertEqual({view["table_name"]: view["names"] for view in rows if view["table_name"] in VIEWS}, VIEWS)

    def test_json_output_preserves_types(self):
        self.write_rows(make_row(text="12", tokens_in=2**53 + 1, nested={"a": [1]}))
        rows = self.run_query(
            "SELECT sum(tokens_in) AS total, max(text) AS text, max(ts) AS ts, any_value(extra) AS extra, true AS yes, "
            "1.5 AS half, ['nan'::DOUBLE, '-inf'] AS odd, 'NaN' AS word FROM events"
        )
        expected = {"total": 2**53 + 1, "text": "12", "ts": "2026-03-01 10:00:00", "extra": {"nested": {"a": [1]}}}
        self.assertEqual(rows, [expected | {"yes": True, "half": 1.5, "odd": [None, None], "word": "NaN"}])

    def test_json_output_is_one_array_for_any_statements(self):
        self.write_rows(make_row())
        self.assertEqual(self.run_query("SELECT 1 AS a; SELECT 2 AS b;"), [{"b": 2}])
        self.assertEqual(self.run_query("CREATE TABLE usage (a INT)"), [])
        self.assertEqual(self.run_query("SELECT 1 AS a, 2 AS a; -- twice"), [{"a": 1, "a_1": 2}])
        self.assertEqual(self.query_column("DESCRIBE tools_daily")[0], "day")
        self.assertEqual(self.run_query("PIVOT (SELECT runtime FROM Events) ON runtime"), [{"claude": 1}])
        self.assertEqual(self.query_column('\n-- a comment\nSELECT count(*) FROM "events" -- another'), [1])
        self.assertEqual(self.query_column("-- it's first\nSELECT count(*) FROM query_table('sessions')"), [1])
        self.assertEqual(self.run_json("query", "SELECT", "3", "AS", "c"), [{"c": 3}])

    def test_query_rejects_dot_commands(self):
        for text in (".print hello", "SELECT 1;\n.print hello"):
            result = self.run_cli("query", text, status=1)
            self.assertIn("Parser Error", result.stderr)
            self.assertEqual(result.stdout, "")
        self.assertEqual(self.query_column("SELECT 'a\n.b'"), ["a\n.b"])
        self.assertIn("needs an SQL statement", self.run_cli("query", " ; ", status=1).stderr)

    def test_duckdb_exit_status_is_propagated(self):
        stub = self.append_file("bin/duckdb", "#!/bin/sh\necho broken >&2\nexit 7\n")
        stub.chmod(0o700)
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(stub)
        for command in (["query", "SELECT 1"], ["sessions", "--json"], ["stats"]):
            result = self.run_cli(*command, status=7)
            self.assertEqual(result.stdout, "")
            self.assertIn("error: broken", result.stderr)

    def test_error_marks_position_in_statement(self):
        for statement, error_type in (("SELECT 'é', absent", "Binder"), ("SELECT 'é' a absent", "Parser")):
            stderr = self.run_cli("query", f"SELECT 1;\n{statement}", status=1).stderr
            message, _, line, caret = stderr.splitlines()[-4:]
            self.assertIn(f"{error_type} Error: ", message)
            self.assertEqual((line, caret.index("^")), (f"LINE 2: {statement}", line.index("absent")))

    def test_duckdb_reads_no_init_file_and_installs_nothing(self):
        self.append_file(".duckdbrc", ".timer on\nCREATE TABLE from_rc (a INT);\n")
        self.assertNotIn("from_rc", self.query_column("SHOW TABLES"))
        self.assertEqual(self.query_column("SELECT current_setting('autoinstall_known_extensions')"), [False])

    def test_control_characters_are_escaped(self):
        self.write_rows(make_row(text="\x1b[2J\x9b31m\u202e", project="/\x1b]0;x\x07"))
        for command in (["query", "FROM events"], ["query", "SELECT text::INT FROM events"], ["sessions", "--resume"]):
            result = self.run_cli(*command, status=None)
            self.assertIn("31m", result.stdout + result.stderr)
            self.assertNotRegex(result.stdout + result.stderr, "[\x1b\x9b\u202e\x07]")
        self.assertNotRegex(self.run_cli("query", "FROM events", "--json").stdout, "[\x1b\x9b]")

    def test_table_output_includes_every_row(self):
        self.assertIn(" 1150 ", self.run_cli("query", "FROM range(1000, 1300)").stdout)

    def test_truncated_and_malformed_lines_are_skipped(self):
        complete_line = serialize_row(make_row(text="é"))
        for length in range(len(complete_line)):
            self.get_partition_path(make_row(session=f"{length:03}")).write_bytes(
                complete_line + complete_line[:length]
            )
        self.get_partition_path(make_row()).write_bytes(
            b"not json\n\n" + complete_line[:40] + complete_line + complete_line.replace(b"\n", b"\r\n")
        )
        label = b'{"ts":"2026-03-01T10:00:00.000Z","session_id":"s1","aspect":"a","value":"\xc3\xa9"}\n'
        self.append_file(".transcript-lake/labels/a.ndjson", label + label[:-1])
        self.append_file(".transcript-lake/labels/b.ndjson", b"junk\n" + label + label[:-4])
        for _ in range(2):
            self.assertEqual(self.query_column("SELECT count(*) FROM events"), [len(complete_line) + 1])
            self.run_cli("compact")
        self.assertEqual(self.query_column("SELECT value FROM labels"), ["é", "é"])

    def test_lake_path_may_contain_special_characters(self):
        self.write_rows(make_row(session="other"))
        shutil.move(self.lake, self.scratch / "lake1")
        for name in ("lake[1]", "lake*", "it's\\a=b\n.lake"):
            self.lake = self.scratch / name
            self.env["LAKE_DATA"] = str(self.lake)
            self.write_rows(make_row())
            (self.lake / "labels").mkdir()
            (self.lake / "labels/labels.ndjson").write_text('{"session_id":"s1"}\n')
            for _ in range(2):
                self.assertEqual(
                    self.query_column("SELECT session_id FROM events JOIN labels USING (session_id)"), ["s1"]
                )
                self.assertEqual(
                    self.query_column("SELECT filename FROM events"), [str(self.get_partition_path(make_row()))]
                )
                self.run_cli("compact")

    def test_times_are_utc_in_any_zone(self):
        self.env["TZ"] = "America/Los_Angeles"
        self.write_rows(
            make_row(ts=format_hours_ago(28), session="old"), make_row(ts=format_hours_ago(20), session="new")
        )
        self.assertEqual([row["events"] for row in self.run_json("stats", "--days", "1")], [1])
        self.write_rows(make_row(ts="2026-03-01T23:30:00-05:00", session="zoned"))
        self.assertEqual(self.query_column("SELECT ts FROM events WHERE session_id = 'zoned'"), ["2026-03-02 04:30:00"])

    def test_shell_sees_rows_appended_after_start(self):
        self.write_rows(make_row())
        path, copy_path = self.get_partition_path(make_row()), self.get_partition_path(make_row(session="s2"))
        copy = shlex.join(["/bin/cp", str(path), str(copy_path)])
        script = (
            f".mode list\n.headers off\nSELECT count(*) FROM events;\n.shell {copy}\nSELECT count(*) FROM events;\n"
        )
        self.assertEqual(self.run_cli("shell", input=script).stdout.split(), ["1", "2"])


class ReplacementScriptTest(RowsTest):
    def replace_views(self, script):
        self.env["TRANSCRIPT_LAKE_SQL"] = str(self.append_file("sql/views.sql", script).parent)

    def test_missing_script_is_an_error(self):
        self.env["TRANSCRIPT_LAKE_SQL"] = str(self.scratch)
        self.assertIn("views.sql", self.run_cli("query", "SELECT 1", status=1).stderr)

    def test_edited_copy_of_built_in_script_is_used(self):
        script = (ROOT / "sql/views.sql").read_text().replace("'unanswered'", "'waiting'")
        self.replace_views("\ufeff" + script.replace("\n", "\r\n"))
        self.assertEqual(self.run_json("sessions"), [])
        self.write_rows(
            make_row(ts=format_hours_ago(1), model="claude-opus-4-5", tokens_in=1_000_000),
            make_row(ts=format_hours_ago(500)),
        )
        self.assertEqual(self.run_json("sessions", "--interrupted")[0]["stopped_as"], "waiting")
        self.assertEqual(self.run_json("stats")[0]["events"], 1)
        self.assertEqual(self.query_column("SELECT cost_usd FROM usage"), [5])

    def test_commands_ignore_intermediate_views_of_replacement_script(self):
        script = (ROOT / "sql/views.sql").read_text()
        self.replace_views(script.replace("_active_ts", "_older_ts").replace("is_activity", "is_older"))
        self.write_rows(make_row(ts=format_hours_ago(3)))
        self.assertEqual(self.run_json("stats")[0]["sessions"], 1)
        self.assertEqual(len(self.run_json("sessions", "--since", "4h", "--until", "2h")), 1)
        self.assertEqual(self.query_column("SELECT count(first_older_ts) FROM activity"), [1])

    def test_commands_read_edited_public_views(self):
        script = (ROOT / "sql/views.sql").read_text()
        script = script.replace(
            "filename\nFROM event_facts;", "filename\nFROM event_facts WHERE session_id <> 'hidden';"
        )
        script = script.replace("EXCLUDE (line) FROM", "EXCLUDE (line) REPLACE ('mine' AS value) FROM")
        self.replace_views(script + "SELECT 'noise';")
        usage_fields = {"ts": format_hours_ago(1), "model": "claude-opus-4-5", "tokens_in": 1_000_000}
        self.write_rows(make_row(**usage_fields), make_row(session="hidden", **usage_fields))
        self.append_file(".transcript-lake/labels/labels.ndjson", [{"session_id": "s1", "aspect": "a", "value": "b"}])
        self.assertEqual(self.run_json("stats")[0]["events"], 1)
        self.assertEqual(self.run_json("cost")[0]["cost_usd"], 5)
        self.assertEqual(self.run_json("label", "list")[0]["value"], "mine")

    def test_script_without_parameters_runs_unchanged(self):
        self.replace_views("CREATE VIEW events AS SELECT getvariable('lake_data') AS root")
        self.assertEqual(self.query_column("SELECT root FROM events"), [str(self.lake)])

    def test_unterminated_parameter_is_an_error(self):
        self.replace_views("CREATE VIEW events AS SELECT /* $slot */ 1")
        self.assertIn("$slot", self.run_cli("query", "SELECT 1", status=1).stderr)


class SessionsTest(RowsTest):
    def list_session_ids(self, *options):
        return [row["session_id"] for row in self.run_json("sessions", *options)]

    def test_stopped_as_uses_sequence_order_of_main_thread(self):
        early, late = "2026-03-01T09:00:00.000Z", "2026-03-02T09:00:00.000Z"
        self.write_rows(
            *(
                make_row(kind, session="done", seq=seq)
                for seq, kind in enumerate(["user", "tool_call", "assistant", "meta"])
            ),
            make_row("tool_call", session="done", ts=late, seq=9, sidechain=True, agent_id="a"),
            make_row("assistant", session="clock", ts=late, seq=0),
            make_row("user", "x" * 300, session="clock", ts=early, seq=1),
            *(make_row(kind, session="old-cut") for kind in ["user", "assistant", "tool_call", "tool_result"]),
            *(make_row(kind, kind, session="old-asked") for kind in ["tool_call", "assistant", "user"]),
            make_row("user", session="resumed", ts=late),
            make_row("assistant", session="resumed", ts=early, seq=0),
        )
        for _ in range(2):
            rows = self.run_json("sessions", "--interrupted")
            self.assertEqual(
                {row["session_id"]: (row["stopped_as"], row["last_user_text"]) for row in rows},
                {
                    "clock": ("unanswered", "x" * 240),
                    "old-cut": ("cut_off_mid_tool", ""),
                    "old-asked": ("unanswered", "user"),
                },
            )
            self.run_cli("compact")

    def test_views_read_legacy_lake(self):
        shutil.copytree(DATA / "samples/original-lake/.transcript-lake", self.lake)
        for _ in range(2):
            sessions = self.run_json("sessions")
            # One droid session also has hook decisions, and is listed once.
            self.assertEqual([row["runtime"] for row in sessions], ["codex", "claude", "droid", "hooks", "droid"])
            self.assertEqual((sessions[2]["title"], sessions[2]["tokens_in"]), ("Fix the cart total", 1200))
            self.assertEqual(self.query_column("SELECT count(*) FROM events"), [45])
            self.assertEqual(
                self.query_column("SELECT (blocks, sessions, last_reason)::VARCHAR FROM blocks_by_hook"),
                ["(2, 2, second refusal)"],
            )
            self.assertEqual(self.query_column("SELECT aspect FROM labels"), ["reviewed"])
            self.run_cli("compact")
        self.assertEqual(list(self.lake.glob("parquet/*/events.parquet")), [])

    def test_filters_select_matching_sessions(self):
        self.write_rows(
            make_row(session="a", project="/Work/Shop", git_branch="fix", seq=0),
            make_row(session="a", project="/Work/Shop", git_branch="main", seq=1, ts="2026-03-03T10:00:00.000Z"),
            make_row(session="b", project="/w_rk/it's", runtime="codex", ts="2026-03-02T10:00:00.000Z"),
        )
        self.assertEqual(self.list_session_ids(), ["a", "b"])
        self.assertEqual(self.list_session_ids("--limit", "1"), ["a"])
        self.assertEqual(self.list_session_ids("--project", "W_RK"), ["b"])
        self.assertEqual(self.list_session_ids("--project", "it's"), ["b"])
        self.assertEqual(self.list_session_ids("--runtime", "codex"), ["b"])
        self.assertEqual(self.list_session_ids("--since", "2026-03-03"), ["a"])
        self.assertEqual(self.list_session_ids("--until", "2026-03-01"), ["a"])
        self.assertEqual(self.list_session_ids("--branch", "fix"), ["a"])
        self.assertEqual(self.list_session_ids("--branch", "fi"), [])

    def test_sessions_reports_title_branch_parent_and_resume_command(self):
        self.write_rows(
            make_row("user", "first prompt", session="a b", project="/it's here", seq=0, git_branch="old"),
            make_row("user", "second", session="a b", project="/it's here", seq=1, git_branch="new"),
            make_row("meta", "draft", session="fork", seq=0, kind="title", parent_session_id="a b"),
            make_row("meta", "Named", session="fork", seq=1, kind="title_change"),
            make_row("user", "a prompt", session="fork", seq=2),
        )
        first, fork = self.run_json("sessions")
        self.assertEqual(
            (first["title"], first["git_branch"], first["parent_session_id"]), ("first prompt", "new", None)
        )
        self.assertEqual((fork["title"], fork["parent_session_id"]), ("Named", "a b"))
        self.assertEqual(shlex.split(first["resume"]), ["cd", "/it's here", "&&", "claude", "--resume", "a b"])
        self.assertIn("cd /work/shop && claude --resume fork", self.run_cli("sessions", "--resume").stdout)

    def test_stats_counts_only_events_in_time_range(self):
        self.write_rows(
            *(make_row(ts=f"2026-03-01T{10 + n // 60}:{n % 60:02}:00.000Z", tokens_out=n) for n in range(120))
        )
        for _ in range(2):
            for since, until in [(7, 98), (15, 44), (3, 5), (14, 16), (0, 119)]:
                times = [f"2026-03-01T{10 + n // 60}:{n % 60:02}:00Z" for n in (since, until)]
                [row] = self.run_json("stats", "--since", times[0], "--until", times[1])
                self.assertEqual((row["events"], row["tokens_out"]), (until - since + 1, sum(range(since, until + 1))))
            self.run_cli("compact")

    def test_concurrent_queries_succeed(self):
        self.write_rows(make_row())
        processes = [self.start_cli("sessions", "--json", stdout=subprocess.PIPE) for _ in range(12)]
        for process in processes:
            self.assertIn(b'"s1"', process.communicate()[0])


class ToolAndSecretViewsTest(RowsTest):
    def test_tool_calls_pairs_each_call_with_its_result(self):
        second = "2026-03-01T10:00:01.500Z"
        self.write_rows(
            make_row("tool_call", "one", call_id="c", seq=0),
            make_row("tool_call", "of an agent", call_id="c", seq=0, agent_id="x", sidechain=True),
            make_row("tool_result", "failed", call_id="c", seq=1, is_error=True, ts=second),
            make_row("tool_call", "two", call_id="c", seq=2, ts=second),
            make_row("tool_result", "fine", call_id="c", seq=3, ts=second),
        )
        rows = self.run_query("SELECT arguments, result, duration_ms, is_error FROM tool_calls ORDER BY arguments")
        self.assertEqual(
            [tuple(call.values()) for call in rows],
            [("of an agent", None, None, None), ("one", "failed", 1500, True), ("two", "fine", 0, False)],
        )

    def test_files_touched_extracts_paths_and_actions(self):
        patch = "*** Begin Patch\n*** Update File: src/a b.py\n@@\n-x\n*** Delete File: ./old.py\n*** End Patch"
        calls = {
            "read": ("Read", '{"file_path":"/work/shop/src/cart.py"}'),
            "edit": ("edit", '{"old":"{\\"path\\":\\"decoy\\"}", "filePath": "src/cart.py"}'),
            "cut": ("write_file", '{"file_path":"/tmp/\\u00e9.txt","content":"*** Begin Patch\\n*** Add File: no'),
            "patch": ("apply_patch", patch),
            "shell": ("shell", '{"command":["apply_patch","*** Begin Patch\\n*** Add File: new.py\\n+x"]}'),
            "denied": ("Edit", '{"file_path":"/work/shop/src/cart.py"}'),
            "search": ("Grep", '{"path":"/work/shop"}'),
            "up": ("Edit", '{"file_path":"../lib/./x/../a.c"}'),
        }
        for session, (tool, text) in calls.items():
            self.write_rows(make_row("tool_call", text, session=session, tool_name=tool, call_id="c", seq=0))
            self.write_rows(make_row("tool_result", session=session, call_id="c", seq=1, is_error=session == "denied"))
        self.assertEqual(
            self.query_column("SELECT concat_ws(' ', session_id, action, path) FROM files_touched ORDER BY 1"),
            [
                "cut write /tmp/é.txt",
                "denied edit /work/shop/src/cart.py",
                "edit edit /work/shop/src/cart.py",
                "patch delete /work/shop/old.py",
                "patch edit /work/shop/src/a b.py",
                "read read /work/shop/src/cart.py",
                "shell write /work/shop/new.py",
                "up edit /work/lib/a.c",
            ],
        )
        for file, sessions in [("cart.py", ["edit"]), ("/work/shop/old.py", ["patch"]), ("art.py", [])]:
            self.assertEqual([row["session_id"] for row in self.run_json("sessions", "--file", file)], sessions)

    def test_masked_secrets_aggregates_by_fingerprint(self):
        secret = {"class": "assignment", "kind": "github", "name": "TOKEN", "fingerprint": "0011aabb"}
        self.write_rows(
            make_row(masked=[secret]),
            make_row(session="s2", ts="2026-03-05T00:00:00.000Z", masked=[secret]),
            make_row(),
        )
        time_range = {"first_seen": "2026-03-01 10:00:00", "last_seen": "2026-03-05 00:00:00"}
        counts = {"events": 2, "sessions": 2, "session_ids": ["s1", "s2"], "last_session_id": "s2"}
        expected = secret | time_range | counts
        self.assertEqual(self.run_query(f"SELECT {', '.join(expected)} FROM masked_secrets"), [expected])

"""Tests for reading OpenCode's database while it is being written."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

from harness import DATA, LakeTest

PAST_TIME_MS = 1_772_359_200_000
TOKENS = {"input": 100, "output": 10, "reasoning": 5, "cache": {"read": 40, "write": 0}}


class OpenCodeTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.path = self.home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True)
        shutil.copyfile(DATA / "recordings/opencode/v2-upgrade/home/.local/share/opencode/opencode.db", self.path)
        self.connect()
        self.db.executescript("DELETE FROM part; DELETE FROM message; DELETE FROM session_message")
        (self.session,) = self.db.execute("SELECT id FROM session").fetchone()
        self.db.executescript(
            f"UPDATE session SET time_created = {PAST_TIME_MS}; UPDATE session_v2 SET time_created = 0"
        )
        self.now = int(time.time() * 1000)

    def connect(self):
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")
        self.addCleanup(self.db.close)

    def upsert_row(self, table, data, **columns):
        """Inserts a row, or updates its data."""
        self.now += 1
        columns |= {"session_id": self.session, "time_created": self.now, "time_updated": self.now}
        self.db.execute(
            f"INSERT INTO {table} (data, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
            "ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated",
            (json.dumps(data), *columns.values()),
        )

    def add_part(self, message, number, **data):
        self.upsert_row("part", data, id=f"{message}-{number}", message_id=message)

    def add_prompt(self, text):
        self.upsert_row("message", {"role": "user"}, id=text)
        self.add_part(text, 0, type="text", text=text)

    def add_response(self, name, completed=False, **fields):
        ending = {"time": {"completed": self.now}, "tokens": TOKENS} if completed else {}
        self.upsert_row("message", {"role": "assistant", "modelID": "m"} | ending | fields, id=name)

    def read_event_sequence(self, lake=None):
        events = sorted(self.read_events(lake), key=lambda event: event["extra"]["seq"])
        steps = [(e["extra"].get("kind", e["event_type"]), e["text"] or e["tokens_in"]) for e in events]
        return [step for step in steps if step[0] not in ("session", "title")]

    def read_database_files(self):
        return {path.name: path.read_bytes() for path in self.path.parent.iterdir()}

    def test_secret_is_masked_across_restarts(self):
        self.add_prompt("Connect")
        self.add_response("r", completed=True)
        self.add_part("r", 0, type="text", text="What is the database password?")
        for prompt in ["Walnut7Harbor", "Retry with Walnut7Harbor"]:
            self.run_cli("backfill")
            self.add_prompt(prompt)
        self.run_cli("backfill")
        marker = "[masked:assignment:13:00000000]"
        self.assertEqual(self.read_texts(), ["Connect", marker, f"Retry with {marker}"])
        self.assertEqual(self.read_texts("assistant"), ["What is the database password?"])

    def test_streaming_response_is_stored_once_and_in_order(self):
        self.start_stream()
        self.add_prompt("Count")
        self.add_response("r")
        self.add_part("r", 0, type="text", text="Cou", time={"start": self.now})
        self.wait_until(lambda: self.read_event_sequence() == [("user", "Count")])
        self.add_part("r", 0, type="text", text="Counting.", time={"start": self.now, "end": self.now})
        self.add_part("r", 1, type="tool", tool="bash", state={"status": "running", "input": "wc"})
        self.wait_until(lambda: self.read_event_sequence()[1:] == [("assistant", "Counting."), ("tool_call", "wc")])
        self.add_prompt("Queued")
        self.add_part("r", 1, type="tool", tool="bash", state={"status": "completed", "input": "wc", "output": "3"})
        self.add_response("r", completed=True)
        self.wait_until(
            lambda: self.read_event_sequence()[3:] == [("tool_result", "3"), ("usage", 140), ("user", "Queued")]
        )
        self.run_cli("rebuild", "--to", self.scratch / "replayed")
        self.assertEqual(self.read_event_sequence(self.scratch / "replayed"), self.read_event_sequence())

    def test_no_events_are_lost_when_writer_reopens_database(self):
        self.db.close()
        self.start_stream()
        for number in range(60):
            self.connect()
            self.add_prompt(f"p{number}")
            self.add_response(f"r{number}", completed=True)
            self.db.close()
            time.sleep(number % 4 / 1000)
        self.wait_until(lambda: len(self.read_event_sequence()) >= 120)
        self.assertEqual(
            self.read_event_sequence(), [step for n in range(60) for step in [("user", f"p{n}"), ("usage", 140)]]
        )
        self.assertNotIn("cannot", (self.scratch / "stream.err").read_text())

    def test_unfinished_response_is_stored_and_completed_later(self):
        self.now = PAST_TIME_MS
        self.add_response("r")
        self.add_part("r", 0, type="tool", tool="bash", state={"status": "running", "input": "sleep"})
        self.run_cli("backfill")
        self.assertEqual([s["stopped_as"] for s in self.run_json("sessions", "--interrupted")], ["cut_off_mid_tool"])
        self.add_part("r", 0, type="tool", tool="bash", state={"status": "error", "input": "sleep", "error": "Stopped"})
        self.add_response("r", completed=True, error={"name": "MessageAbortedError"})
        self.run_cli("backfill")
        self.assertEqual(
            self.read_event_sequence(),
            [("tool_call", "sleep"), ("tool_result", "Stopped"), ("interrupted", None), ("usage", 140)],
        )

    def test_version_2_unfinished_response_is_read_from_part_table(self):
        self.now = PAST_TIME_MS
        self.upsert_row("session_message", {"content": []}, id="r", type="assistant", seq=0)
        self.upsert_row("session_part", {"text": "Half an ans"}, message_id="r", ordinal=0, type="text")
        self.upsert_row(
            "session_message", {"status": "completed", "summary": "So far"}, id="c", type="compaction", seq=1
        )
        self.run_cli("backfill")
        self.assertEqual(self.read_event_sequence(), [("assistant", "Half an ans"), ("compaction", "So far")])

    def test_summaries_and_synthetic_text_are_meta_and_reasoning_counts_once(self):
        self.add_prompt("Read it")
        self.add_part("Read it", 1, type="text", text="the file", synthetic=True)
        self.add_response("r", completed=True, summary=True, tokens=TOKENS | {"total": 150})
        self.add_part("r", 0, type="text", text="So far")
        self.run_cli("backfill")
        self.assertEqual([kind for kind, _ in self.read_event_sequence()], ["injected", "user", "compaction", "usage"])
        self.assertEqual(sum(e["tokens_out"] or 0 for e in self.read_events()), 10)

    def test_backfill_reads_only_new_rows_unless_rowids_are_reused(self):
        self.now = PAST_TIME_MS
        for number in range(3):
            self.add_prompt(f"p{number}")
        self.run_cli("backfill")
        self.add_part("p0", 0, type="text", text="only a full reading sees this")
        self.add_prompt("p3")
        self.run_cli("backfill")
        self.assertEqual([text for _, text in self.read_event_sequence()], ["p0", "p1", "p2", "p3"])
        self.db.execute("DELETE FROM message WHERE id IN ('p0', 'p2', 'p3')")
        self.add_prompt("p4")
        self.run_cli("backfill")
        self.assertEqual(self.read_event_sequence()[4:], [("user", "p4")])

    def test_reading_modifies_no_database_file_and_ignores_credentials(self):
        self.now = PAST_TIME_MS
        self.db.executescript("DROP TABLE credential; CREATE TABLE credential AS SELECT 'plain words' AS value")
        self.add_prompt("In the log")
        open_database_files = self.read_database_files()
        self.db.close()
        files_without_shm = {
            name: content for name, content in open_database_files.items() if not name.endswith("-shm")
        }
        for number, files in enumerate([self.read_database_files(), open_database_files, files_without_shm]):
            for path in self.path.parent.iterdir():
                path.unlink()
            for name, content in files.items():
                self.path.with_name(name).write_bytes(content)
            lake = self.scratch / f"lake{number}"
            self.run_cli("rebuild", "--to", lake)
            self.assertEqual(
                (self.read_event_sequence(lake), self.read_database_files() == files), ([("user", "In the log")], True)
            )
            self.assertNotIn("plain words", json.dumps(self.read_events(lake)))

    def test_locked_database_is_reported_and_read_after_unlock(self):
        self.now = PAST_TIME_MS
        self.db.execute("PRAGMA journal_mode = DELETE")  # Unlike a write, this does not wait for a reader.
        self.start_stream()
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.add_prompt("Behind the lock")
        errors = self.scratch / "stream.err"
        self.wait_until(lambda: "opencode.db: the database is locked by another process" in errors.read_text())
        self.db.close()
        self.wait_until(lambda: self.read_event_sequence() == [("user", "Behind the lock")])

    def test_corrupt_database_is_reported_and_other_sources_are_ingested(self):
        self.db.close()
        self.copy_recordings("pi/tools")
        for content, cause in (self.path.read_bytes()[:50_000], "partially written"), (b"text " * 99, "not an SQLite"):
            self.path.write_bytes(content)
            self.assertRegex(self.run_cli("backfill", status=1).stderr, f"opencode.db: .*{cause}")
            self.assertEqual(len(self.read_texts()), 1)

    def add_fork(self, name, parent, **columns):
        """Copies the session `parent` in both schema versions, simulating a fork at the current time."""
        self.now += 1
        for table, changes in ("session", {}), ("session_v2", columns):
            cursor = self.db.execute(f"SELECT * FROM {table} WHERE id = ?", (parent,))
            row = dict(zip((column[0] for column in cursor.description), cursor.fetchone(), strict=True))
            row |= {"id": name, "time_created": self.now} | changes
            self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", list(row.values()))
        for table, values in (
            ("message", "?1 || id, ?1, time_created, time_updated, data"),
            ("part", "?1 || id, ?1 || message_id, ?1, time_created, time_updated, data"),
            ("session_message", "?1 || id, ?1, type, seq, time_created, time_updated, data"),
        ):
            names = values.replace("?1 || ", "").replace("?1", "session_id")
            self.db.execute(
                f"INSERT INTO {table} ({names}) SELECT {values} FROM {table} WHERE session_id = ?2", (name, parent)
            )
        self.session = name

    def delete_session(self, name):
        for table in "message", "part", "session_message":
            self.db.execute(f"DELETE FROM {table} WHERE session_id = ?", (name,))
        for table in "session", "session_v2":
            self.db.execute(f"DELETE FROM {table} WHERE id = ?", (name,))

    def add_turn(self, text):
        self.add_prompt(text)
        self.add_response(f"{text}-response", completed=True)

    def get_input_token_count(self):
        return sum(event["tokens_in"] or 0 for event in self.read_events())

    def test_forks_of_deleted_parent_store_its_history_once(self):
        self.now = PAST_TIME_MS
        parent = self.session
        self.add_turn("Shared")
        for name in "fork1", "fork2":
            self.add_fork(name, parent)
            self.add_turn(name)
        self.delete_session(parent)
        self.run_cli("backfill")
        self.assertEqual((sorted(self.read_texts()), self.get_input_token_count()), (["Shared", "fork1", "fork2"], 420))

    def test_fork_of_deleted_fork_stores_only_missing_history(self):
        self.now = PAST_TIME_MS
        self.add_turn("First")
        self.add_fork("middle", self.session)
        self.add_turn("Second")
        self.add_fork("last", "middle")
        self.delete_session("middle")
        self.run_cli("backfill")
        self.assertEqual((sorted(self.read_texts()), self.get_input_token_count()), (["First", "Second"], 280))
        events = self.run_json("show", "last", "--include", "user")["events"]
        self.assertEqual([event["text"] for event in events], ["First", "Second"])

    def test_version_2_fork_stores_history_of_deleted_parent_unless_already_stored(self):
        self.now = PAST_TIME_MS
        parent = self.session
        self.upsert_row("session_message", {"text": "Shared"}, id="p", type="user", seq=0)
        self.run_cli("backfill")
        self.add_fork("fork", parent, fork_session_id=parent)
        self.upsert_row("session_message", {"text": "Own"}, id="q", type="user", seq=1)
        self.delete_session(parent)
        self.run_cli("backfill")
        self.run_cli("rebuild", "--to", self.scratch / "rebuilt")
        for lake, owner in (self.lake, parent), (self.scratch / "rebuilt", "fork"):
            prompts = [(e["text"], e["session_id"]) for e in self.read_events(lake) if e["event_type"] == "user"]
            self.assertCountEqual(prompts, [("Shared", owner), ("Own", "fork")])

    def test_rename_is_stored_without_new_message(self):
        self.now = PAST_TIME_MS
        self.add_turn("Hi")
        self.run_cli("backfill")
        for title in ("Fix login bug", "Fix cache bug", "Fix login bug"):
            self.db.execute("UPDATE session SET title = ?", (title,))
            self.db.execute("DELETE FROM session_v2")
            self.run_cli("backfill")
            self.assertEqual([session["title"] for session in self.run_json("sessions")], [title])

    def test_turns_without_text_produce_end_markers(self):
        self.now = PAST_TIME_MS
        self.upsert_row("message", {"role": "user"}, id="p")
        self.add_part("p", 0, type="subtask", command="review", prompt="The whole template")
        self.add_response("empty", completed=True, finish="stop")
        self.add_response("refused", completed=True, finish="tool-calls")
        error = "The user rejected permission to use this specific tool call."
        self.add_part("refused", 0, type="tool", tool="bash", state={"status": "error", "error": error})
        self.upsert_row("session_message", {"outcome": "interrupted"}, id="a", type="idle", seq=0)
        failure = {"time": {"completed": self.now}, "error": {"message": "HTTP 500"}}
        self.upsert_row("session_message", failure, id="b", type="assistant", seq=1)
        self.upsert_row("session_message", {"outcome": "failed"}, id="c", type="idle", seq=2)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["/review"])
        self.assertEqual(
            " ".join(kind for kind, _ in self.read_event_sequence() if kind != "usage"),
            "injected user completed tool_call tool_result interrupted interrupted error idle",
        )

    def test_channel_databases_and_configured_path_are_read(self):
        self.now = PAST_TIME_MS
        self.env["OPENCODE_DB"] = str(self.home / "a ?#% b/mine.sqlite")
        for prompt, path in (
            ("beta", self.path.with_name("opencode-beta.db")),
            ("mine", self.home / "a ?#% b/mine.sqlite"),
        ):
            path.parent.mkdir(exist_ok=True)
            self.add_prompt(prompt)
            with closing(sqlite3.connect(path)) as copy:
                self.db.backup(copy)
            self.db.execute("DELETE FROM message")
        self.run_cli("backfill")
        self.assertCountEqual(self.read_texts(), ["beta", "mine"])

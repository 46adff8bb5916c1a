"""Tests that a secret is masked at its other occurrences, through the commands that write a lake."""

import fcntl
import hashlib
import json
import shutil

from harness import make_claude_record
from maintenance_helpers import MaintenanceTest

KEY = "9f86d081884c7d659a2feaa0c55ad015"
KEY_MARKER = f"[masked:assignment:32:{hashlib.sha256(KEY.encode()).hexdigest()[:8]}]"
PASSWORD = "Walnut7Harbor"
PASSWORD_MARKER = "[masked:assignment:13:00000000]"


def make_prompt(text, day=1, **fields):
    return make_claude_record("user", text, f"2026-03-{day:02}T10:00:00.000Z", **fields)


def make_command(command, output):
    return [
        make_claude_record(
            "assistant", [{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": command}}]
        ),
        make_claude_record("user", [{"type": "tool_result", "tool_use_id": "c", "content": output}]),
    ]


class PropagationTest(MaintenanceTest):
    def read_session_texts(self, session):
        return [event["text"] for event in self.read_events() if event["session_id"] == session]

    def read_inodes(self, pattern):
        return {path: path.stat().st_ino for path in self.lake.glob(pattern)}

    def assert_equals_rebuild(self):
        rebuilt = self.rebuild_lake()
        self.assertEqual(self.read_events(), self.read_events(rebuilt))
        self.assertEqual(self.read_oko_rows(), self.read_oko_rows(rebuilt))

    def test_backfill_rewrites_only_the_affected_files(self):
        self.append_claude("early", [make_prompt(f"try {KEY}")])
        self.append_claude("unrelated", [make_prompt("hello")])
        self.copy_recordings("codex/tools-0.130.0")
        self.run_cli("backfill")
        partitions = self.read_inodes("events/*/*/*")
        codex_cache = self.read_inodes("parquet/runtime=codex/*")
        self.assertTrue(codex_cache)
        self.assertIn(KEY, self.run_cli("search", KEY).stdout)

        self.append_claude("late", [make_prompt(f"API_KEY={KEY}", 2)])
        self.run_cli("backfill")
        self.assertEqual(self.read_session_texts("early"), [f"try {KEY_MARKER}"])
        self.assert_not_stored(KEY)
        self.assertEqual(len(partitions.items() - self.read_inodes("events/*/*/*").items()), 1)
        self.assertEqual(self.read_inodes("parquet/runtime=codex/*"), codex_cache)
        self.assertEqual(
            self.run_json("query", f"SELECT count(*) AS n FROM events WHERE contains(text, '{KEY}')"), [{"n": 0}]
        )
        self.assertEqual(self.assert_verify_passes(), {})
        self.assert_equals_rebuild()

    def test_read_without_stream_removes_cached_text(self):
        self.append_claude("s", [make_prompt(f"type {PASSWORD}")])
        self.run_cli("backfill")
        old_caches = [*self.lake.glob("parquet/*/*"), *(p for p in self.lake.glob("index/*") if p.name != "manifest")]
        self.assertGreater(len(old_caches), 1)
        self.append_claude("s", [make_prompt(f"the password is {PASSWORD}", 2)])
        self.assertEqual(len(self.run_json("search", PASSWORD_MARKER)), 2)
        self.assertEqual([path for path in old_caches if path.exists()], [])
        self.assert_not_stored(PASSWORD)

    def test_stream_rewrites_earlier_rows(self):
        self.start_stream()
        self.append_claude("s", [make_prompt(f"try {KEY} or {PASSWORD}")])
        self.wait_until(self.read_events)
        self.append_claude("s", [make_prompt(f"API_KEY={KEY}\nDB_PASSWORD={PASSWORD}")])
        expected = f"try {KEY_MARKER} or {PASSWORD_MARKER}"
        self.wait_until(lambda: [row["text"] for row in self.read_oko_rows()][:1] == [expected])
        self.append_claude("s", [make_prompt("done")])
        self.wait_until(lambda: self.read_texts()[-1] == "done")
        self.assertEqual(self.read_texts()[0], expected)

    def test_restarted_stream_masks_before_it_writes(self):
        self.append_claude("s", [make_prompt(f"API_KEY={KEY}\nDB_PASSWORD={PASSWORD}")])
        self.run_cli("backfill")
        self.start_stream()
        task = make_prompt(f"use {KEY} {PASSWORD}", sessionId="s", agentId="a", isSidechain=True)
        self.append_claude("s/subagents/agent-a", [task])
        self.wait_until(lambda: len(self.read_events()) == 2)
        self.assertIn(f"use {KEY_MARKER} {PASSWORD_MARKER}", self.read_session_texts("s"))

    def test_guessable_secret_reaches_a_fork_but_no_other_session(self):
        history = [make_prompt(f"DB_PASSWORD={PASSWORD}")]
        self.append_claude("parent", history)
        self.run_cli("backfill")
        self.append_claude("fork", [*history, make_prompt(f"type {PASSWORD}", 2)])
        self.append_claude("other", [make_prompt(f"visit {PASSWORD}")])
        self.run_cli("backfill")
        self.assertIn(f"type {PASSWORD_MARKER}", self.read_session_texts("fork"))
        self.assertEqual(self.read_session_texts("other"), [f"visit {PASSWORD}"])

    def test_secret_of_a_fork_reaches_its_parent(self):
        history = [make_prompt(f"type {PASSWORD}")]
        self.append_claude("parent", history)
        self.run_cli("backfill")
        self.append_claude("fork", [*history, make_prompt(f"DB_PASSWORD={PASSWORD}", 2)])
        self.run_cli("backfill")
        self.assert_not_stored(PASSWORD)

    def test_secret_reaches_a_fork_that_only_refers_to_its_parent(self):
        self.copy_recordings("codex/fork-0.177.4")
        parent, fork = sorted(self.home.glob(".codex/sessions/**/*.jsonl"))
        for path, text in [(parent, f"DB_PASSWORD={PASSWORD}"), (fork, f"type {PASSWORD}")]:
            payload = {"type": "function_call", "name": "note", "arguments": text, "call_id": path.stem}
            self.append_file(path, [{"timestamp": "2027-01-01T10:00:00Z", "type": "response_item", "payload": payload}])
            self.run_cli("backfill")
        self.assertIn(f"type {PASSWORD_MARKER}", self.read_texts("tool_call"))

    def test_secret_is_read_again_from_a_moved_source(self):
        source = self.append_claude("s1", [make_prompt(f"DB_PASSWORD={PASSWORD}")])
        self.run_cli("backfill")
        source.parent.rename(source.parent.with_name("-work-store"))
        self.run_cli("backfill")
        task = make_prompt(f"use {PASSWORD}", sessionId="s1", agentId="a", isSidechain=True)
        self.append_file(".claude/projects/-work-store/s1/subagents/agent-a.jsonl", [task])
        self.run_cli("backfill")
        self.assertIn(f"use {PASSWORD_MARKER}", self.read_session_texts("s1"))

    def test_key_is_known_after_the_naming_session_is_forgotten(self):
        self.append_claude("early", [make_prompt(f"try {KEY}")])
        self.append_claude("late", [make_prompt(f"API_KEY={KEY}")])
        self.run_cli("backfill")
        self.run_cli("forget", "late", "--apply")
        self.append_claude("early", [make_prompt(f"again {KEY}")])
        self.run_cli("backfill")
        self.assert_not_stored(KEY)

    def test_password_is_removed_from_account_names_and_titles(self):
        title = {"type": "custom-title", "customTitle": f"Use {PASSWORD}", "sessionId": "s"}
        self.append_claude("s", [make_prompt(f"https://{PASSWORD}:x9Fk2Lq8zz@example.com"), title])
        self.run_cli("backfill")
        self.append_claude("s", [make_prompt(f"DB_PASSWORD={PASSWORD}")])
        self.run_cli("backfill")
        self.assert_not_stored(PASSWORD)
        self.assert_equals_rebuild()

    def test_rewrite_does_not_wait_for_a_publish(self):
        self.append_claude("s", [make_prompt(f"try {KEY}")])
        self.run_cli("backfill")
        self.start_stream()
        with (self.lake / "locks/publish").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.append_claude("s", [make_prompt(f"API_KEY={KEY}")])
            self.wait_until(lambda: self.read_texts()[0] == f"try {KEY_MARKER}")
            self.append_claude("s", [make_prompt("done")])
            self.wait_until(lambda: self.read_texts()[-1] == "done")

    def test_tail_prints_each_event_once_across_a_rewrite(self):
        self.append_claude("s", [make_prompt(f"try {KEY}")])
        self.run_cli("backfill")
        output = self.scratch / "tail.out"
        with output.open("w") as file:
            self.start_cli("tail", "--json", stdout=file)
        self.wait_until(lambda: "try" in output.read_text())
        self.append_claude("s", [make_prompt(f"API_KEY={KEY}")])
        self.wait_until(lambda: "API_KEY" in output.read_text())
        self.assertEqual(output.read_text().count("try "), 1)

    def test_key_is_known_after_its_source_is_deleted(self):
        source = self.append_claude("early", [make_prompt(f"API_KEY={KEY}")])
        self.run_cli("backfill")
        source.unlink()
        shutil.rmtree(self.lake / "catalog")
        self.append_claude("late", [make_prompt(f"try {KEY}")])
        self.run_cli("backfill")
        self.assert_not_stored(KEY)

    def test_digest_of_truncated_text_cannot_confirm_a_password(self):
        self.append_claude("s", [make_prompt("." * 70_000 + f" {PASSWORD}")])
        self.run_cli("backfill")
        digest = self.read_events()[0]["extra"]["cut_digest"]
        self.append_claude("s", [make_prompt(f"DB_PASSWORD={PASSWORD}")])
        self.run_cli("backfill")
        self.assert_not_stored(digest)
        self.assert_equals_rebuild()

    def test_merge_masks_in_both_directions(self):
        other_key = KEY[::-1]
        source = self.append_claude("remote", [make_prompt(f"API_KEY={KEY} then {other_key}")])
        remote = self.rebuild_lake("remote")
        source.unlink()
        self.append_claude("local", [make_prompt(f"API_KEY={other_key} then {KEY}")])
        self.run_cli("backfill")
        self.run_cli("merge", remote)
        self.assert_not_stored(KEY)
        self.assert_not_stored(other_key)

    def test_next_publish_replaces_the_published_text(self):
        destination = self.scratch / "team"
        self.append_claude("early", [make_prompt(f"try {KEY}")])
        self.run_cli("backfill")
        self.run_cli("publish", destination)
        self.append_claude("late", [make_prompt(f"API_KEY={KEY}", 2)])
        self.run_cli("backfill")
        self.run_cli("publish", destination)
        rows = self.run_json("query", f"SELECT text FROM read_parquet('{destination}/events/**/*.parquet') ORDER BY ts")
        self.assertEqual([row["text"] for row in rows], [f"try {KEY_MARKER}", f"API_KEY={KEY_MARKER}"])

    def test_migration_masks_rows_whose_source_is_deleted(self):
        texts = [f"API_KEY={KEY}", "BARE_KEY", "COMMAND", "OUTPUT", "BARE_PASSWORD"]
        source = self.append_claude(
            "s", [*map(make_prompt, texts[:2]), *make_command(*texts[2:4]), make_prompt(texts[4])]
        )
        self.run_cli("backfill")
        source.unlink()
        (partition,) = self.lake.glob("events/*/*/*")
        content = partition.read_text().replace(',"length":32,"confidence":"high","scope":"lake"', "")
        for old, new in zip(texts[1:], [KEY, "printenv DB_PASSWORD", PASSWORD, f"type {PASSWORD}"], strict=True):
            content = content.replace(old, new)
        self.assertNotIn('"scope"', content)
        partition.write_text(content)
        identity = self.lake / "lake.json"
        identity.write_text(json.dumps(json.loads(identity.read_text()) | {"format": 1}))

        self.run_cli("backfill")
        self.assertEqual(self.read_texts()[1:], [KEY_MARKER, f"type {PASSWORD_MARKER}"])
        self.assert_not_stored(KEY)
        self.assert_not_stored(PASSWORD)

    def test_output_that_arrives_in_a_later_call(self):
        poll = {"type": "tool_use", "id": "p", "name": "TaskOutput", "input": {"task_id": "b7k2"}}
        records = [
            *make_command("op read op://prod/db/password", "Command running in background with ID: b7k2. Wait."),
            make_claude_record("assistant", [poll]),
            make_claude_record("user", [{"type": "tool_result", "tool_use_id": "p", "content": PASSWORD}]),
        ]
        self.append_claude("s", records)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts("tool_result")[1], PASSWORD_MARKER)

    def test_output_of_a_users_own_command(self):
        output = f"<bash-stdout>{KEY}</bash-stdout><bash-stderr></bash-stderr>"
        self.append_claude("s", [make_prompt("<bash-input>printenv API_KEY</bash-input>"), make_prompt(output)])
        self.run_cli("backfill")
        self.assertEqual(self.read_session_texts("s")[1], output.replace(KEY, KEY_MARKER))

"""Lakes that earlier releases wrote: format 0 (Transcript Lake 0.x) and format 1 (release 1.0.0)."""

import fcntl
import hashlib
import json
import shutil
import uuid
from compression import zstd

from harness import DATA, make_claude_record
from maintenance_helpers import LEGACY_CLAUDE_SESSION, MaintenanceTest, sum_tokens

PROJECT_DIRECTORY = ".claude/projects/-work-shop"
TRUNK_TEXTS = ["first question", "first answer", "twelve files", "second question", "second answer"]


def get_partition_name(source_path):
    return f"part-{hashlib.sha256(source_path.encode()).hexdigest()[:12]}.ndjson"


def describe_rows(events):
    return sorted(json.dumps(event | {"machine": None}) for event in events)


class MigrationTest(MaintenanceTest):
    def copy_fixture(self, name):
        """Copies the sample HOME `name`, rewriting its /home/dev paths to the scratch HOME."""
        shutil.copytree(DATA / "samples" / name, self.home, dirs_exist_ok=True)
        cursors = self.lake / "cursors.json"
        for source_path in json.loads(cursors.read_text()):
            new_name = get_partition_name(source_path.replace("/home/dev", str(self.home)))
            for partition in list(self.lake.glob(f"events/*/*/{get_partition_name(source_path)}")):
                partition.rename(partition.with_name(new_name))
        for path in [cursors, *self.home.glob(".hooks-adaptive/*/acked/*")]:
            path.write_text(path.read_text().replace('"/home/dev/', f'"{self.home}/'))

    def delete_sources(self):
        for path in self.home.iterdir():
            if path != self.lake:
                shutil.rmtree(path)

    def show_texts(self, session, *args):
        events = self.run_json("show", session, *args)["events"]
        return [event["text"] for event in events if event["text"] != "counted"]

    def assert_migrated(self):
        self.assertEqual(json.loads((self.lake / "lake.json").read_text())["format"], 3)
        events = self.read_events()
        self.assertEqual(len({event["extra"]["event_id"] for event in events}), len(events))
        self.assertEqual(len(self.read_oko_rows()), sum(event["runtime"] != "hooks" for event in events))
        self.assert_verify_passes()
        self.assertNotIn("migrated", self.run_cli("backfill").stderr)
        self.assertEqual(self.read_events(), events)

    def assert_equals_rebuild(self):
        self.assertEqual(describe_rows(self.read_events()), describe_rows(self.read_events(self.rebuild_lake())))


class Format1Test(MigrationTest):
    def setUp(self):
        super().setUp()
        self.copy_fixture("format-1-lake")
        # Recreate the fork's file, because `rebuild` assigns shared history to the oldest file.
        fork = self.home / PROJECT_DIRECTORY / "twig.jsonl"
        content = fork.read_bytes()
        fork.unlink()
        self.append_file(fork, content)
        self.old_events = self.read_events()

    def test_reads_work_before_migration_and_change_nothing(self):
        files = self.read_files()
        self.assertEqual(self.show_texts("twig")[-2:], ["fork question", "fork answer"])
        self.assertEqual(self.run_json("query", "SELECT count(*) AS n FROM events"), [{"n": len(self.old_events)}])
        self.assertEqual({path: text for path, text in self.read_files().items() if text}, files)

    def test_migration_reingests_sources_and_retains_labels_and_tombstones(self):
        self.assertNotIn("/review the cart module", self.read_texts())
        self.assertIn("migrated the lake to format 3", self.run_cli("backfill").stderr)
        self.assertIn("/review the cart module", self.read_texts())
        self.assert_equals_rebuild()
        self.assertEqual([label["session_id"] for label in self.run_json("label", "list")], ["trunk"])
        for text in ["forgotten session text", "forgotten project text", "work-nda"]:
            self.assert_not_stored(text)
        self.assert_migrated()

    def test_stream_migrates_then_ingests_new_events(self):
        stream = self.start_stream()
        self.append_file(
            f"{PROJECT_DIRECTORY}/trunk.jsonl", [make_claude_record("user", "third question", "2026-03-02T11:00:00Z")]
        )
        self.wait_until(lambda: "third question" in self.read_texts())
        self.stop_process(stream)
        self.assert_equals_rebuild()

    def test_moved_sources_are_recognised(self):
        (self.home / PROJECT_DIRECTORY).rename(self.home / ".claude/projects/-work-store")
        self.run_cli("backfill")
        self.assert_equals_rebuild()

    def test_source_outside_current_roots_is_reingested(self):
        self.env["CLAUDE_CONFIG_DIR"] = str(self.scratch / "elsewhere")
        self.run_cli("backfill")
        self.assertIn("/review the cart module", self.read_texts())

    def test_rows_without_sources_are_kept_and_masked_again(self):
        self.delete_sources()
        self.configure_secrets("second question")
        self.run_cli("backfill")
        ids = [[event["extra"]["event_id"] for event in events] for events in [self.read_events(), self.old_events]]
        self.assertEqual(ids[0], ids[1])
        self.assertEqual(sum_tokens(self.read_events()), sum_tokens(self.old_events))
        self.assert_not_stored("second question")
        sub_agent = [event for event in self.read_events() if event["extra"].get("agent_id")]
        self.assertEqual({(e["project"], e["extra"]["cwd"]) for e in sub_agent}, {("/work/shop", "/tmp/build")})
        self.assert_migrated()

    def test_truncated_and_pruned_source_retains_all_events_in_order(self):
        source = self.home / PROJECT_DIRECTORY / "trunk.jsonl"
        records = [json.loads(line) for line in source.read_text().splitlines()]
        output = records[3]["message"]["content"][0].pop("content")
        records[3]["message"]["content"][0]["content"] = "[Old tool result content cleared]"
        source.unlink()
        self.append_file(source, records[:5])
        self.run_cli("backfill")
        self.assertEqual(self.show_texts("trunk"), TRUNK_TEXTS)
        self.assertEqual(self.show_texts("trunk", "--include", "tool_result"), [output])
        self.assertEqual(self.show_texts("twig"), [*TRUNK_TEXTS[:3], "fork question", "fork answer"])
        trunk = [event for event in self.read_events() if event["session_id"] == "trunk"]
        self.assertEqual(sum_tokens(trunk), [500, 50])
        self.assert_migrated()
        self.append_file(source, [make_claude_record("user", "third question", "2026-03-02T11:00:00Z")])
        self.run_cli("backfill")
        self.assertEqual(self.show_texts("trunk"), [*TRUNK_TEXTS, "third question"])

    def test_fork_without_source_still_inherits_its_range(self):
        (self.home / PROJECT_DIRECTORY / "twig.jsonl").unlink()
        self.run_cli("backfill")
        self.assertEqual(self.show_texts("twig"), [*TRUNK_TEXTS[:3], "fork question", "fork answer"])
        self.assert_migrated()

    def test_parent_without_source_retains_shared_history(self):
        (self.home / PROJECT_DIRECTORY / "trunk.jsonl").unlink()
        self.run_cli("backfill")
        self.assertEqual([e["session_id"] for e in self.read_events() if e["text"] == "twelve files"], ["trunk"])
        self.assertEqual(self.show_texts("twig")[1:], [*TRUNK_TEXTS[1:3], "fork question", "fork answer"])

    def test_session_ignored_after_ingestion_is_retained(self):
        self.append_file(".config/transcript-lake/config.toml", '[projects]\nignore = ["/work/shop"]\n')
        self.append_file(f"{PROJECT_DIRECTORY}/trunk.jsonl", [make_claude_record("user", "ignored question")])
        self.run_cli("backfill")
        self.assertEqual(self.show_texts("trunk")[1:], TRUNK_TEXTS[1:])

    def test_unreadable_source_keeps_its_rows(self):
        source = self.home / PROJECT_DIRECTORY / "twig.jsonl"
        source.unlink()
        source.symlink_to(source)
        self.run_cli("backfill", status=None)
        self.assertEqual(self.show_texts("twig")[-2:], ["fork question", "fork answer"])

    def test_temporarily_missing_source_is_migrated_when_restored(self):
        shutil.move(self.home / ".claude", self.scratch / "unmounted")
        self.run_cli("backfill")
        shutil.move(self.scratch / "unmounted", self.home / ".claude")
        self.assertIn("migrated", self.run_cli("backfill").stderr)
        self.assert_equals_rebuild()
        self.assert_migrated()

    def test_forget_migrates_without_reading_unrelated_sources(self):
        self.append_claude("unrelated", [make_claude_record("user", "never read")])
        self.run_cli("forget", "twig", "--apply")
        self.assertIn("/review the cart module", self.read_texts())
        self.assertNotIn("never read", self.read_texts())

    def test_merge_into_current_format_lake_adds_no_duplicates(self):
        rebuilt = self.rebuild_lake()
        events = self.read_events(rebuilt)
        self.run_cli("--data-dir", rebuilt, "merge", self.lake)
        self.assertEqual(describe_rows(self.read_events(rebuilt)), describe_rows(events))

    def test_migration_fails_while_older_stream_is_running(self):
        (self.lake / "locks").mkdir()
        with (self.lake / "locks/stream").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("restart the stream", self.run_cli("backfill", status=1).stderr)
        self.assertEqual(self.read_events(), self.old_events)


class Format0Test(MigrationTest):
    def setUp(self):
        super().setUp()
        self.copy_fixture("original-lake")
        self.old_events = self.read_events()

    def test_migration_reingests_moved_sources(self):
        rollout = next(self.home.glob(".codex/sessions/*/*/*/*"))
        (self.home / ".codex/archived_sessions").mkdir()
        rollout.rename(self.home / ".codex/archived_sessions" / rollout.name)
        labels = self.run_json("label", "list")
        self.run_cli("backfill")
        self.assert_equals_rebuild()
        self.assertEqual(self.run_json("label", "list"), labels)
        self.assert_migrated()

    def test_rows_without_sources_get_ids_and_keep_their_order_and_tokens(self):
        expected_texts = self.show_texts(LEGACY_CLAUDE_SESSION, "--include", "all")
        secrets = [row["fingerprint"] for row in self.run_json("secrets")]
        self.delete_sources()
        self.run_cli("backfill")
        self.assertEqual([event["text"] for event in self.read_events()], [event["text"] for event in self.old_events])
        self.assertEqual(sum_tokens(self.read_events()), sum_tokens(self.old_events))
        self.assertEqual(self.show_texts(LEGACY_CLAUDE_SESSION, "--include", "all"), expected_texts)
        self.assertEqual([row["fingerprint"] for row in self.run_json("secrets")], secrets)
        self.assert_migrated()

    def test_restored_source_adds_no_duplicates(self):
        shutil.move(self.home / ".claude", self.scratch / "unmounted")
        self.run_cli("backfill")
        shutil.move(self.scratch / "unmounted", self.home / ".claude")
        self.copy_recordings("claude/resume-2.1.358")
        self.run_cli("backfill")
        expected = json.loads((DATA / "recordings/claude/resume-2.1.358/expected.json").read_text())
        prompts = [e["text"] for e in self.read_events() if e["runtime"] == "claude" and e["event_type"] == "user"]
        self.assertCountEqual(prompts, expected["user_prompts"])
        self.assert_verify_passes()

    def restore_claude_source_at_new_path(self):
        project = next((self.scratch / "unmounted").glob("projects/*"))
        (self.home / ".claude/projects").mkdir(parents=True)
        project.rename(self.home / ".claude/projects/-moved")

    def test_stream_migrates_a_source_that_is_restored_at_a_new_path(self):
        shutil.move(self.home / ".claude", self.scratch / "unmounted")
        stream = self.start_stream()
        self.restore_claude_source_at_new_path()
        self.wait_until(lambda: (self.scratch / "stream.err").read_text().count("migrated the lake") == 2)
        self.stop_process(stream)
        self.assert_equals_rebuild()
        self.assert_migrated()

    def test_read_reports_a_restored_source_and_adds_no_duplicates(self):
        shutil.move(self.home / ".claude", self.scratch / "unmounted")
        self.run_cli("backfill")
        events = self.read_events()
        self.restore_claude_source_at_new_path()
        self.assertIn("is not migrated yet", self.run_cli("sessions").stderr)
        self.assertEqual(self.read_events(), events)
        self.run_cli("backfill")
        self.assert_equals_rebuild()
        self.assert_migrated()

    def test_corrupt_source_repeats_the_migration_only_after_it_changes(self):
        rollout = next(self.home.glob(".codex/sessions/*/*/*/*"))
        content = rollout.read_bytes()
        rollout.unlink()
        compressed = self.append_file(f"{rollout}.zst", b"not compressed")
        self.assertIn("migrated the lake", self.run_cli("backfill", status=1).stderr)
        errors = self.run_cli("backfill", status=1).stderr
        self.assertIn(f"cannot migrate source {compressed}", errors)
        self.assertNotIn("migrated the lake", errors)
        compressed.write_bytes(zstd.compress(content))
        self.run_cli("backfill")
        self.assert_equals_rebuild()

    def test_new_sub_agent_does_not_wait_for_a_source_of_another_session(self):
        self.run_cli("backfill")
        cursors = json.loads((self.lake / "cursors.json").read_text())
        absent_path = f"/absent/session_{uuid.uuid4()}/agents/agent-0/wire.jsonl"
        cursors[absent_path] = {"mtimeMs": 1, "size": 1, "offset": 1}
        (self.lake / "cursors.json").write_text(json.dumps(cursors))
        self.copy_recordings("kimi/resume-subagent")
        self.assertNotIn("migrated", self.run_cli("backfill").stderr)

    def test_truncated_source_retains_all_events(self):
        expected_texts = self.show_texts(LEGACY_CLAUDE_SESSION)
        source = next(self.home.glob(".claude/projects/*/*"))
        text = source.read_text()
        source.write_text(text[: text.rindex("\n", 0, text.index("Tea costs 3.")) + 1])
        self.run_cli("backfill")
        self.assertEqual(self.show_texts(LEGACY_CLAUDE_SESSION), expected_texts)
        self.assertEqual([e["text"] for e in self.read_events() if e["extra"].get("legacy")], ["Tea costs 3."])


class RemigrationTest(MigrationTest):
    """A lake without `lake.json` is treated as format 1."""

    def test_forgotten_fork_does_not_remove_parent(self):
        for recording in ["kimi/fork", "qwen/fork", "pi/fork", "omp/fork", "droid/fork", "claude/fork-2.1.358"]:
            with self.subTest(recording):
                shutil.rmtree(self.home)
                self.copy_recordings(recording)
                self.run_cli("backfill")
                (fork,) = {e["session_id"] for e in self.read_events() if e["extra"].get("kind") == "inherited"}
                self.run_cli("forget", fork, "--apply")
                events = self.read_events()
                self.assertEqual(self.read_events(self.rebuild_lake(recording)), events)
                (self.lake / "lake.json").unlink()
                self.assertIn("migrated", self.run_cli("backfill").stderr)
                self.assertEqual(self.read_events(), events)

    def test_migration_without_settings_retains_masking_and_ignored_projects(self):
        text = '[masking]\nsecrets = ["correct horse"]\n[projects]\nignore = ["/srv/nda"]\n'
        settings = self.append_file(".config/transcript-lake/config.toml", text)
        self.append_claude("one", [make_claude_record("user", "say correct horse")])
        self.append_claude("two", [make_claude_record("user", "contract text", cwd="/srv/nda")])
        self.append_claude("three", [make_claude_record("user", "other")])
        self.run_cli("backfill")
        for path in [settings, self.lake / "lake.json"]:
            path.unlink()
        self.assertIn("migrated", self.run_cli("forget", "three", "--apply").stderr)
        self.assert_not_stored("correct horse")
        self.assert_not_stored("contract text")


class NewerFormatTest(MaintenanceTest):
    def test_every_command_rejects_newer_format_and_modifies_nothing(self):
        self.append_claude("one", [make_claude_record("user", "hello")])
        self.run_cli("backfill")
        (self.lake / "lake.json").write_text('{"format": 99}')
        self.append_claude("one", [make_claude_record("user", "again")])
        files = self.read_files()
        for args in [
            ["backfill"],
            ["stream"],
            ["search", "hello"],
            ["query", "FROM events"],
            ["compact"],
            ["clean", "--apply"],
            ["forget", "one", "--apply"],
            ["label", "add", "one", "--aspect", "a", "--value", "b"],
        ]:
            self.assertIn("format version 99", self.run_cli(*args, status=1).stderr)
        other = self.scratch / "other"
        self.assertIn("format version 99", self.run_cli("--data-dir", other, "merge", self.lake, status=1).stderr)
        self.assertEqual(self.read_files(), files)

"""Tests for `merge`, and for the `rebuild` warning about sessions without sources."""

import shutil

from harness import DATA, make_claude_record
from maintenance_helpers import LEGACY_CLAUDE_SESSION, READY_DIRECTORY, MaintenanceTest, make_turn, sum_tokens
from test_hooks import make_decision, make_segment


class MergeTest(MaintenanceTest):
    def create_source_lake(self):
        """Ingests the sources into a separate lake with another machine name, deletes them, and returns its path."""
        source_lake = self.scratch / "other"
        self.run_cli("--data-dir", source_lake, "backfill")
        shutil.rmtree(self.home / ".claude")
        machine = self.read_events(source_lake)[0]["machine"]
        for path in source_lake.glob("events/*/*/*"):
            path.write_text(path.read_text().replace(f'"machine":"{machine}"', '"machine":"far"'))
        return source_lake

    def test_merge_is_idempotent_and_does_not_modify_source_lake(self):
        shared = make_turn("shared")
        self.append_claude("s", shared + make_turn("theirs, hidden word", 1))
        source_lake = self.create_source_lake()
        self.run_cli("--data-dir", source_lake, "label", "add", "s", "--aspect", "a", "--value", "v")
        self.append_claude("s", shared)
        self.run_cli("backfill")
        self.configure_secrets("hidden word")
        before = self.read_files(source_lake)
        counts = {"events": 2, "labels": 1, "present": 2, "keptOut": 0, "remasked": 2, "damaged": 0}
        self.assertEqual(self.run_json("merge", source_lake), counts)
        self.assertEqual(
            self.run_json("merge", source_lake), counts | {"events": 0, "labels": 0, "present": 4, "remasked": 0}
        )
        self.assertEqual(self.read_files(source_lake), before)
        self.assertEqual([event["machine"] == "far" for event in self.read_events()], [False, False, True, True])
        self.assertEqual([row["extra"]["seq"] for row in self.read_oko_rows()], [0, 1, 2, 3])
        self.assertEqual(len(self.run_json("label", "list")), 1)
        self.assert_not_stored("hidden word")
        self.assert_verify_passes()

    def test_multiple_source_partitions_merge_into_one_partition(self):
        def create_lake(name):
            self.append_file(
                f"{self.scratch}/{name}/{READY_DIRECTORY}/segment-1.jsonl", make_segment("1", [make_decision(name)])
            )
            self.env["HOME"] = str(self.scratch / name)
            self.run_cli("backfill")
            return self.scratch / name / ".transcript-lake"

        a, b, c, d = map(create_lake, "abcd")
        for destination_lake, source_lake in [(a, b), (c, d), (a, c)]:
            self.run_cli("--data-dir", destination_lake, "merge", source_lake)
        names = sorted(event["tool_name"] for event in self.read_events(a))
        self.assertEqual(names, sorted(set(names)))
        self.assertEqual(len(names), 4)

    def test_request_usage_split_across_lakes_is_counted_once(self):
        def make_response(output):
            usage = {"input_tokens": 100, "output_tokens": output}
            return make_claude_record("assistant", f"part {output}", usage=usage, message_id="m")

        early, middle, late = make_response(5), make_response(20), make_response(30)
        updated = early | {"message": early["message"] | {"usage": late["message"]["usage"]}}
        for destination_records, source_records in [
            ([middle], [early, late]),
            ([late], [early, middle]),
            ([early], [updated]),
        ]:
            self.append_claude("s", source_records)
            source_lake = self.create_source_lake()
            self.append_claude("s", destination_records)
            self.run_cli("backfill")
            for _ in range(2):
                self.run_cli("merge", source_lake)
                self.assertEqual(sum_tokens(self.read_events()), [100, 30])
            for directory in [source_lake, self.lake, self.home / ".claude"]:
                shutil.rmtree(directory)

    def test_tombstones_of_both_lakes_apply_without_deleting_stored_rows(self):
        history = make_turn("zebra")
        self.append_claude("ours", history + make_turn("zebra later", 1))
        self.append_claude("theirs", make_turn("okapi"))
        self.append_claude("held", make_turn("stays"))
        sources = self.read_files(self.home / ".claude")
        source_lake = self.create_source_lake()
        for session in ["theirs", "held"]:
            self.run_cli("--data-dir", source_lake, "forget", session, "--apply")
        self.append_claude("ours", history)
        self.append_claude("held", make_turn("stays"))
        self.run_cli("backfill")
        self.run_cli("forget", "ours", "--apply")
        self.assertIn("forgotten 1 session that", self.run_cli("merge", source_lake).stderr)
        for path, content in sources.items():
            if path.stem != "held":
                self.append_claude(path.stem.replace("ours", "fork"), content)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["stays"])

    def test_corrupt_source_lake_is_reported_and_retry_completes(self):
        self.append_claude("s", make_turn("one") + make_turn("two", 1))
        source_lake = self.create_source_lake()
        partition = next(source_lake.glob("events/*/*/*"))
        intact_content = partition.read_text()
        partition.write_text(intact_content.replace('"text":"re: one"', '"text":')[:-9])
        error = self.run_cli("merge", source_lake, status=1).stderr
        self.assertIn(f"{partition}:2: not an event\n  {partition}:4: truncated line", error)
        partition.write_text(intact_content)
        self.run_cli("merge", source_lake)
        self.assertCountEqual(self.read_events(), self.read_events(source_lake))
        for path, message in [(self.home, "is not a lake"), (self.lake, "into itself")]:
            self.assertIn(message, self.run_cli("merge", path, status=1).stderr)

    def test_merge_restores_sessions_without_sources_into_rebuilt_lake(self):
        self.append_claude("kept", make_turn("here"))
        deleted_source = self.append_claude("gone", make_turn("deleted"))
        self.run_cli("backfill")
        self.assertEqual(self.run_cli("rebuild", "--to", self.scratch / "whole").stderr, "")
        deleted_source.unlink()
        self.assertIn("1 session with", self.run_cli("rebuild", "--to", self.scratch / "new").stderr)
        self.run_cli("--data-dir", self.scratch / "new", "merge", self.lake)
        self.assertEqual(self.read_events(self.scratch / "new"), self.read_events())


class LegacyLakeTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        self.copy_legacy_lake()
        self.legacy_events = self.read_events()

    def test_merge_into_rebuilt_lake_adds_only_missing_events(self):
        shutil.rmtree(self.home / ".claude")
        rebuilt = self.rebuild_lake()
        before = self.read_events(rebuilt)
        for _ in range(2):
            self.run_cli("--data-dir", rebuilt, "merge", self.lake)
            added = [event["text"] for event in self.read_events(rebuilt) if event not in before]
            self.assertEqual(
                added, [event["text"] for event in self.legacy_events if event["session_id"] == LEGACY_CLAUDE_SESSION]
            )

    def test_backfill_after_merge_into_new_lake_adds_no_duplicates(self):
        new_lake = self.scratch / "new"
        self.assertEqual(self.run_json("--data-dir", new_lake, "merge", self.lake)["events"], len(self.legacy_events))
        self.run_cli("--data-dir", new_lake, "backfill")
        self.assertEqual(self.run_json("--data-dir", new_lake, "merge", self.lake)["events"], 0)
        self.assertEqual(len(self.read_events(new_lake)), len(self.read_events(self.rebuild_lake())))

    def test_merge_from_rebuilt_lake_adds_only_new_events_when_sources_are_deleted(self):
        shutil.copytree(DATA / "recordings/claude/resume-2.1.358/home", self.home, dirs_exist_ok=True)
        rebuilt = self.rebuild_lake()
        for directory in [".claude", ".codex", ".factory", ".hooks-adaptive"]:
            shutil.rmtree(self.home / directory)
        self.run_cli("merge", rebuilt)
        prompts = [event["text"] for event in self.read_events(rebuilt) if event["event_type"] == "user"]
        self.assertCountEqual(self.read_texts(), prompts)
        self.assertEqual(
            self.read_texts("hook_decision"), [e["text"] for e in self.legacy_events if e["runtime"] == "hooks"]
        )

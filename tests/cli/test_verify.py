"""Tests for `verify` and `trace`."""

import json
import shutil

from harness import DATA
from maintenance_helpers import READY_DIRECTORY, MaintenanceTest, make_turn
from test_hooks import make_decision, make_segment


class VerifyTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        self.source = self.append_claude("s", make_turn("first") + make_turn("second", 1))
        self.run_cli("backfill")
        self.partition = next(self.lake.glob("events/*/*/*"))

    def get_differences(self):
        before = self.read_files()
        differences = self.run_json("verify", status=1)["differences"]
        self.assertEqual(self.read_files(), before)
        return {difference["kind"]: difference for difference in differences}

    def test_verify_reports_each_kind_of_partition_corruption(self):
        intact_content = self.partition.read_text()
        lines = intact_content.splitlines(keepends=True)
        first_id = self.read_events()[0]["extra"]["event_id"]
        for kind, content, ids in [
            ("missing", "".join(lines[1:]), [first_id]),
            ("doubled", intact_content + lines[0], [first_id]),
            ("altered", intact_content.replace('"first"', '"thirst"'), [first_id]),
            ("tokens", intact_content.replace('"tokens_out":5', '"tokens_out":6', 1), []),
            ("tokens", intact_content.replace('"tokens_in":100', '"tokens_in":10', 1), []),
            ("damaged", intact_content + "{\n", []),
            ("damaged", intact_content + lines[0][:40], []),
        ]:
            with self.subTest(kind):
                self.partition.write_text(content)
                self.assertEqual(self.get_differences()[kind]["event_ids"], ids)

    def test_verify_detects_configured_secret_with_or_without_source(self):
        self.configure_secrets("second")
        self.assertEqual(self.get_differences()["unmasked"]["count"], 2)
        self.source.unlink()
        self.assertEqual(self.get_differences()["unmasked"]["count"], 2)
        self.run_cli("remask", "--apply")
        self.assert_verify_passes()

    def test_verify_reports_each_corrupt_cache(self):
        for kind, pattern in [
            ("oko", "exports/oko/*/*"),
            ("mirror", "parquet/runtime=*/*"),
            ("index", "index/*.segment"),
            ("index", "index/manifest"),
            ("catalog", "catalog/*"),
            ("cursors", "cursors.json"),
        ]:
            with self.subTest(pattern):
                path = next(self.lake.glob(pattern))
                path.write_bytes(b"?" + path.read_bytes()[1:])
                self.assertIn(path.parent.name, self.get_differences()[kind]["subject"])

    def test_verify_reports_expected_differences_as_notes(self):
        self.assertEqual(self.assert_verify_passes(), {})
        self.append_claude("s", make_turn("just now", 2))
        self.assertEqual(self.assert_verify_passes(), {"unread": 2})
        self.source.unlink()
        self.run_cli("clean", "--apply")
        shutil.rmtree(self.lake / "catalog")
        self.assertEqual(self.assert_verify_passes(), {"source-gone": 4})
        self.assertIn("no difference", self.run_cli("verify").stdout)

    def test_verify_passes_while_stream_runs_without_backfill(self):
        shutil.rmtree(self.lake)
        self.start_stream()
        for second in range(10):
            self.append_claude("live", make_turn("more", second))
            self.assertEqual(self.assert_verify_passes()["history"], 4)


class RecordingsTest(MaintenanceTest):
    def test_incrementally_ingested_recordings_pass_verify_and_need_no_remask(self):
        for recording in sorted(DATA.glob("recordings/*/*")):
            states = [*sorted(recording.glob("earlier/*")), recording / "home"]
            if len(states) == 1 and "fork" not in recording.name and "subagent" not in recording.name:
                continue
            with self.subTest(str(recording.relative_to(DATA))):
                self.lake = self.scratch / f"{recording.parent.name}-{recording.name}"
                self.env["LAKE_DATA"] = str(self.lake)
                for state in states:
                    shutil.rmtree(self.home)
                    shutil.copytree(state, self.home, copy_function=shutil.copy)
                    self.run_cli("backfill")
                self.assert_verify_passes()
                self.assertEqual(self.run_json("remask")["events"], 0)

    def test_legacy_lake_passes_verify_before_and_after_backfill(self):
        self.copy_legacy_lake()
        before = self.read_files()
        self.assertEqual(self.assert_verify_passes()["original-rows"], len(self.read_events()))
        self.assertEqual(self.read_files(), before)
        self.copy_recordings("claude/resume-2.1.358")
        self.run_cli("backfill")
        self.assert_verify_passes()


class TraceTest(MaintenanceTest):
    def trace_event(self, event):
        location = self.run_json("trace", event["extra"]["event_id"])
        return [location[key] for key in ["state", "source", "line", "offset"]]

    def test_trace_follows_source_through_rewrite_move_and_deletion(self):
        history = make_turn("première") + make_turn("second", 1)
        source = self.append_claude("s", history)
        self.run_cli("backfill")
        event = self.read_events()[2]
        lines = source.read_bytes().splitlines(keepends=True)
        self.assertEqual(self.trace_event(event), ["found", str(source), 3, len(lines[0] + lines[1])])
        text = self.run_cli("trace", event["extra"]["event_id"][:10].upper()).stdout
        self.assertIn(str(source), text)
        self.assertNotIn("second", text)

        source.unlink()
        moved = self.append_file(".claude/projects/-moved/s.jsonl", b"".join(lines[1:]))
        self.assertEqual(self.trace_event(event), ["found", str(moved), 2, len(lines[1])])
        self.assertEqual(self.trace_event(self.read_events()[0]), ["removed", str(moved), None, None])
        moved.unlink()
        self.assertEqual(self.trace_event(event), ["gone", None, None, None])
        fork = self.append_claude("fork", history)
        self.assertEqual(self.trace_event(event)[:3], ["copy", str(fork), 3])

    def test_trace_locates_events_in_compressed_source_and_segment(self):
        recording = DATA / "recordings/codex/compressed-0.177.4"
        shutil.copytree(next(recording.glob("earlier/*")), self.home, dirs_exist_ok=True)
        segment_path = self.append_file(
            f"{READY_DIRECTORY}/segment-1.jsonl", make_segment("1", [make_decision("a"), make_decision("b")])
        )
        self.run_cli("backfill")
        prompt = next(event for event in self.read_events() if event["event_type"] == "user")
        _, plain, line, offset = self.trace_event(prompt)
        shutil.rmtree(self.home / ".codex")
        self.copy_recordings("codex/compressed-0.177.4")
        self.assertEqual(self.trace_event(prompt), ["found", f"{plain}.zst", line, offset])
        _, path, _, offset = self.trace_event(self.read_events()[-1])
        self.assertEqual(
            (path, json.loads(segment_path.read_text()[offset:].split("\n")[0])["sequence"]), (str(segment_path), 1)
        )

    def test_trace_rejects_invalid_ids(self):
        self.append_claude("s", [record for second in range(9) for record in make_turn("x", second)])
        self.run_cli("backfill")
        id_prefixes = [event["extra"]["event_id"][0] for event in self.read_events()]
        for event_id, message in [
            (max(id_prefixes, key=id_prefixes.count), "several"),
            ("0" * 32, "unknown"),
            ("xyz", "hex"),
        ]:
            self.assertIn(message, self.run_cli("trace", event_id, status=1).stderr)

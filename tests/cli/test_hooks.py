"""Tests for Tama's closed segments and legacy logs, and for the `hooks` command."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import time

from harness import DATA, LakeTest, to_ndjson

SAMPLES = DATA / "samples"
READY_DIRECTORY = ".hooks-adaptive/telemetry-segments/ready"
LOG_PATH = ".hooks-adaptive/telemetry.jsonl"
SESSION_ID = "11111111-1111-4111-8111-111111111111"
START_MS = 1772409540000
DAY_MS = 86_400_000


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def make_segment(name, events):
    frame = {"protocol": "hooks-telemetry-segment-v1", "segmentId": name}
    opening = {"createdAt": START_MS, "producerId": "p", "invocationId": "i", "source": {"producer": "hooks-rotator"}}
    lines = [{"kind": "event", "sequence": index, "event": event} for index, event in enumerate(events)]
    payload = to_ndjson([{"kind": "segment_open"} | frame | opening, *lines])
    closing = {"kind": "segment_close", "eventCount": len(events), "payloadSha256": sha256(payload.encode())}
    return payload + to_ndjson([closing | frame])


def make_decision(name, ts=START_MS, **fields):
    return {"ts": ts, "id": name, "decision": "allow", "session_id": "s"} | fields


class HooksTest(LakeTest):
    def read_hook_ids(self):
        return sorted(event["tool_name"] for event in self.read_events() if event["runtime"] == "hooks")


class SegmentTest(HooksTest):
    def setUp(self):
        super().setUp()
        self.ready_directory = self.home / READY_DIRECTORY
        self.acked_directory = self.ready_directory.parent / "acked"

    def copy_samples(self, *directories):
        for directory in directories or ["ready"]:
            shutil.copytree(SAMPLES / "tama" / directory, self.ready_directory, dirs_exist_ok=True)

    def copy_legacy_lake(self):
        shutil.copytree(SAMPLES / "original-lake", self.home, dirs_exist_ok=True)
        for path in [self.lake / "cursors.json", *self.acked_directory.iterdir()]:
            path.write_text(path.read_text().replace("/home/dev/", f"{self.home}/"))

    def get_output_path(self, day, name):
        return self.lake / f"events/runtime=hooks/date=2026-03-0{day}/segment-{name}.ndjson"

    def read_acknowledgements(self):
        """Returns the acknowledgements by segment id, after validating each against the cursors and its outputs."""
        acks_by_id = {}
        paths = list(self.acked_directory.glob("*.ack.json"))
        cursors = json.loads((self.lake / "cursors.json").read_text()) if paths else {}
        for path in paths:
            ack = json.loads(path.read_text())
            record = cursors[f"hooks:{ack['segmentId']}"]
            self.assertEqual((ack["lakeCommitId"], ack["outputs"]), (record["commitId"], record["outputs"]))
            for output in ack["outputs"]:
                self.assertTrue(output["path"].startswith(f"{self.lake}/"))
                self.assertEqual(sha256((self.lake / output["path"]).read_bytes()), output["sha256"])
            acks_by_id[ack["segmentId"]] = ack
        return acks_by_id

    def snapshot_hook_files(self):
        paths = [*self.lake.glob("events/runtime=hooks/*/*"), *self.acked_directory.iterdir()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    def test_samples_produce_same_rows_and_acknowledgements_as_legacy_version(self):
        self.copy_samples()
        result = self.run_cli("backfill", "--json")
        counters = json.loads(result.stdout)["perRuntime"]["hooks"]
        self.assertEqual((counters["files"], counters["events"], counters["maskedHits"]), (2, 4, 2))
        self.assertRegex(result.stderr, "1 event.* without a timestamp in .*segment-0002")

        rows = self.read_events()
        self.assertEqual([row["extra"]["event"] for row in rows], ["PreToolUse", "PreToolUse", "Stop", None])
        self.assertEqual(len({row["extra"]["event_id"] for row in rows}), 4)
        legacy_rows = [
            row for row in self.read_events(SAMPLES / "original-lake/.transcript-lake") if row["runtime"] == "hooks"
        ]
        legacy_rows[3]["extra"]["payload"]["cmd"] = (
            "DEMO_KEY=[masked:assignment:23:36d3e353] make"  # The variable name is retained.
        )
        legacy_rows[3]["extra"]["payload"]["l2"]["l3"]["l4"] = {"lost": 1}  # 0.x truncated nested data at this depth.
        for actual, expected in zip(rows, legacy_rows, strict=True):
            legacy_items = list(actual["extra"].items())[: len(expected["extra"])]
            self.assertEqual(legacy_items, list(expected["extra"].items()))
            self.assertEqual(actual | {"machine": "laptop", "extra": expected["extra"]}, expected)

        for name, ack in self.read_acknowledgements().items():
            sample = SAMPLES / f"original-lake/{READY_DIRECTORY}/../acked/segment-{name}.ack.json"
            expected = json.loads(sample.read_text())
            self.assertEqual(list(ack.items())[:6], list(expected.items())[:6])
            self.assertEqual((list(ack), len(ack["outputs"])), (list(expected), len(expected["outputs"])))
        self.assertEqual(len(list(self.acked_directory.iterdir())), 2)
        self.assertEqual(
            self.run_json("query", "SELECT hook_id, blocks, sessions, last_reason FROM blocks_by_hook"),
            [{"hook_id": "no-force-push", "blocks": 2, "sessions": 2, "last_reason": "second refusal"}],
        )
        before = self.snapshot_hook_files()
        self.assertEqual(self.run_json("backfill")["perRuntime"]["hooks"]["skipped"], 2)
        self.assertEqual(self.snapshot_hook_files(), before)

    def test_invalid_segments_are_reported_and_valid_ones_are_ingested(self):
        self.copy_samples("ready", "invalid", "empty")
        (self.ready_directory / "segment-link.jsonl").symlink_to(
            self.append_file("elsewhere", make_segment("link", [make_decision("x")]))
        )
        os.mkfifo(self.ready_directory / "segment-pipe.jsonl")
        os.truncate(self.append_file(f"{READY_DIRECTORY}/segment-huge.jsonl", ""), 65 << 20)
        self.append_file(f"{READY_DIRECTORY}/segment-bytes.jsonl", b"\xff\n")
        self.append_file(f"{READY_DIRECTORY}/notes.txt", "no segment")
        before = sorted(self.ready_directory.iterdir())
        result = self.run_cli("backfill", "--json", status=1)
        self.assertEqual(json.loads(result.stdout)["failures"], 12)
        for path in (SAMPLES / "tama/invalid").iterdir():
            self.assertIn(f"invalid segment {self.ready_directory / path.name}: ", result.stderr)
        for message in ["link.jsonl: not a regular", "pipe.jsonl: not a regular", "64 MiB", "UTF-8"]:
            self.assertIn(message, result.stderr)
        self.assertEqual(sorted(self.read_acknowledgements()), ["0000", "0001", "0002"])
        self.assertEqual((len(self.read_events()), sorted(self.ready_directory.iterdir())), (4, before))
        checks = {check["name"]: check for check in self.run_json("doctor", status=1)["checks"]}
        self.assertIn("segment-bad-count.jsonl", checks["source-integrity"]["detail"])

    def test_rebuild_writes_no_acknowledgements_and_result_can_replace_lake(self):
        self.copy_samples()
        self.run_cli("rebuild", "--to", self.scratch / "trial")
        self.assertFalse(self.acked_directory.exists())
        self.run_cli("backfill")
        before = self.snapshot_hook_files()
        self.run_cli("rebuild", "--to", self.scratch / "second")
        self.assertEqual(self.snapshot_hook_files(), before)
        shutil.rmtree(self.lake)
        (self.scratch / "second").rename(self.lake)
        self.run_cli("backfill")
        self.assertEqual((len(self.read_events()), len(self.read_acknowledgements())), (4, 2))

    def test_moved_lake_retains_commit_ids(self):
        self.copy_samples()
        self.run_cli("backfill")
        commit = self.read_acknowledgements()["0001"]["lakeCommitId"]
        self.lake = self.lake.rename(self.scratch / "moved")
        self.env["LAKE_DATA"] = str(self.lake)
        self.stop_process(self.start_stream())
        self.assertEqual((len(self.read_events()), self.read_acknowledgements()["0001"]["lakeCommitId"]), (4, commit))

    def test_trial_lake_does_not_bind_while_bound_lake_is_missing(self):
        self.copy_samples()
        self.run_cli("backfill")
        self.lake = self.lake.rename(self.scratch / "unmounted")
        files = self.snapshot_hook_files()
        self.append_file(f"{READY_DIRECTORY}/segment-new.jsonl", make_segment("new", [make_decision("x")]))
        for _ in range(2):
            self.assertIn("not acknowledged", self.run_cli("--data-dir", self.scratch / "trial", "backfill").stderr)
        self.assertEqual(self.snapshot_hook_files(), files)
        self.run_cli("--data-dir", self.lake, "backfill")
        self.assertIn("new", self.read_acknowledgements())

    def test_backfill_recreates_missing_files_and_preserves_existing_ones(self):
        self.copy_samples()
        self.run_cli("backfill")
        rows, acks = self.read_events(), self.read_acknowledgements()
        self.get_output_path(1, "0001").unlink()
        (self.acked_directory / "segment-0002.ack.json").unlink()
        self.run_cli("backfill")
        self.assertEqual((self.read_events(), self.read_acknowledgements()), (rows, acks))

        self.get_output_path(2, "0002").write_text("")
        self.get_output_path(1, "0001").unlink()
        self.append_file(".config/transcript-lake/config.toml", "projects.ignore = ['/work/shop']")
        self.run_cli("backfill")
        self.assertEqual([row["text"] for row in self.read_events()], ["second refusal"])

    def test_stream_rewrites_deleted_output(self):
        self.copy_samples()
        stream = self.start_stream()
        self.get_output_path(1, "0001").unlink()
        (self.ready_directory / "segment-0001.jsonl").touch()
        self.wait_until(self.get_output_path(1, "0001").exists)
        self.stop_process(stream)
        self.assertEqual((len(self.read_events()), len(self.read_acknowledgements())), (4, 2))

    def test_legacy_commits_are_recognized(self):
        self.copy_legacy_lake()
        before = (self.read_hook_ids(), [ack["lakeCommitId"] for ack in self.read_acknowledgements().values()])
        self.run_cli("backfill")
        self.assertEqual(
            (self.read_hook_ids(), [ack["lakeCommitId"] for ack in self.read_acknowledgements().values()]), before
        )
        self.get_output_path(1, "0001").unlink()
        self.run_cli("backfill")
        self.assertEqual((len(self.read_hook_ids()), len(self.read_acknowledgements())), (4, 2))

    def test_partial_legacy_commit_is_completed(self):
        self.copy_legacy_lake()
        cursors = json.loads((self.lake / "cursors.json").read_text())
        del cursors["hooks:0001"]
        (self.lake / "cursors.json").write_text(json.dumps(cursors))
        self.get_output_path(2, "0001").unlink()
        (self.acked_directory / "segment-0001.ack.json").unlink()
        self.run_cli("backfill")
        self.assertEqual((len(self.read_hook_ids()), len(self.read_acknowledgements()["0001"]["outputs"])), (4, 2))

    def test_conflicts_are_reported_and_modify_nothing(self):
        self.copy_samples()
        self.run_cli("backfill")
        (self.ready_directory / "segment-0001.jsonl").write_text(make_segment("0001", [make_decision("other")]))
        (self.acked_directory / "segment-0002.ack.json").write_text('{"sourceSha256": "0"}')
        self.append_file(f"{READY_DIRECTORY}/segment-0003.jsonl", make_segment("0003", [make_decision("third")]))
        shutil.copy(self.get_output_path(1, "0001"), self.get_output_path(1, "0003"))
        before = self.snapshot_hook_files()
        message = self.run_cli("backfill", status=1).stderr
        self.assertEqual(self.snapshot_hook_files(), before)
        for name in ["segment-0001.jsonl", "segment-0002.ack.json", "segment-0003.jsonl"]:
            self.assertRegex(message, f"conflicting .*{name}")

    def test_commit_succeeds_when_acked_directory_cannot_be_created(self):
        self.copy_samples()
        self.acked_directory.write_text("")
        self.assertIn(str(self.acked_directory), self.run_cli("backfill", status=1).stderr)
        self.assertEqual(len(self.read_events()), 4)
        self.acked_directory.unlink()
        self.run_cli("backfill")
        self.assertEqual((len(self.read_events()), len(self.read_acknowledgements())), (4, 2))

    def test_stream_detects_ready_directory_created_later(self):
        for watcher in ["", "poll"]:
            with self.subTest(watcher):
                self.setUp()
                self.env["TRANSCRIPT_LAKE_WATCH"] = watcher
                stream = self.start_stream()
                self.append_file(LOG_PATH, [make_decision("logged")])
                self.wait_until(self.read_hook_ids)
                text = make_segment("a", [make_decision("a", ts=str(START_MS), event="Stop", infra=False, label="")])
                self.append_file(f"{READY_DIRECTORY}/segment-a.jsonl", text[:100])
                self.append_file(LOG_PATH, [make_decision("superseded")])
                time.sleep(0.1)
                self.append_file(f"{READY_DIRECTORY}/segment-a.jsonl", text[100:])
                self.wait_until(self.read_acknowledgements)
                (self.ready_directory / "segment-a.jsonl").unlink()
                self.append_file("b", make_segment("b", [make_decision("b")])).rename(
                    self.ready_directory / "segment-b.jsonl"
                )
                self.wait_until((self.acked_directory / "segment-b.ack.json").exists)
                self.stop_process(stream)
                self.assertEqual(self.read_hook_ids(), ["a", "b", "logged"])
                self.assertNotIn("segment", (self.scratch / "stream.err").read_text())
                (row,) = self.run_json("hooks", "--tool", "a")
                self.assertEqual((row["hook_event"], row["infra"]), ("Stop", "false"))

    def test_stream_on_new_lake_commits_pending_segments_from_configured_directory(self):
        self.ready_directory, self.acked_directory = self.scratch / "tama/in", self.scratch / "tama/acked"
        self.env["HOOKS_ADAPTIVE_SEGMENTS_READY"] = f"{self.ready_directory}/"
        self.copy_samples("ready", "empty")
        self.append_file(LOG_PATH, [make_decision("superseded")])
        self.stop_process(self.start_stream())
        self.assertEqual((len(self.read_events()), len(self.read_acknowledgements())), (4, 3))
        self.assertEqual(self.run_json("paths")["hookSegments"], str(self.ready_directory))
        row = {
            "runtime": "hooks",
            "available": True,
            "mode": "closed-segments",
            "roots": [str(self.ready_directory)],
            "files": 3,
        }
        self.assertIn(row, self.run_json("sources"))

    def test_each_segment_is_stored_and_acknowledged_once_despite_random_kills(self):
        rng = random.Random(7)
        expected, commits = [], {}
        for iteration in range(25):
            for name in (f"{iteration}-{index}" for index in range(8)):
                events = [make_decision(f"{name}-{index}", START_MS + index % 3 * DAY_MS) for index in range(30)]
                self.append_file(f"{READY_DIRECTORY}/segment-{name}.jsonl", make_segment(name, events))
                expected += [event["id"] for event in events]
            process = self.start_cli("stream", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            # Wait for a file of this iteration's last commit, so that the kill timing is machine-independent.
            last_segment = f"{iteration}-7"
            trigger_path = rng.choice(
                [
                    self.lake / "staging/hooks/0",
                    self.get_output_path(1, last_segment),
                    self.acked_directory / f"segment-{last_segment}.ack.json.tmp",
                ]
            )
            while not (trigger_path.exists() or (self.acked_directory / f"segment-{last_segment}.ack.json").exists()):
                self.assertIsNone(process.poll())
            process.kill()
            process.wait()
            for name, ack in self.read_acknowledgements().items():
                self.assertEqual(commits.setdefault(name, ack), ack)
        self.run_cli("backfill")
        self.assertEqual(self.read_hook_ids(), sorted(expected))
        self.assertEqual(len(self.read_acknowledgements() | commits), len(list(self.acked_directory.iterdir())))
        self.assertEqual(len(self.read_acknowledgements()), 200)


class LegacyLogTest(HooksTest):
    def rotate_log(self):
        (self.home / LOG_PATH).rename(self.home / ".hooks-adaptive/telemetry.prev.jsonl")

    def test_hooks_command_lists_and_filters_sample_decisions(self):
        shutil.copytree(SAMPLES / "legacy", self.home / ".hooks-adaptive")
        counters = self.run_json("backfill")["perRuntime"]["hooks"]
        self.assertEqual((counters["files"], counters["events"], counters["maskedHits"]), (2, 3, 1))
        reason = "refused, saw [masked:token:32:40eca02f]"
        self.assertEqual(
            [list(row.values()) for row in self.run_json("hooks")],
            [
                ["2026-03-02 00:05:00", "42", None, "slow-check", "block", "Stop", "true", ""],
                ["2026-03-02 00:00:01", SESSION_ID, "/work/shop", "no-force-push", "block", "PreToolUse", None, reason],
                ["2026-03-01 23:59:00", SESSION_ID, "/work/shop", "lint-gate", "allow", "PreToolUse", "false", ""],
            ],
        )
        for args, expected in [
            (["--decision", "block", "--limit", "1"], ["slow-check"]),
            (["--tool", "lint-gate"], ["lint-gate"]),
            (["--session", "1111", "--since", "2026-03-02"], ["no-force-push"]),
            (["--tool", "' OR true --"], []),
        ]:
            self.assertEqual([row["hook_id"] for row in self.run_json("hooks", *args)], expected)
        self.assertIn(reason, self.run_cli("hooks").stdout)
        self.assertEqual([row["mode"] for row in self.run_json("sources") if row["runtime"] == "hooks"], ["legacy-log"])
        self.assertEqual(self.read_oko_rows(), [])

    def test_rotation_stores_each_record_once(self):
        stream = self.start_stream()
        self.append_file(LOG_PATH, [make_decision("h1"), make_decision("h1"), make_decision("h2")])
        self.wait_until(lambda: len(self.read_hook_ids()) == 3)
        self.append_file(LOG_PATH, [make_decision("h3")])
        self.rotate_log()
        self.append_file(LOG_PATH, [make_decision(name) for name in ["h4", "h5", "h6", "h7", "h8"]])
        self.wait_until(lambda: len(self.read_hook_ids()) >= 9)
        self.stop_process(stream)
        self.append_file(LOG_PATH, [make_decision("h9")])
        self.rotate_log()
        self.stop_process(self.start_stream())
        self.assertEqual(self.read_hook_ids(), ["h1"] + [f"h{number}" for number in range(1, 10)])

    def test_log_rotated_after_legacy_ingestion_produces_no_duplicates(self):
        log = self.append_file(LOG_PATH, [make_decision("h1", reason="secret"), make_decision("h2")])
        row = {"ts": "2026-03-01T23:59:00.000Z", "runtime": "hooks", "session_id": "s", "event_type": "hook_decision"}
        rows = [row | {"tool_name": "h1", "text": "[masked:token:6:00000000]"}, row | {"tool_name": "h2", "text": ""}]
        self.append_file(".transcript-lake/events/runtime=hooks/date=2026-03-01/part-0.ndjson", rows)
        cursor = {"mtimeMs": 1.0, "size": log.stat().st_size, "offset": log.stat().st_size}
        self.append_file(".transcript-lake/cursors.json", json.dumps({str(log): cursor}))
        self.append_file(LOG_PATH, [make_decision("h2")])
        self.rotate_log()
        self.append_file(LOG_PATH, [make_decision("h3", reason="secret"), make_decision("h4"), make_decision("h5")])
        self.stop_process(self.start_stream())
        self.assertEqual(self.read_hook_ids(), ["h1", "h2", "h2", "h3", "h4", "h5"])
        shutil.rmtree(self.lake / "catalog")
        self.rotate_log()
        self.run_cli("backfill")
        self.assertEqual(len(self.read_hook_ids()), 6)

"""Tests for `stream`, run as a subprocess."""

import fcntl
import itertools
import json
import os
import random
import resource
import shutil
import socket
import subprocess
import time
import unittest

from harness import BINARY, LakeTest, make_claude_record, to_ndjson


class StreamTest(LakeTest):
    def append_prompt(self, text, session="s"):
        self.append_claude(session, [make_claude_record("user", text)])

    def wait_for_texts(self, *texts):
        self.wait_until(lambda: len(self.read_texts()) >= len(texts))
        self.assertCountEqual(self.read_texts(), texts)

    def read_stderr(self):
        return (self.scratch / "stream.err").read_text()

    def read_stored_files(self, lake):
        return {p.relative_to(lake): p.read_bytes() for f in ("events", "exports") for p in (lake / f).rglob("*.*")}

    def test_existing_sources_are_skipped_until_modified_or_backfilled(self):
        self.append_prompt("old", "idle")
        self.append_prompt("old too", "resumed")
        stream = self.start_stream()
        self.assertRegex(self.read_stderr(), r"2 sources.*backfill")
        self.assertEqual(self.read_events(), [])
        self.append_prompt("new", "resumed")
        self.wait_for_texts("old too", "new")
        self.run_cli("backfill")
        self.append_prompt("later", "idle")
        self.wait_for_texts("old", "old too", "new", "later")
        self.stop_process(stream)
        self.append_prompt("while it was down", "fresh")
        self.start_stream()
        self.assertIn("while it was down", self.read_texts())

    def test_parent_of_new_source_is_ingested_first(self):
        session, question = "11111111-1111-4111-8111-111111111111", make_claude_record("user", "asked long ago")
        self.append_claude(session, [question])
        self.append_prompt("unrelated", "22222222-2222-4222-8222-222222222222")
        self.start_stream()
        side_thread = [
            question | {"isSidechain": True, "sessionId": session},
            make_claude_record("assistant", "by the way"),
        ]
        self.append_claude(f"{session}/subagents/agent-aside_question-1", side_thread)
        self.wait_until(lambda: self.read_texts("assistant"))
        self.assertEqual(self.read_texts(), ["asked long ago"])

    def test_both_watchers_detect_roots_created_later(self):
        for method in ("", "poll"):
            shutil.rmtree(self.home)
            self.home.mkdir()
            self.env["TRANSCRIPT_LAKE_WATCH"] = method
            stream = self.start_stream()
            for day in range(1, 21):
                record = {"timestamp": f"2026-03-{day:02}T10:00:00Z", "type": "event_msg"}
                self.append_file(
                    f".codex/sessions/2026/03/{day:02}/rollout-{day}.jsonl",
                    [record | {"payload": {"type": "user_message", "message": str(day)}}],
                )
            self.wait_for_texts(*map(str, range(1, 21)))
            self.stop_process(stream)

    def test_log_and_status_file_have_expected_entries(self):
        stream = self.start_stream()
        self.append_prompt("token sk-" + "Zq8Lw3Xv7Kp2Rt9Bn4Mc6Hd1Fy")
        status = self.lake / "stream-status.json"
        self.wait_until(lambda: json.loads(status.read_text()).get("filesStreamed") == 1)
        self.assertEqual(self.run_json("status")["stream"]["summary"]["state"], "running")
        self.wait_until(lambda: any(c["offset"] for c in json.loads((self.lake / "cursors.json").read_text()).values()))
        self.stop_process(stream)
        log_entries = [json.loads(line) for line in (self.scratch / "stream.out").read_text().splitlines()]
        self.assertEqual(
            list(dict.fromkeys(entry["kind"] for entry in log_entries)),
            ["start", "catch-up", "event", "commit", "stop"],
        )
        self.assertEqual(sum(entry["maskCounts"]["token"] for entry in log_entries if entry["kind"] == "commit"), 1)
        self.assertEqual(json.loads(status.read_text())["state"], "stopped")

    def test_source_written_after_start_entry_is_ingested(self):
        (self.home / ".claude/projects/-work-shop").mkdir(parents=True)
        stream = self.start_cli("stream", "--json", stdout=subprocess.PIPE)
        self.assertEqual(json.loads(stream.stdout.readline())["kind"], "start")
        self.append_prompt("at once")
        self.wait_for_texts("at once")

    def test_stream_recovers_from_degraded_state_after_blocked_checkpoint(self):
        stream = self.start_stream()
        status = self.lake / "stream-status.json"
        # Acquire the writer lock between a commit and its checkpoint. Retry if that interval is missed.
        for count in itertools.count(1):
            self.append_prompt(str(count))
            self.wait_until(lambda count=count: len(self.read_texts()) == count)
            writer_lock = self.enterContext((self.lake / "locks/writer").open())
            fcntl.flock(writer_lock, fcntl.LOCK_EX)
            source = self.home / ".claude/projects/-work-shop/s.jsonl"
            cursor = json.loads((self.lake / "cursors.json").read_text()).get(str(source), {})
            if cursor.get("offset") != source.stat().st_size:
                break
            writer_lock.close()
        self.wait_until(lambda: json.loads(status.read_text())["state"] == "degraded")
        writer_lock.close()
        self.wait_until(lambda: json.loads(status.read_text())["state"] == "running")
        self.stop_process(stream)

    def test_writer_lock_remains_exclusive_after_lock_file_is_deleted(self):
        self.start_stream()
        self.append_prompt("one")
        self.wait_until(lambda: "offset" in (self.lake / "cursors.json").read_text())
        shutil.rmtree(self.lake / "locks")
        self.append_prompt("two", "other")
        self.wait_for_texts("one", "two")
        self.wait_until((self.lake / "locks/writer").exists)
        with (self.lake / "locks/writer").open() as writer_lock:
            fcntl.flock(writer_lock, fcntl.LOCK_EX)
            self.append_prompt("three")
            self.wait_until(lambda: "lock is held" in self.read_stderr())
        self.wait_for_texts("one", "two", "three")

    def test_symlinked_source_is_watched(self):
        directory = self.home / ".claude/projects/-work-shop"
        directory.mkdir(parents=True)
        (directory / "early.jsonl").symlink_to(self.append_file("elsewhere/early", ""))
        self.start_stream()
        (directory / "late.jsonl").symlink_to(self.append_file("elsewhere/late", [make_claude_record("user", "one")]))
        self.wait_for_texts("one")
        for name in ("early", "late"):
            self.append_file(f"elsewhere/{name}", [make_claude_record("user", name)])
        self.wait_for_texts("one", "early", "late")

    def test_compaction_runs_after_binary_is_replaced(self):
        program = BINARY.with_name(self.scratch.name)
        os.link(BINARY, program)
        self.addCleanup(program.unlink)
        self.start_stream(executable=program)
        program.unlink()
        os.link(BINARY, program)
        self.append_claude("s", [make_claude_record("user", "some words " * 5000) for _ in range(25)])
        self.wait_until((self.lake / "index").exists)

    def test_compaction_is_retried_after_spawn_failure(self):
        program = BINARY.with_name(self.scratch.name)
        os.link(BINARY, program)
        self.addCleanup(program.unlink, missing_ok=True)
        self.start_stream(executable=program)
        program.unlink()
        self.append_claude("s", [make_claude_record("user", "some words " * 5000) for _ in range(25)])
        self.wait_until(lambda: f"cannot run {program.resolve()}" in (self.scratch / "stream.err").read_text())
        os.link(BINARY, program)
        self.wait_until((self.lake / "index").exists)

    def test_in_place_rewrite_is_detected(self):
        self.start_stream()
        self.append_prompt("one")
        self.wait_for_texts("one")
        with (self.home / ".claude/projects/-work-shop/s.jsonl").open("r+") as source:
            source.write(to_ndjson([make_claude_record("user", "new head"), make_claude_record("user", "new tail")]))
        self.wait_for_texts("one", "new head", "new tail")

    def test_unterminated_last_line_is_ingested_when_source_is_idle(self):
        self.start_stream()
        self.append_claude("s", to_ndjson([make_claude_record("user", "one")]).rstrip())
        self.wait_for_texts("one")
        self.append_claude("s", "\n")
        self.append_prompt("two")
        self.wait_for_texts("one", "two")
        self.assertEqual([event["extra"]["source_line"] for event in self.read_events()], [1, 2])

    def test_lake_matches_rebuild_after_random_kills(self):
        rng = random.Random(1)
        self.stop_process(self.start_stream())
        usage = {"input_tokens": 100, "output_tokens": 20}
        for turn in range(25):
            day = f"2026-03-{1 + turn // 9:02}T10:00:00.000Z"
            stream = self.start_cli("stream", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            for session in "abc":
                text = to_ndjson(
                    make_claude_record("assistant", "text " * 100, ts=day, usage=usage) for _ in range(160)
                )
                split_offset = rng.randrange(len(text))
                self.append_claude(session, text[:split_offset])
                time.sleep(rng.random() * 0.006)
                self.append_claude(session, text[split_offset:])
            stream.kill()
            stream.wait()
        self.stop_process(self.start_stream())
        self.run_cli("rebuild", "--to", self.scratch / "rebuilt")
        self.assertEqual(len(self.read_events()), 12000)
        self.assertTrue(self.read_stored_files(self.lake) == self.read_stored_files(self.scratch / "rebuilt"))

    def test_stop_during_catch_up_loses_no_events(self):
        self.stop_process(self.start_stream())
        self.append_claude("big", [make_claude_record("user", "text " * 400) for _ in range(20000)])
        stream = self.start_cli("stream", stdout=subprocess.DEVNULL)
        self.wait_until(lambda: (self.lake / "events").exists())
        self.stop_process(stream)
        self.stop_process(self.start_stream())
        self.assertEqual([event["extra"]["seq"] for event in self.read_events()], list(range(20000)))

    def test_second_stream_is_rejected_and_dead_stream_is_detected(self):
        stream = self.start_stream()
        self.assertIn("already running", self.run_cli("stream", status=1).stderr)
        self.append_prompt("one")
        self.wait_until(lambda: self.run_json("status")["cursors"]["files"] == 1)
        self.assertEqual(self.run_cli("events").stderr, "")
        stream.kill()
        stream.wait()
        self.assertEqual(self.run_json("status")["stream"]["summary"]["state"], "dead")
        self.append_prompt("unread")
        self.assertRegex(self.run_cli("events", "--no-sync").stderr, "stream has died and the lake is behind")

    def test_stream_waits_for_live_legacy_lock_and_ignores_stale_lock(self):
        owner = self.lake / "stream.lock/owner.json"
        self.start_stream()
        self.append_file(owner, json.dumps({"host": socket.gethostname(), "pid": os.getpid(), "started": None}))
        self.append_prompt("one")
        self.assertIn("state writer lock is held by", self.run_cli("backfill", status=1).stderr)
        self.assertEqual(self.read_events(), [])
        owner.write_text(json.dumps({"host": "an-earlier-name", "pid": 1, "started": "Thu Jan  1 00:00:01 1970"}))
        self.wait_for_texts("one")

    @unittest.skipUnless(hasattr(resource, "prlimit"), "needs prlimit to simulate a full disk")
    def test_stream_reports_full_disk_and_resumes_when_space_is_available(self):
        stream = self.start_stream()
        self.append_prompt("one")
        self.wait_for_texts("one")
        resource.prlimit(stream.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
        self.append_prompt("two " * 2000)
        self.wait_until(lambda: "cannot write" in self.read_stderr())
        self.wait_until(lambda: "may be behind" in self.run_cli("events").stderr)
        resource.prlimit(stream.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.wait_for_texts("one", "two " * 2000)
        self.wait_until(lambda: self.run_json("status")["stream"]["summary"]["state"] == "running")
        self.assertEqual(len(self.read_oko_rows()), 2)

    def test_invalid_settings_pause_ingestion_until_corrected(self):
        self.start_stream()
        settings = self.append_file(".config/transcript-lake/config.toml", '[masking]\nsecrets = ["plain words here"\n')
        self.append_prompt("say plain words here")
        self.wait_until(lambda: "config.toml" in self.read_stderr())
        self.assertEqual(self.read_events(), [])
        self.append_file(settings, "]\n")
        self.wait_until(self.read_texts)
        self.assertRegex(self.read_texts()[0], r"^say \[masked:")

    def test_stream_updates_caches_in_background(self):
        self.start_stream()
        self.append_claude("s", [make_claude_record("user", "text " * 400) for _ in range(1000)])
        self.wait_until(lambda: list(self.lake.glob("parquet/**/*.parquet")) and (self.lake / "index").exists())
        self.assertEqual(self.run_json("query", "SELECT count(*) AS n FROM events"), [{"n": 1000}])

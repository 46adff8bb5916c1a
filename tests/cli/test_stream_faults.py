"""Tests for `stream` under settings, storage, logging and memory failures."""

import fcntl
import json
import os
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import SANITIZED, LakeTest, make_claude_record


class StreamFaultTest(LakeTest):
    def append_prompt(self, text, session="s", **fields):
        return self.append_claude(session, [make_claude_record("user", text, **fields)])

    def read_stderr(self):
        return (self.scratch / "stream.err").read_text()

    def read_state(self):
        return json.loads((self.lake / "stream-status.json").read_text())["state"]

    def start_with_one_event(self):
        stream = self.start_stream()
        self.append_prompt("one")
        self.wait_until(lambda: '"paths"' in (self.lake / "stream-status.json").read_text())
        self.wait_until(lambda: "offset" in (self.lake / "cursors.json").read_text())
        return stream

    def test_stream_stores_nothing_while_the_settings_file_is_absent(self):
        settings = self.append_file(".config/transcript-lake/config.toml", '[projects]\nignore = ["/work/private"]\n')
        self.start_stream()
        moved = settings.rename(self.scratch / "config.toml")
        self.append_prompt("private", "p", cwd="/work/private")
        self.append_prompt("public")
        self.wait_until(lambda: self.read_state() == "degraded")
        self.assertIn("create an empty file", self.read_stderr())
        self.assertEqual(self.read_events(), [])
        moved.rename(settings)
        self.wait_until(lambda: self.read_state() == "running")
        self.assertEqual(self.read_texts(), ["public"])

    def test_empty_settings_file_resumes_stream(self):
        settings = self.append_file(
            ".config/transcript-lake/config.toml", '[masking]\nsecrets = ["plain words here"]\n'
        )
        self.start_stream()
        shutil.rmtree(settings.parent)
        self.append_prompt("plain words here")
        self.wait_until(lambda: "is missing" in self.read_stderr())
        self.append_file(settings, "")
        self.wait_until(lambda: self.read_texts() == ["plain words here"])

    def test_stream_started_without_settings_file_waits_for_it(self):
        settings = self.append_file(".config/transcript-lake/config.toml", '[projects]\nignore = ["/work"]\n')
        self.append_prompt("one")
        self.run_cli("backfill")
        settings.unlink()
        with (self.scratch / "stream.err").open("w") as stderr:
            self.start_cli("stream", stdout=subprocess.DEVNULL, stderr=stderr)
        self.wait_until(lambda: "create an empty file" in self.read_stderr())
        self.assertEqual(self.read_events(), [])
        self.append_file(settings, "")
        self.wait_until(lambda: self.read_texts() == ["one"])

    def test_startup_migration_waits_for_writer_lock(self):
        self.append_prompt("one")
        self.run_cli("backfill")
        (self.lake / "lake.json").unlink()
        self.append_prompt("two")
        with (self.lake / "locks/writer").open() as writer_lock, (self.scratch / "stream.err").open("w") as stderr:
            fcntl.flock(writer_lock, fcntl.LOCK_EX)
            self.start_cli("stream", stdout=subprocess.DEVNULL, stderr=stderr)
            self.wait_until(lambda: "lock" in self.read_stderr())
        self.wait_until(lambda: (self.lake / "stream-status.json").exists() and self.read_state() == "running")
        self.assertEqual(self.read_texts(), ["one", "two"])
        self.assertGreater(json.loads((self.lake / "lake.json").read_text())["format"], 1)

    def test_moved_lake_is_reported_and_ingestion_resumes_when_restored(self):
        self.start_with_one_event()
        moved = self.lake.rename(self.scratch / "moved")
        self.append_file(".config/transcript-lake/config.toml", "")
        self.append_prompt("two")
        self.wait_until(lambda: "moved or deleted" in self.read_stderr())
        self.assertFalse(self.lake.exists())
        self.assertIn("behind", self.run_cli("--data-dir", moved, "events").stderr)
        moved.rename(self.lake)
        self.wait_until(lambda: self.read_texts() == ["one", "two"])

    def test_deleted_lake_is_not_recreated_at_exit(self):
        stream = self.start_with_one_event()
        shutil.rmtree(self.lake.rename(self.scratch / "deleted"))
        self.append_prompt("two")
        self.wait_until(lambda: "moved or deleted" in self.read_stderr())
        self.lake.mkdir()
        self.wait_until(lambda: "replaced by another directory" in self.read_stderr())
        self.stop_process(stream)
        self.assertEqual(list(self.lake.iterdir()), [])

    def create_full_pipe(self):
        """Returns the read end and the write end."""
        descriptors = os.pipe()
        for descriptor in descriptors:
            self.addCleanup(os.close, descriptor)
        os.set_blocking(descriptors[1], False)
        with self.assertRaises(BlockingIOError):
            while True:
                os.write(descriptors[1], b"\n" * 512)
        os.set_blocking(descriptors[1], True)
        return descriptors

    def test_stream_ingests_and_stops_while_its_output_is_not_read(self):
        self.append_prompt("history", "old")  # Causes a warning on stderr.
        _, write_end = self.create_full_pipe()
        stream = self.start_cli("stream", stdout=write_end, stderr=write_end)
        self.wait_until(lambda: (self.lake / "stream-status.json").exists() and self.read_state() == "running")
        for count, text in enumerate(["one", "two"], 1):
            self.append_prompt(text)
            self.wait_until(lambda count=count: len(self.read_texts()) == count)
        self.stop_process(stream)
        self.assertEqual(self.read_state(), "stopped")

    def test_queued_log_lines_are_written_once_the_pipe_is_read(self):
        read_end, write_end = self.create_full_pipe()
        self.start_cli("stream", "--json", stdout=write_end, stderr=subprocess.DEVNULL)
        self.wait_until((self.lake / "stream-status.json").exists)
        with open(read_end, closefd=False) as output:
            self.assertEqual(json.loads(next(line for line in output if line.strip()))["kind"], "start")

    def test_stream_ingests_after_its_output_is_closed(self):
        stream = self.start_cli("stream", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        stream.stdout.readline()
        stream.stdout.close()
        for count, text in enumerate(["one", "two"], 1):
            self.append_prompt(text)
            self.wait_until(lambda count=count: len(self.read_texts()) == count)
        self.stop_process(stream)

    def test_tail_stops_while_its_output_is_not_read(self):
        self.run_cli("backfill")
        self.append_prompt("one")
        tail = self.start_cli("tail", stdout=self.create_full_pipe()[1])
        self.wait_until(self.read_texts)
        self.stop_process(tail)

    @unittest.skipIf(os.geteuid() == 0, "root ignores file modes")
    def test_failed_source_is_retried_and_reported_once(self):
        self.stop_process(self.start_stream())
        target = self.append_file("elsewhere/source", [make_claude_record("user", "one")])
        link = self.home / ".claude/projects/-work-shop/s.jsonl"
        link.parent.mkdir(parents=True)
        os.link(target, link)  # A change through the other name causes no notification.
        target.chmod(0)
        self.start_stream()
        self.assertIn("behind", self.run_cli("events").stderr)
        self.wait_until(lambda: '"commit"' in (self.scratch / "stream.out").read_text())
        target.chmod(0o600)
        self.wait_until(lambda: self.read_state() == "running")
        self.assertEqual((self.read_texts(), self.read_stderr().count("Permission denied")), (["one"], 1))

    def test_failed_source_listing_is_retried(self):
        self.run_cli("backfill")
        client_settings = self.append_file(".pi/agent/settings.json", "")
        os.truncate(client_settings, 1 << 30)
        self.start_stream()
        self.assertIn("behind", self.run_cli("events").stderr)
        client_settings.unlink()
        self.wait_until(lambda: self.read_state() == "running")

    @unittest.skipIf(SANITIZED or not hasattr(resource, "prlimit"), "needs prlimit and an ordinary address space")
    def test_ingestion_is_retried_after_out_of_memory(self):
        stream = self.start_with_one_event()
        used_bytes = int(Path(f"/proc/{stream.pid}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(stream.pid, resource.RLIMIT_AS, (used_bytes + (16 << 20), resource.RLIM_INFINITY))
        self.append_prompt("two", padding="x" * 80_000_000)
        self.wait_until(lambda: self.read_state() == "degraded")
        resource.prlimit(stream.pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        self.wait_until(lambda: self.read_texts() == ["one", "two"], timeout_seconds=60)

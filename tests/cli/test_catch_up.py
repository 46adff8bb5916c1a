"""Read commands ingest pending source data first when no stream is running."""

import fcntl
import json
import os
import shutil
import subprocess
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from harness import BINARY, DATA, LakeTest, make_claude_record, read_rows, to_ndjson

SETTINGS_PATH = ".config/transcript-lake/config.toml"
skip_if_root = unittest.skipIf(os.geteuid() == 0, "root ignores file modes")


class CatchUpTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.append_prompt("first")
        self.run_cli("backfill")

    def append_prompt(self, text, session="s", **fields):
        return self.append_claude(session, [make_claude_record("user", text, **fields)])

    def search(self, text, *args):
        """Returns the texts of the hits, and stderr."""
        result = self.run_cli("search", text, "--json", *args)
        return [hit["text"] for hit in json.loads(result.stdout)], result.stderr

    def assert_reported_stale(self, text, cause, *args):
        hits, stderr = self.search(text, *args)
        self.assertEqual(hits, [])
        self.assertIn("behind", stderr)
        self.assertIn(cause, stderr)
        self.assertTrue(self.run_cli("status", "--line", *args).stdout.endswith("(behind)\n"))

    def acquire_writer_lock(self):
        writer_lock = self.enterContext((self.lake / "locks/writer").open())
        fcntl.flock(writer_lock, fcntl.LOCK_EX)
        return writer_lock

    def set_mode(self, path, mode):
        self.addCleanup(path.chmod, path.stat().st_mode)
        path.chmod(mode)

    def stat_lake_files(self):
        return {path: path.stat().st_mtime_ns for path in self.lake.rglob("*")}


class CommandTest(CatchUpTest):
    def test_publish_ingests_new_source_data_first(self):
        self.append_prompt("second")
        self.assertEqual(self.run_json("publish", self.scratch / "team")["events"], 2)

    def test_backfill_fails_when_config_directory_changes(self):
        self.append_file(SETTINGS_PATH, '[projects]\nignore = ["/srv"]\n')
        self.run_cli("backfill")
        self.append_prompt("private", "other", cwd="/srv/nda")
        self.env["XDG_CONFIG_HOME"] = str(self.scratch / "elsewhere")
        self.assertIn("ingested with the settings file", self.run_cli("backfill", status=1).stderr)
        self.assertEqual(self.read_texts(), ["first"])

    def test_unreadable_labels_directory_is_an_error(self):
        (self.lake / "labels").symlink_to(self.lake / "labels")
        for args in [["label", "list"], ["query", "FROM labels"]]:
            self.assertIn("labels", self.run_cli(*args, status=1).stderr)
        self.run_cli("doctor", status=1)

    def test_reads_use_recorded_source_roots_instead_of_environment(self):
        self.append_file(".claude-work/projects/-p/w.jsonl", [make_claude_record("user", "work profile")])
        self.append_prompt("personal profile")
        self.env["CLAUDE_CONFIG_DIR"] = str(self.home / ".claude-work")
        self.assertEqual(self.search("profile"), (["personal profile"], ""))
        self.run_cli("backfill")
        del self.env["CLAUDE_CONFIG_DIR"]
        self.append_file(".claude-work/projects/-p/w.jsonl", [make_claude_record("user", "later work")])
        self.assertEqual(self.search("later"), (["later work"], ""))

    def test_every_read_command_ingests_new_session(self):
        commands = [
            ["search", "prompt"],
            ["events"],
            ["show", "ID"],
            ["sessions"],
            ["query", "SELECT text FROM events"],
            ["transcript", "ID"],
            ["export", "ID"],
            ["label", "add", "ID", "--aspect", "a", "--value", "v"],
        ]
        for index, command in enumerate(commands):
            session = f"session{index}"
            self.append_prompt(f"prompt {index}", session)
            result = self.run_cli(*(session if word == "ID" else word for word in command))
            self.assertRegex(result.stdout, f"{session}|prompt {index}", command)
            self.assertEqual(result.stderr, "", command)
        self.run_cli("verify")

    def test_status_line_and_cost_count_new_usage(self):
        reply = {"ts": datetime.now(UTC).isoformat(), "usage": {"input_tokens": 1000, "output_tokens": 7}}
        self.append_claude("s", [make_claude_record("assistant", "one", **reply)])
        line = self.run_json("status", "--line")
        self.assertEqual((line["tokens_out"], line["behind"]), (7, False))
        self.append_claude("s", [make_claude_record("assistant", "two", **reply)])
        self.assertEqual([row["tokens_out"] for row in self.run_json("cost")], [14])

    def test_status_line_shows_no_cost_for_unpriced_usage(self):
        reply = {"ts": datetime.now(UTC).isoformat(), "usage": {"input_tokens": 1000, "output_tokens": 7}}
        self.append_claude("s", [make_claude_record("assistant", "one", model="unknown-model", **reply)])
        self.assertEqual(self.run_cli("status", "--line").stdout, "1,007 unpriced tokens today\n")
        self.assertIsNone(self.run_json("status", "--line")["cost_usd"])

    def test_read_needs_no_lock_or_write_when_sources_are_unchanged(self):
        self.acquire_writer_lock()
        files_before = self.stat_lake_files()
        self.assertEqual(self.search("first"), (["first"], ""))
        self.assertEqual(self.stat_lake_files(), files_before)

    def test_no_sync_and_verify_ingest_nothing(self):
        self.append_prompt("second")
        self.assert_reported_stale("second", "1 source", "--no-sync")
        self.run_cli("--no-sync", "sessions")
        self.run_cli("verify", status=None)
        self.assertEqual(self.read_texts(), ["first"])

    def test_read_skips_sources_that_await_backfill(self):
        shutil.rmtree(self.lake)
        stream = self.start_stream()
        stream.kill()
        stream.wait()
        self.append_prompt("second", "new")
        self.assertEqual(self.search("second"), (["second"], ""))
        self.assertEqual(self.read_texts(), ["second"])

    def test_read_does_not_ingest_tama_segments(self):
        segments = self.home / ".hooks-adaptive/telemetry-segments"
        shutil.copytree(DATA / "samples/tama/ready", segments / "ready")
        self.append_prompt("second")
        self.assertEqual(self.search("second")[0], ["second"])
        self.assertEqual([path.name for path in segments.iterdir()], ["ready"])
        self.assertEqual(self.read_texts("hook_decision"), [])

    def test_copied_or_rebuilt_lake_is_reported_stale_and_not_modified(self):
        copied, rebuilt = self.scratch / "copied", self.scratch / "rebuilt"
        shutil.copytree(self.lake, copied)
        self.run_cli("rebuild", "--to", rebuilt)
        self.append_prompt("second")
        for lake in (copied, rebuilt):
            self.assert_reported_stale("second", "at this path", "--data-dir", lake)

    def test_read_from_another_home_neither_ingests_nor_warns(self):
        self.home = self.scratch / "other"
        self.env["HOME"] = str(self.home)
        self.append_prompt("second")
        self.assertEqual(self.search("second", "--data-dir", self.lake), ([], ""))

    def test_read_does_not_create_lake(self):
        shutil.rmtree(self.lake)
        for command in (["search", "first"], ["status"], ["status", "--line"], ["sessions"]):
            self.run_cli(*command)
        self.assertFalse(self.lake.exists())

    def test_older_format_lake_is_reported_and_not_migrated(self):
        (self.lake / "lake.json").unlink()
        self.append_prompt("second")
        self.assert_reported_stale("second", "older format")
        self.assertFalse((self.lake / "lake.json").exists())

    def test_read_reports_held_writer_lock(self):
        self.append_prompt("second")
        writer_lock = self.acquire_writer_lock()
        self.assert_reported_stale("second", "lock")
        writer_lock.close()
        self.assertEqual(self.search("second"), (["second"], ""))

    @skip_if_root
    def test_read_only_lake_is_reported_only_after_source_changes(self):
        for path in [*self.lake.rglob("*"), self.lake]:
            self.set_mode(path, 0o500)
        self.assertEqual(self.search("first"), (["first"], ""))
        self.append_prompt("second")
        self.assert_reported_stale("second", "Permission denied")

    @skip_if_root
    def test_unreadable_source_is_reported_and_others_are_ingested(self):
        self.set_mode(self.append_prompt("hidden", "unreadable"), 0)
        self.append_prompt("second")
        self.assert_reported_stale("hidden", "unreadable.jsonl")
        self.assertEqual(self.read_texts(), ["first", "second"])

    @skip_if_root
    def test_unreadable_source_directory_is_reported(self):
        self.set_mode(self.append_prompt("second").parent, 0)
        self.assert_reported_stale("second", "-work-shop")

    def test_invalid_settings_are_reported(self):
        self.append_file(SETTINGS_PATH, "[masking")
        self.append_prompt("second")
        self.assertRegex(self.search("second")[1], r"behind.*config\.toml")
        self.assertEqual(self.read_texts(), ["first"])

    def test_read_skips_ingestion_while_settings_file_is_missing(self):
        settings = self.append_file(SETTINGS_PATH, '[projects]\nignore = ["/work/private"]\n')
        self.run_cli("backfill")
        settings.unlink()
        self.append_prompt("private", "p", cwd="/work/private")
        self.assert_reported_stale("private", "create an empty file")
        settings.touch()
        self.assertEqual(self.search("private"), (["private"], ""))

    def test_session_is_ingested_after_project_is_unignored(self):
        settings = self.append_file(SETTINGS_PATH, '[projects]\nignore = ["/work/private"]\n')
        self.append_prompt("private", "p", cwd="/work/private")
        self.assertEqual(self.search("private"), ([], ""))
        settings.write_text("")
        self.assertEqual(self.search("private"), (["private"], ""))

    def test_read_skips_ingestion_when_config_directory_changes(self):
        self.append_file(SETTINGS_PATH, '[projects]\nignore = ["/work/private"]\n')
        self.search("first")
        self.env["XDG_CONFIG_HOME"] = str(self.scratch / "elsewhere")
        self.append_prompt("private", "p", cwd="/work/private")
        self.assert_reported_stale("private", "XDG_CONFIG_HOME")

    def test_partial_last_line_is_ingested_when_complete(self):
        line = to_ndjson([make_claude_record("user", "third")])
        self.append_prompt("second")
        self.append_claude("s", line[:40])
        self.assertEqual(self.search("second"), (["second"], ""))
        self.append_claude("s", line[40:])
        self.assertEqual(self.search("third"), (["third"], ""))
        self.assertNotIn("malformed", (self.lake / "cursors.json").read_text())

    def test_concurrent_reads_all_return_new_events(self):
        self.append_claude("large", [make_claude_record("user", "text " * 100) for _ in range(2000)])
        self.append_prompt("second", "large")
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(self.search, ["second"] * 4)), [(["second"], "")] * 4)
        self.assertEqual(len(self.read_texts()), 2002)

    def test_caches_are_updated_when_new_data_exceeds_threshold(self):
        shutil.rmtree(self.lake / "index")
        for has_index in (False, True):
            self.append_claude("s", [make_claude_record("user", "text " * 10_000) for _ in range(50)])
            self.search("first")
            self.assertEqual((self.lake / "index").exists(), has_index)

    def test_read_skips_ingestion_while_stream_is_running(self):
        stream_lock = self.enterContext((self.lake / "locks/stream").open("w"))
        fcntl.flock(stream_lock, fcntl.LOCK_EX)
        self.append_prompt("second")
        status = self.lake / "stream-status.json"
        status.write_text('{"state": "running"}')
        self.assertEqual(self.search("second"), ([], ""))
        for report, cause in [
            ({"state": "catching-up"}, "catching up"),
            ({"state": "degraded", "failures": 1}, "cannot read"),
            ({"state": "degraded", "error": "disk full"}, "disk full"),
        ]:
            status.write_text(json.dumps(report))
            self.assert_reported_stale("second", cause)


class LongRunningReaderTest(CatchUpTest):
    def test_tail_ingests_sources_and_reports_held_writer_lock(self):
        self.append_prompt("second")
        with (self.scratch / "tail.out").open("w") as out, (self.scratch / "tail.err").open("w") as err:
            self.start_cli("tail", "--json", "--type", "user", stdout=out, stderr=err)
        self.wait_until(lambda: len(read_rows(self.scratch, "tail.out")) == 2)
        writer_lock = self.acquire_writer_lock()
        self.append_prompt("third")
        self.wait_until(lambda: "behind" in (self.scratch / "tail.err").read_text())
        writer_lock.close()
        self.wait_until(lambda: len(read_rows(self.scratch, "tail.out")) == 3)
        self.assertEqual([row["text"] for row in read_rows(self.scratch, "tail.out")], ["first", "second", "third"])

    def test_mcp_call_ingests_new_data_or_reports_stale_lake(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        server = self.enterContext(subprocess.Popen([BINARY, "mcp"], env=self.env, text=True, **pipes))

        def call_tool(name, **arguments):
            params = {"name": name, "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]["content"][0]["text"]

        for text in ("second", "third"):
            self.append_prompt(text)
            result = json.loads(call_tool("search", query=text))
            self.assertEqual((len(result["hits"]), result.get("behind")), (1, None))
        self.append_file(SETTINGS_PATH, "[masking")
        self.append_prompt("fourth", "new")
        self.assertIn("config.toml", json.loads(call_tool("search", query="fourth"))["behind"])
        self.assertRegex(call_tool("read_session", session="new"), r"(?s)unknown session.*behind")

    def test_web_api_ingests_new_data_or_reports_stale_lake(self):
        address = json.loads(self.start_cli("serve", "--port", "0", "--json", stdout=subprocess.PIPE).stdout.readline())
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def get_json(path):
            url = f"http://127.0.0.1:{address['port']}/api/{path}&token={address['token']}"
            with opener.open(url, timeout=60) as response:
                return json.load(response)

        version = get_json("changes?")["version"]
        self.append_prompt("second", "new")
        self.wait_until(lambda: get_json(f"changes?after={version}")["sessions"] == ["new"])
        settings = self.append_file(SETTINGS_PATH, "")
        self.append_prompt("third")
        self.assertEqual(len(get_json("search?q=third")), 1)
        self.assertIsNone(get_json("changes?")["behind"])
        settings.unlink()
        self.append_prompt("fourth")
        self.assertEqual(get_json("search?q=fourth"), [])
        self.assertIn("config.toml is missing", get_json("changes?")["behind"])
        shutil.rmtree(self.lake)
        self.assertEqual(get_json("search?q=fourth"), [])
        self.assertFalse(self.lake.exists())

"""Tests for unreadable directories, a missing ledger or lake, unterminated rows, conflict copies and `clean`."""

import ctypes
import json
import os
import shutil

from harness import SANITIZED, make_claude_record, make_memory_limit_options
from maintenance_helpers import MaintenanceTest, make_turn, sum_tokens
from publish_helpers import PublishTestCase, read_directory

NEXT_DAY = "2026-03-02T10:00:00.000Z"


class StorageTest(MaintenanceTest, PublishTestCase):
    def get_partition(self):
        [partition] = self.lake.glob("events/runtime=claude/date=2026-03-01/part-????????????.ndjson")
        return partition

    def get_check(self, name):
        [check] = [check for check in self.run_json("doctor", status=None)["checks"] if check["name"] == name]
        return check

    def wait_for_stream_error(self, text):
        self.wait_until(lambda: text in (self.scratch / "stream.err").read_text())


def drop_file_capabilities():
    """Drops the capabilities that let a child process of root bypass file modes."""
    if os.getuid() == 0:
        pr_capbset_drop, cap_dac_override, cap_dac_read_search = 24, 1, 2
        for capability in (cap_dac_override, cap_dac_read_search):
            if ctypes.CDLL(None).prctl(pr_capbset_drop, capability, 0, 0, 0) != 0:
                raise OSError("cannot drop a capability")


class IoErrorTest(StorageTest):
    def test_unsearchable_date_directory_fails_every_read(self):
        self.ingest_session("s1", make_claude_record("user", "one"), make_claude_record("user", "two", ts=NEXT_DAY))
        self.publish()
        published = read_directory(self.destination)
        directory = self.get_partition().parent
        directory.chmod(0o600)
        self.addCleanup(directory.chmod, 0o700)
        commands = [["search", "o"], ["events"], ["sessions"], ["show", "s1"], ["stats"], ["cost"], ["status"]]
        commands += [["query", "FROM events"], ["export", "s1"], ["verify"], ["compact"], ["backfill"], ["rebuild-oko"]]
        for args in [*commands, ["forget", "s1", "--apply"], ["publish", self.destination]]:
            with self.subTest(args):
                result = self.run_cli(*args, status=None, preexec_fn=drop_file_capabilities)
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr + result.stdout, "date=2026-03-01.*Permission denied")
        self.assertEqual(read_directory(self.destination), published)

    def test_cyclic_symlinks_do_not_block_other_sources(self):
        directory = self.append_claude("s1", [make_claude_record("user", "one")]).parent
        (directory / "loop").symlink_to("loop")
        (directory / "long").symlink_to("x" * 300)
        self.run_cli("backfill")
        (directory / "early.jsonl").symlink_to("early.jsonl")
        self.append_claude("s1", [make_claude_record("user", "two")])
        self.assertIn("early.jsonl", self.run_cli("backfill", status=1).stderr)
        stream = self.start_stream()
        (directory / "late.jsonl").symlink_to("late.jsonl")
        self.append_claude("s1", [make_claude_record("user", "three")])
        self.wait_until(lambda: self.read_texts() == ["one", "two", "three"])
        self.stop_process(stream)

    def test_line_that_exhausts_memory_is_read_later(self):
        if SANITIZED:
            self.skipTest("a sanitizer cannot run under a memory limit")
        self.append_claude("s1", [make_claude_record("user", "large", padding="x" * (24 << 20))])
        result = self.run_cli("backfill", status=1, **make_memory_limit_options(250))
        self.assertNotIn("malformed", result.stderr)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["large"])


class LastRowTest(StorageTest):
    def test_complete_rows_without_newline_are_kept(self):
        self.ingest_session("gone", make_claude_record("user", "regret", ts=NEXT_DAY))
        self.run_cli("forget", "gone", "--apply")
        self.ingest_session("s1", make_claude_record("user", "one"), make_claude_record("user", "two"))
        (self.home / ".claude/projects/-work-shop/s1.jsonl").unlink()
        expected = {path: path.read_bytes() for path in [self.get_partition(), self.lake / "ledger.ndjson"]}
        for keeps_catalog in [True, False]:
            for path, content in expected.items():
                path.write_bytes(content[:-1])
            if not keeps_catalog:
                shutil.rmtree(self.lake / "catalog")
            self.publish()
            self.assertEqual(self.query_published_texts(), ["one", "two"])
            self.run_cli("backfill")
            self.assertEqual({path: path.read_bytes() for path in expected}, expected)


class LostLakeTest(StorageTest):
    def setUp(self):
        super().setUp()
        self.ingest_session("s1", make_claude_record("user", "one"))
        self.ingest_session("gone", make_claude_record("user", "regret"))
        self.run_cli("forget", "gone", "--apply")
        self.ledger = self.lake / "ledger.ndjson"

    def assert_writers_fail(self):
        self.append_claude("gone", [make_claude_record("user", "more regret")])
        commands = [["backfill"], ["stream"], ["remask", "--apply"], ["forget", "s1", "--apply"], ["rebuild-oko"]]
        for args in [*commands, ["rebuild", "--to", self.scratch / "new"], ["publish", self.destination]]:
            with self.subTest(args):
                self.assertRegex(self.run_cli(*args, status=1).stderr, "ledger.ndjson .*backup")
        self.assertFalse((self.scratch / "new").exists())
        self.assertIn("ledger.ndjson", self.run_cli("verify", status=1).stdout)
        self.assertEqual(self.get_check("ledger")["status"], "error")
        self.assertEqual(self.read_texts(), ["one"])

    def test_missing_ledger_fails_until_restored(self):
        records = self.ledger.read_bytes()
        self.ledger.unlink()
        self.assert_writers_fail()
        self.ledger.write_bytes(records)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["one"])

    def test_emptied_ledger_fails_without_catalog(self):
        self.ledger.write_text("\n")
        shutil.rmtree(self.lake / "catalog")
        self.assert_writers_fail()
        self.ledger.write_text("{}\n")
        self.run_cli("backfill")

    def test_missing_ledger_fails_when_only_unreadable_catalog_remains(self):
        cursors = json.loads((self.lake / "cursors.json").read_text())
        del cursors["ledger"]
        (self.lake / "cursors.json").write_text(json.dumps(cursors))
        for run in self.lake.glob("catalog/*"):
            self.append_file(run, "of another format")
        self.ledger.unlink()
        self.assert_writers_fail()

    def test_truncated_ledger_fails(self):
        self.ledger.write_bytes(self.ledger.read_bytes().splitlines(keepends=True)[-1])
        self.assertIn("but the catalog expects", self.run_cli("backfill", status=1).stderr)

    def test_stream_reports_deleted_ledger(self):
        self.start_stream()
        self.ledger.unlink()
        self.append_claude("gone", [make_claude_record("user", "more regret")])
        self.wait_for_stream_error("ledger.ndjson is missing")
        self.assertEqual(self.read_texts(), ["one"])

    def test_stream_waits_for_moved_lake(self):
        stream = self.start_stream()
        self.lake.rename(self.scratch / "moved")
        self.append_claude("gone", [make_claude_record("user", "more regret")])
        self.append_claude("s1", [make_claude_record("user", "two")])
        self.wait_for_stream_error("moved or deleted")
        self.assertFalse(self.lake.exists())
        (self.scratch / "moved").rename(self.lake)
        self.wait_until(lambda: self.read_texts() == ["one", "two"])
        self.stop_process(stream)

    def test_stream_does_not_create_lake_in_empty_replacement_directory(self):
        stream = self.start_stream()
        self.lake.rename(self.scratch / "moved")
        self.lake.mkdir()
        self.append_claude("gone", [make_claude_record("user", "more regret")])
        self.wait_for_stream_error("moved or deleted")
        self.stop_process(stream)
        self.assertLessEqual({path.name for path in self.lake.iterdir()}, {"stream-status.json"})


class ConflictCopyTest(StorageTest):
    def make_copies(self):
        partition = self.get_partition()
        suffixes = [".sync-conflict-20260301-101500-ABCDEFG", " (conflicted copy)", " 2", "-LAPTOP", "(1)"]
        names = [f"{partition.stem}{suffix}.ndjson" for suffix in suffixes]
        for name in [*names, f"Copy of {partition.name}", f"{partition.name}.bak"]:
            shutil.copy(partition, partition.with_name(name))
        date, runtime = partition.parent, partition.parents[1]
        shutil.copytree(date, date.with_name(f"{date.name} copy"))
        shutil.copytree(runtime, runtime.with_name(f"{runtime.name} 2"))
        shutil.copytree(runtime, self.lake / "events/.stversions" / runtime.name)
        for oko_file in list(self.lake.glob("exports/oko/*/*.jsonl")):
            shutil.copy(oko_file, oko_file.with_name(f"{oko_file.stem} 2.jsonl"))

    def test_copies_count_once(self):
        self.ingest_session("s1", *make_turn("one"))
        commands = [["events"], ["search", "one"], ["sessions"], ["show", "s1"], ["query", "FROM tokens_daily"]]
        expected = [self.run_json(*args) for args in commands]
        self.assertEqual(self.get_check("conflict-copies")["status"], "ok")
        self.make_copies()
        for step in [["clean", "--apply", "--target", "parquet"], ["backfill"], ["compact"]]:
            self.run_cli(*step)
            self.assertEqual([self.run_json(*args) for args in commands], expected)
        self.assertEqual(self.publish()["events"], 2)
        self.assertIn("conflict-copy", self.assert_verify_passes())
        self.assertIn(self.get_partition().stem, self.get_check("conflict-copies")["detail"])

    def test_rows_only_in_a_copy_are_imported(self):
        self.ingest_session("s1", *make_turn("one"))
        partition = self.get_partition()
        older = partition.read_bytes()
        self.ingest_session("s1", *make_turn("two", second=1))
        newer, expected_totals = partition.read_bytes(), sum_tokens(self.read_events())
        shutil.rmtree(self.home / ".claude")
        copy = partition.rename(partition.with_name(f"{partition.stem}.sync-conflict-1.ndjson"))
        partition.write_bytes(older)
        self.assertIn(f"{copy} (2 rows not in its original)", self.get_check("conflict-copies")["detail"])
        self.run_cli("backfill")
        self.assertEqual(partition.read_bytes(), newer)
        self.assertIn("can be deleted", self.get_check("conflict-copies")["detail"])
        copy.unlink()
        self.run_cli("backfill")
        self.assertEqual((sum_tokens(self.read_events()), len(self.read_oko_rows())), (expected_totals, 4))

    def test_late_copy_does_not_restore_forgotten_rows(self):
        self.ingest_session("s1", *make_turn("regret"))
        partition = self.get_partition()
        rows = partition.read_bytes()
        self.run_cli("forget", "s1", "--apply")
        self.append_file(partition.with_name(f"{partition.stem} 2.ndjson"), rows)
        self.run_cli("backfill")
        self.assertFalse(partition.exists())

    def test_forget_and_remask_edit_copies(self):
        self.ingest_session("s1", *make_turn("say plumtree"))
        self.make_copies()
        self.configure_secrets("plumtree")
        self.run_cli("remask", "--apply")
        self.assert_not_stored("plumtree")
        self.run_cli("forget", "s1", "--apply")
        self.assert_not_stored("say ")


class CleanTest(StorageTest):
    def test_verify_passes_after_clean_and_one_event(self):
        for session in ["s1", "s2", "s3"]:
            self.ingest_session(session, make_claude_record("user", session))
        self.run_cli("clean", "--apply")
        self.ingest_session("s1", make_claude_record("user", "new"))
        self.assertEqual(self.assert_verify_passes()["oko-cleaned"], 2)
        self.ingest_session("s2", make_claude_record("user", "newer"))
        self.assertEqual(len(self.read_oko_rows()), 4)
        next(self.lake.glob("exports/oko/*/*.jsonl")).unlink()
        self.assertIn("no Oko file", self.run_cli("verify", status=1).stdout)

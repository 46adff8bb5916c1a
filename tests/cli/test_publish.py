"""Tests for `publish` and `query --from` with a directory destination. tests/integration covers S3 and Spark."""

import shutil
import stat

from harness import DATA, make_claude_record
from lake_rows import RowsTest, make_row
from publish_helpers import DUCKDB, PublishTestCase, find_free_port, make_reply, read_directory

TOTALS_SQL = "SELECT count(*) AS events, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out FROM events"
NEXT_DAY = "2026-03-02T10:00:00.000Z"


class PublishTest(PublishTestCase):
    def test_published_views_match_local_views(self):
        self.copy_recordings(
            *(f"{path.parent.name}/{path.name}" for path in DATA.glob("recordings/c[lo][ad]*/*") if path.is_dir())
        )
        self.run_cli("backfill")
        session = self.run_json("sessions")[0]["session_id"]
        self.run_cli("label", "add", session, "--aspect", "outcome", "--value", "good")
        self.assertEqual(self.publish()["events"], len(self.read_events()))
        views = ["(SELECT * EXCLUDE (filename) FROM events)", "(SELECT * EXCLUDE (filename) FROM labels)", "sessions"]
        views += ["interrupted_sessions", "tool_calls", "files_touched", "usage", "tools_daily", "tokens_daily"]
        for view in [*views, "masked_secrets", "blocks_by_hook"]:
            with self.subTest(view):
                sql = f"FROM {view} ORDER BY ALL"
                self.assertEqual(self.query_destination(sql), self.run_json("query", sql))
        self.assertEqual(self.query_destination("DESCRIBE events"), self.run_json("query", "DESCRIBE events"))
        self.assertNotIn(str(self.home), self.dump_parquet_rows(self.destination))

        event_count = len(self.read_events())
        self.switch_machine("reader")
        result = self.run_cli("query", "--from", self.destination, "SELECT count(*) FROM events")
        self.assertIn(str(event_count), result.stdout)
        self.assertEqual((result.stderr, read_directory(self.home)), ("", {}))

    def test_publish_writes_only_new_events(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        lake = self.publish()["lake"]
        [batch] = self.destination.glob("events/**/*.parquet")
        self.assertEqual(batch.parent, self.destination / f"events/lake={lake}/runtime=claude/date=2026-03-01")
        before = read_directory(self.destination), read_directory(self.lake / "publish")
        self.assertIn("up to date", self.run_cli("publish", self.destination).stdout)
        self.assertEqual((read_directory(self.destination), read_directory(self.lake / "publish")), before)

        self.ingest_session("s1", make_claude_record("user", "two"))
        [partition] = self.lake.glob("events/*/*/*.ndjson")
        with partition.open("a") as file:
            file.write('damaged\n{"ts":"torn')
        report = self.publish()
        self.assertEqual((report["events"], report["files"], report["erased_files"]), (1, 1, 0))
        self.assertLessEqual(before[0].items(), read_directory(self.destination).items())
        self.assertEqual(self.query_published_texts(), ["one", "two"])

    def test_configured_secret_is_masked_on_publish_before_remask(self):
        self.ingest_session("s1", make_claude_record("user", "say plum tree, ?q=plum%20tree or ?q=plum+tree"))
        self.append_file(".config/transcript-lake/config.toml", '[masking]\nsecrets = ["plum tree"]\n')
        self.assertIn("remask", self.run_cli("publish", self.destination).stderr)
        for text in [self.dump_parquet_rows(self.destination), self.run_cli("export", "s1", "--public").stdout]:
            self.assertIn("say", text)
            self.assertNotIn("plum", text)

    def test_corrupt_labels_file_is_republished(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        self.run_cli("label", "add", "s1", "--aspect", "outcome", "--value", "good")
        self.publish()
        next(self.destination.glob("labels/*/*.parquet")).write_bytes(b"")
        self.assertEqual(self.publish()["files"], 1)
        self.assertEqual(self.query_destination("SELECT value FROM labels"), [{"value": "good"}])

    def test_publish_rejects_symlink_into_lake(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        self.destination.symlink_to(self.lake / "events")
        self.assertIn("outside the lake", self.run_cli("publish", self.destination / "x", status=1).stderr)

    def test_copied_lake_gets_new_id(self):
        self.ingest_session("s1", make_claude_record("user", "shared"), make_reply("answer", 7))
        first = self.publish()["lake"]
        self.switch_machine("copy", copy_of="home")
        self.ingest_session("s2", make_claude_record("user", "of the copy"))
        before = read_directory(self.destination)
        self.assertNotEqual(self.publish()["lake"], first)
        self.assertLessEqual(before.items(), read_directory(self.destination).items())
        self.switch_machine("home")
        self.ingest_session("s3", make_claude_record("user", "of the first"))
        self.assertEqual(self.publish()["lake"], first)
        self.assertEqual(self.query_published_texts(), ["answer", "of the copy", "of the first", "shared"])
        self.assertEqual(self.query_destination(TOTALS_SQL), [{"events": 4, "tokens_in": 100, "tokens_out": 7}])

    def test_clone_with_same_id_gets_new_id(self):
        self.ingest_session("s1", make_claude_record("user", "shared"))
        first = self.publish()["lake"]
        state = (self.lake / "publish/state").read_bytes()
        [partition] = self.lake.glob("events/*/*/*.ndjson")
        lines = partition.read_bytes()
        self.ingest_session("s1", make_claude_record("user", "of the first"))
        self.publish()
        (self.lake / "publish/state").write_bytes(state)
        partition.write_bytes(lines)
        self.assertNotEqual(self.publish()["lake"], first)
        self.assertEqual(self.query_published_texts(), ["of the first", "shared"])

    def test_usage_is_maximum_across_lakes(self):
        initial, middle, final = (make_reply(f"part {n}", n, message_id="msg_1") for n in (1, 20, 50))
        for machine, records in {"a": [initial], "b": [initial, middle], "c": [final], "d": [middle]}.items():
            self.switch_machine(machine)
            self.ingest_session("s1", *records)
            self.publish()
        self.assertEqual(self.query_destination(TOTALS_SQL), [{"events": 3, "tokens_in": 100, "tokens_out": 50}])
        for machine in "abc":
            self.run_cli("merge", self.scratch / machine / ".transcript-lake")
        for sql in [
            TOTALS_SQL,
            "FROM usage",
            "SELECT sum((extra ->> 'input_non_cached_tokens')::INT) AS n FROM events",
        ]:
            self.assertEqual(self.query_destination(sql), self.run_json("query", sql))

    def test_publish_recovers_from_missing_or_corrupt_state_and_files(self):
        self.ingest_session("s1", make_claude_record("user", "one"), make_claude_record("user", "two", ts=NEXT_DAY))
        lake = self.publish()["lake"]

        def get_batch_path():
            return next(self.destination.glob("events/**/*.parquet"))

        for name, inject_fault in {
            "state lost": lambda: shutil.rmtree(self.lake / "publish"),
            "state damaged": lambda: (self.lake / "publish/state").write_text("{}"),
            "batch lost": lambda: get_batch_path().unlink(),
            "batch cut": lambda: get_batch_path().write_bytes(b"PAR1"),
            "destination lost": lambda: shutil.rmtree(self.destination),
        }.items():
            with self.subTest(name):
                inject_fault()
                self.assertEqual(self.publish()["lake"], lake)
                self.assertEqual(self.query_published_texts(), ["one", "two"])
                self.assertEqual(len(self.dump_parquet_rows(self.destination / "events").splitlines()), 2)

    def test_lake_id_is_stable_after_move_and_through_destination_symlink(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        lake = self.publish()["lake"]
        self.home.rename(self.scratch / "moved")
        self.switch_machine("moved")
        (self.scratch / "alias").symlink_to(self.destination)
        self.assertEqual(self.run_json("publish", self.scratch / "alias")["lake"], lake)
        self.assertEqual(self.publish()["lake"], lake)
        self.assertEqual(len(self.dump_parquet_rows(self.destination / "events").splitlines()), 1)

    def test_publish_recovers_from_kill_at_each_step(self):
        """A DuckDB wrapper kills its parent process after a specified number of invocations."""
        tools = self.scratch / "tools"
        tools.mkdir()
        (tools / "duckdb").write_text(
            f'#!/bin/sh\n"{DUCKDB}" "$@" || exit\nread -r left <"{tools}/left"\n'
            f'echo $((left - 1)) >"{tools}/left"\n[ "$left" != 0 ] || kill -9 $PPID\n'
        )
        (tools / "duckdb").chmod(0o755)
        self.ingest_session("s1", make_reply("one", 5), make_reply("two", 6, ts=NEXT_DAY))
        self.publish()
        for step in range(4):  # DuckDB runs for the clone check, the labels, the events and the empty file.
            shutil.rmtree(self.lake / "publish")
            (tools / "left").write_text(f"{step}\n")
            self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(tools / "duckdb")
            self.run_cli("publish", self.destination, status=-9)
            del self.env["TRANSCRIPT_LAKE_DUCKDB"]
            self.assertEqual(self.query_destination(TOTALS_SQL), [{"events": 2, "tokens_in": 200, "tokens_out": 11}])
            self.publish()
            self.assertEqual(len(self.dump_parquet_rows(self.destination / "events").splitlines()), 2)
            self.assertEqual(read_directory(self.lake / "staging"), {})

    def test_forget_and_remask_propagate_to_destination(self):
        self.check_forget_and_remask_propagate(lambda: self.destination)

    def test_forget_of_last_session_propagates_after_state_loss(self):
        self.ingest_session("s1", make_claude_record("user", "regret"))
        self.assertNotIn("publish", self.run_cli("remask", "--apply").stderr)
        self.publish()
        shutil.rmtree(self.lake / "publish")
        self.run_cli("forget", "s1", "--apply")
        self.assertEqual(self.publish()["erased_files"], 1)
        self.assertEqual(read_directory(self.destination / "events"), {})
        self.assertEqual(self.query_destination("FROM sessions"), [])

    def test_labels_are_masked(self):
        secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY2zA4"
        self.ingest_session("s1", make_claude_record("user", "one"))
        self.publish()
        self.run_cli("label", "add", "s1", "--aspect", "risk", "--value", "leak", "--note", f"saw {secret}")
        self.assertEqual(self.publish()["files"], 1)
        self.assertRegex(self.query_destination("FROM labels")[0]["note"], r"^saw \[masked:")
        self.assertNotIn(secret, self.dump_parquet_rows(self.destination))

    def test_files_inherit_destination_permissions(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        self.destination = self.scratch / "it's [a] model=x *"
        for directory_mode, file_mode in [(0o700, 0o600), (0o775, 0o644)]:
            self.publish()
            modes = {stat.S_IMODE(path.stat().st_mode) for path in self.destination.rglob("*")}
            self.assertEqual(modes, {directory_mode, file_mode})
            self.assertEqual(self.query_destination("SELECT text, model FROM events"), [{"text": "one", "model": None}])
            shutil.rmtree(self.destination)
            self.destination.mkdir()
            self.destination.chmod(0o775)

    def test_invalid_destinations_report_errors(self):
        self.assertIn("no events", self.run_cli("publish", self.destination, status=1).stderr)
        self.assertIn(
            "nothing has been", self.run_cli("query", "--from", self.destination, "FROM events", status=1).stderr
        )
        self.ingest_session("s1", make_claude_record("user", "one"))
        (self.scratch / "file").touch()
        endpoint = f"127.0.0.1:{find_free_port()}"
        self.env |= {
            "AWS_ENDPOINT_URL": f"http://{endpoint}",
            "AWS_ACCESS_KEY_ID": "hush1",
            "AWS_SECRET_ACCESS_KEY": "hush2",
        }
        for destination, message in [
            (self.scratch / "file", "is not a directory"),
            (self.scratch / "file/below", "Not a directory"),
            (self.lake / "out", "outside the lake"),
            (f"ftp://me:hush@{endpoint}/x", "must be a directory"),
            ("s3://", "s3://BUCKET/PREFIX"),
            ("s3://team/x?s3_secret_access_key=hush", "s3://BUCKET/PREFIX"),
            ("s3://team/x", "cannot list s3://team/x"),
        ]:
            with self.subTest(destination):
                result = self.run_cli("publish", destination, "--json", status=1)
                self.assertIn(message, result.stderr)
                self.assertNotRegex(result.stderr + result.stdout, f"hush|{endpoint}")
        self.publish()
        self.assertEqual(self.query_published_texts(), ["one"])


class LegacyRowsTest(PublishTestCase, RowsTest):
    def test_rows_without_ids_are_read_once(self):
        self.write_rows(make_row(text="again"), make_row(text="again"))
        self.publish()
        self.write_rows(make_row(text="again"), make_row(text="other", session="s2"))
        self.publish()
        self.switch_machine("copy", copy_of="home")
        self.publish()
        self.assertEqual(self.query_published_texts(), ["again"] * 3 + ["other"])

        self.switch_machine("rebuilt")
        self.ingest_session("s1", *(make_claude_record("user", "again") for _ in range(3)))
        self.publish()
        self.assertEqual(self.query_published_texts(), ["again"] * 3 + ["other"])

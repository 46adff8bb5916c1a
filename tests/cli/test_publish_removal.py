"""`publish` applies the current masking rules to the files of a lake's earlier ids, but not to other lakes' files."""

import json
import shutil

from harness import make_claude_record
from maintenance_helpers import MaintenanceTest
from publish_helpers import PublishTestCase, make_reply, read_directory

PASSWORD = "Tr0ub4dor3xq"


class PublishRemovalTest(PublishTestCase):
    def append_settings(self, text):
        self.append_file(".config/transcript-lake/config.toml", text)

    def test_row_stored_under_older_rules_is_masked_without_settings(self):
        self.ingest_session("s1", make_claude_record("user", "connect to DATABASE"))
        [partition] = self.lake.glob("events/*/*/*.ndjson")
        partition.write_text(partition.read_text().replace("DATABASE", f"postgres://app:{PASSWORD}@db"))
        self.run_cli("label", "add", "s1", "--aspect", "db", "--value", f"postgres://app:{PASSWORD}@db")
        self.publish()
        self.assertNotIn(PASSWORD, self.dump_parquet_rows(self.destination))
        self.assertRegex(self.query_published_texts()[0], r"^connect to postgres://app:\[masked:.*@db$")

    def test_new_rule_replaces_only_the_affected_batches(self):
        self.ingest_session(
            "s1",
            make_claude_record("user", "say plumtree"),
            make_claude_record("user", "clean", ts="2026-03-02T10:00:00.000Z"),
        )
        self.publish()
        self.append_settings('[masking]\nsecrets = ["plumtree"]\n')
        self.assertEqual([self.publish()[key] for key in ("files", "files")], [1, 0])
        self.assertNotIn("plumtree", self.dump_parquet_rows(self.destination))

    def publish_two_sessions(self):
        self.ingest_session(
            "gone",
            make_claude_record("user", "regret"),
            make_claude_record("user", "regret", ts="2026-03-05T10:00:00.000Z"),
        )
        self.ingest_session("kept", make_claude_record("user", "say plumtree ü\n'x'"), make_reply("answer", 7))
        for session, value in [("gone", "regret"), ("kept", "good")]:
            self.run_cli("label", "add", session, "--aspect", "mood", "--value", value)
        return self.publish()["lake"]

    def replace_lake(self, method):
        successor = self.scratch / "successor"
        if method == "rebuilt":
            self.run_cli("rebuild", "--to", successor)
        else:
            shutil.copytree(self.lake, successor)
        if method == "restored":
            shutil.rmtree(successor / "publish")
        self.lake.rename(self.scratch / "predecessor")
        successor.rename(self.lake)

    def check_forget_reaches_predecessor(self, method):
        first = self.publish_two_sessions()
        retained = self.query_destination(
            "SELECT * EXCLUDE (filename) FROM events WHERE session_id = 'kept' ORDER BY ALL"
        )
        self.replace_lake(method)
        self.run_cli("forget", "gone", "--apply")
        second = self.publish()["lake"]
        self.assertNotEqual(second, first)
        self.assertNotIn("regret", self.dump_parquet_rows(self.destination))
        self.assertEqual([self.publish()[key] for key in ("files", "erased_files")], [0, 0])

        for kind in ["events", "labels"]:
            shutil.rmtree(self.destination / kind / f"lake={second}")
        self.assertEqual(self.query_destination("SELECT * EXCLUDE (filename) FROM events ORDER BY ALL"), retained)
        self.assertEqual(self.query_destination("SELECT value FROM labels"), [{"value": "good"}])

    def test_forget_in_rebuilt_lake_erases_old_batches(self):
        self.check_forget_reaches_predecessor("rebuilt")

    def test_forget_in_moved_lake_erases_old_batches(self):
        self.check_forget_reaches_predecessor("moved")

    def test_forget_in_restored_lake_erases_old_batches(self):
        self.check_forget_reaches_predecessor("restored")

    def test_rebuild_records_previous_id_when_machine_name_differs(self):
        self.append_settings('[machine]\nname = "old-name"\n')
        self.publish_two_sessions()
        shutil.rmtree(self.home / ".config")
        self.replace_lake("rebuilt")
        self.run_cli("forget", "gone", "--apply")
        self.publish()
        self.assertNotIn("regret", self.dump_parquet_rows(self.destination))

    def test_forget_on_another_machine_erases_old_batches(self):
        self.append_settings('[machine]\nname = "old-laptop"\n')
        self.publish_two_sessions()
        shutil.rmtree(self.home / ".config")
        self.replace_lake("restored")
        self.run_cli("forget", "gone", "--apply")
        self.publish()
        self.assertNotIn("regret", self.dump_parquet_rows(self.destination))

    def test_remask_in_restored_lake_masks_old_batches(self):
        self.publish_two_sessions()
        self.replace_lake("restored")
        self.append_settings('[masking]\nsecrets = ["plumtree"]\n')
        self.run_cli("remask", "--apply")
        self.publish()
        self.assertNotIn("plumtree", self.dump_parquet_rows(self.destination))
        self.assertEqual(len(self.query_published_texts()), 4)

    def test_forget_project_retains_other_lake_with_same_path_and_host_name(self):
        self.ingest_session("theirs", make_claude_record("user", "of a colleague"))
        self.publish()
        expected = read_directory(self.destination)
        self.switch_machine("other")
        self.ingest_session("ours", make_claude_record("user", "regret"))
        self.publish()
        self.run_cli("forget", "--project", "/work/shop", "--apply")
        self.publish()
        self.assertLessEqual(expected.items(), read_directory(self.destination).items())
        self.assertEqual(self.query_published_texts(), ["of a colleague"])

    def test_clone_without_state_retains_batches_of_other_clone(self):
        self.ingest_session("s1", make_claude_record("user", "shared"))
        [shared] = self.lake.glob("events/*/*/*.ndjson")
        self.ingest_session("s2", make_claude_record("user", "of the twin"))
        first = self.publish()["lake"]
        shutil.rmtree(self.lake / "publish")
        [clone_partition] = set(self.lake.glob("events/*/*/*.ndjson")) - {shared}
        clone_partition.unlink()
        self.assertNotEqual(self.publish()["lake"], first)
        self.assertEqual(self.query_published_texts(), ["of the twin", "shared"])

    def rename_recorded_machine(self):
        """Changes the machine name in `lake.json` so that it differs from the host name."""
        path = self.lake / "lake.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"machine": "name-on-another-network"}))

    def test_id_follows_the_recorded_machine_name(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        by_host_name = self.run_json("publish", self.scratch / "elsewhere")["lake"]
        shutil.rmtree(self.lake / "publish")
        self.rename_recorded_machine()
        self.assertNotEqual(self.publish()["lake"], by_host_name)

    def test_id_derived_from_the_host_name_is_kept(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        first = self.publish()["lake"]
        self.rename_recorded_machine()
        self.assertEqual(self.publish()["lake"], first)
        shutil.rmtree(self.lake / "publish")
        self.assertEqual(self.publish()["lake"], first)
        self.assertEqual(len(self.dump_parquet_rows(self.destination / "events").splitlines()), 1)


class PublishMigratedLakeTest(MaintenanceTest, PublishTestCase):
    def test_legacy_rows_keep_their_ids_through_the_migration(self):
        self.copy_legacy_lake()
        for client in [".claude", ".codex", ".factory", ".hooks-adaptive"]:
            shutil.rmtree(self.home / client)
        row_count = self.publish()["events"]
        self.switch_machine("copy", copy_of="home")
        self.run_cli("backfill")
        self.assertTrue(all(event["extra"]["legacy"] for event in self.read_events()))
        self.publish()
        self.assertEqual(len(self.query_published_texts()), row_count)

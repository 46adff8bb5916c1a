"""Tests for `label add`, `label list`, `label aspects` and the `labels` view."""

import fcntl
import json
import shutil
import subprocess

from harness import DATA, LakeTest, make_claude_record, read_rows

SESSION_ID = "11111111-1111-4111-8111-111111111111"
LABELS_PATH = ".transcript-lake/labels/labels.ndjson"


def make_label(value, session=SESSION_ID, runtime="droid", aspect="reviewed"):
    return {
        "ts": "2026-03-01T10:00:00.000Z",
        "session_id": session,
        "runtime": runtime,
        "aspect": aspect,
        "value": value,
    }


class LabelTest(LakeTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(DATA / "samples/droid", self.home / ".factory")
        shutil.copytree(DATA / "samples/legacy", self.home / ".hooks-adaptive")
        self.run_cli("backfill")

    def add_label(self, session, value, *options, aspect="reviewed", status=0):
        return self.run_cli("label", "add", session, "--aspect", aspect, "--value", value, *options, status=status)

    def list_values(self, *args):
        return [row["value"] for row in self.run_json("label", "list", *args)]

    def read_labels(self):
        return read_rows(self.lake, "labels/*.ndjson")

    def test_add_stores_unmasked_label_under_resolved_session(self):
        token = "demo-notarealtoken0123456789abcd"
        output = self.add_label("1111", f" {token}\n", "--note", "", "--json", aspect=" ÜBER ").stdout
        (label,) = self.read_labels()
        self.assertEqual(json.loads(output), label)
        self.assertRegex(label["ts"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")
        self.assertEqual(list(label), ["ts", "session_id", "runtime", "aspect", "value", "note", "source"])
        self.assertEqual(list(label.values())[1:], [SESSION_ID, "droid", "über", token, None, "manual"])
        self.assertEqual((self.home / LABELS_PATH).stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.list_values("--aspect", "Über", "--session", "111"), [token])

    def test_list_returns_latest_label_and_view_returns_all(self):
        self.assertEqual((self.list_values(), self.run_json("label", "aspects")), ([], []))
        self.add_label(SESSION_ID, "no")
        self.add_label("2222", "it's\n\x1b[31m", "--source", "brama:acme/m-1.5_b", "--note", "why")
        self.add_label(SESSION_ID, "yes", "--source", "human")
        self.add_label(SESSION_ID, "fix", aspect="goal")
        self.assertEqual(self.list_values(), ["fix", "yes", "it's\n\x1b[31m"])
        self.assertEqual((self.list_values("--limit", "1"), self.list_values("--runtime", "codex")), (["fix"], []))
        self.assertNotIn("\x1b", self.run_cli("label", "list").stdout)
        self.assertEqual(
            self.run_json("label", "aspects"),
            [
                {"aspect": "reviewed", "values": 2, "labels": 2, "sessions": 2},
                {"aspect": "goal", "values": 1, "labels": 1, "sessions": 1},
            ],
        )
        self.assertEqual(self.run_json("query", "\nSELECT count(*) AS n\nFROM labels"), [{"n": 4}])

    def test_later_line_wins_timestamp_tie_within_each_runtime(self):
        self.append_file(
            LABELS_PATH, [make_label(str(number)) for number in range(3000)] + [make_label("other", runtime="claude")]
        )
        self.assertEqual(self.list_values(), ["other", "2999"])

    def test_null_value_removes_label(self):
        self.append_file(LABELS_PATH, [make_label("yes"), make_label(None), make_label("yes", aspect="kept")])
        self.assertEqual([row["aspect"] for row in self.run_json("label", "aspects")], ["kept"])
        self.add_label(SESSION_ID, "again")
        self.assertEqual(self.list_values("--aspect", "reviewed"), ["again"])

    def test_truncated_line_is_skipped_and_later_labels_are_stored(self):
        self.append_file(LABELS_PATH, json.dumps(make_label("whole", aspect="edited")))
        self.add_label(SESSION_ID, "first")
        self.append_file(LABELS_PATH, '{"ts":"2026-03-01T10:00:00.000Z","session_id":"x","asp')
        self.assertEqual(self.list_values(), ["first", "whole"])
        self.add_label(SESSION_ID, "second")
        self.assertEqual([row["value"] for row in self.read_labels()], ["whole", "first", "second"])

    def test_invalid_arguments_store_no_label(self):
        self.append_claude(SESSION_ID, [make_claude_record("user", "the same id")])
        self.run_cli("backfill")
        self.assertIn("unknown session", self.add_label("nobody", "x", status=1).stderr)
        self.assertIn("--runtime", self.add_label(SESSION_ID, "x", status=1).stderr)
        self.assertIn("--value", self.add_label("2222", " ", status=1).stderr)
        for source in ["robot", "model:", "model:a b", "manual\n", "", "Manual", "model:a:b"]:
            self.assertIn("source", self.add_label("2222", "x", "--source", source, status=1).stderr)
        self.assertEqual(self.read_labels(), [])
        self.add_label(SESSION_ID, "x", "--runtime", "claude")
        self.assertEqual(self.read_labels()[0]["runtime"], "claude")

    def test_concurrent_adds_ignore_writer_lock_and_all_succeed(self):
        self.append_file(LABELS_PATH, '{"torn')
        for path in (self.lake / "locks").iterdir():
            fcntl.flock(self.enterContext(path.open()), fcntl.LOCK_EX)
        args = ["label", "add", SESSION_ID, "--value", "v" * 20000, "--aspect"]
        processes = [self.start_cli(*args, f"a{number}", stdout=subprocess.DEVNULL) for number in range(16)]
        self.assertEqual([process.wait() for process in processes], [0] * 16)
        self.assertCountEqual([row["aspect"] for row in self.read_labels()], [f"a{number}" for number in range(16)])

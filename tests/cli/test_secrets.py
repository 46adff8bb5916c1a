"""Tests for `secrets`, `secrets resolve` and the view `masked_secrets`."""

import hashlib
import json
import subprocess

from harness import make_claude_record
from lake_rows import RowsTest, make_row
from maintenance_helpers import MaintenanceTest
from read_helpers import ReadCommandTest

GUESSABLE = "00000000"
TOKEN = "_".join(["ghp", "Rw4Nb7KxQ2mZt9VcL5yHd8FsJ3gPa6UeT1oX"])
FINGERPRINT = hashlib.sha256(TOKEN.encode()).hexdigest()[:8]


def make_entry(fingerprint, confidence="high", kind="password", length=12, **fields):
    """Returns an entry of `extra.masked`."""
    required_fields = {"class": "assignment", "kind": kind, "fingerprint": fingerprint}
    return required_fields | {"length": length, "confidence": confidence} | fields


def format_marker(entry):
    return f"[masked:{entry['class']}:{entry.get('length', 12)}:{entry['fingerprint']}]"


def make_masked_row(entries, day=1, text=None, **fields):
    """Returns a row whose `text` has the markers of `entries` in place of each `{}`."""
    markers = [format_marker(entry) for entry in entries]
    text = " ".join(markers) if text is None else text.format(*markers)
    return make_row(text=text, ts=f"2026-03-{day:02}T10:00:00.000Z", masked=entries, seq=day, **fields)


class ListTest(RowsTest, ReadCommandTest):
    def list_columns(self, columns, *args):
        return [tuple(row[column] for column in columns.split()) for row in self.run_json("secrets", *args)]

    def test_ranks_by_confidence_then_recency_and_hides_low_confidence(self):
        for day, confidence in enumerate(["high", "high", "medium", "low"], 1):
            self.write_rows(make_masked_row([make_entry(f"aaaa000{day}", confidence)], day))
        listed_ids = [("aaaa0002",), ("aaaa0001",), ("aaaa0003",)]
        self.assertEqual(self.list_columns("id"), listed_ids)
        self.assertEqual(self.list_columns("id", "--limit", "2"), listed_ids[:2])
        self.assertEqual(self.list_columns("id", "--all"), [*listed_ids, ("aaaa0004",)])
        self.assertIn("1 value hidden (1 of low confidence, 0 resolved)", self.run_cli("secrets").stderr)
        self.assertEqual(self.run_cli("secrets", "--all").stderr, "")
        result = self.run_cli("secrets", "--since", "2026-03-04", "--json")
        self.assertEqual(result.stdout, "[]\n")
        self.assertIn("1 value hidden", result.stderr)

    def test_rows_of_older_formats_get_a_default_confidence(self):
        entries = [
            {"class": "entropy", "kind": "base64", "fingerprint": "aaaa0001"},
            {"class": "entropy", "kind": "private-key", "fingerprint": "aaaa0002"},
            {"class": "assignment", "kind": "password", "name": "PW", "fingerprint": GUESSABLE},
        ]
        self.write_rows(
            make_masked_row(entries, text="a {}\nb {}\nPW={}"), make_row(text="x [masked:token:40:aaaa0003]")
        )
        expected = [
            ("password", "medium", "PW=[masked:assignment:12:00000000]"),
            ("private-key", "medium", "b [masked:entropy:12:aaaa0002]"),
            ("token", "medium", "x [masked:token:40:aaaa0003]"),
            ("base64", "low", "a [masked:entropy:12:aaaa0001]"),
        ]
        self.assertEqual(self.list_columns("kind confidence context", "--all"), expected)

    def test_repeated_occurrence_counts_but_does_not_supply_attributes(self):
        named = make_entry("aaaa0001", "medium", "secret", name="KEY", account="api.example")
        repeated = make_entry("aaaa0001", kind="repeated")
        self.write_rows(
            make_masked_row([named, repeated], 1, "KEY={} or {}", event_id="e1"),
            make_masked_row([repeated], 2, "echo {}", session="s2", project="/other", event_id="e2"),
            make_masked_row([make_entry("aaaa0002", kind="repeated"), make_entry(GUESSABLE, kind="repeated")], 3),
        )
        columns = "id kind name account confidence events sessions context_event_id"
        attributes = ("aaaa0001", "secret", "KEY", "api.example", "medium")
        expected = [("aaaa0002", "repeated", None, None, "high", 1, 1, None), (*attributes, 2, 2, "e1")]
        self.assertEqual(self.list_columns(columns), expected)
        self.assertEqual(self.list_columns(columns, "--project", "other"), [(*attributes, 1, 1, "e2")])

    def test_guessable_values_are_distinguished_by_their_attributes(self):
        entry = make_entry(GUESSABLE, name="PW", account="app@db")
        variants = [{}, {"kind": "url"}, {"name": "PASS"}, {"account": "app@cache"}, {"length": 9}]
        self.write_rows(*(make_masked_row([entry | variant]) for variant in variants))
        self.write_rows(make_masked_row([entry], project="/other"))
        ids = {row["id"] for row in self.run_json("secrets")}
        self.assertEqual(len(ids), 6)
        self.write_rows(make_masked_row([entry], 2, session="s2"))
        self.assertEqual({row["id"] for row in self.run_json("secrets")}, ids)
        self.assertEqual(self.list_columns("fingerprint sessions")[0], (GUESSABLE, 2))

    def test_context_is_the_line_of_the_matching_marker(self):
        entries = [make_entry(GUESSABLE, account="app@db"), make_entry(GUESSABLE, account="report@warehouse")]
        self.write_rows(make_masked_row(entries, text="first\npg://app:{}@db/x\\npg://report:{}@warehouse/y\nlast"))
        marker = format_marker(entries[0])
        expected = [("app@db", f"pg://app:{marker}@db/x"), ("report@warehouse", f"pg://report:{marker}@warehouse/y")]
        self.assertCountEqual(self.list_columns("account context"), expected)

    def test_context_is_bounded_and_terminal_safe(self):
        entry = make_entry("aaaa0001", name="K\x1b[2J")
        self.write_rows(make_masked_row([entry], text="é" * 500 + "\x1b[2J\u202e\r K={} " + "z" * 500, event_id="e1"))
        expected = f"…{'é' * 51} [2J K={format_marker(entry)} {'z' * 39}…"
        self.assertEqual(self.list_columns("context"), [(expected,)])
        self.assertNotIn("\x1b", self.run_cli("secrets").stdout)
        self.env["NO_COLOR"] = "1"
        _, row, context_line = self.run_in_terminal("secrets").splitlines()
        self.assertRegex(row, r"^aaaa0001 +high +password +K\\x1b")
        self.assertRegex(context_line, r"^  e1  ….* K=\[masked:assignment:12:aaaa0001\]")
        self.assertLessEqual(len(context_line), 80)

    def test_parquet_cache_does_not_change_the_list(self):
        self.write_rows(make_masked_row([make_entry("aaaa0001", name="KEY")], text="KEY={}", event_id="e1"))
        uncached_rows = self.run_json("secrets")
        self.run_cli("compact")
        self.assertEqual(self.run_json("secrets"), uncached_rows)

    def test_resolve_rejects_invalid_ids_and_records_nothing(self):
        self.write_rows(make_masked_row([make_entry("aaaa0001"), make_entry("aaaa0002"), make_entry(GUESSABLE)]))
        cases = {
            "aaaa": "ambiguous; it matches aaaa0001, aaaa0002",
            "bbbb0001": "unknown secret 'bbbb0001'",
            GUESSABLE: "starts with g-",
            "aa": "invalid secret id 'aa'",
            "a' OR true": "invalid secret id",
        }
        for secret_id, message in cases.items():
            self.assertIn(message, self.run_cli("secrets", "resolve", "aaaa0001", secret_id, status=1).stderr)
        self.assertIn(
            "combined", self.run_cli("secrets", "resolve", "aaaa0001", "--undo", "--harmless", status=1).stderr
        )
        self.assertFalse((self.lake / "resolutions").exists())

    def test_resolution_covers_the_events_of_the_lake_except_future_ones(self):
        entry = make_entry("aaaa0001")
        self.write_rows(make_masked_row([entry], 1), make_masked_row([], 5), make_row(ts="2999-01-01T00:00:00.000Z"))
        self.run_cli("secrets", "resolve", "AAAA")
        self.write_rows(make_masked_row([entry], 4))
        self.assertEqual(self.list_columns("status", "--all"), [("rotated",)])
        self.write_rows(make_row(ts="2998-01-01T00:00:00.000Z", masked=[entry], seq=9))
        self.assertEqual(self.list_columns("status"), [("reopened",)])
        self.assertEqual(self.list_columns("status", "--until", "2026-03-02"), [("reopened",)])
        self.run_cli("secrets", "resolve", "aaaa0001")
        self.assertEqual(self.list_columns("status"), [])


class ResolveTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        self.append_claude("a", [make_claude_record("user", f"GITHUB_TOKEN={TOKEN}\nDB_PASSWORD=walnut4711")])
        self.run_cli("backfill")
        self.resolutions_path = self.lake / "resolutions/resolutions.ndjson"

    def get_statuses(self, *args):
        return {row["name"]: row["status"] for row in self.run_json("secrets", *args)}

    def test_resolved_secrets_leave_the_default_list_until_undone(self):
        password_id = next(row["id"] for row in self.run_json("secrets") if row["fingerprint"] == GUESSABLE)
        self.assertIn("as rotated", self.run_cli("secrets", "resolve", FINGERPRINT).stdout)
        self.assertEqual(self.run_json("secrets", "resolve", password_id, "--harmless")[0]["status"], "harmless")
        self.assertEqual(self.get_statuses(), {})
        self.assertIn("2 resolved", self.run_cli("secrets").stderr)
        self.assertEqual(self.get_statuses("--all"), {"GITHUB_TOKEN": "rotated", "DB_PASSWORD": "harmless"})
        self.assertIn("harmless", self.run_cli("secrets", "--all").stdout)
        self.run_cli("secrets", "resolve", "--undo", FINGERPRINT, password_id)
        self.assertEqual(self.get_statuses(), {"GITHUB_TOKEN": "open", "DB_PASSWORD": "open"})
        for text in [TOKEN, "walnut4711", hashlib.sha256(b"walnut4711").hexdigest()[:8]]:
            self.assert_not_stored(text)

    def test_secret_returns_when_a_running_stream_sees_it_again(self):
        self.start_stream()
        self.run_cli("secrets", "resolve", FINGERPRINT)
        self.assertEqual(self.get_statuses(), {"DB_PASSWORD": "open"})
        self.append_claude("b", [make_claude_record("user", TOKEN, "2026-03-02T00:00:00Z")])
        self.wait_until(lambda: self.get_statuses().get("GITHUB_TOKEN") == "reopened")

    def test_resolutions_survive_rebuild_and_migration(self):
        self.run_cli("secrets", "resolve", FINGERPRINT)
        self.assertEqual(self.get_statuses("--data-dir", self.rebuild_lake()), {"DB_PASSWORD": "open"})
        (self.lake / "lake.json").unlink()
        self.run_cli("backfill")
        self.assertEqual(self.get_statuses(), {"DB_PASSWORD": "open"})

    def test_merge_adds_each_resolution_once_and_the_latest_applies(self):
        other_lake = self.rebuild_lake()
        self.run_cli("secrets", "resolve", FINGERPRINT)
        self.run_cli("--data-dir", other_lake, "secrets", "resolve", FINGERPRINT, "--harmless")
        self.assertIn("Added 1 resolution", self.run_cli("merge", other_lake).stdout)
        self.assertNotIn("resolution", self.run_cli("merge", other_lake).stdout)
        self.run_cli("--data-dir", other_lake, "merge", self.lake)
        for lake in [self.lake, other_lake]:
            self.assertEqual(self.get_statuses("--all", "--data-dir", lake)["GITHUB_TOKEN"], "harmless")
        self.append_file(other_lake / "resolutions/resolutions.ndjson", "{}\n")
        self.assertIn("resolutions.ndjson:3: not a resolution", self.run_cli("merge", other_lake, status=1).stderr)

    def test_new_record_repairs_a_torn_line_and_supersedes_a_future_record(self):
        record = {"ts": "2999-01-01T00:00:00.000Z", "id": FINGERPRINT, "status": "rotated"}
        record["covers_until"] = "2026-04-01T00:00:00.000Z"
        self.append_file(self.resolutions_path, json.dumps(record) + '\n{"ts":"20')
        self.assertEqual(self.get_statuses(), {"DB_PASSWORD": "open"})
        self.run_cli("secrets", "resolve", FINGERPRINT, "--undo")
        self.assertEqual(self.get_statuses()["GITHUB_TOKEN"], "open")
        statuses = [json.loads(line)["status"] for line in self.resolutions_path.read_text().splitlines()]
        self.assertEqual(statuses, ["rotated", "open"])

    def test_concurrent_resolutions_are_all_recorded(self):
        processes = [self.start_cli("secrets", "resolve", FINGERPRINT, stdout=subprocess.DEVNULL) for _ in range(4)]
        self.assertEqual([process.wait(timeout=60) for process in processes], [0] * 4)
        self.assertEqual(len({json.loads(line)["ts"] for line in self.resolutions_path.read_text().splitlines()}), 4)

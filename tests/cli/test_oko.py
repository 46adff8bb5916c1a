"""Tests for `signals`, the freshness fields of `status`, and invocations of `oko-cli`."""

import contextlib
import json
import shutil
import sqlite3

from harness import DATA, ROOT, LakeTest, make_claude_record

SESSION_ID = "11111111-1111-4111-8111-111111111111"
ROLLOUT = "rollout-2026-03-01T09-00-00-sample"


class OkoTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.env["TZ"] = "America/Los_Angeles"
        shutil.copytree(DATA / "samples/droid", self.home / ".factory")
        shutil.copytree(DATA / "samples/tama/ready", self.home / ".hooks-adaptive/telemetry-segments/ready")
        self.index_path = self.append_file("Library/Application Support/Oko/transcript-index.sqlite", "")
        self.execute_sql((DATA / "samples/oko/index.sql").read_text())
        self.run_cli("backfill")

    def execute_sql(self, script):
        with contextlib.closing(sqlite3.connect(self.index_path)) as database:
            database.executescript(script)

    def get_report(self, name, *options):
        return [list(row.values()) for row in self.run_json("signals", "--report", name, *options)]

    def create_oko_stub(self, status):
        program = self.append_file("bin/oko-cli", f'#!/bin/sh\necho "$LAKE_DATA $*"\nexit {status}\n')
        program.chmod(0o700)
        return program

    def test_signals_reports_match_samples(self):
        span = ["2026-03-01 23:58:00", "2026-03-02 00:02:00"]
        self.assertEqual(
            self.get_report("frustration"),
            [
                [SESSION_ID, 8, 3, 2, "droid", "/work/shop", *span, 1],
                [ROLLOUT, 3, 3, 1, "codex", "/work/api", None, None, None],
                ["only-in-terms", 1, 1, 1, None, None, None, None, None],
            ],
        )
        self.assertEqual(self.get_report("overlap"), [[2, 3, 1]])
        self.assertEqual(self.get_report("daily"), [["2026-03-02", 1, 1, 1, 2], ["2026-03-01", 1, 1, 2, 4]])
        self.assertEqual(
            [list(row.values()) for row in self.run_json("signals")],
            [["oko-index", span[1], 3], ["lake:droid", span[1], 2], ["lake:hooks", "2026-03-02 00:01:00", 2]],
        )
        self.assertIn("only-in-terms", self.run_cli("signals", "--report", "frustration").stdout)
        self.assertEqual(list(self.index_path.parent.iterdir()), [self.index_path])

    def test_session_identified_by_file_name_is_matched_in_every_report(self):
        self.append_claude("file-name", [make_claude_record("user", "hello", sessionId="other-session")])
        self.run_cli("backfill")
        self.execute_sql("INSERT INTO transcript_frustration_terms VALUES ('file-name', 'no', 'strong', 9, NULL)")
        self.assertEqual(self.get_report("frustration")[0][:5], ["file-name", 27, 9, 1, "claude"])
        self.assertEqual(self.get_report("overlap"), [[2, 4, 2]])

    def test_reports_respect_limit_and_tolerate_invalid_values(self):
        rows = ", ".join(f"('s{day}', x'ff', 7, '1', {day * 86400})" for day in range(1, 60))
        self.execute_sql(f"INSERT INTO transcript_frustration_terms VALUES {rows}, (NULL, NULL, NULL, NULL, 1e300)")
        for report in ["frustration", "daily"]:
            self.assertEqual([len(self.get_report(report)), len(self.get_report(report, "--limit", "50"))], [20, 50])

    def test_status_reports_index_freshness(self):
        status = self.run_json("status")["oko"]
        self.assertEqual(list(status), ["now", "oko", "lake", "fresher"])
        self.assertEqual(
            list(status["oko"].values()), [str(self.index_path), True, 3, 1772409720000, 1772409725000, None]
        )
        self.assertEqual((status["lake"]["exists"], status["fresher"]), (True, "lake"))
        for offset_seconds, expected in [(0, "equal"), (5, "oko")]:
            self.execute_sql(f"UPDATE sessions SET mtime = {status['lake']['maxMtimeMs'] / 1000 + offset_seconds}")
            self.assertEqual(self.run_json("status")["oko"]["fresher"], expected)

    def test_missing_or_corrupt_index_is_reported_and_other_commands_work(self):
        intact_content = self.index_path.read_bytes()
        for corrupt_content in [b"not a database" * 100, intact_content[:5000], b"", None]:
            self.index_path.unlink() if corrupt_content is None else self.index_path.write_bytes(corrupt_content)
            self.assertIn(str(self.index_path), self.run_cli("signals", "--report", "daily", status=1).stderr)
            status = self.run_json("status")["oko"]
            self.assertEqual((status["fresher"], status["oko"]["exists"]), ("unknown", corrupt_content is not None))
            self.assertEqual(str(self.index_path) in (status["oko"]["error"] or ""), corrupt_content is not None)
            self.assertTrue(self.run_json("doctor")["healthy"])
        self.assertEqual(len(self.run_json("hooks")), 4)

    def test_index_path_is_configurable(self):
        self.index_path.rename(self.home / "it's [1]?.db")
        self.append_file(".config/transcript-lake/config.toml", 'oko.index = "~/it\'s [1]?.db"')
        self.assertEqual(self.get_report("overlap"), [[2, 3, 1]])
        self.env["TRANSCRIPT_LAKE_OKO_INDEX"] = str(self.home / "absent.db")
        self.assertIn("absent.db", self.run_cli("signals", status=1).stderr)

    def test_signals_uses_replacement_sql_scripts(self):
        scripts = shutil.copytree(ROOT / "sql", self.scratch / "sql")
        self.env["TRANSCRIPT_LAKE_SQL"] = str(scripts)
        self.assertEqual((self.get_report("overlap"), len(self.get_report("freshness"))), ([[2, 3, 1]], 3))
        self.assertEqual(self.run_json("label", "list"), [])
        script = (scripts / "signals.sql").read_text()
        (scripts / "signals.sql").write_text(script.replace("count(*) FROM blocked)", "10 * count(*) FROM blocked)"))
        self.assertEqual(self.get_report("overlap"), [[20, 3, 1]])
        (scripts / "signals.sql").unlink()
        self.assertIn("signals.sql", self.run_cli("signals", status=1).stderr)

    def test_oko_cli_is_invoked_and_exit_status_is_propagated(self):
        program = self.create_oko_stub(status=3)
        self.env["PATH"] = str(program.parent)
        result = self.run_cli("--data-dir", self.lake, "oko-refresh", status=3)
        self.assertEqual(result.stdout, f"{self.lake} transcripts reindex\n")
        summary = self.run_json("rebuild-oko", "--reindex", status=1)
        self.assertEqual(summary["reindex"], {"ran": True, "status": 3, "output": "transcripts reindex --json"})
        program.unlink()
        self.env["OKO_CLI"] = str(self.create_oko_stub(status=0).rename(self.home / "another name"))
        self.assertEqual(self.run_json("rebuild-oko", "--reindex")["reindex"]["status"], 0)
        self.assertEqual(self.run_json("paths")["okoCli"], self.env["OKO_CLI"])

    def test_export_is_rebuilt_without_oko_cli(self):
        self.assertIn("OKO_CLI", self.run_cli("oko-refresh", status=1).stderr)
        shutil.rmtree(self.lake / "exports")
        summary = json.loads(self.run_cli("rebuild-oko", "--reindex", status=1).stdout)
        self.assertEqual((summary["written"], list(summary["reindex"])), (2, ["ran", "command", "error"]))
        self.assertIsNone(self.run_json("paths")["okoCli"])
        checks = {check["name"]: check["status"] for check in self.run_json("doctor")["checks"]}
        self.assertEqual(checks["oko-cli"], "warning")

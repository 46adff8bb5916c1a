"""Tests for scripts/check_against_sources.py, which compares a lake with the clients' raw files."""

import subprocess
import sys

from harness import BINARY, DATA, ROOT, LakeTest


class CheckAgainstSourcesTest(LakeTest):
    def run_check(self, *options):
        command = [sys.executable, ROOT / "scripts/check_against_sources.py", BINARY, self.home, *options]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120)

    def test_check_passes_for_recordings(self):
        for runtime in ("claude", "codex", "copilot"):
            names = [path.name for path in (DATA / "recordings" / runtime).iterdir()]
            self.copy_recordings(*(f"{runtime}/{name}" for name in names if not name.startswith("compressed")))
        result = self.run_check()
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_kind_of_difference_is_reported(self):
        self.copy_recordings("claude/tools-2.1.358")
        self.run_cli("backfill")
        for path in self.lake.glob("events/*/*/*.ndjson"):
            path.unlink()
        result = self.run_check("--lake", self.lake)
        self.assertEqual(result.returncode, 1, result.stderr)
        for name in ("prompts", "replies", "calls", "results", "errors"):
            self.assertIn(f"{name} missing from the lake", result.stdout)
        self.assertIn("tokens_out is 0 in the lake", result.stdout)

"""Commands whose stdout or stderr has no reader."""

import os
import subprocess
import unittest
from pathlib import Path

from harness import BINARY, LakeTest, make_claude_record


class ClosedPipeTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.append_claude("s", [make_claude_record("user", f"prompt {index} " * 50) for index in range(200)])
        read_end, self.closed_pipe = os.pipe()
        os.close(read_end)
        self.addCleanup(os.close, self.closed_pipe)

    def run_with_closed_pipe(self, *args, **streams):
        streams = {"stdout": self.closed_pipe, "stderr": subprocess.PIPE} | streams
        result = subprocess.run([BINARY, *args], env=self.env, stdin=subprocess.DEVNULL, timeout=60, **streams)
        return result.returncode, result.stderr

    def test_listing_commands_exit_zero_without_error_output(self):
        self.run_cli("backfill")
        for args in (["events", "--limit", "500"], ["show", "s"], ["sessions"], ["tail"], ["help"]):
            self.assertEqual(self.run_with_closed_pipe(*args), (0, b""), args)

    def test_failing_commands_keep_exit_status(self):
        self.run_cli("backfill")
        self.assertEqual(self.run_with_closed_pipe("verify")[0], 0)
        partition = next(self.lake.glob("events/*/*/*.ndjson"))
        partition.write_text(partition.read_text().replace("prompt 7 ", "edited 7 "))
        self.assertEqual(self.run_with_closed_pipe("verify")[0], 1)
        (self.lake / "cursors.json").write_text("{")
        for command in ("doctor", "status", "backfill"):
            self.assertEqual(self.run_with_closed_pipe(command, stderr=self.closed_pipe)[0], 1, command)

    def test_warning_on_closed_stderr_does_not_abort_backfill(self):
        self.append_claude("s", "not JSON\n")
        self.assertEqual(self.run_with_closed_pipe("backfill", stderr=self.closed_pipe)[0], 0)
        self.assertTrue((self.lake / "index").exists())

    @unittest.skipUnless(Path("/dev/full").exists(), "needs /dev/full")
    def test_other_write_errors_exit_with_failure(self):
        with open("/dev/full", "w") as full:
            status, stderr = self.run_with_closed_pipe("help", stdout=full)
        self.assertEqual(status, 1)
        self.assertIn(b"cannot write the output", stderr)

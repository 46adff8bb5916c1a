"""Shared helpers for the tests of forget, remask, verify, trace and merge."""

import json
import shutil

from harness import DATA, LakeTest, make_claude_record

READY_DIRECTORY = ".hooks-adaptive/telemetry-segments/ready"
LEGACY_CLAUDE_SESSION = "f3178576-e0bb-40a0-8c23-50316549cddc"
LEGACY_DROID_SESSION = "11111111-1111-4111-8111-111111111111"


def make_turn(text, second=0, output_tokens=5, **fields):
    ts = f"2026-03-01T10:00:{second:02}.000Z"
    usage = {"input_tokens": 100, "output_tokens": output_tokens}
    return [
        make_claude_record("user", text, ts, **fields),
        make_claude_record("assistant", f"re: {text}", ts, usage, **fields),
    ]


def sum_tokens(events):
    return [sum(event[key] or 0 for event in events) for key in ["tokens_in", "tokens_out"]]


class MaintenanceTest(LakeTest):
    def configure_secrets(self, *secrets):
        path = self.home / ".config/transcript-lake/config.toml"
        path.unlink(missing_ok=True)
        self.append_file(path, f"[masking]\nsecrets = {json.dumps(secrets)}\n")

    def copy_legacy_lake(self):
        shutil.copytree(DATA / "samples/original-lake", self.home, dirs_exist_ok=True)
        for path in [self.lake / "cursors.json", *self.home.glob(".hooks-adaptive/*/acked/*")]:
            path.write_text(path.read_text().replace('"/home/dev/', f'"{self.home}/'))

    def read_files(self, lake=None):
        return {path: path.read_bytes() for path in (lake or self.lake).rglob("*") if path.is_file()}

    def assert_not_stored(self, text, lake=None):
        self.assertEqual([path for path, content in self.read_files(lake).items() if text.encode() in content], [])

    def rebuild_lake(self, name="rebuilt"):
        self.run_cli("rebuild", "--to", self.scratch / name)
        return self.scratch / name

    def assert_verify_passes(self, lake=None):
        """Asserts that `verify` reports no differences, and returns the counts of its `notes` by kind."""
        report = self.run_json("--data-dir", lake or self.lake, "verify", status=None)
        self.assertEqual(report["differences"], [])
        return {note["kind"]: note["count"] for note in report["notes"]}

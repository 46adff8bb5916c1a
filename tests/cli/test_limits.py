"""Input that far exceeds a documented limit is rejected under a small memory limit. The large files are sparse."""

import gzip
import os

from harness import LakeTest, make_claude_record, make_memory_limit_options, to_ndjson

SPARSE_FILE_BYTES = 64 << 30


class LimitsTest(LakeTest):
    def create_sparse_file(self, relative_path, prefix=""):
        path = self.append_file(relative_path, prefix)
        os.truncate(path, SPARSE_FILE_BYTES)
        return path

    def run_with_memory_limit(self, *args, status=1):
        return self.run_cli(*args, status=status, **make_memory_limit_options(200)).stderr

    def run_rebuild(self, status):
        """Runs `rebuild`, because `backfill` starts DuckDB, which would inherit the memory limit."""
        self.append_claude("fine", [make_claude_record("user", "still read")])
        stderr_text = self.run_with_memory_limit("rebuild", "--to", self.scratch / "new", status=status)
        self.assertIn("still read", [event["text"] for event in self.read_events(self.scratch / "new")])
        return stderr_text

    def test_oversized_json_document_is_rejected(self):
        self.create_sparse_file(".gemini/tmp/shop/chats/session-1.json", '{"sessionId":"')
        self.assertRegex(self.run_rebuild(1), "session-1.json: file size exceeds the limit of 256 MiB")

    def test_oversized_decompressed_line_is_skipped(self):
        self.append_file(".omp/agent/archive/sessions/-shop/s.jsonl.gz", gzip.compress(b"x" * (1 << 20)) * 300)
        self.assertIn("over 256 MiB", self.run_rebuild(0))

    def test_deeply_nested_json_is_counted_as_malformed(self):
        nested_line = '{"type":"user","message":' + "[" * 500_000 + "]" * 500_000 + "}\n"
        self.append_claude("fine", nested_line + to_ndjson([make_claude_record("user", "[" * 500_000 + "]" * 500_000)]))
        self.assertIn("1 malformed", self.run_rebuild(0))

    def test_oversized_segment_is_rejected(self):
        self.create_sparse_file(".hooks-adaptive/telemetry-segments/ready/segment-1.jsonl")
        self.assertIn("exceeds the limit of 64 MiB", self.run_rebuild(1))

    def test_oversized_sidecar_files_are_reported(self):
        self.copy_recordings("droid/tools", "gemini/tools", "kimi/tools", "copilot/tools")
        for pattern in ["*.settings.json", ".project_root", "projects.json", "state.json", "workspace.yaml"]:
            for path in self.home.rglob(pattern):
                os.truncate(path, SPARSE_FILE_BYTES)
        for client in [".claude", ".gemini", ".pi/agent"]:
            self.create_sparse_file(f"{client}/settings.json")
        self.assertIn(".settings.json: file size exceeds the limit of 256 MiB", self.run_rebuild(1))
        report = self.run_cli("doctor", status=1, **make_memory_limit_options(200)).stdout
        self.assertIn(".pi/agent/settings.json: file size exceeds the limit of 256 MiB", report)
        self.assertNotIn("alloc", report)

    def test_oversized_settings_file_is_rejected(self):
        self.create_sparse_file(".config/transcript-lake/config.toml")
        self.assertRegex(self.run_with_memory_limit("backfill"), "config.toml.*1 MiB")

    def test_deeply_nested_settings_are_rejected(self):
        for content in ["a = " + "[" * 500_000, "a" + ".a" * 400_000 + " = 1", "[a" + ".a" * 400_000 + "]"]:
            self.append_file(".config/transcript-lake/config.toml", "").write_text(content)
            self.assertIn("config.toml", self.run_with_memory_limit("backfill"))

    def test_diff_rejects_oversized_transcript_line(self):
        path = self.create_sparse_file("saved.jsonl", '{"format":"transcript-lake/transcript","rule":1}\n')
        self.assertIn("line 2 is longer than 16 MiB", self.run_with_memory_limit("diff", path, path, status=2))

    def test_show_rejects_limit_above_maximum(self):
        self.assertIn("50000", self.run_with_memory_limit("show", "any", "--limit", "9" * 30))

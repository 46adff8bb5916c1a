"""Helpers that simulate several machines, each with a separate HOME, publishing to one destination."""

import shutil
import socket
import subprocess

from harness import BUILD, ROOT, LakeTest, make_claude_record

DUCKDB = ROOT / BUILD / "lib/transcript-lake/duckdb"


def make_reply(text, output_tokens, **fields):
    return make_claude_record("assistant", text, usage={"input_tokens": 100, "output_tokens": output_tokens}, **fields)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def read_directory(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


class PublishTestCase(LakeTest):
    def setUp(self):
        super().setUp()
        self.destination = self.scratch / "team"

    def switch_machine(self, machine, copy_of=None):
        self.home = self.scratch / machine
        if copy_of:
            shutil.copytree(self.scratch / copy_of, self.home)
        self.home.mkdir(exist_ok=True)
        self.lake = self.home / ".transcript-lake"
        self.env["HOME"] = str(self.home)

    def ingest_session(self, session, *records):
        self.append_claude(session, list(records))
        self.run_cli("backfill")

    def publish(self):
        return self.run_json("publish", self.destination)

    def query_destination(self, sql):
        return self.run_json("query", "--from", self.destination, sql)

    def query_published_texts(self):
        return [row["text"] for row in self.query_destination("SELECT text FROM events ORDER BY text")]

    def dump_parquet_rows(self, directory):
        """Returns all rows of the Parquet files under `directory` as text, using DuckDB directly."""
        files = f"'{directory}/**/*.parquet', union_by_name = true, hive_partitioning = false"
        sql = f"SELECT t::VARCHAR FROM read_parquet({files}) t"
        command = [DUCKDB, "-no-init", "-list", "-noheader", "-c", sql]
        return subprocess.run(command, env={"HOME": str(self.home)}, capture_output=True, text=True, check=True).stdout

    def check_forget_and_remask_propagate(self, get_published_directory):
        self.ingest_session(
            "gone",
            make_claude_record("user", "regret"),
            make_claude_record("user", "regret again", ts="2026-03-05T10:00:00.000Z"),
        )
        self.ingest_session("kept", make_claude_record("user", "say plumtree"))
        self.run_cli("label", "add", "gone", "--aspect", "mood", "--value", "regret")
        self.publish()
        self.assertIn("regret", self.dump_parquet_rows(get_published_directory()))
        self.assertIn("publish", self.run_cli("forget", "gone", "--apply").stderr)
        self.assertEqual(self.publish()["erased_files"], 2)
        self.assertNotIn("regret", self.dump_parquet_rows(get_published_directory()))
        self.assertEqual(self.query_published_texts(), ["say plumtree"])

        self.append_file(".config/transcript-lake/config.toml", '[masking]\nsecrets = ["plumtree"]\n')
        self.assertIn("publish", self.run_cli("remask", "--apply").stderr)
        self.publish()
        self.assertNotIn("plumtree", self.dump_parquet_rows(get_published_directory()))
        self.assertEqual(self.query_published_texts(), self.read_texts())
        self.assertEqual([self.publish()[key] for key in ("files", "erased_files")], [0, 0])

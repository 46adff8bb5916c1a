"""Tests for locating and starting DuckDB, and for the cleanup of its temporary files."""

import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

from harness import BINARY
from lake_rows import RowsTest, make_row
from publish_helpers import DUCKDB


class DuckdbProcessTest(RowsTest):
    def setUp(self):
        super().setUp()
        self.write_rows(make_row(text="a\tb"))
        self.temporary_directory = self.scratch / "tmp"
        self.temporary_directory.mkdir()
        self.env["TMPDIR"] = str(self.temporary_directory)

    def write_program(self, body):
        program = self.append_file("bin/duckdb", f"#!/bin/sh\n{body}\n")
        program.chmod(0o700)
        return program

    def test_lookup_order_is_variable_then_installed_copy_then_path(self):
        broken = self.write_program("echo broken >&2; exit 7")
        self.env["PATH"] = str(broken.parent)
        self.assertEqual(self.query_column("SELECT count(*) FROM events"), [1])
        self.assertEqual(
            self.run_json("paths")["duckdb"], str(BINARY.resolve().parents[1] / "lib/transcript-lake/duckdb")
        )
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(broken)
        self.assertIn("broken", self.run_cli("sessions", status=7).stderr)
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(self.scratch / "missing")
        self.assertRegex(self.run_cli("sessions", status=1).stderr, "TRANSCRIPT_LAKE_DUCKDB is .*missing")

    def test_path_is_used_without_an_installed_copy(self):
        self.env["PATH"] = str(self.write_program("echo from PATH >&2; exit 7").parent)
        (self.scratch / "bin").mkdir()
        program = shutil.copy(BINARY, self.scratch / "bin")
        result = subprocess.run(
            [program, "query", "SELECT 1"], env=self.env, capture_output=True, text=True, check=False
        )
        self.assertIn("from PATH", result.stderr)

    def test_non_utf8_lake_path_is_reported(self):
        self.env["LAKE_DATA"] = str(self.lake.rename(self.scratch / os.fsdecode(b"ren\xe9")))
        for command in (["sessions"], ["query", "FROM events"], ["compact"]):
            self.assertIn("is not UTF-8", self.run_cli(*command, status=1).stderr)

    def test_agent_mode_is_disabled(self):
        self.env["DUCKDB_AGENT_MODE"] = "1"
        self.assertEqual(self.query_column("SELECT getenv('DUCKDB_AGENT_MODE')"), ["0"])

    def test_copy_to_stdout_prints_the_rows(self):
        copy = "COPY (SELECT session_id, text FROM events) TO '/dev/stdout'"
        rows = "session_id,text\ns1,a\tb\n"
        self.assertEqual(self.run_cli("query", copy).stdout, rows)
        self.assertEqual(self.run_cli("query", f"-- note\n{copy}; -- end", "--json").stdout, rows)
        self.assertEqual(self.run_cli("query", f"{copy}; SELECT 1 AS n", "--json").stdout, rows + '[{"n":1}]\n')
        self.assertEqual(self.run_query(f"COPY (SELECT 1) TO '{self.scratch}/out.csv'"), [])
        self.assertRegex(
            self.run_cli("query", f"SELECT 'first'; {copy}; {copy}; SELECT 'last';").stdout,
            f"(?s)first.*{rows}{rows}.*last",
        )
        self.assertEqual(self.run_cli("query", f"{copy}; FROM missing", status=1).stdout, "")

    def test_copy_to_stdout_keeps_binary_data(self):
        output = self.scratch / "events.parquet"
        with output.open("wb") as file:
            self.assertEqual(
                self.start_cli("query", "COPY events TO '/dev/stdout' (FORMAT parquet)", stdout=file).wait(), 0
            )
        self.assertEqual(self.query_column(f"SELECT text FROM '{output}'"), ["a\tb"])

    def test_anonymous_temp_file_is_close_on_exec(self):
        if not Path("/proc/self/fd").is_dir():
            self.skipTest("needs /proc")
        report = self.scratch / "flags"
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(self.write_program(
            f'for fd in /proc/$PPID/fd/*; do case $(command -p readlink "$fd") in /memfd:*)\n'
            f'  command -p grep flags "/proc/$PPID/fdinfo/${{fd##*/}}";; esac; done >"{report}"\nexec "{DUCKDB}" "$@"'
        ))  # fmt: skip
        self.assertEqual(self.query_column("SELECT count(*) FROM events"), [1])
        self.assertEqual({int(flags, 8) & os.O_CLOEXEC for flags in report.read_text().split()[1::2]}, {os.O_CLOEXEC})

    def start_spilling_query(self):
        """Returns a query that has spilled and is blocked on opening a FIFO, and its spill directory."""
        fifo = self.scratch / "fifo"
        os.mkfifo(fifo)
        statements = (
            "SET threads = 1; SET memory_limit = '20MB'; "
            f"CREATE TABLE big AS SELECT repeat('x', 200) || i FROM range(200000) t(i); FROM read_csv('{fifo}')"
        )
        process = self.start_cli("query", statements, process_group=0)
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        self.wait_until(lambda: any(self.temporary_directory.glob("*/*")))
        [directory] = self.temporary_directory.iterdir()
        return process, directory

    def test_spill_directory_is_private_and_removed_after_a_kill(self):
        process, directory = self.start_spilling_query()
        self.assertEqual(stat.S_IMODE(directory.stat().st_mode), 0o700)
        os.killpg(process.pid, signal.SIGKILL)
        self.wait_until(lambda: not directory.exists())

    def test_duckdb_exits_when_parent_is_killed(self):
        process, directory = self.start_spilling_query()
        process.kill()
        self.wait_until(lambda: not directory.exists())
        process.wait()

        def is_process_group_empty():
            states = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
            return not any(int(pgid) == process.pid and "Z" not in state for pgid, state in map(str.split, states))

        self.wait_until(is_process_group_empty)

    def test_forget_removes_only_stale_spill_directories(self):
        _, active = self.start_spilling_query()
        stale, unrelated = (
            self.temporary_directory / f"transcript-lake-{name}" for name in ("0123456789abcdef", "notes")
        )
        for directory in (stale, unrelated):
            directory.mkdir()
            (directory / "duckdb_temp_storage.tmp").write_text("a\tb")
        self.run_cli("forget", "s1", "--apply")
        self.assertEqual(set(self.temporary_directory.iterdir()), {active, unrelated})

    def test_queries_leave_no_temporary_files_and_need_no_tmpdir(self):
        self.run_cli("query", "FROM events")
        self.run_cli("query", "FROM missing", status=1)
        self.temporary_directory.rmdir()
        self.assertEqual(self.query_column("SELECT count(*) FROM events"), [1])

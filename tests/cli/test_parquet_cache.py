"""Tests for `compact` and `clean`. Queries must return the same results from the Parquet cache as from NDJSON."""

import fcntl
import json
import os
import random
import shlex
import shutil
import signal
import subprocess

from harness import BINARY, ROOT, make_claude_record
from lake_rows import RowsTest, make_row, serialize_row
from publish_helpers import DUCKDB

VIEWS = ["events", "sessions", "interrupted_sessions", "tokens_daily", "tools_daily", "usage", "tool_calls"]
ALL_VIEWS_SQL = "SELECT " + ", ".join(
    f"(SELECT list(to_json(v) ORDER BY to_json(v)) FROM {name} v) AS {name}" for name in VIEWS
)
TYPES = ["user", "assistant", "tool_call", "tool_result", "meta"]


class ParquetCacheTest(RowsTest):
    def setUp(self):
        super().setUp()
        self.rng = random.Random(0)
        self.serial = 0

    def make_random_event(self):
        self.serial += 1
        choose = self.rng.choice
        session = self.rng.randrange(5)
        ts = f"2026-03-0{choose('12')}T1{choose('01')}:{choose(['00', '07', '31'])}:00.000Z"
        fields = {"seq": self.serial, "call_id": choose("ab")} if session > 1 else {}
        if self.rng.random() < 0.5:
            fields |= {
                "model": choose(["claude-sonnet-4-5", "other"]),
                "tokens_in": choose([10, 250_000]),
                "tokens_out": 7,
            }
        runtime = ["claude", "codex"][session % 2]
        return make_row(
            choose(TYPES), f"text {self.serial}", ts, f"s{session}", runtime, tool_name=choose("XY"), **fields
        )

    def append_random_rows(self, count=20):
        for path in self.list_partitions():
            content = path.read_bytes()
            if not content.endswith(b"\n"):
                os.truncate(path, content.rfind(b"\n") + 1)
        self.write_rows(*(self.make_random_event() for _ in range(count)))

    def list_partitions(self):
        return sorted(self.lake.glob("events/*/*/*.ndjson"))

    def list_cache_files(self):
        return sorted(path for path in self.lake.glob("parquet/**/*") if path.is_file())

    def mutate_partition(self):
        path = self.rng.choice(self.list_partitions())
        content = path.read_bytes()
        match self.rng.randrange(5):
            case 0:
                path.unlink()
            case 1:
                path.with_suffix(".new").write_bytes(content.replace(b"text ", b"TEXT "))
                path.with_suffix(".new").rename(path)
            case 2:
                path.write_bytes(content.replace(b"text ", b"tixt "))
            case 3:
                os.truncate(path, content.rfind(b"\n", 0, -1) + 1)
                self.append_random_rows(60)
            case 4:
                os.truncate(path, max(0, len(content) - self.rng.choice([1, 30])))

    def corrupt_cache(self):
        for path in self.rng.sample(self.list_cache_files(), min(1, len(self.list_cache_files()))):
            before, content = path.stat(), path.read_bytes()
            middle = len(content) // 2
            path.write_bytes(self.rng.choice([content[:middle], content[:middle] + b"7" * 9 + content[middle + 9 :]]))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            if self.rng.random() < 0.3:
                path.unlink()

    def compact(self, *options):
        return self.run_json("compact", *options)

    def run_all_queries(self, time_range):
        return (
            self.run_query(ALL_VIEWS_SQL),
            self.run_json("stats", *time_range),
            self.run_json("cost", "--by", "session", *time_range),
        )

    def compare_with_ndjson(self):
        time_range = ["--since", "2026-03-01 10:05", "--until", self.rng.choice(["2026-03-02 11:20", "2026-03-02"])]
        actual = self.run_all_queries(time_range)
        self.env["TRANSCRIPT_LAKE_SQL"] = str(ROOT / "sql")
        self.assertEqual(actual, self.run_all_queries(time_range))
        del self.env["TRANSCRIPT_LAKE_SQL"]
        texts = sorted(event["text"] for event in actual[0][0]["events"])
        self.assertEqual(texts, sorted(event["text"] for event in self.read_events()))

    def test_cached_results_match_ndjson_after_random_modifications(self):
        steps = [self.append_random_rows, self.mutate_partition, self.mutate_partition, self.corrupt_cache]
        for seed in map(int, os.environ.get("SEEDS", "1 2").split()):
            with self.subTest(seed=seed):
                shutil.rmtree(self.lake, ignore_errors=True)
                self.rng = random.Random(seed)
                self.append_random_rows(80)
                for _ in range(4):
                    self.compact(*self.rng.choice([[], [], ["--source", "codex"]]))
                    for step in self.rng.sample(steps, 3):
                        step()
                    self.compare_with_ndjson()
                self.compact()
                self.compare_with_ndjson()

    def test_replaced_partition_is_detected_despite_inode_reuse(self):
        self.write_rows(make_row(text="before"), *(make_row("assistant", "x" * 60_000) for _ in range(6)))
        self.compact()
        [path] = self.list_partitions()
        inode, content = path.stat().st_ino, path.read_bytes()
        path.unlink()
        for number in range(2000):  # Most file systems reuse a freed inode quickly.
            temporary_path = path.with_suffix(f".{number}")
            temporary_path.touch()
            if temporary_path.stat().st_ino == inode:
                break
        temporary_path.rename(path).write_bytes(content.replace(b"before", b"edited"))
        self.write_rows(make_row("assistant"))
        self.assertEqual(self.query_column("SELECT text FROM events WHERE event_type = 'user'"), ["edited"])

    def test_outdated_duckdb_version_is_reported(self):
        script = (
            '#!/bin/sh\n[ "$1" = -version ] && exec echo v1.2.2\necho "duckdb: Error: unknown option: $1" >&2\nexit 1\n'
        )
        self.append_file("bin/duckdb", script).chmod(0o700)
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(self.home / "bin/duckdb")
        self.append_random_rows()
        self.assertIn("needs DuckDB 1.5", self.run_cli("stats", status=None).stderr)

    def test_queries_read_parquet_cache(self):
        self.append_random_rows()
        self.compact()
        self.assertNotIn("READ_JSON", self.run_cli("query", "EXPLAIN FROM events").stdout)
        moved = self.lake.rename(self.scratch / "moved")
        self.env["LAKE_DATA"] = str(moved)
        self.assertNotIn("READ_JSON", self.run_cli("query", "EXPLAIN FROM sessions").stdout)
        self.assertEqual(self.query_column(f"SELECT bool_and(starts_with(filename, '{moved}/')) FROM events"), [True])

    def test_compact_converts_only_new_rows_and_merges_small_files(self):
        self.write_rows(*(make_row(text="x" * 60_000) for _ in range(40)))
        [first] = self.compact()
        size = self.list_partitions()[0].stat().st_size
        self.assertEqual((first["runtime"], first["sourceBytes"], first["status"]), ("claude", size, 0))
        self.assertEqual(self.query_column(f"SELECT count(*) FROM '{first['output']}'"), [40])
        self.assertEqual(self.compact(), [first | {"convertedBytes": 0}])
        for count in range(1, 6):
            self.write_rows(make_row())
            [later] = self.compact()
            self.assertEqual(later["convertedBytes"], count * len(serialize_row(make_row())))
        self.assertEqual(len(list(self.lake.glob("parquet/*/*.parquet"))), 2)
        self.assertEqual(self.query_column(f"SELECT count(*) FROM '{later['output']}'"), [45])
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.lake.glob("parquet/**/*")}, {0o600, 0o700})

    def test_cache_preserves_extra_keys_and_column_types(self):
        session = "11111111-1111-4111-8111-111111111111"
        self.get_partition_path(make_row(session=session)).write_bytes(
            serialize_row(make_row(session=session)) * 21_000
        )
        self.write_rows(make_row("tool_call", session=session, rare={"a": 1}))
        output = self.compact()[0]["output"]
        actual = self.run_query(
            f"SELECT typeof(ts) || typeof(session_id) AS types, extra FROM '{output}' WHERE event_type <> 'user'"
        )
        self.assertEqual(actual, [{"types": "TIMESTAMPVARCHAR", "extra": {"rare": {"a": 1}}}])

    def test_compact_drops_the_rows_of_a_removed_partition(self):
        self.write_rows(make_row(text="kept"), make_row(text="forgotten", session="s2"))
        self.compact()
        self.get_partition_path(make_row(session="s2")).unlink()
        self.assertEqual(self.query_column(f"SELECT text FROM '{self.compact()[0]['output']}'"), ["kept"])
        self.assertEqual(len(self.list_cache_files()), 4)

    def install_duckdb_wrapper(self, body):
        """Installs the shell script `body` as the DuckDB executable. `$DUCKDB` is the path of the real one."""
        wrapper = self.scratch / "duckdb"
        wrapper.write_text(f"#!/bin/sh\nDUCKDB={shlex.quote(str(DUCKDB))}\n{body}\n")
        wrapper.chmod(0o700)
        self.env["TRANSCRIPT_LAKE_DUCKDB"] = str(wrapper)

    def test_query_is_retried_if_compact_or_clean_removes_its_files(self):
        marker = self.scratch / "has-run"
        for command in ("clean --apply", "compact"):
            with self.subTest(command=command):
                self.append_random_rows(50)
                self.compact()
                self.list_partitions()[0].unlink()  # The next `compact` must replace a segment.
                expected = self.run_json("sessions")
                files_before = set(self.list_cache_files())
                # The command runs after the query has listed its files and before DuckDB opens them.
                self.install_duckdb_wrapper(
                    f'if [ ! -e "{marker}" ]; then\n  : >"{marker}"\n  "{BINARY}" {command} >/dev/null || exit\n'
                    f'  "$DUCKDB" "$@" || {{ echo failed >"{marker}"; exit 1; }}\nelse\n  exec "$DUCKDB" "$@"\nfi'
                )
                self.assertEqual(self.run_json("sessions"), expected)
                self.assertTrue(files_before - set(self.list_cache_files()))
                self.assertEqual(marker.read_text(), "failed\n")
                marker.unlink()
                del self.env["TRANSCRIPT_LAKE_DUCKDB"]

    def test_failed_query_is_retried_without_cache_unless_statement_is_wrong(self):
        self.append_random_rows()
        self.compact()
        log = self.scratch / "runs"
        self.install_duckdb_wrapper(f'echo >>"{log}"\nexec "$DUCKDB" "$@"')
        for column, run_count in (("absent", 1), ("text::INT", 1), ("error(text)", 2)):
            self.run_cli("query", f"SELECT {column} FROM events", status=1)
            self.assertEqual(len(log.read_text()), run_count, column)
            log.unlink()

    def test_query_results_are_unchanged_after_compact_is_killed(self):
        self.append_random_rows()
        self.compact()
        for has_converted in (False, True):
            self.append_random_rows()
            files_before = set(self.list_cache_files())
            self.install_duckdb_wrapper(('"$DUCKDB" "$@"\n' if has_converted else "") + "kill -9 $PPID")
            self.run_cli("compact", status=-signal.SIGKILL)
            del self.env["TRANSCRIPT_LAKE_DUCKDB"]
            self.assertEqual(bool(set(self.list_cache_files()) - files_before), has_converted)
            self.assertEqual(self.query_column("SELECT count(*) FROM events"), [self.serial])
        self.compact()
        self.compare_with_ndjson()

    def test_compact_and_clean_fail_without_changes_when_writer_lock_is_held(self):
        self.append_random_rows()
        oko_file = self.append_file(".transcript-lake/exports/oko/runtime=claude/a.jsonl", "{}\n")
        self.run_cli("clean", "--target", "index", "--apply")
        with next(self.lake.glob("locks/writer.*"), self.lake / "locks/writer").open() as writer_lock:
            fcntl.flock(writer_lock, fcntl.LOCK_EX)
            processes = [self.start_cli(*args, stderr=subprocess.PIPE) for args in (["compact"], ["clean", "--apply"])]
            for process in processes:
                self.assertIn(b"lock is held", process.communicate()[1])
                self.assertEqual(process.returncode, 1)
        self.assertTrue(oko_file.exists())
        self.assertEqual(self.list_cache_files(), [])

    def test_compact_fails_without_partitions(self):
        self.assertIn("no partitions", self.run_cli("compact", status=1).stderr)
        self.assertFalse(self.lake.exists())
        self.write_rows(make_row())
        self.assertIn("no droid partitions", self.run_cli("compact", "--source", "droid", status=1).stderr)

    def test_clean_previews_and_then_removes_only_its_target(self):
        self.append_random_rows()
        self.compact()
        oko = self.append_file(".transcript-lake/exports/oko/runtime=claude/a.jsonl", "{}\n")
        before = json.dumps(self.read_events())
        preview = self.run_json("clean")
        self.assertEqual([entry["target"] for entry in preview], ["parquet", "oko", "index"])
        expected = {"target": "oko", "path": str(oko.parents[1]), "exists": True, "bytes": 3, "applied": False}
        self.assertEqual(preview[1], expected)
        for target, remaining_targets in [("parquet", ["oko", "index"]), ("oko", ["index"]), ("all", [])]:
            self.assertTrue(self.run_json("clean", "--target", target, "--apply")[0]["applied"])
            self.assertEqual(
                [entry["target"] for entry in self.run_json("clean") if entry["exists"]], remaining_targets
            )
        self.assertEqual(json.dumps(self.read_events()), before)

    def test_stream_fully_regenerates_oko_file_after_clean(self):
        self.append_claude("s1", [make_claude_record("user", "one"), make_claude_record("assistant", "two")])
        self.run_cli("backfill")
        self.start_stream()
        self.run_cli("clean", "--apply")
        self.append_claude("s1", [make_claude_record("user", "three")])
        self.wait_until(lambda: [event["text"] for event in self.read_oko_rows()] == ["one", "two", "three"])
        self.assertEqual(self.run_json("sessions")[0]["user_msgs"], 2)

    def test_shell_on_large_lake_works_after_cache_is_deleted(self):
        self.get_partition_path(make_row()).write_bytes(serialize_row(make_row(text="x" * 60_000)) * 1200)
        self.compact()
        self.write_rows(make_row())
        clean = shlex.join([str(BINARY), "clean", "--apply"])
        script = f".mode list\n.shell {clean}\nSELECT 'total ' || count(*) FROM events;\n"
        self.assertIn("total 1201", self.run_cli("shell", input=script).stdout)
        self.assertEqual(self.list_cache_files(), [])

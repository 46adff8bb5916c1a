"""Indexed reads must match SQL over the NDJSON files after any modification of the partitions or the index."""

import fcntl
import json
import random
import signal
import subprocess
import time

from harness import BINARY
from read_helpers import ReadCommandTest, make_row

DUCKDB = BINARY.parents[1] / "lib/transcript-lake/duckdb"
WORDS = ["tea", "Cart", "TOTAL", "--force", "50%", "a_b", 'say "hi"', "x\ny", "c:\\tmp", "/usr/lib", "\x1b[0m", "it's"]
WORDS += ["接続プール", "Größe", "ИСПРАВЬ", "\u212aelvin", "İstanbul", "ſtop", "ΟΔΟΣ", "Ⱥⱥ", "🚀"]
EXPRESSIONS = [r"tea\s+cart", r"kelvin|stop", r"id\d+7\b", r"^total.*接続", r"(?:usr|tmp)/?lib", r"größe\.?"]
SESSIONS = {f"{i:02x}f-session": (["claude", "codex"][i % 2], f"/Work/Pröject{i % 5}") for i in range(14)}
TYPES = ["user", "assistant", "tool_call"]


def quote_sql(text):
    return "'" + text.replace("'", "''") + "'"


def format_time(second):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1772323200 + second))


class IndexedReadTest(ReadCommandTest):
    def append_random_rows(self, count):
        """Appends `count` rows to a random session. Timestamps are unordered and often equal."""
        session = self.rng.choice(list(SESSIONS))
        runtime, project = SESSIONS[session]
        start, lines = self.rng.randrange(5000), ""
        for _ in range(count):
            self.serial += 1
            words = self.rng.choices(WORDS, k=self.rng.randrange(3)) + [f"id{self.serial}", "pad " * 80]
            extra = {"event_id": f"e{self.serial}", "seq": self.serial}
            fields = {"runtime": runtime, "project": project, "tool_name": self.rng.choice([None, "Bash", "Read"])}
            ts = format_time(start + self.rng.randrange(100))
            row = make_row(" ".join(words), session, self.rng.choice(TYPES), ts, extra, **fields)
            lines += json.dumps(row, ensure_ascii=self.rng.random() < 0.2) + "\n"
        self.append_to_partition(lines, session, runtime)

    def choose_random_file(self, pattern):
        return self.rng.choice(sorted(self.lake.glob(pattern)) or [None])

    def mutate_partition(self):
        path = self.choose_random_file("events/*/*/*.ndjson")
        lines = path.read_bytes().splitlines(keepends=True)
        match self.rng.randrange(4):
            case 0:
                path.write_bytes(b"".join(lines[: len(lines) // 2]))
            case 1:
                path.with_suffix(".new").write_bytes(b"".join(lines).replace(b"tea", b"pot"))
                path.with_suffix(".new").replace(path)
            case 2:
                path.unlink()
            case _:
                path.write_bytes(b"".join(lines) + b'{"ts":"torn tea\n')
        self.append_random_rows(100)

    def corrupt_index(self):
        if path := self.choose_random_file("index/*"):
            content = path.read_bytes()
            retained_size = self.rng.randrange(len(content) + 1)
            path.write_bytes(content[:retained_size] + bytes(self.rng.choice([0, len(content) - retained_size])))

    def kill_compact(self):
        """Kills `compact` after it starts writing the index. Retries if it exits first."""
        for _ in range(20):
            earlier_files = set(self.lake.glob("index/*"))
            process = self.start_cli("compact", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            while process.poll() is None and set(self.lake.glob("index/*")) == earlier_files:
                time.sleep(0.001)
            process.kill()
            if process.wait() == -signal.SIGKILL:
                return
            self.append_random_rows(50)
        self.fail("compact always ended before it was killed")

    def generate_query(self):
        """Returns random command-line arguments and the equivalent SQL clauses."""
        session, second = self.rng.choice(list(SESSIONS)), self.rng.randrange(5000)
        if self.rng.random() < 0.1:
            return ["show", session[:3], "--include", "all"], f"WHERE session_id = '{session}' ORDER BY seq"
        filters = [
            (["--session", session[:3]], f"session_id = '{session}'"),
            (["--runtime", "codex"], "runtime = 'codex'"),
            (["--project", "ÖJECT3"], "project ILIKE '%ÖJECT3%'"),
            (["--type", "user"], "event_type = 'user'"),
            (["--tool", "Bash"], "tool_name = 'Bash'"),
            (["--since", format_time(second)], f"ts >= '{format_time(second)}'"),
            (["--until", format_time(second + 500)], f"ts <= '{format_time(second + 500)}'"),
        ]
        selected_filters = self.rng.sample(filters, self.rng.randrange(3))
        word = self.rng.choice([*WORDS, "pot", "absent", f"id{self.rng.randrange(self.serial)} "])
        start = self.rng.randrange(len(word))
        substring = self.rng.choice([word, word.upper(), word[start : start + self.rng.randint(1, 4)]])
        expression = self.rng.choice(EXPRESSIONS)
        literal = "search", ["--", substring], f"contains(lower(text), lower({quote_sql(substring)}))"
        pattern = "search", ["--regex", expression], f"regexp_matches(text, {quote_sql(expression)}, 'i')"
        command, text, condition = self.rng.choice([literal, literal, literal, pattern, ("events", [], "true")])
        limit = self.rng.choice([1, 20, 500])
        args = [command, "--limit", str(limit), *(word for option, _ in selected_filters for word in option), *text]
        where = " AND ".join([condition, *(sql for _, sql in selected_filters)])
        return args, f"WHERE {where} ORDER BY ts DESC, session_id DESC, seq DESC LIMIT {limit}"

    def compare_with_sql(self):
        queries = [self.generate_query() for _ in range(25)]
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in make_row("") if name != "extra")
        script = f"""CREATE TABLE e AS SELECT *, extra.seq AS seq FROM read_json('events/*/*/*.ndjson',
            format = 'newline_delimited', ignore_errors = true, hive_partitioning = false,
            columns = {{{columns}, extra: 'STRUCT(event_id VARCHAR, seq BIGINT)'}}) WHERE event_type IS NOT NULL;"""
        for _, sql in queries:
            script += f"SELECT to_json(coalesce(list(id), [])) FROM (SELECT extra.event_id AS id FROM e {sql});\n"
        duckdb = [DUCKDB, "-bail", "-list", "-noheader", "-c", "SET threads = 1;" + script]
        sql_result = subprocess.run(duckdb, env=self.env, cwd=self.lake, capture_output=True, text=True, check=True)
        for (args, sql), expected_json in zip(queries, sql_result.stdout.splitlines(), strict=True):
            process = self.run_cli(args[0], "--json", *args[1:], status=None)
            if args[0] == "show" and expected_json == "[]":
                self.assertRegex(process.stderr, "^error: .*no session")
                continue
            self.assertEqual(process.returncode, 0, process.stderr)
            result = json.loads(process.stdout)
            events = result["events"] if args[0] == "show" else result
            self.assertEqual([event["event_id"] for event in events], json.loads(expected_json), sql)
            self.compared_row_count += len(events)

    def setUp(self):
        super().setUp()
        self.rng, self.serial, self.compared_row_count = random.Random(1), 0, 0
        for _ in range(30):
            self.append_random_rows(self.rng.randrange(1, 300))

    def test_reads_match_sql_after_appends_rewrites_corruption_and_crashes(self):
        for step in [self.mutate_partition, self.corrupt_index, self.kill_compact, self.mutate_partition] * 2:
            self.run_cli("compact")
            self.assertTrue((self.lake / "index/manifest").exists())
            self.append_random_rows(self.rng.randrange(1, 50))
            step()
            self.compare_with_sql()
        self.assertGreater(self.compared_row_count, 5000)

    def test_search_results_are_stable_during_compact_and_clean(self):
        expected = self.run_json("search", "id12", "--limit", "500")
        self.assertGreater(len(expected), 10)
        self.run_cli("clean", "--apply")
        for args in [["compact"], ["clean", "--apply"]] * 2:
            # The command blocks on the writer lock, so the searches overlap its entire execution.
            with (self.lake / "locks/writer").open() as writer_lock:
                fcntl.flock(writer_lock, fcntl.LOCK_EX)
                process = self.start_cli(*args, stdout=subprocess.DEVNULL)
                search = self.start_cli("search", "id12", "--limit", "500", "--json", stdout=subprocess.PIPE)
                self.assertIsNone(process.poll())
            self.assertEqual(json.loads(search.communicate()[0]), expected)
            while process.poll() is None:
                self.assertEqual(self.run_json("search", "id12", "--limit", "500"), expected)
            self.assertEqual(process.returncode, 0)
            self.assertEqual((self.lake / "index/manifest").exists(), args == ["compact"])

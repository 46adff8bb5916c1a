"""Invariants for concurrent readers during ingestion, and for the final lake."""

import collections
import json
import random
import subprocess
import threading

from agents import SECRET_MARKER, TAG
from harness import BINARY, read_rows

TOTALS_SQL = """SELECT count(*) AS events, count(DISTINCT extra->>'event_id') AS ids,
  count(*) FILTER (text LIKE 'tag%') AS tags, coalesce(sum(tokens_in), 0) AS tokens_in,
  coalesce(sum(tokens_out), 0) AS tokens_out FROM events"""


def expect(condition, message):
    if not condition:
        raise AssertionError(message)


def expect_same_items(actual, expected, label):
    actual, expected = collections.Counter(actual), collections.Counter(expected)
    missing, extra = list(expected - actual), list(actual - expected)
    expect(actual == expected, f"{label}: {len(missing)} missing {missing[:3]}, {len(extra)} unexpected {extra[:3]}")


def extract_tags(rows):
    return [match[0] for row in rows if (match := TAG.match(row["text"]))]


class Lake:
    def __init__(self, home, root):
        self.root = root
        self.env = {"HOME": str(home), "LAKE_DATA": str(root), "TZ": "UTC"}

    def run(self, *args):
        options = {"env": self.env, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        return subprocess.run([BINARY, *args], **options)

    def run_json(self, *args):
        result = self.run(*args, "--json")
        expect(result.returncode == 0, f"{args} exited with status {result.returncode}: {result.stderr}")
        expect(SECRET_MARKER not in result.stdout, f"{args} printed a secret")
        return json.loads(result.stdout)

    def query_totals(self):
        return self.run_json("query", TOTALS_SQL)[0]


class ReaderThread(threading.Thread):
    """Reads and compacts until stopped. Results may be stale, but never duplicated, spurious or regressing."""

    def __init__(self, lake, simulation):
        super().__init__(daemon=True)
        self.lake, self.simulation = lake, simulation
        self.rng = random.Random(0)
        self.stop_event = threading.Event()
        self.counts = collections.Counter()
        self.failure = None
        self.session_by_tag = {}
        self.last_totals = collections.Counter()

    def run(self):
        reads = [self.check_events, self.check_search, self.check_show, self.check_query, self.check_compact]
        try:
            while not self.stop_event.wait(0.05):
                [read] = (
                    self.rng.choices(reads, weights=[8, 8, 8, 2, 1]) if self.session_by_tag else [self.check_events]
                )
                read()
                self.counts[read.__name__] += 1
        except Exception as error:
            self.failure = error

    def raise_failure(self):
        if self.failure:
            raise self.failure

    def check_events(self):
        rows = self.lake.run_json("events", "--limit", "200")
        ids = [row["event_id"] for row in rows]
        expect_same_items(ids, set(ids), "events")
        self.session_by_tag |= {tag: row["session_id"] for row in rows for tag in extract_tags([row])}

    def check_search(self):
        tag = self.rng.choice(list(self.session_by_tag))
        expect_same_items(extract_tags(self.lake.run_json("search", tag)), [tag], "search")

    def check_show(self):
        tag, session = self.rng.choice(list(self.session_by_tag.items()))
        actual_tags = extract_tags(self.lake.run_json("show", session, "--limit", "50000")["events"])
        required_tags = set(actual_tags) | {tag}
        expected_tags = [tag for tag in self.simulation.tags_by_session[session] if tag in required_tags]
        expect(actual_tags == expected_tags, f"show {session} returned {actual_tags}, expected {expected_tags}")

    def check_query(self):
        totals = self.lake.query_totals()
        expect(totals["events"] == totals["ids"], f"query saw an event twice: {totals}")
        for name, maximum in get_expected_totals(self.simulation).items():
            expect(
                self.last_totals[name] <= totals[name] <= maximum, f"query returned {totals} after {self.last_totals}"
            )
        self.last_totals = totals

    def check_compact(self):
        result = self.lake.run("compact")
        is_expected_failure = "No space left" in result.stderr or "writer lock is held" in result.stderr
        expect(
            result.returncode == 0 or is_expected_failure,
            f"compact exited with status {result.returncode}: {result.stderr}",
        )


def get_expected_totals(simulation):
    return {
        "tags": len(simulation.tags),
        "tokens_in": simulation.tokens_in.total(),
        "tokens_out": simulation.tokens_out.total(),
    }


def check_rows(lake, simulation):
    rows = read_rows(lake.root, "events/*/*/*.ndjson")
    expect_same_items(extract_tags(rows), simulation.tags, "texts")
    ids = [row["extra"]["event_id"] for row in rows]
    expect_same_items(ids, set(ids), "event ids")
    sequence_keys = [(row["session_id"], row["extra"]["seq"]) for row in rows]
    expect_same_items(sequence_keys, set(sequence_keys), "(session_id, seq) pairs")
    for column, expected in {"tokens_in": simulation.tokens_in, "tokens_out": simulation.tokens_out}.items():
        actual = collections.Counter()
        for row in rows:
            actual[row["runtime"]] += row[column] or 0
        expect(actual == expected, f"{column} is {actual}, expected {expected}")

    def get_exported_fields(row):
        return row["session_id"], row["ts"], row["text"], row["tokens_in"], row["tokens_out"], json.dumps(row["extra"])

    expect_same_items(
        map(get_exported_fields, read_rows(lake.root, "exports/oko/*/*.jsonl")),
        map(get_exported_fields, rows),
        "Oko rows",
    )
    return len(rows)


def check_oko_files(lake):
    def hash_files():
        return [(path.name, hash(path.read_bytes())) for path in lake.root.glob("exports/oko/*/*")]

    streamed_files = hash_files()
    expect(lake.run("rebuild-oko").returncode == 0, "rebuild-oko failed")
    expect_same_items(streamed_files, hash_files(), "Oko files, against rebuild-oko")


def check_conversations(lake, simulation):
    for session, tags in simulation.tags_by_session.items():
        if tags:
            actual_tags = extract_tags(lake.run_json("show", session, "--limit", "50000")["events"])
            expect(actual_tags == tags, f"show {session} returned {actual_tags}, expected {tags}")


def check_no_secret(lake):
    for path in lake.root.rglob("*"):
        expect(not path.is_file() or SECRET_MARKER.encode() not in path.read_bytes(), f"{path} contains a secret")
    # Parquet is compressed.
    files = f"read_parquet('{lake.root}/parquet/**/*.parquet', union_by_name = true)"
    [row] = lake.run_json("query", f"SELECT count(*) FILTER (contains(p::TEXT, '{SECRET_MARKER}')) AS n FROM {files} p")
    expect(row["n"] == 0, "the Parquet cache contains a secret")


def check_lake(lake, simulation):
    """Returns the number of events."""
    events = check_rows(lake, simulation)
    check_oko_files(lake)
    lake.run_json("compact")
    totals = lake.query_totals()
    expect(
        totals == get_expected_totals(simulation) | {"events": events, "ids": events},
        f"query returned {totals}, expected {get_expected_totals(simulation)}",
    )
    check_conversations(lake, simulation)
    check_no_secret(lake)
    return events

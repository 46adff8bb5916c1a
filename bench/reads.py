"""Read benchmarks for the CLI, the MCP server and the web page, with concurrent appends."""

import json
import statistics
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import corpus
import ingest
from corpus import NEEDLE, Corpus
from measure import Bench, Command, build_environment, measure_median_ms, remove_and_sync, run_process

CCUSAGE = "ccusage@20.0.24"
SEARCHES = {"rare": NEEDLE, "common": "return self", "absent": "zebra crossing ahead"}
AGGREGATES = (["sessions"], ["sessions", "--interrupted"], ["stats"], ["cost"], ["query", "FROM tokens_daily"])


@contextmanager
def stream_with_appends(bench: Bench, source: Corpus, lake: Path) -> Iterator[None]:
    """Runs a stream while a thread appends 2 kB to a source 20 times per second."""
    session = source.home / ".claude/projects/-home-dev-src-project0/being-written.jsonl"
    stop_event = threading.Event()

    def append_prompts() -> None:
        with session.open("ab", buffering=0) as writer:
            while not stop_event.wait(0.05):
                writer.write(ingest.encode_prompt_line("more words " * 180))

    with bench.start_stream(source.home, lake):
        writer = threading.Thread(target=append_prompts)
        writer.start()
        try:
            yield
        finally:
            stop_event.set()
            writer.join()
            session.unlink()


def measure_row_reads(bench: Bench, source: Corpus, lake: Path) -> dict[str, float]:
    session = bench.run_json_command(source.home, lake, "search", NEEDLE)[0]["session_id"]
    times = {
        f"`search`, {kind} term": bench.measure_command_ms(source.home, lake, "search", term)
        for kind, term in SEARCHES.items()
    }
    return times | {
        "`show`": bench.measure_command_ms(source.home, lake, "show", session),
        "`events`": bench.measure_command_ms(source.home, lake, "events"),
    }


def measure_aggregate_reads(bench: Bench, source: Corpus, lake: Path) -> dict[str, float]:
    return {
        f"`{' '.join(arguments)}`": bench.measure_command_ms(source.home, lake, *arguments) for arguments in AGGREGATES
    }


def get_directory_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def report_ccusage(bench: Bench, source: Corpus) -> None:
    prefix = bench.directory / "peers"
    program = prefix / "node_modules/.bin/ccusage"
    if not program.exists():
        subprocess.run(["npm", "install", "--silent", "--no-package-lock", "--prefix", prefix, CCUSAGE], check=True)
    milliseconds = measure_median_ms(
        lambda: run_process([program, "daily", "--offline", "--json"], source.home).seconds, repetitions=3
    )
    bench.report_row("for comparison, `ccusage daily --offline`", f"{milliseconds:.0f} ms")


def measure_read_commands(bench: Bench) -> None:
    source = ingest.build_main_corpus(bench)
    copy_times, compact_results = [], []
    for _ in range(3):
        bench.prepare_path()
        copy_times.append(bench.measure_copy_seconds(source.home))
        _, lake = ingest.run_rebuild(bench, source)
        compact_results.append(bench.run_command(source.home, lake, "compact"))
    seconds = statistics.median(compact.seconds for compact in compact_results)
    bench.report_ratio("first `compact`", seconds, "s", statistics.median(copy_times), "the copy", 3)
    bench.report_amount("its largest process", max(compact.peak_mb for compact in compact_results), "MB", 600)
    bench.report_amount(
        "index size",
        100 * get_directory_bytes(lake / "index") / get_directory_bytes(lake / "events"),
        "% of events",
        15,
    )
    with stream_with_appends(bench, source, lake):
        ripgrep_command: Command = ["rg", "-i", "-F", "-c", "--hidden", NEEDLE, source.home]
        ripgrep_ms = measure_median_ms(lambda: run_process(ripgrep_command, source.home).seconds)
        bench.report_row("for comparison, `rg -i -F -c` over the sources", f"{ripgrep_ms:.0f} ms")
        for label, milliseconds in measure_row_reads(bench, source, lake).items():
            bench.report_ratio(label, milliseconds, "ms", ripgrep_ms, "ripgrep", 0.1)
        duckdb_ms = measure_median_ms(lambda: run_process(["duckdb", "-c", "select 1"], source.home).seconds)
        for label, milliseconds in measure_aggregate_reads(bench, source, lake).items():
            bench.report_ratio(label, milliseconds, "ms", duckdb_ms, "`duckdb -c 'select 1'`", 3)
        report_mcp(bench, source, lake)
    report_ccusage(bench, source)


def measure_catch_up(bench: Bench) -> None:
    """Measures the latency that checking 3,000 unchanged sources adds to a read command."""
    home, lake = bench.prepare_path("catch-up-home"), bench.prepare_path()
    for index in range(3000):
        source = home / f".claude/projects/-home-dev-src-project{index % 60}/{uuid.UUID(int=index)}.jsonl"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_bytes(ingest.encode_prompt_line(f"prompt {index}"))
    bench.run_command(home, lake, "backfill")
    without_stream_ms = bench.measure_command_ms(home, lake, "search", NEEDLE)
    with bench.start_stream(home, lake):
        with_stream_ms = bench.measure_command_ms(home, lake, "search", NEEDLE)
    bench.report_amount("catching up on read, 3,000 unchanged sources", without_stream_ms - with_stream_ms, "ms", 30)
    bench.report_row("for comparison, the whole `search` while a stream runs", f"{with_stream_ms:.1f} ms")
    remove_and_sync(home)


def report_mcp(bench: Bench, source: Corpus, lake: Path) -> None:
    session = bench.run_json_command(source.home, lake, "search", NEEDLE)[0]["session_id"]
    command: Command = [bench.binary, "--data-dir", lake, "mcp"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=build_environment(source.home), stdin=pipe, stdout=pipe, text=True, bufsize=1
    ) as server:

        def time_request(method: str, **params: Any) -> float:
            assert server.stdin and server.stdout
            start_time = time.perf_counter()
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            response = json.loads(server.stdout.readline())
            if "error" in response or response["result"].get("isError"):
                raise RuntimeError(response)
            return time.perf_counter() - start_time

        time_request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"}
        )
        search_ms = measure_median_ms(lambda: time_request("tools/call", name="search", arguments={"query": NEEDLE}))
        read_ms = measure_median_ms(
            lambda: time_request("tools/call", name="read_session", arguments={"session": session})
        )
    bench.report_amount("MCP `search`", search_ms, "ms", 20)
    bench.report_amount("MCP `read_session`", read_ms, "ms", 20)


def measure_web_page(bench: Bench) -> None:
    source = ingest.build_main_corpus(bench)
    _, lake = ingest.run_rebuild(bench, source)
    bench.run_command(source.home, lake, "compact")
    home = bench.prepare_path("page-home")
    home.mkdir()
    script = Path(__file__).with_name("web.mts")
    times = json.loads(
        subprocess.run(["node", script, bench.binary, home, lake], check=True, stdout=subprocess.PIPE).stdout
    )
    for label, key, limit in (
        ("overview painted", "overview", 500),
        ("the same with a new filter", "overview_new_filter", 500),
        ("keystroke to results", "keystroke", 50),
        ("a 20,000-event session open", "open_long_session", 300),
        ("a frame while scrolling it: p95", "scroll_frame_p95", 34),
        ("append to screen", "append", 100),
    ):
        bench.report_amount(f"page: {label}", times[key], "ms", limit)
    bench.report_row("page: a request among 16 clients, none failing", f"{times['request_among_16_clients']:.0f} ms")


def measure_transcript_commands(bench: Bench) -> None:
    source = corpus.build_corpus(
        bench.directory, "pair", [(corpus.generate_session_by_event_count, 10_000)] * 2, bench.seed
    )
    lake = bench.prepare_path()
    bench.run_command(source.home, lake, "backfill")
    first, second = (path.stem for path in source.list_files())
    exports = [["export", first, "--format", name] for name in ("md", "html", "json", "atif")]
    for arguments in (["transcript", first], *exports, ["diff", first, first], ["diff", first, second]):
        label = " ".join(arguments).replace(first, "A").replace(second, "B")
        bench.report_amount(
            f"`{label}`, 10,000 events",
            bench.measure_command_ms(source.home, lake, *arguments, statuses=(0, 1)),
            "ms",
            200,
        )


def measure_tenfold_reads(bench: Bench) -> None:
    """Compares read latencies on a 10 GB corpus with those on a 1 GB corpus."""

    def measure_reads(megabytes: int) -> dict[str, float]:
        source = ingest.build_main_corpus(bench, megabytes)
        _, lake = ingest.run_rebuild(bench, source)
        bench.run_command(source.home, lake, "clean", "--target", "oko", "--apply")
        bench.run_command(source.home, lake, "compact")
        ingest.check_totals(bench, source, lake)
        with stream_with_appends(bench, source, lake):
            return measure_row_reads(bench, source, lake) | measure_aggregate_reads(bench, source, lake)

    baseline_times = measure_reads(1000)
    for label, milliseconds in measure_reads(10_000).items():
        bench.report_ratio(f"{label}, 10 GB", milliseconds, "ms", baseline_times[label], "at 1 GB", 4)

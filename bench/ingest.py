"""Ingestion benchmarks: full corpora, throughput per runtime, and append latency."""

import json
import random
import shutil
import statistics
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import corpus
from corpus import Corpus
from corpus_runtimes import WRITERS, append_opencode_turn
from measure import Bench, RunResult, compute_percentile, evict_page_cache, measure_median_ms, remove_and_sync

TOTALS_SQL = """SELECT sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
count(*) FILTER (event_type = 'user') AS user_prompts, count(*) FILTER (event_type = 'tool_call') AS tool_calls
FROM events"""


def build_main_corpus(bench: Bench, megabytes: int = 1000) -> Corpus:
    parts = [
        *corpus.split_into_shards(corpus.generate_mixed_sessions, bench.scale_megabytes(megabytes)),
        (corpus.generate_needle_session, 20),
    ]
    return corpus.build_corpus(bench.directory, "mixed", parts, bench.seed)


def run_rebuild(bench: Bench, source: Corpus) -> tuple[RunResult, Path]:
    lake = bench.prepare_path()
    return bench.run_command(source.home, bench.directory / "unused", "rebuild", "--to", lake), lake


def check_totals(bench: Bench, source: Corpus, lake: Path) -> None:
    actual_totals = bench.run_json_command(source.home, lake, "query", TOTALS_SQL)[0]
    if actual_totals != source.totals:
        raise RuntimeError(f"lake totals are {actual_totals}, expected {source.totals}")


def report_rebuild(bench: Bench, label: str, source: Corpus, limit: float, rounds: int = 3) -> tuple[float, Path]:
    """Alternates `rebuild` with the baseline copy, so that both run under the same disk conditions."""
    copy_times, runs = [], []
    for _ in range(rounds):
        bench.prepare_path()
        copy_times.append(bench.measure_copy_seconds(source.home))
        result, lake = run_rebuild(bench, source)
        runs.append(result)
    check_totals(bench, source, lake)
    seconds = statistics.median(result.seconds for result in runs)
    bench.report_ratio(f"`rebuild`, {label}", seconds, "s", statistics.median(copy_times), "the copy", limit)
    bench.report_amount("its peak memory", max(result.peak_mb for result in runs), "MB", 200)
    return seconds, lake


def measure_bulk_ingest(bench: Bench) -> None:
    source = build_main_corpus(bench)
    seconds, lake = report_rebuild(bench, "1 GB", source, 2.5)
    remove_and_sync(lake / "exports")
    for arguments, limit in ((["rebuild-oko"], 1), (["verify"], 2), (["remask", "--apply"], 2)):
        command_seconds = bench.run_command(source.home, lake, *arguments).seconds
        bench.report_ratio(f"`{' '.join(arguments)}`", command_seconds, "s", seconds, "`rebuild`", limit)
    tiny_corpus = corpus.build_corpus(
        bench.directory,
        "tiny",
        corpus.split_into_shards(corpus.generate_tiny_sessions, bench.scale_megabytes(60)),
        bench.seed,
    )
    report_rebuild(bench, "20,000 sessions of 3 kB", tiny_corpus, 4)
    single_session_corpus = corpus.build_corpus(
        bench.directory, "single", [(corpus.generate_large_session, bench.scale_megabytes(500))], bench.seed
    )
    report_rebuild(bench, "one 500 MB session", single_session_corpus, 4)


def measure_tenfold_ingest(bench: Bench) -> None:
    """Compares 10 GB in 100,000 sessions with a tenth of that. Both start with a cold page cache."""

    def measure_rebuild(tenths: int) -> tuple[RunResult, float]:
        large_corpus = build_main_corpus(bench, 1000 * tenths)
        tiny_corpus = corpus.build_corpus(
            bench.directory,
            "tiny",
            corpus.split_into_shards(corpus.generate_tiny_sessions, bench.scale_megabytes(23 * tenths)),
            bench.seed,
        )
        home = bench.prepare_path("both")
        (home / ".config").mkdir(parents=True)
        (home / ".config/claude").symlink_to(tiny_corpus.home / ".claude")
        for name in (".claude", ".codex"):
            (home / name).symlink_to(large_corpus.home / name)
        bench.prepare_path()
        evict_page_cache(home)
        copy_seconds = bench.measure_copy_seconds(home)
        evict_page_cache(home)
        return run_rebuild(bench, Corpus(home, {}))[0], copy_seconds

    small_result, small_copy_seconds = sorted((measure_rebuild(1) for _ in range(3)), key=lambda pair: pair[0].seconds)[
        1
    ]
    large_result, large_copy_seconds = measure_rebuild(10)
    bench.report_ratio(
        "`rebuild`, 10 GB in 100,000 sessions", large_result.seconds, "s", small_result.seconds, "a tenth of it", 12
    )
    bench.report_amount("its peak memory", large_result.peak_mb, "MB", 400)
    bench.report_row(
        "for comparison, the copy of it",
        f"{large_copy_seconds:.2f} s, {large_copy_seconds / small_copy_seconds:.2f}× a tenth of it",
    )


def measure_runtimes(bench: Bench) -> None:
    def measure_throughput(name: str, generator: corpus.SessionGenerator | str) -> float:
        source = corpus.build_corpus(bench.directory, name, [(generator, bench.scale_megabytes(150))], bench.seed)
        runs = [run_rebuild(bench, source) for _ in range(3)]
        check_totals(bench, source, runs[-1][1])
        return source.get_total_bytes() / 1e6 / statistics.median(result.seconds for result, _ in runs)

    claude_throughput = measure_throughput("claude", corpus.generate_claude_sessions)
    bench.report_row("`rebuild`, claude alone", f"{claude_throughput:.0f} MB/s")
    generators: dict[str, corpus.SessionGenerator | str] = {
        "codex": corpus.generate_codex_sessions,
        **{name: name for name in WRITERS},
    }
    for name, generator in generators.items():
        throughput = measure_throughput(name, generator)
        bench.report_row(
            f"`rebuild`, {name} alone",
            f"{throughput:.0f} MB/s, {throughput / claude_throughput:.2f}× claude",
            -throughput / claude_throughput,
            -0.5,
            "≥ 0.5×",
        )


def encode_prompt_line(text: str, day: str = "2027-01-01") -> bytes:
    record = {"type": "user", "uuid": str(uuid.uuid4()), "timestamp": f"{day}T12:00:00.000Z"}
    return json.dumps(record | {"message": {"role": "user", "content": text}}).encode() + b"\n"


def measure_latencies_ms(lake: Path, append: Callable[[str], None], count: int) -> list[float]:
    """Measures the time from the return of each `append` until its text is readable in a partition."""
    initial_sizes = {path: path.stat().st_size for path in lake.glob("events/*/*/*")}
    append("warm up")
    grown_paths: list[Path] = []
    while not grown_paths:
        grown_paths = [path for path in lake.glob("events/*/*/*") if path.stat().st_size > initial_sizes.get(path, 0)]
    results = []
    with grown_paths[0].open("rb", buffering=0) as partition:
        for index in range(count):
            time.sleep(0.01)
            partition.read()
            text, received = f"probe {index} done", b""
            append(text)
            start_time = time.perf_counter()
            while text.encode() not in received:
                received += partition.read()
                if time.perf_counter() - start_time > 30:
                    raise RuntimeError(f"timed out after 30 s waiting for {text!r} in {grown_paths[0]}")
                time.sleep(0.00002)
            results.append(1000 * (time.perf_counter() - start_time))
    return results


def read_process_usage(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """Returns the cumulative CPU time in milliseconds and the resident memory in megabytes."""
    nanoseconds = sum(
        int(path.read_text().split()[0]) for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    )
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return nanoseconds / 1e6, pages * 4096 / 1e6


def measure_live_ingest(bench: Bench) -> None:
    parts = [
        *corpus.split_into_shards(corpus.generate_tiny_sessions, bench.scale_megabytes(60)),
        (corpus.generate_large_session, bench.scale_megabytes(50)),
    ]
    source = corpus.build_corpus(bench.directory, "live", parts, bench.seed)
    session = max(source.list_files(), key=lambda path: path.stat().st_size)
    size, lake = session.stat().st_size, bench.prepare_path()
    bench.run_command(source.home, lake, "backfill")
    with session.open("ab", buffering=0) as writer, bench.start_stream(source.home, lake) as stream:
        try:
            times = measure_latencies_ms(lake, lambda text: writer.writelines([encode_prompt_line(text)]), 600)
            time.sleep(4)
            cpu_before_ms, _ = read_process_usage(stream)
            time.sleep(5)
            cpu_after_ms, megabytes = read_process_usage(stream)
        finally:
            writer.truncate(size)
    bench.report_amount(
        "append until readable, 20,000 files and a 50 MB session: p50", compute_percentile(times, 0.5), "ms", 2
    )
    bench.report_amount("the same: p99", compute_percentile(times, 0.99), "ms", 10)
    bench.report_amount("idle stream: CPU time in 5 s", cpu_after_ms - cpu_before_ms, "ms", 0)
    bench.report_amount("idle stream: memory", megabytes, "MB", 30)
    bench.report_amount("`--version`", bench.measure_command_ms(source.home, lake, "--version"), "ms", 5)


def measure_known_secrets(bench: Bench) -> None:
    source = build_main_corpus(bench)
    home, lake, rng = bench.prepare_path("secrets-home"), bench.prepare_path(), random.Random(bench.seed)
    shutil.copytree(source.home, home, symlinks=True)
    session = home / ".claude/projects/-secrets/session.jsonl"
    session.parent.mkdir(parents=True)

    def make_key() -> str:
        return rng.randbytes(rng.randrange(16, 33)).hex()

    with session.open("ab", buffering=0) as writer:

        def append(text: str) -> None:
            writer.write(encode_prompt_line(text))

        for _ in range(5000):
            append(f"API_KEY={make_key()} DB_PASSWORD=Walnut{rng.randrange(10**6)}Harbor")
        bench.run_command(home, lake, "backfill")
        with bench.start_stream(home, lake):
            times = measure_latencies_ms(lake, lambda text: append(f"{text} at commit {make_key()}"), 600)

        def measure_backfill_seconds(*texts: str) -> float:
            append(texts[0])
            bench.run_command(home, lake, "backfill")
            append(texts[1])
            return bench.run_command(home, lake, "backfill").seconds

        plain_ms = measure_median_ms(lambda: measure_backfill_seconds("hello", "again"), 5)
        rewrite_ms = measure_median_ms(lambda: measure_backfill_seconds(key := make_key(), f"API_KEY={key}"), 5)
    bench.report_amount("append until readable, 10,000 known secrets: p50", compute_percentile(times, 0.5), "ms", 2)
    bench.report_row(
        "`backfill` that masks a new key in an earlier row of a 1 GB lake",
        f"{rewrite_ms:.0f} ms; {plain_ms:.0f} ms without the key",
    )
    remove_and_sync(home)


def measure_opencode_append(bench: Bench) -> None:
    def measure_append_ms(megabytes: int) -> float:
        source = corpus.build_corpus(
            bench.directory, "opencode-live", [("opencode", bench.scale_megabytes(megabytes))], bench.seed
        )
        rng, lake = random.Random(), bench.prepare_path()
        bench.run_command(source.home, lake, "backfill")

        def append(prompt: str) -> None:
            append_opencode_turn(source.home, prompt, lambda size: "word " * (size // 5), rng)

        with bench.start_stream(source.home, lake):
            return compute_percentile(measure_latencies_ms(lake, append, 60), 0.5)

    baseline_ms = measure_append_ms(10)
    bench.report_ratio(
        "a turn added to a 1 GB OpenCode database: p50", measure_append_ms(1000), "ms", baseline_ms, "at 10 MB", 2
    )

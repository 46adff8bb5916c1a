"""Helpers that run and time programs in a scratch HOME, and print the results table."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]


@dataclass(frozen=True)
class RunResult:
    seconds: float
    peak_mb: float
    output: str


def build_environment(home: Path) -> dict[str, str]:
    return {"HOME": str(home), "PATH": os.environ["PATH"], "TZ": "UTC"}


def run_process(command: Command, home: Path, statuses: Sequence[int] = (0,)) -> RunResult:
    with tempfile.TemporaryFile() as stdout_file, tempfile.TemporaryFile() as stderr_file:
        start_time = time.perf_counter()
        child = subprocess.Popen(
            command, env=build_environment(home), stdin=subprocess.DEVNULL, stdout=stdout_file, stderr=stderr_file
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start_time
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            stderr_file.seek(0)
            raise RuntimeError(f"{command} exited with {child.returncode}: {stderr_file.read().decode()[-500:]}")
        stdout_file.seek(0)
        return RunResult(seconds, usage.ru_maxrss / 1024, stdout_file.read(1 << 20).decode(errors="replace"))


def measure_median_ms(action: Callable[[], float], repetitions: int = 11) -> float:
    """Returns the median in milliseconds of `action`, which returns seconds, after one warm-up run."""
    action()
    return 1000 * statistics.median(action() for _ in range(repetitions))


def remove_and_sync(path: Path) -> None:
    """Removes `path` and syncs, so that pending writes do not affect the next measurement."""
    shutil.rmtree(path, ignore_errors=True)
    os.sync()


def evict_page_cache(home: Path) -> None:
    """Evicts the files under `home` from the page cache, so that the next read is cold."""
    for directory, _, names in os.walk(home, followlinks=True):
        for name in names:
            with open(os.path.join(directory, name), "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def compute_percentile(values: list[float], quantile: float) -> float:
    return sorted(values)[min(len(values) - 1, int(quantile * len(values)))]


@dataclass
class Bench:
    binary: Path
    directory: Path
    scale: float
    seed: int
    missed_targets: list[str] = field(default_factory=list)

    def scale_megabytes(self, count: int) -> int:
        return int(count * self.scale * 1_000_000)

    def prepare_path(self, name: str = "lake") -> Path:
        """Removes `name` from the benchmark directory if it exists, and returns its path."""
        remove_and_sync(self.directory / name)
        return self.directory / name

    def run_command(self, home: Path, lake: Path, *arguments: str | Path, statuses: Sequence[int] = (0,)) -> RunResult:
        return run_process([self.binary, "--data-dir", lake, *arguments], home, statuses)

    def measure_command_ms(
        self, home: Path, lake: Path, *arguments: str | Path, statuses: Sequence[int] = (0,)
    ) -> float:
        return measure_median_ms(lambda: self.run_command(home, lake, *arguments, statuses=statuses).seconds)

    def run_json_command(self, home: Path, lake: Path, *arguments: str) -> Any:
        return json.loads(self.run_command(home, lake, *arguments, "--json").output)

    def measure_copy_seconds(self, home: Path) -> float:
        copy_path = self.prepare_path("copy")
        seconds = run_process(["sh", "-c", 'cp -rL "$0" "$1" && sync -f "$1"', home, copy_path], home).seconds
        remove_and_sync(copy_path)
        return seconds

    @contextmanager
    def start_stream(self, home: Path, lake: Path) -> Iterator[subprocess.Popen[bytes]]:
        """Starts `stream` and yields its process once the initial catch-up has finished."""
        log = self.directory / "stream.log"
        command: Command = [self.binary, "--data-dir", lake, "stream"]
        with (
            log.open("w") as log_file,
            subprocess.Popen(command, env=build_environment(home), stdout=log_file, stderr=log_file) as process,
        ):
            try:
                while " catch-up " not in log.read_text():
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.02)
                yield process
            finally:
                process.terminate()

    def report_row(
        self, label: str, formatted_value: str, value: float | None = None, limit: float | None = None, target: str = ""
    ) -> None:
        """Prints one table row, and records a missed target if `value` exceeds `limit`."""
        if value is not None and limit is not None and value > limit:
            self.missed_targets.append(label)
            target += " **missed**"
        print(f"| {label} | {formatted_value} | {target} |", flush=True)

    def report_amount(self, label: str, value: float, unit: str, limit: float) -> None:
        self.report_row(label, f"{value:.{1 if value < 20 else 0}f} {unit}", value, limit, f"≤ {limit:g} {unit}")

    def report_ratio(
        self, label: str, value: float, unit: str, baseline: float, baseline_name: str, limit: float
    ) -> None:
        formatted_value = f"{value:.{2 if unit == 's' else 1}f} {unit}, {value / baseline:.2f}× {baseline_name}"
        self.report_row(label, formatted_value, value / baseline, limit, f"≤ {limit:g}×")

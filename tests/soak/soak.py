"""Soak test: agents write while the stream is killed and its disk fills. The lake must match the expected data."""

import argparse
import collections
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agents import SECRET_MARKER, AgentPool, Simulation
from checks import Lake, ReaderThread, check_lake, expect, get_expected_totals
from disks import FileSizeLimit, Tmpfs, get_private_tmpfs_prefix
from harness import BINARY

TIMEOUT_SECONDS = 180
STEPS_PER_KILL = 40


class StreamProcess:
    """A `stream` subprocess and its most recent output."""

    def __init__(self, lake):
        self.output = b""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen([BINARY, "stream", "--json"], env=lake.env, **pipes)
        os.set_blocking(self.process.stdout.fileno(), False)

    def read_output(self):
        chunk = self.process.stdout.read() or b""
        self.output = self.output[-2000:] + chunk
        expect(SECRET_MARKER.encode() not in self.output, "the stream printed a secret")
        expect(self.process.poll() is None, f"the stream exited with status {self.process.returncode}: {self.output}")

    def has_logged(self, *kinds):
        return any(f'"kind":"{kind}"'.encode() in self.output for kind in kinds)

    def get_memory_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024

    def kill(self):
        with self.process:
            self.process.kill()


class SoakTest:
    def __init__(self, scratch, disk, options):
        self.simulation = Simulation(scratch / "home", options.seed)
        self.simulation.home.mkdir()
        self.rng = self.simulation.rng
        self.agent_pool = AgentPool(self.simulation, options.agents)
        self.lake = Lake(self.simulation.home, scratch / "disk/lake")
        self.disk = disk
        self.readers = ReaderThread(self.lake, self.simulation)
        self.stream = None
        self.counts = collections.Counter()

    def start_stream(self):
        self.stream = StreamProcess(self.lake)
        self.disk.apply_to(self.stream.process.pid)

    def wait_until(self, condition, steps=0, poll_interval=0.002):
        """Polls until `condition` is true, running at most `steps` agent steps meanwhile."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            expect(
                time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s; stream output: {self.stream.output}"
            )
            self.agent_pool.step(min(steps, 2))
            steps = max(steps - 2, 0)
            time.sleep(poll_interval)
            self.stream.read_output()
            self.readers.raise_failure()

    def run_agents_for(self, seconds, steps):
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() >= end, steps)

    def wait_for_catch_up(self, steps=0):
        started = time.monotonic()
        self.wait_until(lambda: self.stream.has_logged("catch-up", "error"), steps)
        return time.monotonic() - started

    def fill_disk(self):
        self.disk.fill(free_bytes=self.rng.choice([0, 5000, 40000]))
        self.disk.apply_to(self.stream.process.pid)
        self.counts["full disks"] += 1

    def kill_repeatedly(self, kill_count):
        """Kills the stream during recovery, catch-up, commits and checkpoints."""
        time_to_catch_up = 0.02
        for kill in range(kill_count):
            self.start_stream()
            if kill % 50 == 30:
                self.fill_disk()
            if self.rng.random() < 0.6:
                self.run_agents_for(self.rng.uniform(0, time_to_catch_up), STEPS_PER_KILL)
            else:
                time_to_catch_up = self.wait_for_catch_up(STEPS_PER_KILL // 2)
                seconds = self.rng.uniform(0.24, 0.28) if kill % 3 == 0 else self.rng.uniform(0, 0.03)
                self.run_agents_for(seconds, STEPS_PER_KILL)
            self.counts["kills after catching up" if self.stream.has_logged("catch-up") else "kills before"] += 1
            self.stream.kill()
            if self.disk.is_full and (kill % 50 == 36 or kill == kill_count - 1):
                self.disk.release_space()

    def wait_for_convergence(self):
        """Waits until the lake's totals match the expected totals, without running `backfill`."""
        self.agent_pool.finish_pending_actions()
        self.wait_until(
            lambda: get_expected_totals(self.simulation).items() <= self.lake.query_totals().items(), poll_interval=0.5
        )

    def run_disk_full_cycles(self, cycle_count):
        for _ in range(cycle_count):
            self.stream.output = b""
            self.fill_disk()
            self.wait_until(lambda: self.stream.has_logged("error"), steps=100000)
            self.run_agents_for(self.rng.uniform(0, 1.5), steps=200)
            self.disk.release_space()
            self.disk.apply_to(self.stream.process.pid)
            self.wait_for_convergence()

    def sample_memory(self, steps):
        """Returns the stream's median anonymous RSS, in MB, for each quarter of a run of `steps` steps."""
        samples = []
        for _ in range(steps // 100):
            self.stream.output = b""
            self.agent_pool.step(100)
            self.wait_until(lambda: self.stream.has_logged("commit"), steps=100)
            self.run_agents_for(0.03, steps=0)
            samples.append(self.stream.get_memory_megabytes())
        size = len(samples) // 4
        return [round(sorted(samples[part * size :][:size])[size // 2], 1) for part in range(4)]

    def run(self, options):
        self.start_stream()
        self.wait_for_catch_up()
        self.stream.kill()
        self.readers.start()
        self.kill_repeatedly(options.kills)
        log_result("killed", dict(self.counts))

        self.start_stream()
        self.wait_for_catch_up()
        self.run_disk_full_cycles(4)
        memory = self.sample_memory(options.steps)
        log_result("median memory in MB for each quarter of the uninterrupted run", memory)
        expect(memory[3] <= memory[1] * 1.15 + 2, "the stream's memory grows")

        self.wait_for_convergence()
        self.readers.stop_event.set()
        self.readers.join()
        self.readers.raise_failure()
        self.stream.process.terminate()
        self.stream.process.communicate(timeout=TIMEOUT_SECONDS)
        expect(self.stream.process.returncode == 0, "the stream did not stop cleanly")
        log_result("agents", dict(self.simulation.actions))
        log_result("readers", dict(self.readers.counts))
        log_result(
            "exact",
            f"{check_lake(self.lake, self.simulation)} events in {len(self.simulation.tags_by_session)} sessions",
        )


def log_result(label, value):
    print(f"{time.strftime('%H:%M:%S')} {label}: {value}", flush=True)


def run_soak(scratch, disk, options):
    log_result("the disk is", disk.name)
    soak = SoakTest(scratch, disk, options)
    try:
        soak.run(options)
    except AssertionError:
        if options.keep:
            soak.stream.kill()
            shutil.copytree(soak.simulation.home, options.keep / "home")
            shutil.copytree(soak.lake.root, options.keep / "lake")
        raise
    finally:
        soak.stream.kill()


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=30000, help="the number of agent steps in the uninterrupted run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-mount", action="store_true", help="use RLIMIT_FSIZE even where a tmpfs is allowed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the sources and the lake here on a failure")
    parser.add_argument("--mounted", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.mounted:
        return run_soak(options.mounted, Tmpfs(options.mounted / "disk"), options)
    with tempfile.TemporaryDirectory(prefix="transcript-lake-soak-") as name:
        scratch = Path(name).resolve()
        (scratch / "disk").mkdir()
        if prefix := not options.no_mount and get_private_tmpfs_prefix(scratch / "disk"):
            return subprocess.run([*prefix, sys.executable, *sys.argv, "--mounted", scratch]).returncode
        return run_soak(scratch, FileSizeLimit(), options)


if __name__ == "__main__":
    sys.exit(main())

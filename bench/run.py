"""Measures speed and memory against their targets, and prints a Markdown table. Linux only."""

import argparse
from pathlib import Path

import ingest
import reads
from measure import Bench, remove_and_sync

PARTS = {
    "bulk": ingest.measure_bulk_ingest,
    "runtimes": ingest.measure_runtimes,
    "live": ingest.measure_live_ingest,
    "secrets": ingest.measure_known_secrets,
    "opencode": ingest.measure_opencode_append,
    "reads": reads.measure_read_commands,
    "catch-up": reads.measure_catch_up,
    "page": reads.measure_web_page,
    "transcripts": reads.measure_transcript_commands,
    "tenfold-ingest": ingest.measure_tenfold_ingest,
    "tenfold-reads": reads.measure_tenfold_reads,
}
OPT_IN_PARTS = {"tenfold-ingest", "tenfold-reads"}  # These need 30 GB of disk.


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all but the tenfold ones"
    )
    parser.add_argument(
        "--corpus-directory", type=Path, default=Path("build/bench"), help="directory for generated corpora"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every corpus's size")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(unknown)}")

    arguments.corpus_directory.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.binary.resolve(), arguments.corpus_directory.resolve(), arguments.scale, arguments.seed)
    print("| What | Measured | Target |\n|---|---|---|")
    for name in arguments.parts or [name for name in PARTS if name not in OPT_IN_PARTS]:
        PARTS[name](bench)
    remove_and_sync(bench.directory / "lake")
    print(f"\nMissed: {'; '.join(bench.missed_targets)}" if bench.missed_targets else "\nEvery target is met.")


if __name__ == "__main__":
    main()

"""Runs clang-tidy on the translation units that contain the given sources, in parallel.

usage: run_clang_tidy.py BUILD_DIRECTORY SOURCE...
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def map_sources_to_units(build_directory: Path) -> dict[Path, Path]:
    """Maps each source that is compiled as part of a unity file to that file."""
    units: dict[Path, Path] = {}
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.parent.name == "Unity":
            included = re.findall(r'#include "(.*)"', unit.read_text())
            units |= {ROOT / source: unit for source in included}
    return units


def main() -> int:
    build_directory, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    unit_of_source = map_sources_to_units(build_directory)
    # A unity file lies outside its sources' directory, where clang-tidy would look for the configuration.
    configurations = {
        unit_of_source.get(source, source): next(
            directory / ".clang-tidy" for directory in source.parents if (directory / ".clang-tidy").exists()
        )
        for source in sources
    }

    def check_unit(unit: Path) -> int:
        # The precompiled header is GCC's, so clang parses the header itself.
        options = ["--quiet", "--extra-arg=-Wno-ignored-gch", f"--config-file={configurations[unit]}"]
        return subprocess.run(["clang-tidy", *options, "-p", build_directory, unit], check=False).returncode

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return int(any(list(pool.map(check_unit, configurations))))


if __name__ == "__main__":
    sys.exit(main())

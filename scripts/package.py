"""Bundles the built program with DuckDB and their shared libraries, so that it runs without the conda environment.

`tree PREFIX` installs the bundle; `archives DIRECTORY` creates a tarball and a .deb of it. Linux only.
"""

import argparse
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

NAME = "transcript-lake"
ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = Path(os.environ["TL_ENV"])
DLOPEN_LIBRARIES = ["libsqlite3.so.0", "libcurl.so.4"]
# Conda packages whose code is compiled into the program.
STATICALLY_LINKED_PACKAGES = ["cpp-httplib", "libopenssl-static", "openssl", "tomlplusplus", "xxhash", "zlib", "zstd"]
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def run_command(*arguments: str | Path) -> str:
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def list_libraries(program: Path) -> Iterator[Path]:
    """Yields the shared libraries that `program` loads from the conda environment, without resolving symlinks."""
    for library_path in re.findall(r"=> (/.*) \(0x", run_command("ldd", program)):
        if Path(library_path).resolve().is_relative_to(ENVIRONMENT):
            yield Path(library_path)


def bundle_libraries(library_directory: Path) -> set[Path]:
    """Copies the libraries into `library_directory`, replacing symlinks, and returns their resolved source paths."""
    built_paths = [ROOT / "build/bin" / NAME, *(ROOT / "build/lib" / NAME).iterdir()]
    sources_by_name = {path.name: path for path in built_paths[1:]} | {
        name: ENVIRONMENT / "lib" / name for name in DLOPEN_LIBRARIES
    }
    for binary in [built_paths[0], *sources_by_name.values()]:
        sources_by_name |= {library.name: library for library in list_libraries(binary.resolve())}
    for name, source in sources_by_name.items():
        (library_directory / name).unlink(missing_ok=True)
        shutil.copy(source.resolve(), library_directory / name)
        if not name.endswith(".duckdb_extension"):  # Stripping would remove the trailer that DuckDB validates.
            run_command(os.environ["CXX"].removesuffix("g++") + "strip", "--strip-unneeded", library_directory / name)
            run_command("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library_directory / name)
    return {source.resolve() for source in sources_by_name.values()}


def copy_licences(bundled_paths: set[Path], output_directory: Path) -> None:
    notices = []
    for record_file in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        record = json.loads(record_file.read_text())
        if record["name"] in STATICALLY_LINKED_PACKAGES or not bundled_paths.isdisjoint(
            ENVIRONMENT / file for file in record["files"]
        ):
            notices.append(f"{record['name']} {record['version']}: {record['license']}")
            licence_directory = Path(record["extracted_package_dir"]) / "info/licenses"
            if not licence_directory.parent.is_dir():
                raise SystemExit(
                    f"error: {record['name']} is missing from the package cache; remove .env and try again"
                )
            if licence_directory.is_dir():
                shutil.copytree(licence_directory, output_directory / record["name"], dirs_exist_ok=True)
    for licence_file in (ENVIRONMENT / "share/licenses").glob("libstdc++/*"):
        (output_directory / "libstdcxx").mkdir(exist_ok=True)
        shutil.copy(licence_file, output_directory / "libstdcxx")
    for line in run_command("npm", "ls", "--prefix", ROOT / "web", "--omit=dev", "--all", "--parseable").splitlines()[
        1:
    ]:
        record = json.loads((Path(line) / "package.json").read_text())
        if "esbuild" in record["name"]:  # The bundler adds none of its own code to the page.
            continue
        notices.append(f"{record['name']} {record['version']}: {record['license']}")
        (output_directory / record["name"]).mkdir(parents=True, exist_ok=True)
        for licence_file in Path(line).glob("[Ll][Ii][Cc][Ee][Nn]*"):
            shutil.copy(licence_file, output_directory / record["name"])
    (output_directory / "README").write_text(
        "Transcript Lake bundles these, each under its own licence:\n\n" + "\n".join(notices) + "\n"
    )


def write_man_page_and_completions(program: Path, share: Path) -> None:
    for path, arguments in {
        f"man/man1/{NAME}.1": ["man"],
        f"bash-completion/completions/{NAME}": ["completions", "bash"],
        f"zsh/site-functions/_{NAME}": ["completions", "zsh"],
        f"fish/vendor_completions.d/{NAME}.fish": ["completions", "fish"],
    }.items():
        (share / path).parent.mkdir(parents=True, exist_ok=True)
        (share / path).write_text(run_command(program, *arguments))


def build_tree(prefix: Path) -> None:
    program, library_directory = prefix / "bin" / NAME, prefix / "lib" / NAME
    run_command("cmake", "--install", ROOT / "build", "--prefix", prefix, "--strip")
    bundled_paths = bundle_libraries(library_directory)
    run_command("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/../lib/{NAME}", program)
    copy_licences(bundled_paths, prefix / "share/doc" / NAME / "licenses")
    write_man_page_and_completions(program, prefix / "share")


def install_bundle(prefix: Path) -> None:
    """Installs each file by atomic rename, so that a running stream is unaffected."""
    prefix.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix) as temporary_directory:
        build_tree(Path(temporary_directory))
        for source in [path for path in Path(temporary_directory).rglob("*") if path.is_file()]:
            target = prefix / source.relative_to(temporary_directory)
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    print(f"Installed {prefix / 'bin' / NAME}")


def normalize_tar_member(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, deep=False)


def create_tarball(tree: Path, name: str) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as tar:
        tar.add(tree, name, filter=normalize_tar_member)
    return archive.getvalue()


def write_deb(root: Path, version: str, target: Path) -> None:
    files = [path for path in sorted(root.rglob("*")) if path.is_file()]
    with tempfile.TemporaryDirectory() as temporary_directory:
        staging_directory = Path(temporary_directory)
        (staging_directory / "control").mkdir()
        (staging_directory / "control/control").write_text(
            f"Package: {NAME}\nVersion: {version}\nArchitecture: {DEBIAN_ARCHITECTURES[platform.machine()]}\n"
            f"Maintainer: The Transcript Lake contributors\nSection: devel\nPriority: optional\n"
            f"Installed-Size: {sum(path.stat().st_size for path in files) // 1024}\nDepends: libc6 (>= 2.34)\n"
            "Description: masked, searchable archive of coding agents' conversations\n"
            " Follows every coding agent on a machine as it writes, masks secrets before\n"
            " they are stored, and answers searches and DuckDB SQL.\n"
        )
        checksums = [f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n" for path in files]
        (staging_directory / "control/md5sums").write_text("".join(checksums))
        members = {
            "debian-binary": b"2.0\n",
            "control.tar.gz": create_tarball(staging_directory / "control", "."),
            "data.tar.gz": create_tarball(root, "."),
        }
        for name, content in members.items():
            (staging_directory / name).write_bytes(content)
        target.unlink(missing_ok=True)
        run_command(
            os.environ["CXX"].removesuffix("g++") + "ar", "rcD", target, *(staging_directory / name for name in members)
        )


def build_archives(output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        tree = Path(temporary_directory) / "usr"
        build_tree(tree)
        version = run_command(tree / "bin" / NAME, "--version").strip()
        stem = f"{NAME}-{version}-linux-{platform.machine()}"
        archive, deb = (
            output_directory / f"{stem}.tar.gz",
            output_directory / f"{NAME}_{version}_{DEBIAN_ARCHITECTURES[platform.machine()]}.deb",
        )
        archive.write_bytes(create_tarball(tree, stem))
        # Debian uses different paths for zsh completions and the licence.
        (tree / "share/zsh/site-functions").rename(tree / "share/zsh/vendor-completions")
        (tree / "share/doc" / NAME / "LICENSE").rename(tree / "share/doc" / NAME / "copyright")
        write_deb(Path(temporary_directory), version, deb)
    print(archive, deb, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["tree", "archives"])
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    (install_bundle if arguments.command == "tree" else build_archives)(arguments.directory.resolve())


if __name__ == "__main__":
    main()

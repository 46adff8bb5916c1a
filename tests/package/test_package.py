"""The packages that `./dev package` builds must run outside the source tree."""

import json
import shutil
import subprocess
import sys
import tarfile
import unittest
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))

import harness  # noqa: E402

PACKAGES = harness.ROOT / "build/packages"


class PackageTest(harness.LakeTest):
    def test_tarball_installation_works(self):
        with tarfile.open(next(PACKAGES.glob("*.tar.gz"))) as archive:
            archive.extractall(self.scratch / "unpacked", filter="data")
        self.check_installation(next((self.scratch / "unpacked").iterdir()).rename(self.scratch / "moved elsewhere"))

    @unittest.skipUnless(shutil.which("dpkg-deb"), "needs dpkg-deb")
    def test_deb_installation_works(self):
        subprocess.run(["dpkg-deb", "--extract", next(PACKAGES.glob("*.deb")), self.scratch / "root"], check=True)
        self.check_installation(self.scratch / "root/usr")

    def check_installation(self, prefix):
        self.addCleanup(setattr, harness, "BINARY", harness.BINARY)
        harness.BINARY = prefix / "bin/transcript-lake"
        for binary_path in [harness.BINARY, *(prefix / "lib/transcript-lake").iterdir()]:
            self.assertFalse(binary_path.is_symlink(), binary_path)
            if binary_path.suffix != ".duckdb_extension":
                self.assertNotRegex(
                    subprocess.check_output(["ldd", binary_path], env={}, text=True), r"/\.env/|not found"
                )
        licences = {path.name for path in (prefix / "share/doc/transcript-lake/licenses").iterdir()}
        self.assertLessEqual({"libduckdb", "simdjson", "preact", "genai-prices"}, licences)

        self.copy_recordings("claude/tools-2.1.358", "opencode/tools")
        self.run_cli("backfill")
        self.assertTrue(self.run_json("paths")["duckdb"].startswith(str(prefix)))
        runtimes = self.run_json("query", "SELECT DISTINCT runtime FROM events ORDER BY 1")
        self.assertEqual(runtimes, [{"runtime": "claude"}, {"runtime": "opencode"}])
        self.assertTrue(self.run_json("search", "--regex", "pri[cs]es?"))
        server = self.start_cli("serve", "--port", "0", "--json", stdout=subprocess.PIPE)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(json.loads(server.stdout.readline())["url"]) as page:
            self.assertIn(b"<script", page.read())

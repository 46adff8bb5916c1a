"""An adapter's declarations must reach SQL, the transcript rule and the page, and exist nowhere else."""

import json
import re
import subprocess
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from harness import ROOT
from lake_rows import RowsTest, make_row
from publish_helpers import DUCKDB

# Oko's key for a Codex session is a file name, which identifies the runtime even if the lake lacks the session.
ALLOWED_RUNTIME_LITERALS = {("sql/signals.sql", "codex")}


class DeclarationsTest(RowsTest):
    def read_page_declarations(self):
        server = self.start_cli("serve", "--port", "0", "--json", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        address = urlsplit(json.loads(server.stdout.readline())["url"]).netloc
        with build_opener(ProxyHandler({})).open(f"http://{address}/") as response:
            return json.loads(re.search(r'id="declarations">(.*?)</script>', response.read().decode(), re.DOTALL)[1])

    def test_each_runtime_has_a_distinct_colour(self):
        runtimes = self.read_page_declarations()["runtimes"]
        self.assertLessEqual({"pi", "omp"}, {runtime["name"] for runtime in runtimes})
        for theme in ("light", "dark"):
            colours = {runtime[theme] for runtime in runtimes if re.fullmatch("#[0-9a-f]{6}", runtime[theme])}
            self.assertEqual(len(colours), len(runtimes))

    def test_client_names_are_not_hard_coded_outside_adapters(self):
        names = {runtime["name"] for runtime in self.read_page_declarations()["runtimes"]} - {"hooks"}
        literals = {
            (str(path.relative_to(ROOT)), name)
            for directory in ("src", "sql", "spark", "web/src")
            for path in (ROOT / directory).rglob("*.*")
            if not path.is_relative_to(ROOT / "src/adapters")
            for name in re.findall(f"[\"']({'|'.join(names)})[\"']", path.read_text())
        }
        self.assertEqual(literals, ALLOWED_RUNTIME_LITERALS)

    def test_declared_file_tools_reach_views_in_program_and_in_plain_duckdb(self):
        actions = {"read": "read", "write": "write", "edit": "edit", "editor": "edit"}
        expected = []
        for index, tool in enumerate(self.read_page_declarations()["tools"]):
            arguments = json.dumps({tool["path"] or "path": f"/{index}"})
            runtime = tool["runtime"] or "unknown"
            self.write_rows(make_row("tool_call", arguments, runtime=runtime, tool_name=tool["name"], seq=index))
            if tool["class"] in actions:
                expected.append(f"/{index} {actions[tool['class']]}")
        query = "SELECT path || ' ' || action FROM files_touched"
        self.assertCountEqual(self.query_column(query), expected)
        setup = ["-cmd", f"SET VARIABLE lake_data = '{self.lake}'", "-cmd", ".read sql/views.sql"]
        command = [DUCKDB, "-no-init", "-list", "-noheader", *setup, "-c", query]
        result = subprocess.run(command, cwd=ROOT, env=self.env, capture_output=True, text=True, check=True)
        self.assertCountEqual(result.stdout.splitlines(), expected)

    def test_declared_delegate_tools_reach_transcript_rule(self):
        expected = {tool["name"] for tool in self.read_page_declarations()["tools"] if tool["class"] == "delegate"}
        rule = json.loads(self.run_cli("transcript", "--rule").stdout)
        self.assertCountEqual(rule["sub_agents"]["started_by"], expected)

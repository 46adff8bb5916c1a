"""Tests for `export`."""

import base64
import hashlib
import json
import re
from datetime import datetime
from html.parser import HTMLParser
from random import Random

from harness import LakeTest, make_claude_record
from recording_mutation import group_recordings

# The tables in section II of the ATIF v1.7 specification (harbor-framework/atif, spec/v1.7/SPEC.md), without the
# optional fields that `export` never writes. `*` marks a required field, and a list denotes an array.
ATIF = {
    "Trajectory": {
        "*schema_version": str,
        "session_id": str,
        "trajectory_id": str,
        "*agent": "Agent",
        "*steps": ["Step"],
        "notes": str,
        "final_metrics": "FinalMetrics",
        "subagent_trajectories": ["Trajectory"],
    },
    "Agent": {"*name": str, "*version": str, "model_name": str},
    "FinalMetrics": {f"total_{name}": int for name in ("prompt_tokens", "completion_tokens", "cached_tokens", "steps")},
    "Step": {
        "*step_id": int,
        "timestamp": str,
        "*source": str,
        "model_name": str,
        "*message": str,
        "reasoning_content": str,
        "tool_calls": ["ToolCall"],
        "observation": "Observation",
        "metrics": "Metrics",
        "extra": dict,
        "is_copied_context": bool,
    },
    "ToolCall": {"*tool_call_id": str, "*function_name": str, "*arguments": dict, "extra": dict},
    "Metrics": {"prompt_tokens": int, "completion_tokens": int, "cached_tokens": int},
    "Observation": {"*results": ["Result"]},
    "Result": {"source_call_id": str, "content": str, "subagent_trajectory_ref": ["Reference"], "extra": dict},
    "Reference": {"*trajectory_id": str},
}

MARKUP = [
    *("<script>alert(1)</script>", "<img/src=//x>", "![a](//x)", "[a]:x", "</pre></details>", "&lt;", "<!--", "{{x}}"),
    *("$x$", "\\", "`", "``", "```", "````", "~~~", "\n```mermaid\n", "\n", "\n\n", "\r", "\n    ", "\n> ", "\n- "),
    *("\n# ", "\n===\n", "|", "\x1b[2J", "\0", "word", '"'),
]


class PageParser(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.open_tags, self.text = set(), set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag != "meta":
            self.open_tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.text += data


class ExportTest(LakeTest):
    def run_export(self, session, format_name, *options):
        return self.run_cli("export", session, "--format", format_name, *options).stdout

    def check_schema(self, value, schema):
        if isinstance(schema, list):
            self.assertIs(type(value), list)
            for item in value:
                self.check_schema(item, schema[0])
        elif isinstance(schema, str):
            fields = {name.lstrip("*"): inner for name, inner in ATIF[schema].items()}
            self.assertLessEqual({name[1:] for name in ATIF[schema] if name[0] == "*"}, set(value))
            for name, member in value.items():
                self.check_schema(member, fields[name])
        else:
            self.assertIs(type(value), schema)

    def check_trajectory(self, trajectory):
        """Checks the semantic rules of ATIF. Returns the number of tool calls, including those of sub-agents."""
        steps, children = trajectory["steps"], trajectory.get("subagent_trajectories", [])
        self.assertEqual(trajectory["schema_version"], "ATIF-v1.7")
        self.assertEqual([step["step_id"] for step in steps], list(range(1, max(len(steps), 1) + 1)))
        references = []
        for step in steps:
            datetime.fromisoformat(step.get("timestamp", "2026-01-01"))
            if step["source"] != "agent":
                self.assertIn(step["source"], ("user", "system"))
                self.assertFalse({"model_name", "reasoning_content", "tool_calls", "metrics"} & set(step))
            calls = [call["tool_call_id"] for call in step.get("tool_calls", [])]
            self.assertEqual(len(calls), len(set(calls)))
            for result in step.get("observation", {}).get("results", []):
                self.assertIn(result.get("source_call_id"), [None, *calls])
                references += [item["trajectory_id"] for item in result.get("subagent_trajectory_ref", [])]
        self.assertEqual(sorted(set(references)), sorted(child["trajectory_id"] for child in children))
        return sum(len(step.get("tool_calls", [])) for step in steps) + sum(map(self.check_trajectory, children))

    def test_atif_export_is_valid_and_complete_for_every_recording(self):
        for index, group in enumerate(group_recordings()):
            self.home = self.scratch / str(index)
            self.env["HOME"] = str(self.home)
            self.copy_recordings(*group)
            self.run_cli("backfill")
            events = self.read_events(self.home / ".transcript-lake")
            sessions = {
                event["session_id"]
                for event in events
                if "agent_id" in event["extra"] or "sidechain" not in event["extra"]
            }
            tokens = 0
            for session in sessions:
                with self.subTest(session=session):
                    steps = json.loads(self.run_export(session, "json"))["steps"]
                    for options in (["--public"], []):
                        trajectory = json.loads(self.run_export(session, "atif", *options))
                        self.check_schema(trajectory, "Trajectory")
                        self.assertEqual(
                            self.check_trajectory(trajectory), sum(item["type"] == "tool_call" for item in steps)
                        )
                    tokens += trajectory["final_metrics"].get("total_prompt_tokens", 0)
            self.assertEqual(tokens, sum(event["tokens_in"] or 0 for event in events), group)

    def test_atif_step_has_one_response_with_its_token_counts(self):
        self.copy_recordings("kimi/tools", "codex/direct-tools-0.177.4", "claude/tools-2.1.101")
        self.run_cli("backfill")
        for session in {event["session_id"] for event in self.read_events()}:
            trajectory = json.loads(self.run_export(session, "atif"))
            responses = [step for step in trajectory["steps"] if step["source"] == "agent"]
            self.assertGreater(max(len(step.get("tool_calls", [])) for step in responses), 1)
            counts = [step["metrics"]["completion_tokens"] for step in responses]
            self.assertEqual(sum(counts), trajectory["final_metrics"]["total_completion_tokens"])

    def ingest_random_markup(self):
        rng = Random(3)

        def generate_markup():
            return "".join(rng.choices(MARKUP, k=14))

        records = []
        for number in range(150):
            call = {
                "type": "tool_use",
                "id": f"c{number}",
                "name": generate_markup(),
                "input": {generate_markup(): generate_markup()},
            }
            records += [
                make_claude_record("user", "x" + generate_markup(), cwd=generate_markup()),
                make_claude_record(
                    "assistant", [{"type": "text", "text": generate_markup()}, call], model=generate_markup()
                ),
                make_claude_record(
                    "user", [{"type": "tool_result", "tool_use_id": f"c{number}", "content": generate_markup()}]
                ),
            ]
        self.append_claude("s", records)
        self.run_cli("backfill")

    def test_markdown_export_escapes_markup(self):
        self.ingest_random_markup()
        fence, prompts = None, 0
        for line in self.run_export("s", "md").split("\n"):
            self.assertNotRegex(line, "[\0\x1b\r]")
            if fence:
                fence = None if line == fence else fence
                self.assertFalse(fence and fence in line)
            elif opening := re.fullmatch("(`{3,})text", line):
                fence = opening[1]
            else:
                prompts += line.startswith("## ")
                self.assertNotIn("<", line)
                self.assertNotRegex(re.sub(r"\\.", "x", line), r"[\[{$~]|```")
        self.assertEqual((fence, prompts), (None, 150))

    def test_html_export_escapes_markup_and_loads_no_resources(self):
        self.ingest_random_markup()
        self.copy_recordings("claude/subagent-2.1.358")
        self.run_cli("backfill")
        self.assertIn("section", PageParser(self.run_export("10f4cac6", "html")).tags)
        text = self.run_export("s", "html")
        page = PageParser(text)
        layout_tags = {
            "html",
            "head",
            "meta",
            "style",
            "title",
            "body",
            "header",
            "h1",
            "dl",
            "div",
            "dt",
            "dd",
            "main",
        }
        step_tags = {"article", "h2", "b", "small", "p", "pre", "code", "details", "summary", "footer"}
        self.assertEqual(page.tags, layout_tags | step_tags)
        self.assertEqual(page.attributes, {"lang", "charset", "http-equiv", "content", "name", "class"})
        self.assertEqual(page.open_tags, [])
        self.assertIn("<script>alert(1)</script>", page.text)
        style = re.search("(?s)<style>(.*?)</style>", text)[1]
        digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        self.assertIn(f"default-src 'none'; style-src 'sha256-{digest}';", text)
        self.assertNotRegex(style, r"url\(|@import")

    def test_markdown_export_preserves_reply_formatting(self):
        text = "Use **this** `make all`:\n\n- one\n\n```sh\nmake <all>\n```\nDone"
        self.append_claude(
            "s", [make_claude_record("user", "How?"), make_claude_record("assistant", [{"type": "text", "text": text}])]
        )
        self.run_cli("backfill")
        markdown = self.run_cli("export", "s").stdout
        self.assertTrue(markdown.startswith("# How?\n"))
        self.assertIn("Use **this** `make all`:\n\n- one\n\n```text\nmake <all>\n```\n\nDone\n", markdown)
        self.assertIn("did you mean 'html'", self.run_cli("export", "s", "--format", "htm", status=1).stderr)
        self.assertIn("unknown session", self.run_cli("export", "t", status=1).stderr)

"""Tests for `search`, `events` and `tail`."""

import json
import re
import shutil
import subprocess

from harness import DATA, read_rows
from read_helpers import ReadCommandTest, format_time, make_row


class SearchTest(ReadCommandTest):
    def search_texts(self, *args):
        return [hit["text"] for hit in json.loads(self.run_cli("search", "--json", *args).stdout)]

    def test_search_matches_literal_unicode_text_case_insensitively(self):
        texts = [
            "git push --force",
            "100% sure",
            "a_b",
            "axb",
            'say "hi"\nnow',
            "C:\\temp",
            "接続プール",
            "ИСПРАВЬ Größe",
        ]
        self.append_to_partition([make_row(text, ts=format_time(i)) for i, text in enumerate(texts)])
        terms = {"--force": 0, "%": 1, "a_b": 2, '"hi"\nN': 4, "\\t": 5, "続": 6, "исправь GRÖ": 7}
        for term, index in terms.items():
            self.assertEqual(self.search_texts("--", term), [texts[index]])
        self.assertEqual(self.search_texts("git", "PUSH"), [texts[0]])
        self.assertEqual(self.search_texts("laptop"), [])
        self.assertEqual(self.search_texts("--regex", r"^A.b$|\d{3}%"), ["axb", "a_b", "100% sure"])

    def test_search_matches_unescaped_command_in_tool_call(self):
        call = json.dumps({"command": 'git commit -m "fix tax"\ndir C:\\Users'})
        self.append_to_partition(
            [make_row(call, event_type="tool_call"), make_row('I ran commit -m "fix tax"', ts=format_time(1))]
        )
        for args in [["C:\\users"], ['tax"\ndir'], ['-m "fix tax"', "--type", "tool_call"]]:
            self.assertEqual(self.search_texts(*args), [call])
        self.assertEqual(self.search_texts("C:\\users", "--type", "user"), [])
        self.assertEqual(json.loads(self.run_cli("search", "--json", "--by-session", "C:\\u").stdout)[0]["hits"], 1)

    def test_phrase_matches_tool_calls_and_replies_with_and_without_index(self):
        calls = [json.dumps({"command": f'git {verb} -m "fix"\nls'}) for verb in ("commit", "tag")]
        self.append_to_partition(
            [make_row(call, event_type="tool_call", ts=format_time(i)) for i, call in enumerate(calls)]
        )
        self.append_to_partition(
            [
                make_row('I ran -m "fix"', event_type="assistant", ts=format_time(2)),
                make_row(calls[0], ts=format_time(3)),
            ]
        )
        for _ in ("scan", "index"):
            for args in [["--", '-m "fix"'], ["--regex", "--", '-M "f.x"']]:
                self.assertEqual(self.search_texts(*args), ['I ran -m "fix"', calls[1], calls[0]])
            self.assertEqual(self.search_texts("--regex", r'tag.*"\sls'), [calls[1]])
            self.run_cli("compact")
        self.assertIn(
            '\x1b[1;31m-m \\"fix\\"\x1b[0m', self.run_in_terminal("search", "--type", "tool_call", '-m "fix"')
        )

    def test_single_dash_flag_is_an_error(self):
        self.append_to_partition([make_row("rm -rf, exit -1")])
        for args in [["search", "-i", "rm"], ["tail", "-f"], ["query", "-c", "SELECT 1"], ["show", "-v"]]:
            self.assertIn(f"unknown option {args[1]} for {args[0]}", self.run_cli(*args, status=1).stderr)
        self.assertIn("did you mean --json", self.run_cli("events", "-json", status=1).stderr)
        for args in [["--", "rm", "-rf"], ["-rf, exit"], ["exit", "-1"]]:
            self.assertEqual(self.search_texts(*args), ["rm -rf, exit -1"])

    def test_type_and_tool_accept_case_insensitive_lists(self):
        self.append_to_partition(
            [make_row("hit user", ts=format_time(0)), make_row("hit reply", event_type="assistant", ts=format_time(1))]
        )
        self.append_to_partition(
            [
                make_row(f"hit {tool}", "s1", "tool_call", format_time(2), tool_name=tool)
                for tool in ("Bash", "Read", "Edit")
            ]
        )
        for _ in ("scan", "index"):
            self.assertEqual(self.search_texts("hit", "--type", "user, Assistant"), ["hit reply", "hit user"])
            self.assertEqual(self.search_texts("hit", "--tool", "bash"), ["hit Bash"])
            self.assertCountEqual(self.search_texts("hit", "--tool", "BASH,read"), ["hit Bash", "hit Read"])
            self.run_cli("compact")
        self.assertIn("did you mean 'assistant'", self.run_cli("events", "--type", "user,asistant").stderr)

    def test_relative_project_is_resolved_as_directory(self):
        shop, link = self.home / "shop", self.home / "link"
        (shop / "src").mkdir(parents=True)
        link.symlink_to(shop)
        projects = {"root": shop, "below": shop / "src", "sibling": f"{shop}.old", "dotted": "/work/a.b"}
        self.append_to_partition(
            [make_row("hit", session, project=str(project)) for session, project in projects.items()]
        )
        for _ in ("scan", "index"):
            for directory, text, expected in [
                (shop, ".", ["root", "below"]),
                (link, ".", ["root", "below"]),
                (shop, "./src", ["below"]),
                (shop / "src", "..", ["root", "below"]),
                (self.home, "shop/", ["root", "below"]),
                (self.scratch, "~/shop", ["root", "below"]),
                (shop, ".old", ["sibling"]),
            ]:
                for command in (["search", "hit"], ["sessions"]):
                    output = self.run_cli(*command, "--json", "--project", text, cwd=directory).stdout
                    self.assertCountEqual(
                        [entry["session_id"] for entry in json.loads(output)], expected, (command, text)
                    )
            self.run_cli("compact")

    def test_listing_warns_when_limit_omits_rows(self):
        self.append_to_partition([make_row("hit", f"s{i}", ts=format_time(i)) for i in range(3)])
        self.append_to_partition(
            [make_row("", "h", "hook_decision", format_time(i), runtime="hooks") for i in range(3)], runtime="hooks"
        )
        for i in range(3):
            self.run_cli("label", "add", f"s{i}", "--aspect", "a", "--value", "v")
        searches = [["search", "hit"], ["search", "hit", "--by-session"], ["events", "--type", "user"]]
        for args in [*searches, ["hooks"], ["label", "list"]]:
            self.assertEqual(self.run_cli(*args, "--limit", "3").stderr, "", args)
            truncated = self.run_cli(*args, "--limit", "2", "--json")
            self.assertEqual(json.loads(truncated.stdout), self.run_json(*args)[:2], args)
            self.assertIn("only the first 2", truncated.stderr, args)

    def test_no_match_message_shows_masked_phrase(self):
        self.append_to_partition([make_row("x")])
        self.assertIn("'-n 5 tax'", self.run_cli("search", "--", "-n", "5", "tax").stderr)
        self.assertIn("'[masked:token:40:", self.run_cli("search", "ghp_" + "Zk8qW3nVt7YbR2mXc9" * 2).stderr)

    def test_invalid_arguments_report_errors(self):
        self.append_to_partition([make_row("x")])
        for args, cause in [
            ([""], "empty"),
            (["--regex", "a("], "missing )"),
            (["x", "--limit", "501"], "from 1 to 500"),
            (["x", "--runtime", "cloude"], "did you mean 'claude'"),
            (["x", "--since", "03/04/2026"], "ambiguous"),
            (["x", "--since", "1d", "--until", "2d"], "later than"),
        ]:
            self.assertIn(cause, self.run_cli("search", *args, status=1).stderr)

    def test_json_output_preserves_key_order_and_adds_context(self):
        self.append_to_partition([make_row("é" * 500 + " NEEDLE end", ts="2026-03-01T23:58:00.250Z", tokens_in=7)])
        [hit] = self.run_json("search", "needle")
        self.assertEqual(list(hit)[:5], ["ts", "runtime", "session_id", "event_type", "text"])
        self.assertEqual((hit["ts"], hit["text"]), ("2026-03-01 23:58:00.25", "é" * 240))
        self.assertTrue(hit["context"].endswith("é NEEDLE end"))
        [event] = self.run_json("events")
        columns = "ts runtime session_id project event_type tool_name model tokens_in tokens_out text"
        self.assertEqual(list(event)[:10], columns.split())
        self.assertEqual((event["tokens_in"], event["tokens_out"]), (7, None))

    def test_missing_lake_returns_empty_array_and_is_not_created(self):
        self.assertEqual(self.run_json("search", "x"), [])
        self.assertEqual(self.run_json("events", "--session", "nobody", "--type", "nothing"), [])
        self.assertFalse(self.lake.exists())

    def test_filters_select_matching_events(self):
        self.env["TZ"] = "PST8PDT,M3.2.0,M11.1.0"
        self.append_to_partition([make_row("hit early", "abc", ts="2026-03-01T07:59:59.999Z", project="/w_rk/Été")])
        self.append_to_partition(
            [make_row("hit late", "abd", "tool_call", "2026-03-02T07:59:59.999Z", tool_name="Bash")]
        )
        self.append_to_partition(
            [make_row("hit codex", "x", ts="2026-03-02T08:00:00.000Z", runtime="codex")], runtime="codex"
        )
        for args, expected in [
            (["--project", "W_RK/éT"], ["hit early"]),
            (["--since", "2026-03-01", "--until", "2026-03-01"], ["hit late"]),
            (["--tool", "Bash"], ["hit late"]),
            (["--type", "user", "--limit", "1"], ["hit codex"]),
            (["--runtime", "claude"], ["hit late", "hit early"]),
            (["--session", "abd"], ["hit late"]),
            (["--session", "x", "--runtime", "claude"], []),
        ]:
            self.assertEqual(self.search_texts("hit", *args), expected, args)
            self.assertEqual([event["text"] for event in self.run_json("events", *args)], expected, args)
        self.assertIn("abd (claude)", self.run_cli("events", "--session", "ab", status=1).stderr)

    def test_by_session_groups_hits(self):
        self.append_to_partition(
            [make_row(f"hit {i}", "abc"[i % 3], ts=format_time(i)) for i in range(8)]
            + [make_row("other", "a", ts=format_time(9))]
        )
        groups = self.run_json("search", "hit", "--by-session", "--limit", "2")
        self.assertEqual(
            [(g["session_id"], g["hits"], g["text"]) for g in groups], [("b", 3, "hit 7"), ("a", 3, "hit 6")]
        )

    def test_malformed_lines_are_skipped_and_ties_keep_file_order(self):
        self.lake = self.scratch / "lake[1]"
        self.env["LAKE_DATA"] = str(self.lake)
        self.append_to_partition([make_row("question"), make_row("answer")])
        self.append_to_partition('\n{"ts":"2026\n[1]\n{}\n\0\0\0\n')
        self.append_to_partition(
            [make_row("offset", ts="2026-02-28T23:30:00.123456-11:00"), make_row("timeless", ts="yesterday")]
        )
        self.append_to_partition(json.dumps(make_row("torn")))
        events = self.run_json("events")
        self.assertEqual([event["text"] for event in events], ["offset", "answer", "question", "timeless"])
        self.assertEqual((events[0]["ts"], events[3]["ts"]), ("2026-03-01 10:30:00.123456", None))

    def test_events_returns_every_row_of_legacy_lake(self):
        shutil.copytree(DATA / "samples/original-lake/.transcript-lake", self.lake)
        self.assertEqual(len(self.run_json("events", "--limit", "500")), len(self.read_events()))

    def test_terminal_output_is_colored_and_fits_width(self):
        self.append_to_partition(
            [make_row("word " * 100 + "\x1b]0;x\x07 NEEDLE " + "word " * 100, "s\x1b[2J", project="/p" * 60)]
        )
        colored = self.run_in_terminal("search", "needle", columns=60)
        self.assertIn("\\x07 \x1b[1;31mNEEDLE\x1b[0m word", colored)
        self.env["NO_COLOR"] = "1"
        for args in [["search", "needle"], ["events"]]:
            plain = self.run_in_terminal(*args, columns=60)
            self.assertLessEqual(max(map(len, plain.splitlines())), 60)
            self.assertIsNone(re.search("[\x1b\x07]", plain + self.run_cli(*args).stdout))


class TailTest(ReadCommandTest):
    def start_tail(self, *args):
        with (self.scratch / "tail.out").open("w") as out:
            return self.start_cli("tail", "--json", *args, stdout=out, stderr=subprocess.DEVNULL)

    def assert_output_texts(self, *texts):
        self.wait_until(lambda: len(read_rows(self.scratch, "tail.out")) >= len(texts))
        self.assertEqual(tuple(event["text"] for event in read_rows(self.scratch, "tail.out")), texts)

    def test_tail_matches_phrase_in_new_tool_calls(self):
        self.append_to_partition([make_row('ran -m "fix"', ts=format_time(0))])
        self.start_tail("--", '-m "fix"')
        self.assert_output_texts('ran -m "fix"')
        call = json.dumps({"command": 'git commit -m "fix"'})
        self.append_to_partition([make_row(call, event_type="tool_call", ts=format_time(1))])
        self.assert_output_texts('ran -m "fix"', call)

    def test_tail_follows_appends_new_files_and_rewrites(self):
        split_line = json.dumps(make_row("torn", ts=format_time(3))) + "\n"
        path = self.append_to_partition(
            [
                make_row("zero", ts=format_time(0)),
                make_row("one", ts=format_time(1)),
                make_row("two", ts=format_time(2)),
            ]
        )
        self.append_to_partition(split_line[:30])
        process = self.start_tail("--limit", "2", "--type", "user")
        self.assert_output_texts("one", "two")
        self.append_to_partition(split_line[30:])
        self.append_to_partition([make_row("unwanted", event_type="assistant", ts=format_time(4))])
        self.assert_output_texts("one", "two", "torn")
        self.append_to_partition(
            [make_row("new", runtime="codex", ts=format_time(5))], runtime="codex", date="2026-03-02"
        )
        self.assert_output_texts("one", "two", "torn", "new")
        rewritten = path.with_suffix(".tmp")
        rewritten.write_text(
            path.read_text().replace("zero", "[masked]") + json.dumps(make_row("last", ts=format_time(6))) + "\n"
        )
        rewritten.replace(path)
        self.assert_output_texts("one", "two", "torn", "new", "last")
        self.stop_process(process)

import subprocess

from read_helpers import ReadCommandTest, format_time, make_row


def make_thread(session, *steps, first_seq=0, **extra):
    """Returns rows for (second, type, text[, extra]) steps, with `seq` starting at `first_seq`."""
    return [
        make_row(text, session, event_type, format_time(second), {"seq": first_seq + i} | extra | dict(*optional_extra))
        for i, (second, event_type, text, *optional_extra) in enumerate(steps)
    ]


def make_inherited_marker(second, parent, **extra):
    return (second, "meta", "", {"kind": "inherited", "parent_session_id": parent} | extra)


class ShowTest(ReadCommandTest):
    def show_texts(self, *args):
        return [event["text"] for event in self.run_json("show", *args)["events"]]

    def test_show_reports_header_counts_and_applies_limit(self):
        self.append_to_partition(
            make_thread("s1", (0, "user", "ask"), (1, "tool_call", "{}"), (2, "assistant", "x" * 999))
        )
        result = self.run_json("show", "s1")
        expected = {"session_id": "s1", "runtime": "claude", "project": "/work/shop", "first_ts": "2026-03-01 10:00:00"}
        expected |= {"last_ts": "2026-03-01 10:00:02", "include": ["user", "assistant"], "matched": 2, "rendered": 2}
        self.assertEqual(list(result.items())[:8], list(expected.items()))
        self.assertEqual(self.show_texts("s1"), ["ask", "x" * 999])
        self.assertEqual(self.show_texts("s1", "--include", "thinking"), [])
        text = self.run_cli("show", "s1", "--include", "all", "--limit", "2").stdout
        self.assertTrue(text.endswith("rendered 2 of 3 matching events\n"))
        self.assertEqual(self.run_cli("show", "s1", "--resume").stdout, "cd /work/shop && claude --resume s1\n")
        self.assertIn("did you mean 'user'", self.run_cli("show", "s1", "--include", "usr", status=1).stderr)

    def test_events_are_ordered_by_sequence_instead_of_timestamp(self):
        self.append_to_partition(make_thread("s1", (5, "user", "c"), (1, "assistant", "d"), first_seq=0), "new")
        self.append_to_partition(make_thread("s1", (0, "user", "e"), first_seq=2), "earlier-name")
        self.append_to_partition(
            [make_row("a", ts=format_time(9)), make_row("b", event_type="assistant", ts=format_time(8))], "original"
        )
        self.assertEqual(self.show_texts("s1"), list("abcde"))

    def test_session_id_is_resolved_by_prefix(self):
        self.append_to_partition([make_row(name, name) for name in ["abc", "abcd", "abxy", "twice"]])
        hooks = [
            make_row("hook", name, "hook_decision", format_time(1), runtime="hooks") for name in ["abxy", "lonely"]
        ]
        self.append_to_partition(hooks, runtime="hooks")
        self.append_to_partition([make_row("in codex", "twice", runtime="codex")], runtime="codex")
        self.assertEqual(self.show_texts("abc"), ["abc"])
        self.assertEqual(self.run_json("show", "abx")["runtime"], "claude")
        self.assertEqual(self.show_texts("abx", "--include", "all"), ["abxy", "hook"])
        self.assertEqual(self.run_json("show", "lon")["runtime"], "hooks")
        self.assertEqual(self.run_cli("show", "ab", status=1).stderr.count("(claude)"), 3)
        self.assertIn("--runtime", self.run_cli("show", "twice", status=1).stderr)
        self.assertEqual(self.show_texts("tw", "--runtime", "codex"), ["in codex"])
        self.assertIn("unknown session 'nobody'", self.run_cli("show", "nobody", status=1).stderr)

    def test_sub_agent_events_are_contiguous_at_their_start_time(self):
        self.append_to_partition(
            make_thread("s1", (0, "user", "ask"), (1, "assistant", "delegating"), (9, "assistant", "done"))
        )
        for agent, start in [("z", 2), ("y", 3)]:
            steps = (start, "assistant", agent + "1"), (start + 4, "assistant", agent + "2")
            self.append_to_partition(make_thread("s1", *steps, agent_id=agent, sidechain=True), agent)
        self.append_to_partition(make_thread("child", (2, "meta", ""), parent_session_id="s1", sidechain=True), "child")
        self.append_to_partition(make_thread("fork", make_inherited_marker(9, "s1")), "fork")
        self.assertEqual(self.show_texts("s1"), ["ask", "delegating", "z1", "z2", "y1", "y2", "done"])
        text = self.run_cli("show", "s1").stdout
        self.assertIn("│ z1\n", text)
        self.assertRegex(text, "sub-agent +child\n")
        self.assertNotIn("fork", text)

    def test_fork_includes_inherited_history(self):
        prompts = [(i, "user", f"a{i}", {"ordinal": 10 * i}) for i in range(4)]
        self.append_to_partition(make_thread("a", *prompts))
        ranges = (
            make_inherited_marker(5, "a", from_seq=0, through_seq=1),
            make_inherited_marker(5, "a", from_seq=1, through_seq=2),
        )
        self.append_to_partition(make_thread("b", *ranges, (6, "user", "b0"), (8, "user", "b1")))
        self.append_to_partition(make_thread("by-time", make_inherited_marker(7, "b"), (9, "user", "own")))
        self.append_to_partition(make_thread("by-count", make_inherited_marker(9, "b", prompts=2), (9, "user", "own")))
        self.append_to_partition(
            make_thread("by-ordinal", make_inherited_marker(9, "a", until_ordinal=10), (9, "user", "own"))
        )
        self.append_to_partition(make_thread("orphan", make_inherited_marker(9, "forgotten"), (9, "user", "own")))
        self.assertEqual(self.show_texts("b"), ["a0", "a1", "a2", "b0", "b1"])
        self.assertEqual(self.show_texts("by-time"), ["a0", "a1", "a2", "b0", "own"])
        self.assertEqual(self.show_texts("by-count"), ["a0", "a1", "own"])
        self.assertEqual(self.show_texts("by-ordinal"), ["a0", "own"])
        self.assertEqual(self.show_texts("orphan"), ["own"])
        sources = [event.get("inherited_from") for event in self.run_json("show", "by-time")["events"]]
        self.assertEqual(sources, ["a", "a", "a", "b", None])

    def test_cyclic_inheritance_terminates(self):
        self.append_to_partition(
            make_thread("p", make_inherited_marker(5, "q"), (1, "user", "p0"), make_inherited_marker(5, "p"))
        )
        self.append_to_partition(make_thread("q", make_inherited_marker(5, "p"), (2, "user", "q0")))
        self.assertEqual(self.show_texts("p"), ["q0", "p0"])

    def test_control_characters_are_escaped(self):
        self.append_to_partition(
            [make_row("a\x1b[2J\x9b\u202e", project="/p\x1b[1m", tool_name="\x1b", extra={"agent_id": "\x1b"})]
        )
        self.assertNotRegex(self.run_cli("show", "s1").stdout, "[\x1b\x9b\u202e]")

    def test_closed_stdout_exits_zero(self):
        self.append_to_partition([make_row("x" * 60_000) for _ in range(20)])
        process = self.start_cli("show", "s1", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual((process.stderr.read(), process.wait()), (b"", 0))

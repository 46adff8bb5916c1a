"""Tests for `transcript` and `diff`."""

import hashlib
import json
import os
import pty
import subprocess
from random import Random

from harness import BINARY, DATA, LakeTest, make_claude_record


def make_call(call_id, name="Bash", **arguments):
    return make_claude_record("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])


def make_result(call_id, text, is_error=False):
    return make_claude_record(
        "user", [{"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}]
    )


def make_reply(text, **fields):
    return make_claude_record("assistant", [{"type": "text", "text": text}], **fields)


def make_sample_session(total="7", reply_text="Done.", cwd="/work/shop"):
    records = [
        make_claude_record("user", "Add them up"),
        make_call("c1", command="sum"),
        make_result("c1", f"tea 3\ntotal {total}"),
        make_reply(reply_text),
    ]
    return [record | {"cwd": cwd} for record in records]


class TranscriptTestCase(LakeTest):
    def ingest_sessions(self, **sessions):
        for name, records in sessions.items():
            self.append_claude(name, records)
        self.run_cli("backfill")

    def get_steps(self, session, *options):
        return [json.loads(line) for line in self.run_cli("transcript", session, *options).stdout.splitlines()][2:-1]

    def get_digest(self, session):
        return self.run_cli("transcript", session, "--digest").stdout.strip()


class OrderTest(TranscriptTestCase):
    def test_results_follow_their_calls_regardless_of_arrival_order(self):
        def make_records(order):
            return [
                *(make_call(name, command=name) for name in "abc"),
                *(make_result(name, name.upper()) for name in order),
            ]

        self.ingest_sessions(one=make_records("abc"), two=make_records("cab"))
        self.assertEqual([step.get("text") for step in self.get_steps("two")], [None, "A", None, "B", None, "C"])
        self.assertEqual(self.get_digest("one"), self.get_digest("two"))
        self.assertEqual(
            self.get_digest("one"), hashlib.sha256(self.run_cli("transcript", "one").stdout.encode()).hexdigest()
        )

    def test_reused_call_id_and_unanswered_call_are_paired_correctly(self):
        self.ingest_sessions(
            s=[
                make_call("x", n=1),
                make_claude_record("user", "Again"),
                make_call("x", n=2),
                make_result("x", "two"),
                make_result("y", "stray"),
            ]
        )
        self.assertEqual(
            [step.get("arguments") or step["text"] for step in self.get_steps("s")],
            [{"n": 1}, "Again", {"n": 2}, "two", "stray"],
        )

    def test_sub_agent_is_placed_between_call_and_result_for_each_runtime(self):
        paths = sorted(DATA.glob("recordings/*/*subagent*"))
        self.assertEqual(len({path.parent for path in paths}), 8)
        for index, path in enumerate(paths):
            with self.subTest(recording=path):
                self.home = self.scratch / str(index)
                self.env["HOME"] = str(self.home)
                self.copy_recordings(path)
                self.run_cli("backfill")
                events = self.read_events(self.home / ".transcript-lake")
                (session,) = {event["session_id"] for event in events if event["event_type"] == "user"}
                steps = self.get_steps(session)
                starts = [step_index for step_index, step in enumerate(steps) if step["type"] == "sub_agent"]
                self.assertEqual(len(starts), 2 if path.parent.name == "claude" else 1)
                for start in starts:
                    end = next(step for step in steps[start:] if "depth" not in step)
                    self.assertRegex(steps[start - 1]["tool"].lower(), "agent|task")
                    self.assertEqual((steps[start - 1]["type"], end["type"]), ("tool_call", "tool_result"))

    def add_agent(self, session, name, records, second):
        records = [
            record | {"sessionId": session, "isSidechain": True, "timestamp": f"2026-03-01T10:00:{second}Z"}
            for record in records
        ]
        self.append_file(f".claude/projects/-work-shop/{session}/subagents/agent-{name}.jsonl", records)

    def test_parallel_and_nested_sub_agents_follow_call_order(self):
        self.add_agent("s", "a1", [make_claude_record("user", "Count"), make_reply("second")], 10)
        self.add_agent(
            "s",
            "a2",
            [
                make_claude_record("user", "Count"),
                make_call("n", "Agent", prompt="Dig"),
                make_result("n", "deep"),
                make_reply("first"),
            ],
            20,
        )
        self.add_agent("s", "a3", [make_claude_record("user", "Dig"), make_reply("deep")], 30)
        self.add_agent("s", "a4", [make_claude_record("user", "Unasked"), make_reply("late")], 40)
        calls = [make_call(name, "Agent", prompt="Count") for name in "xy"]
        self.ingest_sessions(s=[*calls, make_result("y", "second"), make_result("x", "first")])
        replies = [(step["depth"], step["text"]) for step in self.get_steps("s") if step["type"] == "assistant"]
        self.assertEqual(replies, [(2, "deep"), (1, "first"), (1, "second"), (1, "late")])

    def test_interleaved_sub_agents_in_main_file_are_separated(self):
        def make_thread(task):
            first = make_claude_record("user", task, isSidechain=True, parentUuid=None)
            return first, make_reply(task + " done", isSidechain=True, parentUuid=first["uuid"])

        (rows, rows_done), (size, size_done) = make_thread("Rows"), make_thread("Size")
        calls = [make_call(task, "Task", prompt=task) for task in ("Rows", "Size")]
        self.ingest_sessions(
            s=[*calls, size, rows, size_done, rows_done, make_result("Size", "2"), make_result("Rows", "1")]
        )
        self.assertEqual(
            [step["text"] for step in self.get_steps("s") if "text" in step],
            ["Rows", "Rows done", "1", "Size", "Size done", "2"],
        )

    def test_fork_includes_sub_agents_of_inherited_history(self):
        self.add_agent("old", "a1", [make_claude_record("user", "Count"), make_reply("three")], 10)
        self.add_agent("old", "a2", [make_claude_record("user", "Count"), make_reply("four")], 50)
        shared = [make_claude_record("user", "Go"), make_call("x", "Agent", prompt="Count"), make_result("x", "three")]
        self.ingest_sessions(old=[*shared, make_call("y", "Agent", prompt="Count"), make_result("y", "four")])
        self.ingest_sessions(new=[*shared, make_reply("Fine")])
        self.assertEqual(self.get_steps("new")[:-1], self.get_steps("old")[:6])


class TextTest(TranscriptTestCase):
    def test_cwd_is_replaced_in_all_encodings_and_similar_paths_are_preserved(self):
        path_encodings = [
            "/work/a b/x",
            "file:///work/a%20b",
            "%2Fwork%2Fa%20b",
            "cd /work/a\\ b;",
            "/tmp/-work-a-b/1",
            "-I/work/a b",
        ]
        unchanged_texts = [
            "/work/a b2",
            "/mnt/work/a b",
            "/work/a b.old",
            "/tmp/notes.txt",
            "Wall time: 3 seconds\nOutput:",
        ]
        self.ingest_sessions(
            s=[
                make_claude_record("user", text, cwd="/work/a b")
                for text in [*path_encodings, *unchanged_texts, "⟨cwd⟩"]
            ]
        )
        self.assertEqual(
            [step["text"] for step in self.get_steps("s")],
            ["⟨cwd⟩/x", "file://⟨cwd⟩", "⟨cwd⟩", "cd ⟨cwd⟩;", "/tmp/⟨cwd⟩/1", "-I⟨cwd⟩", *unchanged_texts, "⟨⟨cwd⟩"],
        )

    def test_background_process_id_is_normalized_in_all_steps(self):
        started = make_result(
            "toolu_001", "Command running in background with ID: bq7x. Output: /tmp/claude-501/bq7x.output"
        )
        self.ingest_sessions(
            s=[make_call("toolu_001"), started, make_call("toolu_002", "TaskOutput", task_id="bq7x", after="toolu_001")]
        )
        _, output, poll_call = self.get_steps("s")
        self.assertTrue(output["text"].endswith("⟨process-1⟩. Output: /tmp/claude/⟨process-1⟩.output"))
        self.assertEqual(poll_call["arguments"], {"after": "⟨call-1⟩", "task_id": "⟨process-1⟩"})

    def test_client_timing_lines_are_removed_and_tool_output_is_preserved(self):
        tool_output = "Wall time: 9 seconds\nChunk ID: 12\n"
        client_header = (
            "Chunk ID: b9c9d3\nWall time: 0.5 seconds\nProcess running with session ID 62\nOriginal token count: 6\n"
        )
        items = [
            {"type": "function_call", "name": "exec_command", "call_id": "a", "arguments": '{"cmd": "make"}'},
            {"type": "function_call_output", "call_id": "a", "output": f"{client_header}Output:\n{tool_output}"},
            {
                "type": "function_call",
                "name": "write_stdin",
                "call_id": "b",
                "arguments": '{"session_id": 62, "n": 62}',
            },
        ]
        records = [("session_meta", {"id": "s", "cwd": "/w"}), *(("response_item", item) for item in items)]
        lines = [{"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload} for kind, payload in records]
        self.append_file(".codex/sessions/2026/03/01/rollout-s.jsonl", lines)
        self.ingest_sessions()
        _, output, write_call = self.get_steps("s")
        self.assertEqual(output["text"], f"Process running with session ID ⟨process-1⟩\nOutput:\n{tool_output}")
        self.assertEqual(write_call["arguments"], {"n": 62, "session_id": "⟨process-1⟩"})

    def test_digest_detects_difference_beyond_truncation_limit(self):
        self.ingest_sessions(
            **{
                name: [make_call("c"), make_result("c", "word " * 14000 + end)]
                for name, end in zip("abc", "xxy", strict=True)
            }
        )
        self.assertEqual(self.get_digest("a"), self.get_digest("b"))
        self.assertNotEqual(self.get_digest("a"), self.get_digest("c"))

    def test_tool_outcomes_are_classified(self):
        texts = ["no such file", "The user doesn't want to proceed", "[Request interrupted by user for tool use]"]
        self.ingest_sessions(
            s=[record for text in texts for record in (make_call(text), make_result(text, text, True))]
        )
        self.assertEqual(
            [step["outcome"] for step in self.get_steps("s", "--public")[1::2]], ["failed", "denied", "interrupted"]
        )

    def test_public_output_omits_private_data_in_every_format(self):
        token = "ghp_" + "".join(Random(1).choices("abcdefghijkLMNOPQRSTUVW0123456789", k=36))
        prompt_text = (
            f"I am Marisol on {os.uname().nodename}, mail m.q+x@corp.example or j%40corp.example, key {token}\n"
            "see /home/marisol/notes, /Users/tomasz/x, C:\\Users\\ingrid\\y, ssh deploy@10.1.2.3\n"
            "ask oskar, npm i react@18.2"
        )
        records = [
            make_claude_record("user", prompt_text),
            make_claude_record("assistant", [{"type": "thinking", "thinking": "pondering"}]),
            make_call(
                "toolu_91",
                command=prompt_text,
                nested=json.dumps({"to": "\nzed@corp.example"}),
                **{"/home/tomasz/k": 1},
            ),
            make_result("toolu_91", "payroll in /home/oskar"),
            make_claude_record("user", "<bash-stdout>payroll</bash-stdout>"),
            make_claude_record("user", "payroll", isCompactSummary=True),
            {"type": "ai-title", "aiTitle": "payroll"},
        ]
        self.ingest_sessions(**{"run-77001": [record | {"cwd": "/home/marisol/shop"} for record in records]})
        fingerprint = hashlib.sha256(token.encode()).hexdigest()[:8]
        self.assertIn(fingerprint, self.run_cli("transcript", "run-7").stdout)
        private = ["marisol", "tomasz", "ingrid", "oskar", "corp.example", "10.1.2.3", "pondering", "payroll"]
        private += ["toolu_91", "run-77001", "2026-03", "10:00"]
        for command in [["transcript"], *(["export", "--format", name] for name in ("md", "html", "json", "atif"))]:
            with self.subTest(command=command):
                text = self.run_cli(*command, "run-7", "--public").stdout
                for word in [*private, fingerprint, f"on {os.uname().nodename.lower()}".replace("localhost", "?")]:
                    self.assertNotIn(word, text.lower())
                for word in ["react@18.2", "masked:token]", "⟨home⟩/notes", "e-mail addresses"]:
                    self.assertIn(word, text)

    def test_public_output_fully_redacts_addresses_and_home_directories(self):
        cases = {
            "to ann.o'brien@corp.example or 'bo@corp.example'": "to ⟨address⟩ or '⟨address⟩'",
            "宛先、田中@corp.co.jp と bo@例え.jp": "宛先、⟨address⟩ と ⟨address⟩",
            "请看@main.py 发给bo@corp.example吧": "请看@main.py 发给⟨address⟩吧",
            "bo%2540corp.example bo\\u0040corp.example bo&#64;corp.example": "⟨address⟩ ⟨address⟩ ⟨address⟩",
            "C:\\Users\\Jane Roe\\x /mnt/c/Users/Jane Roe/y": "C:⟨home⟩\\x /mnt/c⟨home⟩/y",
            "/Users/Mary Major/x, ls /Users/tomasz src/y": "⟨home⟩/x, ls ⟨home⟩ src/y",
            "/Volumes/big/home/ingrid/x is big, unlike src/home/y": "⟨home⟩/x is big, unlike src/home/y",
            "InGrid ingrid2 ingridLaptop myIngrid Ingridsson": "⟨user⟩ ⟨user⟩2 ⟨user⟩Laptop my⟨user⟩ Ingridsson",
            'to "ann lee"@corp.example, bo@1box, a@2x, co@8f4b7f8': "to ⟨address⟩, ⟨address⟩, a@2x, co@8f4b7f8",
        }
        self.ingest_sessions(one=[make_claude_record("user", prompt_text) for prompt_text in cases])
        entries = map(json.loads, self.run_cli("transcript", "one", "--public").stdout.splitlines())
        self.assertEqual([entry["text"] for entry in entries if "text" in entry], list(cases.values()))


class DiffTest(TranscriptTestCase):
    def setUp(self):
        super().setUp()
        self.ingest_sessions(
            one=make_sample_session(),
            same=make_sample_session(cwd="/srv/b"),
            words=make_sample_session(reply_text="Ready."),
            sums=make_sample_session(total="\x1b8"),
        )
        self.saved_transcript = self.run_cli("transcript", "one").stdout

    def save_transcript(self, text):
        path = self.scratch / "saved.jsonl"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    def test_diff_exit_status_and_output_describe_comparison(self):
        self.assertEqual(
            self.run_cli("diff", "one", "same").stdout, "The recorded behaviour is equal (5 steps, rule 1).\n"
        )
        self.assertIn("calls and outcomes are equal", self.run_cli("diff", "one", "words", "--actions").stdout)
        self.run_cli("diff", "one", "words", status=1)
        text = self.run_cli("diff", "one", "sums", status=1).stdout
        self.assertIn("First divergence at step 4: tool_result Bash ok differs", text)
        self.assertRegex(text, r"\n +- total 7\n +\+ total \\x1b8\n")
        report = self.run_json("diff", "one", "sums", "--actions", status=1)
        self.assertEqual((report["equal"], report["same"], report["changed"]), (False, 1, 1))
        self.assertEqual(report["first_divergence"]["b"]["text"], "tea 3\ntotal \x1b8")

    def test_diff_colors_terminal_output_and_keeps_status_on_closed_pipe(self):
        master_fd, slave_fd = pty.openpty()
        subprocess.run([BINARY, "diff", "one", "words"], env=self.env | {"TERM": "xterm"}, stdout=slave_fd, check=False)
        self.assertIn(b"\x1b[31m", os.read(master_fd, 4096))
        read_end, write_end = os.pipe()
        os.close(read_end)
        self.assertEqual(subprocess.call([BINARY, "diff", "one", "words"], env=self.env, stdout=write_end), 1)
        for descriptor in (master_fd, slave_fd, write_end):
            os.close(descriptor)

    def test_diff_accepts_reformatted_transcript(self):
        lines = self.saved_transcript.splitlines()
        reformatted = "\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines)
        for text in [
            self.saved_transcript,
            "\ufeff" + "\r\n".join(lines),
            "\ufeff\n" + "\n \n".join(lines) + "\n\n",
            reformatted,
        ]:
            self.run_cli("diff", self.save_transcript(text), "same")
            self.run_cli("diff", "words", "-", input=text, status=1)

    def test_diff_converts_session_to_public_view_for_public_transcript(self):
        public = self.save_transcript(self.run_cli("transcript", "one", "--public").stdout)
        self.assertIn("public view only", self.run_cli("diff", public, "sums").stdout)
        self.assertIn(
            "only A is a public", self.run_cli("diff", public, "-", input=self.saved_transcript, status=2).stderr
        )

    def test_invalid_input_reports_errors(self):
        lines = self.saved_transcript.splitlines(keepends=True)
        cases = {
            "is empty": "\n",
            "not a canonical transcript": json.dumps(make_claude_record("user", "Hi")),
            "in UTF-8": self.saved_transcript.encode("utf-16"),
            "no end record": "".join(lines[:-1]),
            "line 4 is not a JSON object": "".join(lines[:3]) + lines[3][:20],
            'line 2 has no "type"': lines[0] + "{}\n",
            "line 8 follows the end record": self.saved_transcript * 2,
            "has no valid rule version": self.saved_transcript.replace('"rule":1', '"rule":"x"'),
            "rule version 9 and B rule version 1": self.saved_transcript.replace('"rule":1', '"rule":9'),
        }
        for cause, text in cases.items():
            self.assertIn(cause, self.run_cli("diff", self.save_transcript(text), "one", status=2).stderr)
        self.assertIn("No such file", self.run_cli("diff", "gone.jsonl", "one", status=2).stderr)
        self.assertIn("unknown session 'nine'", self.run_cli("diff", "one", "nine", status=2).stderr)
        self.assertIn("unknown session 'nine'", self.run_cli("transcript", "nine", status=1).stderr)
        self.run_cli("diff", "one", status=2)

"""Tests for Codex rollout formats that the recordings do not cover."""

import json
import shutil

from harness import LakeTest, make_claude_record

THREAD = "01a2d751-dc8a-7533-917b-03d168903c71"


def make_record(second, kind, **payload):
    return {"timestamp": f"2026-03-01T10:00:{second:02}.000Z", "type": kind, "payload": payload}


def make_event(second, kind, **fields):
    return make_record(second, "event_msg", type=kind, **fields)


def make_message(second, text, role="assistant"):
    return make_record(
        second, "response_item", type="message", role=role, content=[{"type": "output_text", "text": text}]
    )


def make_session_meta(**fields):
    return make_record(0, "session_meta", id=THREAD, cwd="/work/shop", **fields)


def migrate_rollout(lines):
    """Simulates `codex migrate-rollouts` on a rollout that has no turn ids."""
    head, *remaining_lines = lines
    result = [head | {"payload": head["payload"] | {"history_mode": "paginated"}}]
    turn = None
    for number, line in enumerate(remaining_lines):
        payload = line["payload"]
        if payload.get("type") == "user_message":
            if turn:
                result.append(line | {"payload": {"type": "task_complete", "turn_id": turn}})
            turn = f"rollout-{number}"
            result.append(line | {"payload": {"type": "task_started", "turn_id": turn}})
        if line["type"] == "event_msg" and "message" in payload:
            item = {"type": payload["type"].title().replace("_", ""), "content": [{"text": payload["message"]}]}
            payload = {"type": "item_completed", "item": item}
        if line["type"] != "session_meta":
            result.append(line | {"payload": payload})
    return result


class CodexFormatTest(LakeTest):
    def backfill(self, content):
        self.append_file(f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{THREAD}.jsonl", content)
        self.run_cli("backfill")

    def summarize_events(self):
        return sorted((e["extra"]["event_id"], e["text"], e["tokens_in"]) for e in self.read_events())

    def test_migrating_rollouts_without_turn_ids_changes_nothing(self):
        self.copy_recordings("codex/fork-0.93.0")
        self.run_cli("backfill")
        before = self.summarize_events()
        for path in self.home.rglob("rollout-*.jsonl"):
            lines = [json.loads(line) for line in path.read_bytes().splitlines()]
            path.unlink()
            self.append_file(path, migrate_rollout(lines))
        self.run_cli("backfill")
        self.assertEqual(self.summarize_events(), before)
        shutil.rmtree(self.lake)
        self.run_cli("backfill")
        self.assertEqual(self.summarize_events(), before)

    def test_reply_is_a_summary_only_if_compaction_follows(self):
        lines = [make_session_meta(history_mode="paginated")]
        for second, text in ((1, "one"), (2, "two")):
            lines += [make_event(second, "task_started"), make_event(second, "user_message", message="review")]
            lines += [make_message(second, text), make_event(second, "agent_message", message=text)]
        lines += [
            make_message(3, "summary"),
            make_event(4, "token_count"),
            make_record(5, "compacted"),
            make_message(6, "three"),
        ]
        self.backfill(lines)
        actual = [
            (e["ts"][18], e["event_type"], e["text"]) for e in self.read_events() if e["text"] not in ("", "review")
        ]
        self.assertEqual(
            actual,
            [
                ("1", "assistant", "one"),
                ("2", "assistant", "two"),
                ("3", "meta", "summary"),
                ("6", "assistant", "three"),
            ],
        )

    def test_payload_of_truncated_line_is_not_parsed_as_record(self):
        self.backfill([make_session_meta(), make_event(1, "user_message", message="typed")])
        self.backfill(json.dumps(make_message(2, "# AGENTS.md instructions", "user"))[:-1] + "\n")
        self.assertEqual(self.read_texts(), ["typed"])

    def test_all_persisted_record_types_are_recognized(self):
        kinds = ("dynamic_tools_updated", "realtime_item", "retained_context", "security_risk_score")
        events = ("guardian_assessment", "dynamic_tool_call_request", "dynamic_tool_call_response")
        lines = [
            make_session_meta(),
            *(make_record(1, kind) for kind in kinds),
            *(make_event(1, kind) for kind in events),
        ]
        lines += [make_record(1, "response_item", type=kind) for kind in ("context_compaction", "configuration_update")]
        self.backfill([*lines, make_event(2, "user_message", message="see", file_ids=["file-1"])])
        self.assertEqual(self.read_texts(), ["see\n[image]"])
        self.assertNotIn("unknown", (self.lake / "cursors.json").read_text())


def make_id(index):
    """Returns a UUIDv7 whose timestamp increases with `index`."""
    return f"01a2d751-{index:04x}-7533-917b-03d168903c71"


def make_header(index, **fields):
    return make_record(index, "session_meta", id=make_id(index), cwd="/work/shop", **fields)


def make_turn(index, text, turn_id=None):
    usage = {"last_token_usage": {"input_tokens": 100}, "total_token_usage": {"input_tokens": 100 * index}}
    return [
        make_event(index, "task_started", turn_id=turn_id or make_id(index)),
        make_event(index, "user_message", message=text),
        make_event(index, "agent_message", message=f"re {text}"),
        make_message(index, f"re {text}"),
        make_event(index, "token_count", info=usage),
        make_event(index, "task_complete"),
    ]


def make_call(name, output, *events):
    call = make_record(1, "response_item", type="function_call", name=name, call_id="call")
    return [call, *events, make_record(1, "response_item", type="function_call_output", call_id="call", output=output)]


class CodexRolloutTest(LakeTest):
    def write_rollout(self, index, lines):
        return self.append_file(f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{make_id(index)}.jsonl", lines)

    def ingest(self, index, lines):
        self.write_rollout(index, lines)
        self.run_cli("backfill")

    def select_kind(self, kind):
        return [event for event in self.read_events() if event["extra"].get("kind") == kind]

    def make_fork_chain(self):
        first = [make_header(1), *make_turn(2, "one")]
        second = [make_header(3, forked_from_id=make_id(1)), *first, *make_turn(4, "two")]
        third = [make_header(5, forked_from_id=make_id(3)), *second, *make_turn(6, "three")]
        return {1: first, 3: second, 5: third}

    def test_fork_history_is_stored_once_whichever_ancestors_exist(self):
        chain = self.make_fork_chain()
        for order in ([5], [1, 5], [3, 5], [1, 3, 5], [5, 3, 1]):
            with self.subTest(order=order):
                for directory in (self.lake, self.home / ".codex"):
                    shutil.rmtree(directory, ignore_errors=True)
                for index in order:
                    self.ingest(index, chain[index])
                self.assertEqual(sorted(self.read_texts()), ["one", "three", "two"])
                self.assertEqual(sorted(self.read_texts("assistant")), ["re one", "re three", "re two"])
                self.assertEqual(sum(event["tokens_in"] or 0 for event in self.read_events()), 100 * len(order))

    def test_sub_agent_without_parent_keeps_the_copied_prompts(self):
        self.copy_recordings("codex/subagent-fork-0.177.4")
        min(self.home.rglob("rollout-*.jsonl")).unlink()
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["What does tea cost?", "Have an agent measure the price list."])
        self.assertIn("Tea costs 3.", self.read_texts("assistant"))

    def test_summary_that_is_the_first_output_of_a_fork_is_meta(self):
        compaction = [
            make_event(4, "task_started", turn_id=make_id(4)),
            make_message(4, "summary"),
            make_event(4, "token_count"),
            make_record(4, "compacted", message="summary"),
        ]
        parent = self.make_fork_chain()[1]
        self.ingest(3, [make_header(3, forked_from_id=make_id(1)), *parent, *compaction])
        self.ingest(5, [make_header(5, forked_from_id=make_id(1), history_base={}), *compaction])
        self.assertEqual(self.read_texts("assistant"), ["re one"])
        self.assertEqual(len(self.select_kind("compaction")), 2)

    def test_import_is_dropped_only_if_source_session_is_stored(self):
        records = [
            {"source_path": f"/h/.claude/projects/-p/{name}.jsonl", "imported_thread_id": make_id(index)}
            for index, name in ((1, "held"), (3, "absent"))
        ]
        self.append_file(".codex/external_agent_session_imports.json", json.dumps({"records": records}))
        self.append_claude("held", [make_claude_record("user", "held")])
        for index, text in ((1, "held"), (3, "absent"), (5, "unlisted")):
            imported = make_turn(index, text, "external-import-turn-1")
            self.write_rollout(index, [make_header(index), *imported, *make_turn(index + 1, f"after {text}")])
        self.run_cli("backfill")
        prompts = sorted((e["runtime"], e["text"]) for e in self.read_events() if e["event_type"] == "user")
        expected = ["absent", "after absent", "after held", "after unlisted", "unlisted"]
        self.assertEqual(prompts, [("claude", "held"), *(("codex", text) for text in expected)])

    def rename_thread(self, name):
        entry = {"id": make_id(1), "thread_name": name, "updated_at": "2026-03-01T10:01:00Z"}
        self.append_file(".codex/session_index.jsonl", [entry])

    def test_rename_in_the_session_index_is_read_without_a_change_to_the_rollout(self):
        self.ingest(1, self.make_fork_chain()[1])
        for name in ("First", "Second", "First"):
            self.rename_thread(name)
            self.run_cli("backfill")
        stream = self.start_stream()
        self.rename_thread("Live")
        self.wait_until(lambda: len(self.select_kind("title")) == 4)
        self.stop_process(stream)
        self.assertEqual([event["text"] for event in self.select_kind("title")], ["First", "Second", "First", "Live"])
        self.run_cli("verify")

    def test_goal_is_one_prompt_and_context_is_meta(self):
        def make_goal(objective, **fields):
            return make_event(1, "thread_goal_updated", goal={"objective": objective, "createdAt": 1}, **fields)

        context = "# Files mentioned by the user:\n\n## a.py: a.py\n\n## My request for Codex:\n"
        quoted = "Why is\n## My request for Codex:\nin the log?"
        lines = [make_header(1), make_goal("one"), make_event(1, "user_message", message="one"), make_goal("one")]
        lines += [make_goal("set by the model", turnId="turn"), make_goal("two")]
        lines += [make_event(2, "user_message", message=text) for text in (f"{context}three\n", quoted)]
        self.ingest(1, lines)
        self.assertEqual(self.read_texts(), ["/goal one", "/goal two", "three", quoted])
        self.assertIn("a.py", self.select_kind("injected")[0]["text"])

    def test_user_shell_command_is_stored_with_its_output(self):
        result = "<result>\nExit code: 2\nDuration: 0.1 seconds\nOutput:\nno such file\n\n</result>"
        text = f"<user_shell_command>\n<command>\nls x\n</command>\n{result}\n</user_shell_command>"
        self.ingest(1, [make_header(1), make_message(1, text, "user")])
        (command,) = self.select_kind("shell")
        self.assertEqual((command["text"], command["extra"]["is_error"]), ("ls x\nno such file", True))

    def test_error_flags_come_from_the_client_and_not_from_program_output(self):
        def make_item(kind, item_id):
            return make_event(1, "item_completed", item={"type": kind, "id": item_id, "status": "failed"})

        status = "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code"
        cases = [
            (True, make_call("exec_command", f"Command: echo Output: {'x' * 500}\n{status} 1\nOutput:\n")),
            (False, make_call("exec_command", f"Command: echo 'Exit code: 1'\n{status} 0\nOutput:\nExit code: 1")),
            (True, make_call("view_image", "unable to locate image at `a.png`")),
            (True, make_call("spawn_agent", "Full-history forked agents inherit the model")),
            (False, make_call("spawn_agent", '{"nickname": "the agent"}')),
            (False, make_call("lookup", "tests failed twice")),
            (True, make_call("lookup", "{}", make_item("McpToolCall", "call"))),
            (True, make_call("lookup", "{}", make_event(1, "mcp_tool_call_end", call_id="call", result={"Err": "x"}))),
            (True, make_call("exec", "Script completed", make_item("McpToolCall", "nested"))),
            (False, make_call("exec", "Script completed")),
        ]
        self.ingest(1, [make_header(1), *(line for _, lines in cases for line in lines)])
        flags = [e["extra"].get("is_error", False) for e in self.read_events() if e["event_type"] == "tool_result"]
        self.assertEqual(flags, [is_error for is_error, _ in cases])

    def test_script_result_lists_the_files_that_its_patches_changed(self):
        changes = {"/a": {"type": "add"}, "/b": {"type": "update", "move_path": "/c"}, "/d": {"type": "delete"}}
        patch = make_event(1, "patch_apply_end", call_id="nested", success=True, changes=changes)
        self.ingest(1, [make_header(1), *make_call("exec", "Script completed", patch)])
        files = [(file["path"], file["action"]) for file in self.read_events()[-1]["extra"]["files"]]
        self.assertEqual(files, [("/a", "write"), ("/b", "edit"), ("/c", "write"), ("/d", "delete")])

    def test_only_a_turn_with_an_empty_reply_is_marked_completed(self):
        turn = [make_event(1, "task_started"), *make_call("lookup", "ok")]
        self.ingest(1, [make_header(1), *turn, make_event(2, "task_complete")])
        self.ingest(3, [make_header(3), *turn, make_message(2, ""), make_event(2, "task_complete")])
        self.assertEqual([event["session_id"] for event in self.select_kind("completed")], [make_id(3)])

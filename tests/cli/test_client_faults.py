"""Tests for Copilot, Droid, Gemini, Qwen, pi, omp and Kimi records that the recordings do not cover."""

import json
import resource
import unittest

from harness import SANITIZED, make_claude_record
from test_runtimes import (
    START_MS,
    RuntimeTest,
    format_time,
    make_gemini_message,
    make_kimi_loop_event,
    make_kimi_message,
    make_kimi_usage,
    make_pi_entry,
    make_pi_header,
    make_pi_message,
    sha256,
)

ENDING_KINDS = ("user", "assistant", "tool_call", "tool_result", "interrupted", "error", "completed")
PI_NAME = "2026-03-01T10-00-00-000Z_s1.jsonl"
OMP, PI = f".omp/agent/sessions/-app/{PI_NAME}", f".pi/agent/sessions/--app--/{PI_NAME}"
CLAUDE_SESSION = "11111111-1111-4111-8111-111111111111"
CODEX_SESSION = "22222222-2222-4222-8222-222222222222"


class ClientTest(RuntimeTest):
    def get_turn_kinds(self):
        """Returns the kinds of the events that determine a session's `stopped_as`."""
        kinds = (e["extra"]["kind"] if e["event_type"] == "meta" else e["event_type"] for e in self.backfill())
        return [kind for kind in kinds if kind in ENDING_KINDS]

    def get_prompts(self):
        return [e["text"] for e in self.backfill() if e["event_type"] == "user"]

    def get_prompts_by_runtime(self):
        return sorted((e["runtime"], e["text"]) for e in self.backfill() if e["event_type"] == "user")

    def assert_formats_are_known(self):
        self.run_cli("backfill")
        self.assertNotIn("unknown", (self.lake / "cursors.json").read_text())

    def assert_last_title_wins(self, rename):
        for title in ("Fix login bug", "Fix cache bug", "Fix login bug"):
            rename(title)
            self.run_cli("backfill")
            self.assertEqual([session["title"] for session in self.run_json("sessions")], [title])

    def write_codex_session(self, *prompts):
        records = [{"type": "session_meta", "payload": {"id": CODEX_SESSION, "cwd": "/a"}}]
        records += [{"type": "event_msg", "payload": {"type": "user_message", "message": text}} for text in prompts]
        path = f".codex/sessions/2026/03/01/rollout-2026-03-01T09-00-00-{CODEX_SESSION}.jsonl"
        self.write_file(path, [record | {"timestamp": "2026-03-01T09:00:00.000Z"} for record in records])


class CopilotTest(ClientTest):
    def write_session(self, *records):
        start = ("session.start", {"sessionId": "s1", "context": {"cwd": "/a"}})
        numbered = enumerate([start, *records])
        lines = [
            {"type": kind, "data": data, "id": f"e{n}", "timestamp": format_time(n)} for n, (kind, data) in numbered
        ]
        self.write_file(".copilot/session-state/s1/events.jsonl", lines)

    def test_exit_code_in_telemetry_or_status_line_is_error(self):
        results = [
            {"result": {"content": "x"}, "toolTelemetry": {"metrics": {"exit_code": 2}}},
            {"result": {"content": "x\n<shellId: build completed with exit code 10>"}},
            {"result": {"content": "x\n<exited with exit code 1>"}},
            {"result": {"content": "<shellId: 1 completed with exit code 1>\n<shellId: 2 completed with exit code 0>"}},
            {"result": {"content": "<command with shellId: 3 is still running>"}},
        ]
        self.write_session(*(("tool.execution_complete", {"success": True} | result) for result in results))
        flags = [e["extra"].get("is_error", False) for e in self.backfill() if e["event_type"] == "tool_result"]
        self.assertEqual(flags, [True, True, True, False, False])

    def test_user_shell_command_and_output_are_meta(self):
        self.write_session(
            ("tool.user_requested", {"toolCallId": "c", "arguments": {"command": "make"}}),
            ("tool.execution_complete", {"toolCallId": "c", "success": True, "result": {"content": "done"}}),
        )
        self.assertEqual(self.get_turn_kinds(), [])
        self.assertEqual([e["text"] for e in self.select_kind("shell")], ["make", "done"])

    def test_skill_commands_are_prompts_and_wrappers_are_not(self):
        self.write_session(*(("user.message", data) for data in [
            {"content": 'The user explicitly invoked the "/lint" skill. Follow its instructions now.\n\n'
             '<skill-context name="lint">\nBody\n\nARGUMENTS: the cart\n</skill-context>'},
            {"content": "Use the skill tool to invoke the \"docs\" skill, then follow the skill's instructions "
             "to help with: the API"},
            {"content": "Go on", "isAutopilotContinuation": True},
            {"content": "<system_instruction>x</system_instruction>\nAdd tax\n<system_reminder>x</system_reminder>"},
            {"content": "<system-reminder> is what?"},
        ]))  # fmt: skip
        self.assertEqual(
            self.get_prompts(), ["/lint the cart", "/docs the API", "Add tax", "<system-reminder> is what?"]
        )

    def test_task_complete_ends_turn_unless_rejected(self):
        self.write_session(*(("session.task_complete", {"success": success}) for success in (False, True)))
        self.assertEqual(self.get_turn_kinds(), ["completed"])

    def test_compaction_uses_model_that_auto_mode_chose(self):
        self.write_session(
            ("session.model_change", {"newModel": "auto"}),
            ("session.auto_mode_resolved", {"chosenModel": "small"}),
            ("session.compaction_complete", {"compactionTokensUsed": {"inputTokens": 5}}),
        )
        self.assertEqual([e["model"] for e in self.backfill() if e["tokens_in"]], ["small"])

    def test_record_types_of_current_schema_are_known(self):
        types = "instruction.update", "tool_search.activated", "human_response.recorded", "mcp.oauth_recovery_completed"
        self.write_session(*((kind, {}) for kind in types))
        self.assert_formats_are_known()

    def test_latest_title_wins_even_if_same_length_or_repeated(self):
        self.write_session(("user.message", {"content": "Hi"}))
        self.assert_last_title_wins(
            lambda title: self.write_file(".copilot/session-state/s1/workspace.yaml", f"name: {title}")
        )


class DroidTest(ClientTest):
    NAME = ".factory/sessions/-a/s1"

    def write_session(self, *records, **header):
        lines = [record | {"id": f"m{n}", "timestamp": format_time(n)} for n, record in enumerate(records)]
        self.write_file(f"{self.NAME}.jsonl", [{"type": "session_start", "id": "s1", "cwd": "/a"} | header, *lines])

    def make_message(self, role, *texts, **fields):
        content = [{"type": "text", "text": text} for text in texts]
        return {"type": "message", "message": {"role": role, "content": content} | fields}

    def test_placeholder_title_is_ignored(self):
        self.write_session(self.make_message("user", "Add tax"), title="New Session", sessionTitle="New Session")
        self.run_cli("backfill")
        self.assertEqual([session["title"] for session in self.run_json("sessions")], ["Add tax"])

    def test_latest_title_wins_even_if_same_length_or_repeated(self):
        self.assert_last_title_wins(lambda title: self.write_session(self.make_message("user", "Hi"), title=title))

    def test_commands_and_skills_are_prompts_and_notifications_are_not(self):
        skill = "The user has selected the following skill for immediate execution.\n<skill><name>lint</name></skill>"
        self.write_session(
            self.make_message("user", f"<system-notification>\n{skill}\n</system-notification>\n\nthe cart"),
            self.make_message("user", "/ship is running", "<system-notification>Ship it</system-notification>"),
            self.make_message("user", "<system-notification>A task has ended</system-notification>"),
            self.make_message("user", "/srv/app is running twice"),
        )
        self.assertEqual(self.get_prompts(), ["/lint the cart", "/ship", "/srv/app is running twice"])

    def test_turn_outcomes_map_to_end_markers(self):
        prompt = self.make_message("user", "Go")
        cancelled, rate_limited, completed = (
            {"type": "agent_turn_outcome", "reason": reason}
            for reason in ("cancelled", "model_rate_limited", "completed")
        )
        self.write_session(
            prompt, self.make_message("assistant", "Hal"), cancelled,
            prompt, self.make_message("user", "Request interrupted by user"), cancelled,
            prompt, rate_limited,
            prompt, completed,
            prompt, self.make_message("assistant", "Done"), completed,
        )  # fmt: skip
        self.assertEqual(
            " ".join(self.get_turn_kinds()),
            "user assistant interrupted user interrupted user error user completed user assistant",
        )

    def test_sub_agent_usage_has_parent_session_id(self):
        self.write_session(self.make_message("user", "Count"), callingSessionId="s0")
        self.write_file(f"{self.NAME}.settings.json", {"tokenUsage": {"inputTokens": 5}})
        self.backfill()
        self.assertEqual([e["extra"]["parent_session_id"] for e in self.select_kind("settings")], ["s0"])


class GeminiTest(ClientTest):
    NAME = ".gemini/tmp/app/chats/session-1"
    HEADER = {"sessionId": "s1", "startTime": format_time(0)}

    def make_reply(self, second, name, status, **arguments):
        calls = [{"id": "c", "name": name, "status": status, "args": arguments}]
        return make_gemini_message(second, "gemini", "", model="m", toolCalls=calls)

    def test_project_is_resolved_from_path_in_transcript(self):
        digest = sha256("/srv/my app")
        messages = [self.make_reply(1, "read_file", "success", file_path="/srv/my app/src/a.py")]
        self.write_file(f".gemini/tmp/{digest}/chats/session-1.json", self.HEADER | {"messages": messages})
        self.assertEqual({e["project"] for e in self.backfill()}, {"/srv/my app"})

    def test_project_is_resolved_from_trusted_directories(self):
        self.write_file(".gemini/trustedFolders.json", {"/srv/app": "TRUST_FOLDER"})
        self.write_file(
            f"{self.NAME}.jsonl",
            [self.HEADER | {"projectHash": sha256("/srv/app")}, make_gemini_message(1, "user", "Hi")],
        )
        self.assertEqual({e["project"] for e in self.backfill()}, {"/srv/app"})

    def test_unresolved_project_is_ignored_by_digest_in_header(self):
        self.write_file(".config/transcript-lake/config.toml", '[projects]\nignore = ["/srv/nda"]\n')
        for name in ("nda", "app"):
            header = self.HEADER | {"sessionId": name, "projectHash": sha256(f"/srv/{name}")}
            self.write_file(
                f".cache/.gemini/tmp/{name}/chats/session-1.jsonl", [header, make_gemini_message(1, "user", name)]
            )
        self.assertEqual(self.get_prompts(), ["app"])

    def test_client_generated_text_is_not_a_prompt(self):
        files = [{"text": text} for text in ("Read @a.py", "\n--- Content from referenced files ---", "print(1)")]
        texts = "I ran the following shell command:\n```sh\nls\n```", "System: Please continue.", files
        self.write_file(
            f"{self.NAME}.jsonl", [self.HEADER, *(make_gemini_message(n, "user", text) for n, text in enumerate(texts))]
        )
        self.assertEqual(self.get_prompts(), ["Read @a.py"])

    def test_cancellation_and_complete_task_map_to_end_markers(self):
        self.write_file(f"{self.NAME}.jsonl", [
            self.HEADER,
            make_gemini_message(1, "user", "Go"), make_gemini_message(2, "gemini", "Hal", model="m"),
            make_gemini_message(3, "info", "Request cancelled."),
            make_gemini_message(4, "user", "Go"), self.make_reply(5, "edit", "cancelled"),
            make_gemini_message(6, "info", "Request cancelled."),
            make_gemini_message(7, "user", "Go"), self.make_reply(8, "complete_task", "success"),
        ])  # fmt: skip
        self.assertEqual(
            " ".join(self.get_turn_kinds()),
            "user assistant interrupted user tool_call tool_result interrupted user tool_call tool_result completed",
        )

    def test_turn_found_only_in_snapshot_keeps_its_prompt(self):
        first, second = (
            [
                make_gemini_message(n, "user", f"Q{n}"),
                make_gemini_message(n + 1, "gemini", "A", model="m", tokens={"input": 5}),
            ]
            for n in (1, 3)
        )
        renumbered = [first[0] | {"id": "new"}, first[1]]
        self.write_file(f"{self.NAME}.jsonl", [self.HEADER, *first, {"$set": {"messages": renumbered + second}}])
        self.assertEqual(self.get_prompts(), ["Q1", "Q3"])

    def test_last_title_in_log_wins(self):
        self.write_file(f"{self.NAME}.jsonl", [self.HEADER, make_gemini_message(1, "user", "Hi")])
        self.assert_last_title_wins(
            lambda title: self.append_file(f"{self.NAME}.jsonl", [{"$set": {"summary": title}}])
        )

    def test_last_title_in_json_document_wins(self):
        session = self.HEADER | {"messages": [make_gemini_message(1, "user", "Hi")]}
        self.assert_last_title_wins(lambda title: self.write_file(f"{self.NAME}.json", session | {"summary": title}))


class QwenTest(ClientTest):
    def write_session(self, *records, root=".qwen"):
        envelopes = ({"uuid": f"u{n}", "sessionId": "s1", "timestamp": format_time(n), "cwd": "/a"} for n in range(60))
        self.write_file(f"{root}/projects/-a/chats/s1.jsonl", [record | next(envelopes) for record in records])

    def make_message(self, kind, part, **fields):
        return {"type": kind, "message": {"parts": [{"text": part} if isinstance(part, str) else part]}} | fields

    def make_system(self, subtype, **payload):
        return {"type": "system", "subtype": subtype, "systemPayload": payload}

    def make_call(self, status, output=""):
        response = {"name": "run_shell_command", "response": {"output": output}}
        return (
            self.make_message("assistant", {"functionCall": {"name": "run_shell_command"}}),
            self.make_message("tool_result", {"functionResponse": response}, toolCallResult={"status": status}),
        )

    def test_output_directory_is_read_from_settings_with_comments_and_variables(self):
        self.env["STORE"] = "out"
        settings = '// Mine\n{"url": "http://a/*", /* b */ "advanced": {"runtimeOutputDir": "$HOME/${STORE}"}}'
        self.write_file(".qwen/settings.json", settings)
        self.write_session(self.make_message("user", "Hi"), root="out")
        self.assertEqual(self.get_prompts(), ["Hi"])

    def test_commands_sent_to_model_are_prompts_once(self):
        reply = self.make_message("assistant", "Done")
        self.write_session(
            self.make_system("slash_command", rawCommand="/stats"),
            self.make_system("slash_command", rawCommand="/review a", sentToModel=True),
            self.make_message("user", "The whole template"), reply,
            self.make_message("user", "/review b"),
            self.make_system("slash_command", rawCommand="/review b", sentToModel=True), reply,
            self.make_system("slash_command", rawCommand="/goal pass the tests"),
            self.make_system("slash_command", rawCommand="/goal clear"),
            self.make_message("user", "Thanks"),
        )  # fmt: skip
        self.assertEqual(self.get_prompts(), ["/review a", "/review b", "/goal pass the tests", "Thanks"])

    def test_exit_code_in_output_is_error(self):
        self.write_session(*self.make_call("success", "Output: x\nExit Code: 2\nSignal: (none)"))
        self.assertTrue(self.backfill()[-1]["extra"]["is_error"])

    def test_cancellation_and_failure_map_to_end_markers(self):
        prompt = self.make_message("user", "Go")
        failure = self.make_system("ui_telemetry", uiEvent={"event.name": "qwen-code.api_error"})
        cancelled = self.make_system("turn_result", state="cancelled")
        self.write_session(
            prompt, *self.make_call("cancelled"), cancelled,
            prompt, self.make_message("assistant", "Hal"), cancelled,
            prompt, failure,
            prompt, *self.make_call("success"), self.make_system("goal_turn_end"),
            prompt, self.make_message("assistant", "Done"), failure,
        )  # fmt: skip
        self.assertEqual(
            " ".join(self.get_turn_kinds()),
            "user tool_call tool_result interrupted user assistant interrupted user error "
            "user tool_call tool_result completed user assistant",
        )


class PiAndOmpTest(ClientTest):
    USAGE = {"input": 100, "output": 10}
    CALL = {"type": "toolCall", "id": "c", "name": "edit", "arguments": {}}

    def write_import(self, source, session, entries):
        data = {"source": source, "sourceId": session}
        marker = make_pi_entry(30, "custom", customType="foreign_session_import", data=data)
        self.write_file(
            OMP, [make_pi_header(timestamp=format_time(30)), *entries, marker, make_pi_message(31, "user", "To omp")]
        )

    def write_claude_import(self):
        """Writes an omp session imported from Claude Code, and returns the source session's records."""
        prompt = make_claude_record("user", "To Claude")
        usage = {"input_tokens": 100, "output_tokens": 10}
        replies = [
            make_claude_record(
                "assistant", [{"type": "text", "text": text}], usage=usage, message_id="msg_01" + "a" * 22
            )
            for text in "AB"
        ]
        entries = [make_pi_message(0, "user", "To Claude") | {"id": f"claude-{prompt['uuid']}-user-0-1"}]
        for number, reply in enumerate(replies, 2):
            message = reply["message"]
            entry = make_pi_message(0, "assistant", message["content"], usage=self.USAGE, responseId=message["id"])
            entries.append(entry | {"id": f"claude-{reply['uuid']}-message-{number}"})
        self.write_import("claude", CLAUDE_SESSION, entries)
        return [prompt, *replies]

    def write_codex_import(self):
        texts = "<environment_context>x</environment_context>", "One", "Two"
        entries = [make_pi_message(n, "user", text) | {"id": f"codex-{n}"} for n, text in enumerate(texts)]
        self.write_import("codex", CODEX_SESSION, entries)

    def test_claude_import_is_dropped_when_source_session_is_stored(self):
        self.append_claude(CLAUDE_SESSION, self.write_claude_import())
        self.assertEqual(self.get_prompts_by_runtime(), [("claude", "To Claude"), ("omp", "To omp")])
        self.assertEqual((self.select_texts("assistant"), self.sum_tokens()), (["A", "B"], (100, 10)))

    def test_claude_import_is_kept_and_not_duplicated_by_later_source_session(self):
        source_records = self.write_claude_import()
        for _ in range(2):
            self.assertEqual(self.get_prompts_by_runtime(), [("omp", "To Claude"), ("omp", "To omp")])
            self.assertEqual((self.select_texts("assistant"), self.sum_tokens()), (["A", "B"], (100, 10)))
            self.append_claude(CLAUDE_SESSION, source_records)

    def test_codex_import_drops_only_prompts_stored_for_source_session(self):
        self.write_codex_session("One")
        self.write_codex_import()
        self.assertEqual(self.get_prompts_by_runtime(), [("codex", "One"), ("omp", "To omp"), ("omp", "Two")])
        (marker,) = (e["extra"] for e in self.select_kind("inherited"))
        self.assertEqual((marker["parent_runtime"], marker["parent_session_id"]), ("codex", CODEX_SESSION))

    def test_codex_import_is_kept_without_source_session(self):
        self.write_codex_import()
        self.assertEqual(self.get_prompts(), ["One", "Two", "To omp"])

    def test_skills_and_attachments_are_reduced_to_typed_prompts(self):
        skill = {"customType": "skill-prompt", "content": "Body", "attribution": "user", "display": True}
        self.write_file(OMP, [
            make_pi_header(),
            make_pi_message(1, "user", '<skill name="lint" location="/s">\nUse <b>.\n</skill>'),
            make_pi_message(2, "user", '<file name="/a.md">\nText\n</file>\nSummarise'),
            make_pi_message(3, "user", '<file name="/a.md">\nText\n</file>\n'),
            make_pi_entry(4, "custom_message", details={"name": "docs", "args": "the API"}, **skill),
            make_pi_entry(5, "custom_message", details={"name": "docs", "prompt": "Try /skill:docs now"}, **skill),
            make_pi_entry(6, "custom_message", details={"name": "loaded"}, **skill | {"display": False}),
        ])  # fmt: skip
        self.assertEqual(
            self.get_prompts(), ["/skill:lint", "Summarise", "@/a.md", "/skill:docs the API", "Try /skill:docs now"]
        )

    def test_service_tier_comes_from_response_or_else_from_setting(self):
        def make_reply(second, provider, **fields):
            return make_pi_message(second, "assistant", "A", provider=provider, usage=self.USAGE, **fields)

        self.write_file(OMP, [
            make_pi_header(),
            make_reply(1, "openai", serviceTier="ultrafast"),
            make_pi_entry(2, "service_tier_change", serviceTier={"openai": "flex", "anthropic": "priority"}),
            make_reply(3, "openai-codex"),
            make_reply(4, "openai", serviceTier="default"),
            make_reply(5, "anthropic"),
            make_reply(6, "anthropic", disabledFeatures=["priority"]),
            make_reply(7, "proxy"),
            make_pi_entry(8, "sampling_change"),
            make_pi_entry(9, "model_preset"),
        ])  # fmt: skip
        tiers = [e["extra"].get("service_tier", e["extra"].get("speed")) for e in self.backfill() if e["tokens_in"]]
        self.assertEqual(tiers, ["ultrafast", "flex", None, "fast", None, None])
        self.assert_formats_are_known()

    def test_end_marker_follows_results_of_aborted_calls(self):
        self.write_file(OMP, [
            make_pi_header(),
            make_pi_message(1, "assistant", [self.CALL], stopReason="aborted"),
            make_pi_message(2, "toolResult", "Aborted", toolCallId="c", isError=True),
            make_pi_message(3, "assistant", [], stopReason="aborted", errorMessage="__omp.silent_abort__"),
            make_pi_message(4, "assistant", [], stopReason="stop"),
            make_pi_message(5, "toolResult", "Submitted", toolName="yield"),
            make_pi_message(6, "assistant", [self.CALL], stopReason="error"),
        ])  # fmt: skip
        self.assertEqual(
            " ".join(self.get_turn_kinds()),
            "tool_call tool_result interrupted completed tool_result completed tool_call error",
        )

    def test_tool_usage_is_not_counted_twice_when_child_session_exists(self):
        child = self.write_file(
            ".pi/agent/sessions/--app--/child.jsonl",
            [make_pi_header("c"), make_pi_message(9, "assistant", "A", usage=self.USAGE)],
        )
        results = [
            make_pi_message(n, "toolResult", "A", usage=self.USAGE, details={"results": [{"sessionFile": str(path)}]})
            for n, path in enumerate([child, child.with_name("deleted.jsonl")])
        ]
        self.write_file(PI, [make_pi_header(), *results])
        self.backfill()
        self.assertEqual(self.sum_tokens(), (200, 20))

    def test_stream_reads_profile_created_after_it_started(self):
        self.start_stream()
        self.write_file(
            ".omp/profiles/work/agent/history.jsonl", [make_pi_header("log"), make_pi_message(1, "user", "No session")]
        )
        self.write_file(
            f".omp/profiles/work/agent/sessions/-app/{PI_NAME}", [make_pi_header(), make_pi_message(2, "user", "Hi")]
        )
        self.wait_until(lambda: self.select_texts("user"))
        self.assertEqual(self.get_prompts(), ["Hi"])


class KimiTest(ClientTest):
    DIRECTORY = ".kimi-code/sessions/wd_app_1/session_a"
    IMPORTED = (
        "<system>\nImported.\n</system>\n\n<imported_conversation>\n<session_info>\nTurns: 2\n</session_info>\n\n"
        '<turn index="1">\n<user>\nOne\n</user>\n<assistant>\nFirst\n</assistant>\n</turn>\n\n'
        '<turn index="2">\n<user>\nTwo\n</user>\n</turn>\n\n</imported_conversation>\n\n<system>\nEnd.\n</system>'
    )

    def write_session(self, *records, **state):
        self.write_file(f"{self.DIRECTORY}/state.json", {"cwd": "/a"} | state)
        self.write_file(
            f"{self.DIRECTORY}/agents/main/wire.jsonl", [{"type": "metadata", "created_at": START_MS}, *records]
        )

    def write_import(self, *messages, **custom):
        self.write_session(
            *messages, make_kimi_message(5, "user", "To Kimi"), custom={"imported_from": "codex"} | custom
        )

    def test_import_is_dropped_when_source_session_is_stored(self):
        self.write_codex_session("One", "Two")
        self.write_import(make_kimi_message(None, "user", self.IMPORTED), imported_source_id=CODEX_SESSION)
        self.assertEqual(self.get_prompts_by_runtime(), [("codex", "One"), ("codex", "Two"), ("kimi", "To Kimi")])
        self.assertEqual(self.select_texts("assistant"), [])

    def test_import_is_kept_without_source_session(self):
        self.write_import(make_kimi_message(None, "user", self.IMPORTED), imported_source_id=CODEX_SESSION)
        self.assertEqual((self.get_prompts(), self.select_texts("assistant")), (["One", "Two", "To Kimi"], ["First"]))

    def test_import_is_kept_without_source_id(self):
        self.write_import(make_kimi_message(None, "user", "One"), make_kimi_message(None, "assistant", "First"))
        self.assertEqual((self.get_prompts(), self.select_texts("assistant")), (["One", "To Kimi"], ["First"]))

    def test_unfinished_step_uses_model_from_config(self):
        config = '[models."alias"] # mine\nmodel = "real"\n[models.other]\nmodel = "second"\n'
        self.write_file(".kimi-code/config.toml", config)
        self.write_session(make_kimi_loop_event(1, "step.begin"), make_kimi_usage(2))
        self.assertEqual([e["model"] for e in self.backfill() if e["tokens_in"]], ["real"])

    def test_skills_and_plugin_commands_are_prompts(self):
        skill = {"kind": "skill_activation", "skillName": "lint", "skillArgs": "the cart"}
        plugin = {"kind": "plugin_command", "pluginId": "git", "commandName": "ship", "trigger": "user-slash"}
        bundled = make_kimi_message(4, "user", "Body", origin={"kind": "user", "skillActivations": [{}]})
        bundled["message"]["content"].append({"type": "text", "text": "Use it"})
        self.write_session(
            make_kimi_message(1, "user", "Body", origin=skill | {"trigger": "user-slash"}),
            make_kimi_message(2, "user", "Body", origin=skill | {"trigger": "model-tool"}),
            make_kimi_message(3, "user", "Body", origin=plugin),
            bundled,
            {"type": "auto_review.decision"},
        )
        self.assertEqual(self.get_prompts(), ["/skill:lint the cart", "/git:ship", "Use it"])
        self.assert_formats_are_known()

    def test_turn_end_records_map_to_end_markers(self):
        prompt, reply = (
            make_kimi_message(1, "user", "Go"),
            make_kimi_loop_event(1, "content.part", part={"text": "Hal"}),
        )
        cancelled, failed, completed = (
            {"type": "turn.ended", "reason": reason} for reason in ("cancelled", "failed", "completed")
        )
        self.write_session(
            prompt, reply, cancelled,
            prompt, {"type": "turn.cancel"}, cancelled,
            prompt, {"type": "turn.cancel", "target": "queued"}, failed,
            prompt, completed,
            prompt, reply, completed,
        )  # fmt: skip
        self.assertEqual(
            " ".join(self.get_turn_kinds()),
            "user assistant interrupted user interrupted user error user completed user assistant",
        )

    def test_latest_title_wins_even_if_same_length_or_repeated(self):
        self.assert_last_title_wins(lambda title: self.write_session(make_kimi_message(1, "user", "Hi"), title=title))


class ReadFailureTest(ClientTest):
    """Uses cyclic symbolic links, because ELOOP also affects root, which bypasses file modes."""

    def make_cyclic_link(self, relative_path):
        path = self.home / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(path.name)
        return path

    def test_unreadable_source_and_settings_are_reported_and_others_are_ingested(self):
        self.write_file(PI, [make_pi_header(), make_pi_message(1, "user", "Hi")])
        links = [
            self.make_cyclic_link(relative_path)
            for relative_path in (".pi/agent/sessions/--app--/0.jsonl", ".pi/agent/settings.json", ".omp/profiles")
        ]
        errors = self.run_cli("backfill", status=1).stderr
        self.assertEqual(([str(link) in errors for link in links], self.select_texts("user")), ([True] * 3, ["Hi"]))

    def test_source_is_deferred_until_sidecar_is_readable(self):
        self.write_file(
            ".gemini/tmp/app/chats/session-1.jsonl", [{"sessionId": "s1"}, make_gemini_message(1, "user", "Hi")]
        )
        link = self.make_cyclic_link(".gemini/tmp/app/.project_root")
        self.assertIn(str(link), self.run_cli("backfill", status=1).stderr)
        self.assertEqual(self.read_events(), [])
        self.write_file(".gemini/tmp/app/.project_root", "/srv/app")
        self.assertEqual({e["project"] for e in self.backfill()}, {"/srv/app"})

    def test_stream_continues_after_unreadable_source(self):
        self.write_file(PI, [make_pi_header()])
        self.start_stream()
        self.make_cyclic_link(".pi/agent/sessions/--app--/0.jsonl")
        self.append_file(PI, [make_pi_message(1, "user", "Hi")])
        self.wait_until(lambda: self.select_texts("user") == ["Hi"])

    @unittest.skipIf(SANITIZED, "a sanitizer reserves more address space than the limit")
    def test_line_that_exceeds_available_memory_fails_and_is_read_later(self):
        # The padding needs as much parser memory as a long text, but is not masked, which keeps the test fast.
        line = json.dumps(make_pi_message(1, "user", "Long", padding="x" * (96 << 20))) + "\n"
        self.write_file(PI, [make_pi_header()])
        self.append_file(PI, line)
        self.write_file(OMP, [make_pi_header(), make_pi_message(1, "user", "Short")])
        limit = 1_000_000 << 10
        result = self.run_cli(
            "backfill", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        )
        self.assertIn(f"{PI_NAME}: out of memory", result.stderr)
        self.assertEqual(self.select_texts("user"), ["Short"])
        self.assertCountEqual(self.get_prompts(), ["Short", "Long"])

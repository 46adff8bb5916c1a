"""Tests for Claude Code transcript formats that the recordings do not cover."""

import itertools
from collections import Counter

from harness import LakeTest, make_claude_record

SESSION = "11111111-1111-4111-8111-111111111111"
OTHER_SESSION = "22222222-2222-4222-8222-222222222222"
CAVEAT = "<local-command-caveat>Local commands follow.</local-command-caveat>"


def make_usage(tokens_in, tokens_out, **fields):
    return {"input_tokens": tokens_in, "output_tokens": tokens_out} | fields


def make_skill_command(name, arguments):
    tags = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    return f"{tags}\n<command-args>{arguments}</command-args>"


def make_client_command(name, arguments=""):
    tags = f"<command-name>/{name}</command-name>\n<command-message>{name}</command-message>"
    return f"{tags}\n<command-args>{arguments}</command-args>"


def make_result():
    return make_claude_record("user", [{"type": "tool_result", "tool_use_id": "call", "content": "ok"}])


def make_summary(text, leaf):
    return {"type": "summary", "summary": text, "leafUuid": leaf["uuid"]}


class ClaudeTest(LakeTest):
    def ingest(self, records, session=SESSION):
        self.append_claude(session, records)
        self.run_cli("backfill")

    def select_kind(self, kind):
        return [event for event in self.read_events() if event["extra"].get("kind") == kind]

    def sum_tokens_by_model(self):
        totals = Counter()
        for event in self.read_events():
            totals.update({(event["model"], key): event[f"tokens_{key}"] or 0 for key in ("in", "out")})
        return {model: (totals[model, "in"], totals[model, "out"]) for model, _ in +totals}


class PromptTest(ClaudeTest):
    def test_commands_for_the_model_are_prompts_and_client_commands_are_meta(self):
        output = "<local-command-stdout>done</local-command-stdout>"
        self.ingest(
            [
                make_claude_record("user", make_skill_command("review", "the <b> tag")),
                make_claude_record("user", make_skill_command("doctor", "")),
                make_claude_record("user", make_client_command("custom", "name first")),
                make_claude_record("user", make_client_command("model", "opus")),
                make_claude_record("user", CAVEAT, isMeta=True),
                make_claude_record("user", make_client_command("future-command")),
                make_claude_record("user", output),
                make_claude_record("user", "/compact keep the plan"),
                make_claude_record("user", CAVEAT, isMeta=True),
                make_claude_record("user", make_client_command("goal", "tests pass")),
                make_claude_record("user", output),
                make_claude_record("user", make_client_command("goal", "clear")),
                make_claude_record("user", "/usr/bin/env is missing"),
                make_claude_record("user", "/ship now"),
                make_claude_record("user", make_skill_command("ship", "now")),
                make_claude_record("assistant", [{"type": "tool_use", "id": "call", "name": "Skill", "input": {}}]),
                make_result(),
                make_claude_record("user", make_skill_command("pdf", "")),
            ]
        )
        commands = ["/review the <b> tag", "/doctor", "/custom name first", "/goal tests pass"]
        self.assertEqual(self.read_texts(), [*commands, "/usr/bin/env is missing", "/ship now"])
        self.assertEqual(self.select_kind("completed"), [])

    def test_command_is_stored_as_a_prompt_before_the_next_line_is_written(self):
        self.ingest([])
        stream = self.start_stream()
        self.append_claude(SESSION, [make_claude_record("user", make_skill_command("review", "the cart"))])
        self.wait_until(lambda: self.read_texts() == ["/review the cart"])
        self.stop_process(stream)

    def test_only_the_output_of_a_prompt_command_completes_the_turn(self):
        output = "<local-command-stdout>Approved.</local-command-stdout>"
        self.ingest(
            [
                make_claude_record("user", "/audit"),
                make_claude_record("user", make_client_command("exit")),
                make_claude_record("user", output),
            ],
            OTHER_SESSION,
        )
        self.ingest([make_claude_record("user", make_skill_command("audit", "")), make_claude_record("user", output)])
        self.assertEqual([event["session_id"] for event in self.select_kind("completed")], [SESSION])

    def test_context_is_split_from_prompts_and_agent_messages_are_meta(self):
        texts = [
            "<system-reminder>a</system-reminder>\n<system_instruction>b</system_instruction>\n\none",
            'two\n\n<t3_context version="1">c</t3_context>\n\n[Attached image "a.png" is saved at: /a.png]',
            '<teammate-message teammate_id="x">d</teammate-message>\nThis came from a teammate.',
            "Unknown skill: dream",
            "<div>three</div>",
            "four <system-reminder>quoted</system-reminder>",
        ]
        self.ingest([make_claude_record("user", text) for text in texts])
        self.assertEqual(self.read_texts(), ["one", "two", *texts[-2:]])
        self.assertEqual(len(self.select_kind("injected")), 6)


class UsageTest(ClaudeTest):
    def test_reused_message_id_counts_each_response_once_in_forks_and_repeats(self):
        seconds = itertools.count()
        for index, message_id in enumerate(("msg_1", "msg_01" + "a" * 22)):

            def make_reply(tokens_in, tokens_out, message_id=message_id):
                time = f"2026-03-01T10:00:{next(seconds):02}.000Z"
                usage = make_usage(tokens_in, tokens_out)
                return make_claude_record("assistant", "text", time, usage, message_id, model=message_id)

            records = [
                make_claude_record("user", "one"),
                make_reply(100, 1),
                make_result(),
                make_reply(100, 10),
                make_result(),
            ]
            records += [make_reply(200, 5), make_claude_record("user", "two"), make_reply(200, 5)]
            self.ingest([*records, *records[:4]], f"session-{index}")
            self.ingest(records, f"fork-{index}")
            self.assertEqual(self.sum_tokens_by_model()[message_id], (500, 20))

    def test_mid_stream_fallback_counts_each_model_once(self):
        attempts = [
            make_usage(100, 30, type="message", model="a"),
            make_usage(90, 50, type="fallback_message", model="b"),
        ]
        final = make_usage(90, 50, iterations=attempts, inference_geo="us")
        message_id = "msg_01" + "a" * 22
        self.ingest(
            [
                make_claude_record("assistant", "start", usage=make_usage(100, 1), message_id=message_id, model="a"),
                make_claude_record("assistant", "end", usage=final, message_id=message_id, model="b"),
            ]
        )
        self.assertEqual(self.sum_tokens_by_model(), {"a": (100, 30), "b": (90, 50)})
        self.assertEqual(self.select_kind("usage")[0]["extra"]["inference_geo"], "us")

    def test_refusal_before_output_counts_only_in_a_billed_category(self):
        for category in ("bio", "cyber"):
            block = {"type": "fallback", "from": {"model": category}, "trigger": {"category": category}}
            attempts = [
                make_usage(100, 0, type="message", model=category),
                make_usage(90, 5, type="fallback_message", model="b"),
            ]
            self.ingest(
                [make_claude_record("assistant", [block], usage=make_usage(90, 5, iterations=attempts), model="b")]
            )
        self.assertEqual(self.sum_tokens_by_model(), {"bio": (100, 0), "b": (180, 10)})

    def test_one_hour_cache_writes_are_summed_over_iterations(self):
        def make_writes(total, one_hour, **fields):
            split = {"ephemeral_1h_input_tokens": one_hour}
            return make_usage(1, 1, cache_creation_input_tokens=total, cache_creation=split, **fields)

        iterations = [make_writes(30, 30, type="message"), make_writes(12, 12, type="message")]
        self.ingest(
            [
                make_claude_record(
                    "assistant", "text", usage=make_writes(42, 30, iterations=iterations, inference_geo="global")
                )
            ]
        )
        (event,) = self.read_events()
        self.assertEqual(event["extra"]["cache_creation_1h_tokens"], 42)
        self.assertNotIn("inference_geo", event["extra"])

    def test_warmup_agents_are_marked_and_keep_their_tokens(self):
        def make_reply(stop_reason):
            record = make_claude_record(
                "assistant", "Ready.", usage=make_usage(10, 2), parentUuid=None, sessionId=SESSION
            )
            record["message"]["stop_reason"] = stop_reason
            return record

        self.append_claude("agent-a", [make_claude_record("user", "Warmup", sessionId=SESSION), make_reply(None)])
        self.append_claude("agent-b", [make_reply("end_turn")])
        self.append_claude("agent-c", [make_reply(None)])
        self.ingest([make_claude_record("user", "Count rows.", sessionId=SESSION), make_reply("end_turn")], "agent-d")
        flags = {(event["extra"]["agent_id"], event["extra"].get("warmup", False)) for event in self.read_events()}
        self.assertEqual(flags, {("a", True), ("b", True), ("c", False), ("d", False)})
        self.assertEqual(self.sum_tokens_by_model(), {"claude-opus-4-5": (40, 8)})


class SummaryTest(ClaudeTest):
    def list_summaries(self):
        return sorted((event["session_id"], event["text"]) for event in self.select_kind("summary"))

    def test_summary_is_stored_in_the_session_of_its_leaf_and_forgotten_with_it(self):
        first_leaf = make_claude_record("user", "first")
        second_leaf = make_claude_record("user", "second", "2026-03-02T10:00:00.000Z")
        summaries = [make_summary("First", first_leaf), make_summary("Second", second_leaf)]
        self.append_claude(SESSION, [first_leaf])
        self.ingest(
            [*summaries, make_summary("Absent", make_claude_record("user", "absent")), second_leaf], OTHER_SESSION
        )
        self.assertEqual(self.list_summaries(), [(SESSION, "First"), (OTHER_SESSION, "Second")])
        self.run_cli("forget", SESSION, "--apply")
        self.ingest([make_claude_record("user", "third")], OTHER_SESSION)
        self.assertEqual(self.list_summaries(), [(OTHER_SESSION, "Second")])

    def test_summary_only_file_sets_titles_and_creates_no_session(self):
        leaf = make_claude_record("user", "first")
        self.append_claude(SESSION, [leaf])
        self.ingest([make_summary("First", leaf)], OTHER_SESSION)
        self.assertEqual(self.list_summaries(), [(SESSION, "First")])
        self.assertEqual({event["session_id"] for event in self.read_events()}, {SESSION})


class SourceFileTest(ClaudeTest):
    def test_metadata_record_types_are_recognized(self):
        types = ("bridge-session", "session-owner", "fork-context-ref", "frame-link", "continued-in")
        self.ingest([*({"type": name} for name in types), make_claude_record("assistant", [{"type": "fallback"}])])
        self.assertNotIn("unknown", (self.lake / "cursors.json").read_text())

    def test_cowork_transcripts_are_read_without_their_audit_log(self):
        task = ".config/Claude/local-agent-mode-sessions/account/organization/local_1"
        self.append_file(f"{task}/audit.jsonl", [make_claude_record("user", "audit")])
        self.append_file(f"{task}/.claude/projects/-p/{SESSION}.jsonl", [make_claude_record("user", "main")])
        self.append_file(
            f"{task}/.claude/projects/-p/{SESSION}/subagents/agent-a.jsonl", [make_claude_record("user", "task")]
        )
        self.run_cli("backfill")
        self.assertEqual(sorted(event["text"] for event in self.read_events()), ["main", "task"])

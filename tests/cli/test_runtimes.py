"""Tests for the omp, pi, Kimi, Droid, Gemini, Qwen and Copilot adapters. OpenCode is in test_opencode.py."""

import gzip
import hashlib
import json
import shutil
from collections import Counter

from harness import DATA, LakeTest, to_ndjson

START_MS = 1_772_359_200_000  # 2026-03-01T10:00:00Z


def format_time(second):
    return f"2026-03-01T10:00:{second:02}.000Z"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


class RuntimeTest(LakeTest):
    def backfill(self, **options):
        self.run_cli("backfill", **options)
        return self.read_sorted_events()

    def read_sorted_events(self):
        return sorted(
            self.read_events(), key=lambda e: (e["session_id"], e["extra"].get("agent_id", ""), e["extra"]["seq"])
        )

    def write_file(self, relative_path, content):
        """Replaces a file under HOME with text, records or one JSON object."""
        (self.home / relative_path).unlink(missing_ok=True)
        return self.append_file(relative_path, json.dumps(content, indent=2) if isinstance(content, dict) else content)

    def sum_tokens(self):
        return tuple(sum(e[field] or 0 for e in self.read_events()) for field in ("tokens_in", "tokens_out"))

    def select_kind(self, kind):
        return [e for e in self.read_sorted_events() if e["extra"].get("kind") == kind]

    def select_texts(self, event_type):
        return [e["text"] for e in self.read_sorted_events() if e["event_type"] == event_type]

    def reset_home(self):
        shutil.rmtree(self.home)
        self.home.mkdir()


class RecordingTest(RuntimeTest):
    def test_backfill_matches_expected_counts_for_each_recording(self):
        runtimes = ("omp", "pi", "kimi", "droid", "gemini", "qwen", "copilot", "opencode")
        for case in (case for runtime in runtimes for case in sorted((DATA / "recordings" / runtime).iterdir())):
            with self.subTest(f"{case.parent.name}/{case.name}"):
                self.reset_home()
                for state in [*sorted(case.glob("earlier/*")), case / "home"]:
                    shutil.copytree(state, self.home, dirs_exist_ok=True, copy_function=shutil.copyfile)
                    events = self.backfill()
                expected = json.loads((case / "expected.json").read_text())
                calls = Counter(e["tool_name"] for e in events if e["event_type"] == "tool_call")
                self.assertEqual(self.sum_tokens(), (expected["tokens_in"], expected["tokens_out"]))
                self.assertEqual(calls, expected["tool_names"])
                self.assertEqual(Counter(e["tool_name"] for e in events if e["event_type"] == "tool_result"), calls)
                self.assertCountEqual(self.select_texts("user"), expected["user_prompts"])
                self.assertCountEqual(self.select_texts("assistant"), expected["assistant_texts"])
                self.assertEqual({e["project"] for e in events}, {"/home/dev/shop"})
                self.assertTrue(all(e["text"] for e in events if e["event_type"] == "tool_call"))
                self.assertEqual(len(self.select_kind("task")), len(expected["subagent_prompts"]))
                self.assertTrue(all(e["extra"]["sidechain"] for e in self.select_kind("task")))

    def test_fork_inherits_history_from_parent(self):
        runtimes = ("omp", "pi", "kimi", "droid", "qwen", "opencode")
        for name in [f"{runtime}/fork" for runtime in runtimes] + ["opencode/v2-fork"]:
            with self.subTest(name):
                self.reset_home()
                self.copy_recordings(name)
                self.backfill()
                (fork,) = {e["session_id"] for e in self.read_events() if e["text"] == "The coffee costs 4.00 €."}
                (marker,) = self.select_kind("inherited")
                self.assertEqual(marker["session_id"], fork)
                actual_texts = [e["text"] for e in self.run_json("show", fork, "--include", "user")["events"]]
                self.assertEqual(
                    actual_texts, ["What does the tea cost?", "Try another way: what does the coffee cost?"]
                )

    def test_environment_variables_override_source_directories(self):
        for runtime, variable, default_directory, subdirectory in [
            ("omp", "PI_CODING_AGENT_DIR", ".omp/agent", ""),
            ("omp", "PI_CODING_AGENT_SESSION_DIR", ".omp/agent/sessions", ""),
            ("omp", "PI_CONFIG_DIR", ".omp", ""),
            ("omp", "PI_CONFIG_DIR", ".omp", "profiles/work"),
            ("omp", "XDG_DATA_HOME", ".omp/agent", "omp"),
            ("pi", "PI_CODING_AGENT_DIR", ".pi/agent", ""),
            ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--home-dev-shop--", ""),
            ("kimi", "KIMI_CODE_HOME", ".kimi-code", ""),
            ("droid", "FACTORY_HOME_OVERRIDE", ".factory", ".factory"),
            ("gemini", "GEMINI_CLI_HOME", ".gemini", ".gemini"),
            ("qwen", "QWEN_HOME", ".qwen", ""),
            ("qwen", "QWEN_RUNTIME_DIR", ".qwen", ""),
            ("copilot", "COPILOT_HOME", ".copilot", ""),
            ("opencode", "XDG_DATA_HOME", ".local/share", ""),
        ]:
            with self.subTest(f"{runtime} {variable}"):
                self.reset_home()
                shutil.copytree(
                    DATA / "recordings" / runtime / "tools/home" / default_directory, self.home / "moved" / subdirectory
                )
                self.env = {"HOME": str(self.home), variable: str(self.home / "moved")}
                self.assertEqual([e["runtime"] for e in self.backfill() if e["event_type"] == "user"], [runtime])


def make_pi_header(session="s1", **fields):
    return {"type": "session", "version": 3, "id": session, "timestamp": format_time(0), "cwd": "/srv/my-app"} | fields


def make_pi_entry(second, kind="message", **fields):
    return {"type": kind, "id": f"{second:08x}", "parentId": None, "timestamp": format_time(second)} | fields


def make_pi_message(second, role, content, **fields):
    return make_pi_entry(second, message={"role": role, "content": content} | fields)


class PiAndOmpTest(RuntimeTest):
    NAME = "2026-03-01T10-00-00-000Z_s1.jsonl"
    OMP, PI = f".omp/agent/sessions/-app/{NAME}", f".pi/agent/sessions/--app--/{NAME}"

    def test_every_billed_request_counts_once(self):
        usage = {"input": 100, "output": 10, "cacheRead": 900, "cacheWrite": 5}
        fields = {"orchestration": {"input": 1, "cacheRead": 2, "output": 3}}
        self.append_file(self.OMP, [
            make_pi_header(),
            make_pi_message(1, "assistant", [], usage=usage | fields),
            make_pi_entry(2, "model_usage", model="small", usage=usage),
            make_pi_message(3, "toolResult", "done", toolName="task", details={"usage": usage}),
            make_pi_message(4, "toolResult", "done", toolName="ask", usage=usage),
            make_pi_entry(5, "compaction", summary="So far", usage=usage),
        ])  # fmt: skip
        self.backfill()
        self.assertEqual(self.sum_tokens(), (4 * 1005 + 3, 43))

    def test_injected_messages_are_stored_as_meta(self):
        self.append_file(self.PI, [
            make_pi_header(),
            make_pi_message(1, "system", "the whole system prompt"),
            make_pi_message(2, "user", [{"type": "text", "text": "Look"}, {"type": "image", "data": "AAAA"}]),
            make_pi_message(3, "assistant", [], stopReason="error", errorMessage="HTTP 500"),
            make_pi_entry(4, message={"role": "bashExecution", "command": "ls", "output": "a.txt"}),
            make_pi_entry(5, "session_info", name="Named"),
            make_pi_entry(6, "hologram"),
        ])  # fmt: skip
        self.assertEqual(
            [(e["extra"].get("kind", e["event_type"]), e["text"]) for e in self.backfill()],
            [("session", ""), ("message", ""), ("user", "Look\n[image]"), ("error", "HTTP 500")]
            + [("message", "ls\na.txt"), ("title", "Named"), ("unknown", "")],
        )
        self.assertIn("hologram", self.run_cli("doctor", status=None).stdout)

    def test_pruned_rewrite_and_archive_add_no_duplicates(self):
        blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]
        usage = {"input": 7, "output": 3}
        self.append_file(self.OMP, [make_pi_header(), make_pi_message(1, "assistant", blocks, usage=usage)])
        before = self.backfill()
        pruned = to_ndjson([make_pi_header(), make_pi_message(1, "assistant", blocks[1:], usage=usage)])
        self.write_file(self.OMP, pruned)
        self.assertEqual(self.backfill(), before)
        later = to_ndjson([make_pi_message(2, "user", "More")])
        self.append_file(f".omp/agent/archive/sessions/-app/{self.NAME}.gz", gzip.compress((pruned + later).encode()))
        *old, new = self.backfill()
        self.assertEqual((old, new["text"]), (before, "More"))
        self.assertEqual(new["extra"]["source_stem_hash"], sha256(self.NAME.removesuffix(".jsonl")))

    def test_ids_generated_by_client_migration_add_no_duplicates(self):
        entries = [
            {"type": "message", "timestamp": format_time(1), "message": {"role": "user", "content": "Again"}}
        ] * 2
        self.append_file(self.PI, [make_pi_header(version=1), *entries])
        self.backfill()
        migrated = [entry | {"id": f"{n:08x}", "parentId": None} for n, entry in enumerate(entries)]
        self.write_file(self.PI, [make_pi_header(), *migrated, make_pi_message(9, "user", "New")])
        self.backfill()
        self.assertEqual(self.select_texts("user"), ["Again", "Again", "New"])

    def test_files_in_shared_directory_are_attributed_to_correct_runtime(self):
        self.env["PI_CODING_AGENT_SESSION_DIR"] = str(self.home / "both")
        self.append_file("both/a.jsonl", [make_pi_header("a"), make_pi_message(1, "user", "from pi")])
        self.append_file(
            "both/b.jsonl",
            [{"type": "title", "title": ""}, make_pi_header("b"), make_pi_message(1, "user", "from omp")],
        )
        prompts = [(e["runtime"], e["text"]) for e in self.backfill() if e["event_type"] == "user"]
        self.assertEqual(prompts, [("pi", "from pi"), ("omp", "from omp")])

    def test_session_directory_from_pi_settings_is_read(self):
        self.write_file(".pi/agent/settings.json", {"sessionDir": "~/talks"})
        self.append_file(f"talks/{self.NAME}", [make_pi_header(), make_pi_message(1, "user", "Here")])
        self.backfill()
        self.assertEqual(self.select_texts("user"), ["Here"])

    def test_sub_agent_has_parent_id_and_artifacts_are_skipped(self):
        directory = self.OMP.removesuffix(".jsonl")
        self.append_file(f"{directory}/Scout/Deep.jsonl", [make_pi_header("child"), make_pi_message(1, "user", "Go")])
        self.append_file(f"{directory}/local/data.jsonl", [{"type": "row"}])
        header, task = self.backfill()
        self.assertEqual((header["extra"]["parent_session_id"], task["extra"]["kind"]), ("s1", "task"))


def make_kimi_message(offset, role, text, **fields):
    record = {"type": "context.append_message", "message": {"role": role, "content": [{"type": "text", "text": text}]}}
    record["message"] |= fields
    return record if offset is None else record | {"time": START_MS + offset}


def make_kimi_loop_event(offset, kind, **fields):
    return {"type": "context.append_loop_event", "event": {"type": kind} | fields, "time": START_MS + offset}


def make_kimi_usage(offset):
    return {
        "type": "usage.record",
        "model": "alias",
        "usage": {"inputOther": 50, "output": 5},
        "time": START_MS + offset,
    }


class KimiTest(RuntimeTest):
    def write_session(self, name, records, **state):
        directory = f".kimi-code/sessions/wd_app_1/session_{name}"
        if state:
            self.write_file(f"{directory}/state.json", state)
        self.append_file(
            f"{directory}/agents/main/wire.jsonl", [{"type": "metadata", "created_at": START_MS}, *records]
        )
        return directory

    def test_events_have_resolved_model_alias_and_session_hash(self):
        self.copy_recordings("kimi/resume-subagent", "kimi/upgrade")
        events = self.backfill()
        self.assertEqual(
            {e["model"] for e in events if e["event_type"] == "assistant" or e["tokens_in"]}, {"mock-model"}
        )
        self.assertTrue(all(e["extra"]["source_stem_hash"] == sha256(e["session_id"]) for e in events))

    def test_run_killed_in_first_step_is_stored(self):
        call = make_kimi_loop_event(3, "tool.call", toolCallId="c", name="Bash", args={})
        self.write_session("a", [make_kimi_loop_event(1, "step.begin"), make_kimi_usage(2), call], cwd="/srv/my-app")
        self.start_stream()
        self.write_session(
            "b",
            [make_kimi_message(0, "user", "Hi"), make_kimi_loop_event(1, "step.begin"), make_kimi_usage(2), call],
            cwd="/b",
        )
        self.wait_until(lambda: self.select_texts("tool_call"))
        self.backfill()
        self.assertEqual((self.select_texts("tool_call"), self.sum_tokens()), (["{}", "{}"], (100, 10)))

    def test_sessions_with_same_start_time_are_not_detected_as_forks(self):
        for name in "ab":
            self.write_session(name, [make_kimi_message(1, "user", name), make_kimi_usage(2)], cwd="/srv/my-app")
        self.backfill()
        self.assertEqual((self.sum_tokens(), self.select_kind("inherited")), ((100, 10), []))

    def test_migrated_session_retains_all_roles(self):
        calls = [{"id": "c", "function": {"name": "Shell", "arguments": '{"command":"ls"}'}}]
        records = [
            make_kimi_message(None, "user", "List"),
            make_kimi_message(None, "assistant", "Sure", toolCalls=calls),
        ]
        records.append(make_kimi_message(None, "tool", "a.txt", toolCallId="c"))
        self.write_session("a", records, cwd="/a", custom={"imported_from_kimi_cli": True})
        self.assertEqual(
            [(e["event_type"], e["tool_name"]) for e in self.backfill()[1:]],
            [("user", None), ("assistant", None), ("tool_call", "Shell"), ("tool_result", "Shell")],
        )

    def test_project_is_read_from_index_and_rename_is_detected(self):
        self.append_file(".kimi-code/session_index.jsonl", [{"sessionId": "session_a", "workDir": "/srv/my-app"}])
        directory = self.write_session("a", [make_kimi_message(1, "user", "Hi")])
        self.assertEqual({e["project"] for e in self.backfill()}, {"/srv/my-app"})
        self.start_stream()
        self.write_file(f"{directory}/state.json", {"title": "Renamed"})
        self.wait_until(lambda: [e["text"] for e in self.select_kind("title")] == ["Renamed"])


class DroidTest(RuntimeTest):
    NAME = ".factory/sessions/-srv-my-app/s1"
    HEADER = {"type": "session_start", "id": "s1", "title": "First", "cwd": "/srv/my-app"}

    def make_prompt(self, second, *texts):
        message = {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}
        return {"type": "message", "id": f"m{second}", "timestamp": format_time(second), "message": message}

    def test_sample_produces_expected_events(self):
        shutil.copytree(DATA / "samples/droid/sessions", self.home / ".factory/sessions")
        self.lake = self.scratch / "rebuilt"
        summary = json.loads(self.run_cli("rebuild", "--to", self.lake).stdout)["perRuntime"]["droid"]
        self.assertEqual((summary["files"], summary["events"], summary["maskedHits"]), (3, 14, 1))
        self.assertEqual(
            " ".join(e["extra"].get("kind", e["event_type"]) for e in self.read_sorted_events()),
            "session_start user thinking assistant tool_call tool_result todo_state compaction_state block unknown "
            "assistant settings session_start user",
        )
        self.assertEqual([e["project"] for e in self.read_sorted_events()], ["/work/shop"] * 12 + [None] * 2)
        self.assertEqual(self.select_texts("tool_call"), ['{"file_path":"/work/shop/cart.py"}'])
        self.assertEqual(self.sum_tokens(), (1200 + 5000, 340))
        self.assertEqual(len(list(self.lake.glob("events/*/*/*.ndjson"))), 4)

    def test_cumulative_usage_is_stored_as_deltas(self):
        self.start_stream()
        self.append_file(f"{self.NAME}.jsonl", [self.HEADER])
        for second, total in enumerate((100, 900, 12000)):
            self.append_file(f"{self.NAME}.jsonl", [self.make_prompt(second, "More")])
            self.write_file(f"{self.NAME}.settings.json", {"tokenUsage": {"inputTokens": total, "outputTokens": 1}})
            self.wait_until(lambda total=total: self.sum_tokens() == (total, 1))
        deltas = [(e["ts"], e["tokens_in"]) for e in self.select_kind("settings")]
        self.assertEqual(deltas, [(format_time(0), 100), (format_time(1), 800), (format_time(2), 11100)])
        names = {(e["project"], e["extra"]["source_stem_hash"]) for e in self.read_events()}
        self.assertEqual(names, {("/srv/my-app", sha256("s1"))})

    def test_header_rewrite_adds_title_and_reminders_are_not_prompts(self):
        prompt = self.make_prompt(1, "<system-reminder>Rules</system-reminder>", "Hello")
        self.append_file(f"{self.NAME}.jsonl", [self.HEADER, prompt])
        self.backfill()
        self.write_file(f"{self.NAME}.jsonl", [self.HEADER | {"title": "A longer title"}, prompt])
        self.assertEqual([e["text"] for e in self.backfill()], ["First", "Hello", "A longer title"])

    def test_session_with_calling_session_id_is_a_sub_agent(self):
        self.append_file(f"{self.NAME}.jsonl", [self.HEADER | {"callingSessionId": "s0"}, self.make_prompt(1, "Count")])
        self.write_file(f"{self.NAME}.settings.json", {"tokenUsage": {"inputTokens": 5}})
        header, task, settings = (e["extra"] for e in self.backfill())
        self.assertEqual((header["parent_session_id"], task["kind"], settings["sidechain"]), ("s0", "task", True))

    def test_corrupt_sidecar_is_reported_and_transcript_is_ingested(self):
        self.append_file(f"{self.NAME}.jsonl", [self.HEADER, self.make_prompt(1, "Hello")])
        self.write_file(f"{self.NAME}.settings.json", '{"tokenUsage": {')
        self.assertIn("s1.settings.json", self.run_cli("backfill", status=1).stderr)
        self.assertEqual(self.select_texts("user"), ["Hello"])


def make_gemini_message(second, kind, content, **fields):
    return {"id": f"m{second}", "timestamp": format_time(second), "type": kind, "content": content} | fields


class GeminiTest(RuntimeTest):
    NAME = ".gemini/tmp/app/chats/session-1"
    HEADER = {"sessionId": "s1", "startTime": format_time(0)}
    TOKENS = {"input": 100, "cached": 40, "tool": 1, "output": 10, "thoughts": 5}

    def test_tokens_are_counted_at_first_occurrence(self):
        first, second = (
            make_gemini_message(1, "gemini", "One", model="m"),
            make_gemini_message(2, "gemini", "Two", model="m", tokens=self.TOKENS),
        )
        with_tokens = first | {"tokens": self.TOKENS}
        self.append_file(
            f"{self.NAME}.jsonl", [self.HEADER, first, with_tokens, {"$set": {"messages": [with_tokens, second]}}]
        )
        self.backfill()
        self.assertEqual((self.select_texts("assistant"), self.sum_tokens()), (["One", "Two"], (202, 30)))

    def test_stream_ingests_rewritten_json_document(self):
        self.write_file(".gemini/projects.json", {"projects": {"/srv/my-app": "app"}})
        self.start_stream()
        reply = make_gemini_message(1, "gemini", "One", model="m")
        for messages, expected in ([reply], (0, 0)), ([reply | {"tokens": self.TOKENS}], (101, 15)):
            text = json.dumps(self.HEADER | {"messages": messages}, indent=2)
            self.write_file(f"{self.NAME}.json", text[:50])
            self.append_file(f"{self.NAME}.json", text[50:])
            self.wait_until(
                lambda expected=expected: self.select_texts("assistant") == ["One"] and self.sum_tokens() == expected
            )
        self.assertEqual({e["project"] for e in self.read_events()}, {"/srv/my-app"})

    def test_untagged_summary_is_meta_and_prompt_quoting_tag_is_a_prompt(self):
        reopened, touched = {"$set": {"sessionId": "s1"}}, {"$set": {"lastUpdated": format_time(9)}}
        self.append_file(f"{self.NAME}.jsonl", [
            self.HEADER,
            make_gemini_message(1, "user", [{"text": "What is <state_snapshot> for?"}]), touched,
            reopened, make_gemini_message(2, "user", [{"text": "So far"}]),
            make_gemini_message(3, "gemini", [{"text": "Got it."}]),
            make_gemini_message(4, "user", [{"text": "What is <state_snapshot> for?"}]), touched,
            reopened, make_gemini_message(5, "user", [{"text": "<hook_context>x</hook_context>\n\nGo on"}]), touched,
            make_gemini_message(6, "user", [{"text": "the whole file"}], displayContent=[{"text": "@a.txt"}]),
        ])  # fmt: skip
        self.backfill()
        self.assertEqual(self.select_texts("user"), ["What is <state_snapshot> for?", "Go on", "@a.txt"])
        self.assertEqual(
            (self.select_texts("assistant"), [e["text"] for e in self.select_kind("compaction")]), ([], ["So far"])
        )

    def test_doctor_warns_about_session_retention(self):
        self.copy_recordings("gemini/tools")
        self.assertIn("Gemini CLI deletes its transcripts after 30 days", self.run_cli("doctor").stdout)
        self.write_file(".gemini/settings.json", {"general": {"sessionRetention": {"enabled": False}}})
        self.assertNotIn("Gemini CLI deletes", self.run_cli("doctor").stdout)


class QwenTest(RuntimeTest):
    def test_reply_usage_is_counted_when_telemetry_is_missing_or_late(self):
        def make_record(second, kind, **fields):
            return {
                "uuid": f"u{second}",
                "sessionId": "s1",
                "timestamp": format_time(second),
                "type": kind,
                "cwd": "/a",
            } | fields

        def make_reply(second, token_count):
            counts = {"promptTokenCount": token_count, "totalTokenCount": token_count + 1}
            return make_record(second, "assistant", message={"parts": [{"text": "Yes"}]}, usageMetadata=counts)

        def make_telemetry(second, token_count):
            event = {
                "event.name": "qwen-code.api_response",
                "input_token_count": token_count,
                "total_token_count": token_count + 1,
            }
            return make_record(second, "system", subtype="ui_telemetry", systemPayload={"uiEvent": event})

        title = {"subtype": "custom_title", "systemPayload": {"customTitle": "Named"}}
        self.append_file(".qwen/projects/-a/chats/archive/s1.jsonl", [
            make_record(0, "user", provenance="goal_runtime", message={"parts": [{"text": "Go on"}]}, gitBranch="fix"),
            make_telemetry(1, 1), make_reply(2, 1), make_reply(3, 10), make_reply(4, 100), make_telemetry(5, 100),
            make_record(6, "system", **title), make_record(7, "system", **title),
        ])  # fmt: skip
        events = self.backfill()
        self.assertEqual(
            (self.sum_tokens(), self.select_texts("user"), len(self.select_kind("title"))), ((111, 3), [], 1)
        )
        self.assertEqual(events[0]["extra"]["git_branch"], "fix")


class CopilotTest(RuntimeTest):
    def write_session(self, relative_path, *records):
        start = ("session.start", {"sessionId": "s1", "context": {"cwd": "/a", "branch": "fix"}})
        numbered = enumerate([start, *records])
        lines = [
            {"type": kind, "data": data, "id": f"e{n}", "timestamp": format_time(n)} for n, (kind, data) in numbered
        ]
        self.append_file(f".copilot/session-state/{relative_path}", lines)

    def make_run(self, requests=None, input_tokens=0):
        """Returns the records of a run with one reply. If `requests` is None, the shutdown record is omitted."""
        metrics = {
            "m": {"requests": {"count": requests}, "usage": {"inputTokens": float(input_tokens), "outputTokens": 1}}
        }
        ending = [("session.shutdown", {"modelMetrics": metrics})] if requests else []
        return [("session.resume", {}), ("assistant.message", {"content": "Yes"}), *ending]

    def test_per_run_shutdown_usage_is_summed(self):
        self.write_session("s1.jsonl", *self.make_run(1, 100), *self.make_run(1, 300))
        self.backfill()
        self.assertEqual(self.sum_tokens(), (400, 2))

    def test_cumulative_shutdown_usage_is_stored_as_deltas(self):
        self.write_session("s1/events.jsonl", *self.make_run(1, 100), *self.make_run(), *self.make_run(2, 300))
        self.backfill()
        self.assertEqual([e["tokens_in"] for e in self.select_kind("totals")], [100, 200])

    def test_title_and_branch_are_stored(self):
        self.write_session("s1/events.jsonl", ("user.message", {"content": "Rules", "source": "skill-x"}))
        for yaml_value, title in ("'It''s: here'", "It's: here"), ("|-\n  Two\n  lines", "Two lines"):
            self.write_file(
                ".copilot/session-state/s1/workspace.yaml", f"id: s1\nname: {yaml_value}\nuser_named: true\n"
            )
            self.backfill()
            (session,) = self.run_json("sessions")
            self.assertEqual((session["title"], session["git_branch"], session["user_msgs"]), (title, "fix", 0))

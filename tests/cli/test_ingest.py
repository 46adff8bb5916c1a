"""Tests for `backfill` and `rebuild`: the storage format, and the handling of modified sources."""

import gzip
import hashlib
import json
import os
import shutil
import stat
import subprocess
from collections import Counter

from harness import BINARY, DATA, LakeTest, make_claude_record, make_memory_limit_options, to_ndjson

SESSION = "11111111-1111-4111-8111-111111111111"
TOKEN = "sk-" + "Zq8Lw3Xv7Kp2Rt9Bn4Mc6Hd1Fy"
FIELDS = "ts runtime machine session_id project event_type text tool_name model tokens_in tokens_out extra"


def make_prompts(*texts):
    return [make_claude_record("user", text) for text in texts]


def concatenate_files(root):
    return b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())


class RecordingTest(LakeTest):
    def test_backfill_matches_expected_counts_for_each_recording(self):
        cases = [*(DATA / "recordings/claude").iterdir(), *(DATA / "recordings/codex").iterdir()]
        self.assertGreater(len(cases), 60)
        for case in cases:
            with self.subTest(case.name):
                self.check_recording(case, json.loads((case / "expected.json").read_text()))

    def check_recording(self, case, expected):
        shutil.rmtree(self.home)
        self.env = {"HOME": str(self.home)}
        self.env |= {
            name: str(self.home / relative_path) for name, relative_path in expected.get("env_under_home", {}).items()
        }
        self.lake = self.scratch / case.parent.name / case.name
        shutil.copytree(case / "home", self.home)
        self.run_cli("rebuild", "--to", self.lake)
        events = self.read_events()
        for key in ("tokens_in", "tokens_out"):
            self.assertEqual(sum(event[key] or 0 for event in events), expected[key] or 0)
        for kind, key in (("user", "user_prompts"), ("assistant", "assistant_texts")):
            actual_texts = [text.replace("[image]", "").strip() for text in self.read_texts(kind)]
            self.assertCountEqual(actual_texts, [text.strip() for text in expected[key]])
        calls = Counter(event["tool_name"] for event in events if event["event_type"] == "tool_call")
        self.assertEqual(calls, expected["tool_names"])
        self.assertEqual(len(self.read_oko_rows()), len(events))
        cursors = json.loads((self.lake / "cursors.json").read_text())
        self.assertEqual([c for c in cursors.values() if "unknown" in c or "malformed" in c], [])


class StorageFormatTest(LakeTest):
    def test_rows_partitions_and_oko_files_match_documented_format(self):
        source = self.append_claude(SESSION, make_prompts("héllo"))
        summary = self.run_json("backfill")
        self.assertEqual(summary["perRuntime"]["claude"]["events"], 1)
        name = hashlib.sha256(str(source).encode()).hexdigest()[:12]
        line = (self.lake / f"events/runtime=claude/date=2026-03-01/part-{name}.ndjson").read_text()
        event = json.loads(line)
        self.assertEqual(line, json.dumps(event, ensure_ascii=False, separators=(",", ":")) + "\n")
        self.assertEqual(list(event), FIELDS.split())
        self.assertEqual(
            [*event["extra"].items()][-1], ("source_stem_hash", hashlib.sha256(SESSION.encode()).hexdigest())
        )

        oko_name = hashlib.sha256(f"claude\n{SESSION}".encode()).hexdigest()
        row = json.loads((self.lake / f"exports/oko/runtime=claude/{oko_name}.jsonl").read_text())
        parts = [
            event[key] or "" for key in ("runtime", "session_id", "ts", "event_type", "text", "tool_name", "model")
        ]
        identity = "".join(f"{part}\n" for part in [*parts, json.dumps(event["extra"], separators=(",", ":"))])
        del event["machine"]
        self.assertEqual(
            row, {"lake_schema": "oko-import-v1", "uuid": hashlib.sha256(identity.encode()).hexdigest()[:32]} | event
        )

    def test_lake_has_owner_only_permissions_and_sources_are_unmodified(self):
        source = self.append_claude(SESSION, make_prompts("one"))
        before = source.stat()
        self.lake.mkdir(mode=0o755)
        self.run_cli("backfill", umask=0o022)
        for path in [self.lake, *self.lake.rglob("*")]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o700 if path.is_dir() else 0o600, path)
        self.assertEqual(source.stat().st_ctime_ns, before.st_ctime_ns)

    def test_secret_is_masked_in_every_field(self):
        call = {"type": "tool_use", "id": TOKEN, "name": TOKEN, "input": {"content": f"# env\n{TOKEN}"}}
        usage = {"input_tokens": 1, "output_tokens": 2}
        record = make_claude_record("assistant", [call], usage=usage, message_id=TOKEN, model=TOKEN, gitBranch=TOKEN)
        self.append_claude("named", [record | {"cwd": f"/srv/{TOKEN}", "sessionId": TOKEN}, {"type": TOKEN}])
        self.run_cli("backfill")
        self.assertNotIn(TOKEN[3:].encode(), concatenate_files(self.lake))
        (event,) = self.read_events()
        marker = f"[masked:token:29:{hashlib.sha256(TOKEN.encode()).hexdigest()[:8]}]"
        self.assertEqual(json.loads(event["text"]), {"content": f"# env\n{marker}"})
        self.assertEqual({event["session_id"], event["tool_name"], event["model"]}, {marker})
        self.assertEqual(event["tokens_out"], 2)

    def test_text_is_masked_before_truncation_to_64_kib(self):
        self.append_claude(SESSION, make_prompts("茶" * 70000, "word " * 13103 + TOKEN))
        self.run_cli("backfill")
        cjk, boundary_event = self.read_events()
        self.assertEqual(cjk["text"], "茶" * 21845)
        self.assertEqual(cjk["extra"]["cut_digest"], hashlib.sha256(("茶" * 48155).encode()).hexdigest())
        self.assertEqual(boundary_event["text"], "word " * 13103)

    def test_timestamps_are_converted_to_utc_and_leading_summary_is_stored(self):
        summary = {"type": "summary", "summary": "A title"}
        self.append_claude(
            SESSION,
            [
                summary,
                make_claude_record("user", "a", ts="2026-03-01T23:30:00-05:00"),
                make_claude_record("user", "b", ts="yesterday"),
            ],
        )
        undated = self.append_claude("undated", [make_claude_record("user", "c", ts="yesterday")])
        os.utime(undated, (1_800_000_000, 1_800_000_000))
        self.run_cli("backfill")
        utc_time = "2026-03-02T04:30:00.000Z"
        self.assertEqual(
            {e["text"]: e["ts"] for e in self.read_events()},
            {"A title": utc_time, "a": utc_time, "b": utc_time, "c": "2027-01-15T08:00:00.000Z"},
        )
        self.assertEqual({e["project"] for e in self.read_events()}, {"/work/shop"})

    def test_identical_messages_are_stored_as_two_events(self):
        record = {key: value for key, value in make_claude_record("user", "again").items() if key != "uuid"}
        self.append_claude(SESSION, [record, record])
        self.run_cli("backfill")
        self.assertEqual(len({row["uuid"] for row in self.read_oko_rows()}), 2)

    def test_records_without_newline_separator_are_both_stored(self):
        self.append_claude(SESSION, to_ndjson(make_prompts("one")).rstrip() + to_ndjson(make_prompts("two")))
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["one", "two"])

    def test_copied_prompt_without_uuid_is_stored_once(self):
        queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "queued"}}
        shared = [*make_prompts("one"), queued, queued]
        self.append_claude("original", shared)
        self.append_claude("fork", shared + make_prompts("two"))
        self.run_cli("backfill")
        self.assertCountEqual(self.read_texts(), ["one", "queued", "queued", "two"])

    def test_non_utf8_file_name_produces_valid_lake(self):
        try:
            self.append_claude(os.fsdecode(b"caf\xe9"), make_prompts("one"))
        except OSError:
            self.skipTest("this file system takes only UTF-8")
        for _ in range(2):
            self.run_cli("backfill")
            self.assertEqual([event["session_id"] for event in self.read_events()], ["caf\ufffd"])
            self.assertEqual(len(json.loads((self.lake / "cursors.json").read_text())), 1)

    def test_response_is_counted_once_with_maximum_output_tokens(self):
        def make_response(output_tokens, **fields):
            usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output_tokens} | fields
            return make_claude_record("assistant", "part", usage=usage, message_id="msg_1")

        advisor = {"type": "advisor_message", "model": "advisor", "input_tokens": 7, "output_tokens": 3}
        self.append_claude(
            SESSION,
            [make_response(5), make_response(20, iterations=[advisor]), make_response(20, iterations=[advisor])],
        )
        self.append_claude("copy", [make_response(12)])
        self.run_cli("backfill")
        totals = Counter()
        for event in self.read_events():
            totals.update({(event["model"], key): event[key] or 0 for key in ("tokens_in", "tokens_out")})
        opus = "claude-opus-4-5"
        self.assertEqual(
            totals,
            {
                (opus, "tokens_in"): 100,
                (opus, "tokens_out"): 20,
                ("advisor", "tokens_in"): 7,
                ("advisor", "tokens_out"): 3,
            },
        )

    def test_injected_text_is_excluded_from_prompts(self):
        blocks = [
            {"type": "text", "text": "<system-reminder>x</system-reminder>"},
            {"type": "text", "text": "look"},
            {"type": "image"},
        ]
        self.append_claude(
            SESSION,
            [
                *make_prompts("<ide_selection>a</ide_selection>\nfix it", blocks, "<command-name>/cost</command-name>"),
                make_claude_record("user", "caveat", isMeta=True),
            ],
        )
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["fix it", "look\n[image]"])


class MalformedSourceTest(LakeTest):
    def test_bom_crlf_and_blank_lines_do_not_affect_events(self):
        canonical_text = to_ndjson(make_prompts("one", "two"))
        variants = [
            "\ufeff" + canonical_text,
            canonical_text.replace("\n", "\r\n"),
            "\n" + canonical_text.replace("\n", "\n \n"),
            canonical_text.rstrip(),
        ]
        for number, text in enumerate(variants):
            self.append_claude(SESSION, text).replace(self.home / ".claude/projects/-work-shop/s.jsonl")
            self.lake = self.scratch / str(number)
            self.assertEqual(self.run_cli("rebuild", "--to", self.lake).stderr, "")
            self.assertEqual(self.read_texts(), ["one", "two"])

    def test_malformed_lines_are_counted_and_adjacent_lines_are_stored(self):
        truncated_line = to_ndjson(make_prompts("lost in a crash"))[:90]
        concatenated_line = to_ndjson(make_prompts('glued {"}\\'))
        self.append_claude(
            SESSION,
            to_ndjson(make_prompts("half \ud83d"))
            + "[1]\n"
            + truncated_line
            + concatenated_line
            + "[" * 5000
            + "\n"
            + '{"type":"hologram"}\n',
        )
        self.assertIn("3 malformed", self.run_cli("backfill").stderr)
        self.assertEqual(self.read_texts(), ["half \ufffd", 'glued {"}\\'])
        formats = next(check for check in self.run_json("doctor")["checks"] if check["name"] == "source-formats")
        self.assertEqual(formats["status"], "warning")
        self.assertRegex(formats["detail"], f"3 malformed.*{SESSION}.*claude hologram \\(1\\)")

    def test_oversized_line_is_skipped_in_bounded_memory(self):
        source = self.append_claude(SESSION, to_ndjson(make_prompts("before", "long " * 300_000)) + '{"huge":"')
        os.truncate(source, 300 << 20)
        self.append_claude(SESSION, '"}\n' + to_ndjson(make_prompts("after")))
        result = self.run_cli("rebuild", "--to", self.scratch / "new", **make_memory_limit_options(200))
        self.assertIn("1 line of over 256 MiB", result.stderr)
        self.assertEqual(
            [(e["text"][:6], e["extra"]["source_line"]) for e in self.read_events(self.scratch / "new")],
            [("before", 1), ("long l", 2), ("after", 4)],
        )

    def test_unreadable_source_is_reported_and_others_are_ingested(self):
        self.append_file(".codex/sessions/2026/03/01/rollout-bad.jsonl.zst", gzip.compress(b"not zstd"))
        self.append_claude(SESSION, make_prompts("fine"))
        result = self.run_cli("backfill", "--json", status=1)
        self.assertIn("cannot decompress", result.stderr)
        self.assertEqual((json.loads(result.stdout)["failures"], self.read_texts()), (1, ["fine"]))
        self.assertRegex(self.run_cli("doctor", status=1).stdout, "ERROR source-integrity: .*rollout-bad")


class SourceChangeTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.initial_records = make_prompts("one", "two")
        self.source = self.append_claude(SESSION, self.initial_records)
        self.run_cli("backfill")

    def assert_stored(self, *texts):
        self.run_cli("backfill")
        self.assertCountEqual(self.read_texts(), texts)
        self.assertEqual([row["text"] for row in self.read_oko_rows()], list(texts))

    def test_touched_source_adds_no_events(self):
        self.source.touch()
        self.assert_stored("one", "two")

    def test_source_replaced_by_longer_file_adds_only_new_events(self):
        self.source.write_text(to_ndjson(make_prompts("a new head " * 50)[:1] + self.initial_records))
        self.assert_stored("one", "two", "a new head " * 50)

    def test_truncated_then_appended_source_adds_only_new_events(self):
        self.source.write_text(to_ndjson(self.initial_records[:1]))
        self.assert_stored("one", "two")
        self.append_claude(SESSION, make_prompts("three", "four"))
        self.assert_stored("one", "two", "three", "four")

    def test_events_are_retained_after_source_is_moved_and_deleted(self):
        moved = self.source.parent.rename(self.source.parent.with_name("-renamed"))
        self.append_file(moved / self.source.name, make_prompts("three"))
        self.assert_stored("one", "two", "three")
        shutil.rmtree(moved)
        self.assert_stored("one", "two", "three")

    def test_partial_last_row_is_truncated_before_next_append(self):
        self.append_file(next(self.lake.glob("events/*/*/*")), '{"ts":"2026-')
        self.append_file(next(self.lake.glob("exports/oko/*/*")), '{"lake_sch')
        self.append_claude(SESSION, make_prompts("three"))
        self.assert_stored("one", "two", "three")

    def test_oko_file_is_fully_regenerated_after_clean(self):
        self.run_cli("clean", "--apply")
        self.append_claude(SESSION, make_prompts("three"))
        self.assert_stored("one", "two", "three")

    def test_retries_after_export_failure_store_no_duplicates(self):
        shutil.rmtree(self.lake / "exports")
        (self.lake / "exports").write_text("in the way")
        self.append_claude(SESSION, make_prompts("three"))
        for _ in range(3):
            self.assertIn("exports", self.run_cli("backfill", status=1).stderr)
        (self.lake / "exports").unlink()
        self.assert_stored("one", "two", "three")

    def test_corrupt_or_missing_cursors_are_fatal(self):
        cursors = self.lake / "cursors.json"
        for text in ("{", json.dumps({str(self.source): 5}), json.dumps({str(self.source): {"size": "x"}}), None):
            cursors.write_text(text) if text else cursors.unlink()
            for command in ("stream", "backfill"):
                self.assertRegex(self.run_cli(command, status=1).stderr, "error: .*cursors.json.*rebuild --to")
            self.assertFalse(self.run_json("doctor", status=1)["healthy"])
            self.assertEqual(self.run_json("status", status=1)["cursors"]["state"], "invalid")
        self.assertEqual(self.read_texts(), ["one", "two"])

    def test_show_includes_history_stored_under_earlier_copy(self):
        self.append_claude("original", self.initial_records)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["one", "two"])
        self.assertEqual([event["text"] for event in self.run_json("show", "original")["events"]], ["one", "two"])

    def test_rebuild_rejects_current_lake_and_non_empty_directory(self):
        self.assertIn("outside the current lake", self.run_cli("rebuild", "--to", self.lake, status=1).stderr)
        self.assertIn("not empty", self.run_cli("rebuild", "--to", self.home, status=1).stderr)
        self.assertIn(
            "did you mean 'claude'",
            self.run_cli("rebuild", "--to", self.scratch / "n", "--source", "cluade", status=1).stderr,
        )

    def test_rebuild_oko_repairs_corrupt_files_prunes_extra_files_and_skips_valid_ones(self):
        self.copy_recordings("claude/subagent-2.1.358", "claude/tools-1.0.96")
        self.run_cli("backfill")
        files = {path: path.read_bytes() for path in sorted(self.lake.glob("exports/oko/*/*"))}
        corrupt_path, intact_path, *_ = files
        corrupt_path.write_bytes(files[corrupt_path].replace(b"claude", b"cloudy"))
        self.append_file(corrupt_path.with_name("stray.jsonl"), "{}\n")
        before = intact_path.stat().st_mtime_ns
        summary = self.run_json("rebuild-oko")
        self.assertEqual([summary[key] for key in ("written", "unchanged", "pruned")], [1, len(files) - 1, 1])
        self.assertEqual({path: path.read_bytes() for path in self.lake.glob("exports/oko/*/*")}, files)
        self.assertEqual(intact_path.stat().st_mtime_ns, before)
        self.append_file(next(self.lake.glob("events/*/*/*")), "garbage\n")
        self.assertEqual(self.run_json("rebuild-oko", status=1)["malformed"], 1)


class CommandLineTest(LakeTest):
    def test_invalid_arguments_report_errors(self):
        for args, message in (
            (["serach", "x"], "did you mean 'search'"),
            (["events", "--limt", "3"], "did you mean --limit"),
            (["events", "--limit", "0"], "from 1 to 500"),
            (["events", "--json", "--json"], "twice"),
            (["show"], "show needs"),
            (["paths", "extra"], "unexpected argument"),
            (["--data-dir"], "needs a value"),
        ):
            self.assertRegex(self.run_cli(*args, status=1).stderr, f"(?m)^error: .*{message}")

    def test_help_and_version_are_printed(self):
        self.assertRegex(self.run_cli("-V").stdout, r"^\d+\.\d+\.\d+\n$")
        self.assertEqual(self.run_cli().stdout, self.run_cli("help").stdout)
        self.assertIn("--to DIR", self.run_cli("rebuild", "--to", "x", "-h").stdout)

    def test_data_dir_flag_overrides_variable_and_status_commands_create_no_files(self):
        self.env["LAKE_DATA"] = str(self.scratch / "variable")
        self.assertEqual(self.run_json("paths")["dataDir"], self.env["LAKE_DATA"])
        self.assertEqual(
            self.run_json("paths", "--data-dir", self.scratch / "flag")["dataDir"], str(self.scratch / "flag")
        )
        self.assertEqual(self.run_json("status")["cursors"]["state"], "absent")
        self.assertTrue(self.run_json("doctor")["healthy"])
        self.assertEqual(list(self.scratch.rglob("*")), [self.home])

    def test_sources_counts_files_and_doctor_warns_of_retention(self):
        self.append_claude(SESSION, make_prompts("one"))
        rows = {row["runtime"]: (row["available"], row["files"]) for row in self.run_json("sources")}
        self.assertEqual((rows["claude"], rows["codex"]), ((True, 1), (False, 0)))
        self.assertIn("after 30 days", self.run_cli("doctor").stdout)
        self.append_file(".claude/settings.json", '{"cleanupPeriodDays": 99999}')
        self.assertIn("OK retention", self.run_cli("doctor").stdout)

    def test_unwritable_stdout_exits_with_failure(self):
        with open(os.devnull) as read_only:
            result = subprocess.run(
                [BINARY, "paths"], env=self.env, stdout=read_only, stderr=subprocess.PIPE, text=True
            )
        self.assertEqual((result.returncode, result.stderr[:19]), (1, "error: cannot write"))


class EventIdLeakTest(LakeTest):
    def test_event_ids_do_not_depend_on_masked_password(self):
        """Sources that differ only in a masked password must produce the same event ids."""
        for case in sorted(DATA.glob("recordings/*/tools*")):
            if list(case.glob("home/.local")):
                continue  # A database cannot be edited as text.
            event_ids = []
            for password in ("Tiger42!", "Zebra17!"):
                shutil.rmtree(self.home)
                shutil.copytree(case / "home", self.home)
                for path in [path for path in self.home.rglob("*.json*") if path.is_file()]:
                    path.write_bytes(path.read_bytes().replace(b" the ", f" password={password} ".encode()))
                self.run_cli("rebuild", "--to", self.home / "lake")
                event_ids.append(sorted(event["extra"]["event_id"] for event in self.read_events(self.home / "lake")))
            self.assertEqual(event_ids[0], event_ids[1], case)

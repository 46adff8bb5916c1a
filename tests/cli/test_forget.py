"""Tests for `forget`, `remask` and `secrets`."""

import fcntl
import hashlib
import json
import shutil
import subprocess

from harness import make_claude_record
from maintenance_helpers import (
    LEGACY_CLAUDE_SESSION,
    LEGACY_DROID_SESSION,
    READY_DIRECTORY,
    MaintenanceTest,
    make_turn,
    sum_tokens,
)
from test_hooks import make_decision, make_segment

SECRET = "plum harbour lantern"
TOKEN = "demo-notarealtoken0123456789abcd"


class ForgetTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        self.history = make_turn("zebra plans")
        self.append_claude("doomed", self.history)
        self.append_claude("kept", make_turn("shopping", 9))
        self.run_cli("backfill")

    def test_forget_without_apply_modifies_nothing(self):
        before = self.read_files()
        preview = self.run_json("forget", "doo")
        self.assertEqual((preview["applied"], preview["events"]), (False, 2))
        self.assertIn("--apply", self.run_cli("forget", "doo").stdout)
        self.assertEqual(self.read_files(), before)

    def test_forget_removes_all_copies_and_retains_other_sessions(self):
        self.append_file(".claude/projects/-work-shop/doomed/subagents/agent-a.jsonl", make_turn("zebra errand"))
        hooks = [make_decision("gate", session_id="doomed", reason="zebra"), make_decision("lint", session_id="kept")]
        self.append_file(f"{READY_DIRECTORY}/segment-1.jsonl", make_segment("1", hooks))
        self.append_file(f"{READY_DIRECTORY}/segment-2.jsonl", make_segment("2", hooks[:1]))
        self.run_cli("backfill")
        for session in ["doomed", "kept"]:
            self.run_cli("label", "add", session, "--aspect", "a", "--value", session.replace("doomed", "zebra"))
        self.append_file(self.lake / "staging/oko-export/left", "zebra")
        retained_events = [event for event in self.read_events() if event["session_id"] == "kept"]

        self.assertEqual(self.run_json("forget", "doomed", "--apply")["events"], 6)
        self.assert_not_stored("zebra")
        self.assertFalse((self.lake / "parquet").exists() or (self.lake / "index").exists())
        self.assertEqual([label["value"] for label in self.run_json("label", "list")], ["kept"])
        record = json.loads((self.lake / "ledger.ndjson").read_text().splitlines()[-1])
        self.assertEqual((record["change"], record["events"], len(record["partitions"])), ("forget", 6, 4))
        self.assertEqual(self.run_json("backfill")["perRuntime"]["claude"]["files"], 0)
        self.assertEqual(self.read_events(), retained_events)
        self.assertEqual(self.assert_verify_passes()["forgotten"], 6)
        self.assertEqual(self.read_events(self.rebuild_lake()), retained_events)
        self.assertIn("already", self.run_cli("forget", "doomed", "--apply").stdout)

    def test_forget_reports_sessions_whose_tool_results_quote_target(self):
        def record_tool_output(session, *args):
            output = self.run_cli(*args, "--json").stdout
            self.append_claude(session, [make_claude_record("user", [{"type": "tool_result", "content": output}])])

        record_tool_output("curious", "search", "zebra")
        record_tool_output("innocent", "search", "shopping")
        self.run_cli("backfill")
        stderr_text = self.run_cli("forget", "doomed").stderr
        self.assertIn("curious has read these events", stderr_text)
        self.assertNotIn("innocent", stderr_text)

    def test_forget_rejects_unknown_session_after_completing_pending_rewrite(self):
        self.append_file(self.lake / "staging/rewrite/committed", "{}")
        self.assertIn("interrupted", self.run_cli("forget", "domed", "--apply", status=1).stderr)
        self.assertIn("zebra plans", self.read_texts())

    def test_forget_waits_for_running_publish(self):
        staged_file = self.append_file(self.lake / "staging/publish/0.parquet", "zebra")
        with (self.lake / "locks/publish").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            forget = self.start_cli("forget", "doomed", "--apply", stdout=subprocess.DEVNULL)
            self.wait_until(lambda: not (self.lake / "parquet").exists())
            with self.assertRaises(subprocess.TimeoutExpired):
                forget.wait(0.3)
            self.assertTrue(staged_file.exists())
        self.assertEqual(forget.wait(30), 0)
        self.assert_not_stored("zebra")

    def test_tombstone_survives_appends_moves_forks_and_catalog_loss(self):
        self.run_cli("forget", "doomed", "--apply")
        later_turn = make_turn("zebra again", 1)
        source = self.append_claude("doomed", later_turn)
        self.run_cli("backfill")
        self.append_file(".claude/projects/-moved/doomed.jsonl", source.read_text())
        source.unlink()
        self.run_cli("backfill")
        shutil.rmtree(self.home / ".claude/projects/-moved")
        shutil.rmtree(self.lake / "catalog")
        self.append_claude("fork", self.history + later_turn + make_turn("own words", 2))
        self.run_cli("backfill")
        for lake in [self.lake, self.rebuild_lake()]:
            self.assert_not_stored("zebra", lake)
            self.assertEqual(sum_tokens(self.read_events(lake)), [200, 10])
            self.assert_verify_passes(lake)

    def test_rebuild_applies_tombstone_when_fork_is_read_first(self):
        self.run_cli("forget", "doomed", "--apply")
        later_turn = make_turn("zebra again", 1)
        (self.home / ".claude/projects/-work-shop/doomed.jsonl").unlink()
        self.append_claude(
            "a-fork", [{"type": "mode", "timestamp": "2026-01-01T00:00:00Z"}, *self.history, *later_turn]
        )
        self.append_claude("doomed", self.history + later_turn)
        self.assert_not_stored("zebra", self.rebuild_lake())

    def test_forgetting_fork_retains_parent(self):
        self.append_claude("fork", self.history + make_turn("okapi", 2))
        self.run_cli("backfill")
        self.assertIn("is retained", self.run_cli("forget", "fork", "--apply").stderr)
        self.assertEqual(self.read_events(self.rebuild_lake()), self.read_events())
        self.assertCountEqual(self.read_texts(), ["zebra plans", "shopping"])

    def test_forget_project_covers_subdirectories_and_later_sessions_but_not_siblings(self):
        for session, directory in [("a", "/nda"), ("b", "/nda/sub"), ("c", "/nda-free")]:
            self.append_claude(session, make_turn(f"in {directory}!", cwd=directory))
        self.run_cli("backfill")
        self.assertEqual(self.run_json("forget", "--project", "/nda/", "--apply")["events"], 4)
        self.append_claude("d", make_turn("later", cwd="/nda/new"))
        self.run_cli("backfill")
        self.assertEqual({event["project"] for event in self.read_events()}, {"/work/shop", "/nda-free"})
        self.assertEqual(self.read_events(self.rebuild_lake()), self.read_events())
        self.assert_not_stored("/nda/sub")

    def test_forget_includes_sub_agent_sessions(self):
        self.copy_recordings("codex/subagent-0.177.4")
        parent, child = sorted(self.home.glob(".codex/sessions/*/*/*/*"))
        self.run_cli("backfill")
        self.assertEqual(len(self.run_json("forget", parent.stem[-36:])["sessions"]), 2)
        shutil.rmtree(self.lake)
        child_content = child.read_bytes()
        child.unlink()
        self.run_cli("backfill")
        self.run_cli("forget", parent.stem[-36:], "--apply")
        child.write_bytes(child_content)
        self.run_cli("backfill")
        self.assertEqual({event["runtime"] for event in self.read_events()}, {"claude"})

    def test_forget_works_while_stream_is_running(self):
        stream = self.start_stream()
        self.run_cli("forget", "doomed", "--apply")
        self.append_claude("doomed", make_turn("zebra again", 1))
        self.append_claude("kept", make_turn("more", 10))
        self.wait_until(lambda: "more" in self.read_texts())
        self.stop_process(stream)
        self.assert_not_stored("zebra")
        self.assert_verify_passes()

    def test_invalid_arguments_report_errors(self):
        for args, message in [
            (["nobody"], "unknown session"),
            ([], "exactly one of SESSION and --project"),
            (["kept", "--project", "/work"], "exactly one of SESSION and --project"),
            (["--project", "/elsewhere"], "no session started in /elsewhere"),
        ]:
            self.assertIn(message, self.run_cli("forget", *args, "--apply", status=1).stderr)


class RemaskTest(MaintenanceTest):
    def test_remask_masks_secret_in_every_field_and_is_idempotent(self):
        call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": f"echo {SECRET}"}}
        records = [
            *make_turn(f"{TOKEN} and {SECRET}", gitBranch=SECRET),
            make_claude_record("assistant", [call]),
            {"type": SECRET},
        ]
        self.append_claude("s", records)
        self.append_claude("other", make_turn("fine"))
        self.append_file(
            f"{READY_DIRECTORY}/segment-1.jsonl", make_segment("1", [make_decision("gate", payload={SECRET: [SECRET]})])
        )
        self.run_cli("backfill")
        self.run_cli("label", "add", "s", "--aspect", "a", "--value", "v", "--note", SECRET)
        self.run_cli("label", "add", "s", "--aspect", "b", "--value", TOKEN)
        old_digest = hashlib.sha256(next(self.lake.glob("events/*/*/segment-*")).read_bytes()).hexdigest()
        self.assertEqual(self.run_json("remask")["events"], 0)
        self.configure_secrets(SECRET)
        before = self.read_files()
        self.assertEqual(self.run_json("remask")["events"], 4)
        self.assertEqual(self.read_files(), before)
        self.assertEqual(self.run_json("verify", status=1)["differences"][0]["kind"], "unmasked")

        self.assertEqual(self.run_json("remask", "--apply")["labels"], 1)
        self.assert_not_stored(SECRET)
        self.assert_not_stored(old_digest)
        self.assertIn(TOKEN, (self.lake / "labels/labels.ndjson").read_text())
        rebuilt = self.rebuild_lake()
        self.assertEqual(
            (self.read_events(), self.read_oko_rows()), (self.read_events(rebuilt), self.read_oko_rows(rebuilt))
        )
        self.assert_verify_passes()
        after = {path: content for path, content in self.read_files().items() if path.parent.name != "locks"}
        self.assertEqual(self.run_json("remask", "--apply")["events"], 0)
        self.assertLessEqual(after.items(), self.read_files().items())

    def test_remask_handles_secret_at_or_beyond_truncation_limit(self):
        padding = "word " * 13105
        texts = [padding + SECRET + padding, padding * 2 + SECRET, padding * 2]
        self.append_claude("s", [make_claude_record("user", text) for text in texts])
        self.run_cli("backfill")
        self.assertTrue(self.read_texts()[0].endswith("plum harbou"))
        *sensitive_digests, safe_digest = [event["extra"]["cut_digest"] for event in self.read_events()]
        self.configure_secrets(SECRET)
        self.assertEqual(self.run_json("remask", "--apply")["events"], 2)
        for text in ["plum", *sensitive_digests]:
            self.assert_not_stored(text)
        self.assertEqual(self.read_events()[2]["extra"]["cut_digest"], safe_digest)
        self.assertEqual(self.run_json("remask")["events"], 0)
        self.assert_verify_passes()

    def test_remask_of_session_id_renames_oko_file_without_duplicates(self):
        self.append_claude("my-hidden-name", make_turn("one"))
        self.run_cli("backfill")
        self.configure_secrets("hidden-name")
        self.assertNotIn("hidden-name", self.run_cli("remask", "--apply").stdout)
        self.append_claude("my-hidden-name", make_turn("two", 1))
        self.run_cli("backfill")
        self.assertEqual([row["extra"]["seq"] for row in self.read_oko_rows()], [0, 1, 2, 3])
        self.assertEqual([path.name for path, text in self.read_files().items() if b"hidden" in text], ["cursors.json"])


class LegacyLakeTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        self.copy_legacy_lake()

    def test_forgotten_legacy_rows_are_excluded_from_forks_and_rebuilds(self):
        sessions = {event["session_id"] for event in self.read_events()}
        for session in [LEGACY_CLAUDE_SESSION, LEGACY_DROID_SESSION]:
            self.run_cli("forget", session, "--apply")
        retained_events = self.read_events()
        self.assertEqual(
            {event["session_id"] for event in retained_events}, sessions - {LEGACY_CLAUDE_SESSION, LEGACY_DROID_SESSION}
        )
        source = next(self.home.glob(".claude/projects/*/*"))
        source.rename(source.with_stem("f3178576-0000-4000-8000-000000000000"))
        rebuilt = self.rebuild_lake()
        self.run_cli("backfill")
        self.assertEqual(self.read_events(), retained_events)
        self.assertNotIn("claude", {event["runtime"] for event in self.read_events(rebuilt)})
        self.assertNotIn(LEGACY_DROID_SESSION, {event["session_id"] for event in self.read_events(rebuilt)})
        self.assertNotIn(LEGACY_DROID_SESSION, (self.lake / "ledger.ndjson").read_text())
        self.assert_verify_passes()

    def test_forget_reports_legacy_copy_in_fork(self):
        partition = next(self.lake.glob("events/runtime=claude/*/*"))
        partition.with_stem("part-fork").write_text(partition.read_text().replace(LEGACY_CLAUDE_SESSION, "fork"))
        self.assertIn("fork has its own copy", self.run_cli("forget", LEGACY_CLAUDE_SESSION).stderr)

    def test_remask_updates_legacy_rows_and_deletes_legacy_parquet(self):
        self.configure_secrets("second refusal", "What does tea cost")
        count = len(self.read_events(self.rebuild_lake()))
        self.assertGreater(self.run_json("remask", "--apply")["events"], 1)
        self.assertEqual(list(self.lake.rglob("*.parquet")), [])
        self.run_cli("backfill")
        self.assertEqual(len(self.read_events()), count)
        self.assert_not_stored("second refusal")
        self.assert_not_stored("What does tea cost")

    def test_secrets_lists_legacy_markers(self):
        self.assertIn(("token", "40eca02f"), [(row["kind"], row["fingerprint"]) for row in self.run_json("secrets")])


class SecretsTest(MaintenanceTest):
    def test_secrets_lists_each_value_with_its_sessions(self):
        self.append_claude(
            "a", [make_claude_record("user", f"API_KEY={TOKEN}\nDB_PASSWORD=hunter2222\nFTP_PASSWORD=letmein99")]
        )
        self.append_claude("b", [make_claude_record("user", TOKEN, "2026-03-05T00:00:00Z", cwd="/other")])
        self.run_cli("backfill")
        token, *low_entropy_secrets = self.run_json("secrets")
        self.assertEqual(token["fingerprint"], hashlib.sha256(TOKEN.encode()).hexdigest()[:8])
        actual = [token[key] for key in ["name", "first_seen", "last_seen", "session_ids"]]
        self.assertEqual(actual, ["API_KEY", "2026-03-01 10:00:00", "2026-03-05 00:00:00", ["a", "b"]])
        self.assertEqual([row["name"] for row in low_entropy_secrets], ["DB_PASSWORD", "FTP_PASSWORD"])
        for args in [["--project", "other"], ["--since", "2026-03-03"]]:
            self.assertEqual([row["session_ids"] for row in self.run_json("secrets", *args)], [["b"]])
        self.assertEqual(len(self.run_cli("secrets", "--limit", "1").stdout.splitlines()), 2)

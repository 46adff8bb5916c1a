"""A sub-agent belongs to its parent's project: for `cost`, `projects.ignore` and `forget --project`."""

import hashlib
import json
import shutil

from harness import make_claude_record
from maintenance_helpers import MaintenanceTest

MAIN = "11111111-1111-4111-8111-111111111111"
THREADS = [f"01a2d751-000{number}-7000-8000-00000000000{number}" for number in range(3)]


class ProjectTest(MaintenanceTest):
    def ignore_projects(self, *directories):
        path = self.home / ".config/transcript-lake/config.toml"
        path.unlink(missing_ok=True)
        self.append_file(path, f"[projects]\nignore = {json.dumps([str(directory) for directory in directories])}\n")

    def write_claude_main(self, cwd, session=MAIN):
        directory = str(cwd).replace("/", "-")
        return self.append_file(
            f".claude/projects/{directory}/{session}.jsonl", [make_claude_record("user", "main", cwd=str(cwd))]
        )

    def write_claude_agent(self, main_path, cwd="/tmp/build"):
        record = make_claude_record("assistant", "agent", "2026-03-01T11:00:00Z", cwd=cwd, isSidechain=True)
        self.append_file(main_path.with_suffix("") / "subagents/agent-a1.jsonl", [record])

    def write_codex(self, depth, cwd):
        header = {"id": THREADS[depth], "cwd": cwd}
        if depth > 0:
            header["source"] = {"subagent": {"thread_spawn": {"parent_thread_id": THREADS[depth - 1]}}}
        payloads = [("session_meta", header), ("event_msg", {"type": "user_message", "message": f"depth {depth}"})]
        records = [{"timestamp": f"2026-03-01T10:0{depth}:00Z", "type": t, "payload": p} for t, p in payloads]
        self.append_file(f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{THREADS[depth]}.jsonl", records)

    def write_gemini(self, directory):
        digest = hashlib.sha256(str(directory).encode()).hexdigest()
        message = {"id": digest, "type": "user", "timestamp": "2026-03-01T10:00:01Z", "content": "gemini"}
        chat = {"sessionId": digest[:8], "projectHash": digest, "messages": [message]}
        self.append_file(f".gemini/tmp/{digest}/chats/session-1.json", json.dumps(chat))
        return digest

    def test_sub_agents_at_any_depth_get_the_parents_project(self):
        self.write_claude_agent(self.write_claude_main("/srv/shop"))
        self.write_codex(0, "/srv/shop")
        self.run_cli("backfill")
        shutil.rmtree(self.lake / "catalog")
        self.write_codex(1, "/tmp/one")
        self.write_codex(2, "/tmp/two")
        self.run_cli("backfill")
        self.assertEqual({event["project"] for event in self.read_events()}, {"/srv/shop"})
        directories = {event["extra"].get("cwd") for event in self.read_events()}
        self.assertEqual(directories, {None, "/tmp/build", "/tmp/one", "/tmp/two"})

    def test_sub_agent_in_an_ignored_directory_is_stored_with_its_parent(self):
        self.ignore_projects("/tmp/build")
        self.write_claude_agent(self.write_claude_main("/srv/shop"))
        self.run_cli("backfill")
        self.assertEqual(self.read_texts("assistant"), ["agent"])

    def test_sub_agents_of_ignored_sessions_remain_excluded_after_catalog_and_parent_loss(self):
        self.ignore_projects("/srv/nda")
        main_path = self.write_claude_main("/srv/nda")
        self.write_codex(0, "/srv/nda/app")
        self.run_cli("backfill")
        main_path.unlink()
        for depth in [1, 2]:
            shutil.rmtree(self.lake / "catalog", ignore_errors=True)
            self.write_claude_agent(main_path)
            self.write_codex(depth, "/tmp/build")
            self.run_cli("backfill")
            self.assertEqual(self.read_events(), [])
        self.assertIn("ignored", self.assert_verify_passes())

    def test_stream_checks_the_unread_parent_of_a_new_sub_agent(self):
        self.ignore_projects("/srv/nda")
        self.write_codex(0, "/srv/nda")
        self.write_codex(1, "/tmp/one")
        stream = self.start_stream()
        self.write_codex(2, "/tmp/two")
        self.wait_until(lambda: '"commit"' in (self.scratch / "stream.out").read_text())
        self.stop_process(stream)
        self.assertEqual(self.read_events(), [])

    def test_worktree_sub_agent_gets_project_before_parent_is_written(self):
        self.write_claude_agent(self.home / f".claude/projects/-srv-caf--shop/{MAIN}.jsonl", "/srv/café_shop/.wt/a1")
        self.run_cli("backfill")
        (event,) = self.read_events()
        self.assertEqual((event["project"], event["extra"]["cwd"]), ("/srv/café_shop", "/srv/café_shop/.wt/a1"))

    def test_stream_defers_sub_agent_until_parent_project_is_known(self):
        self.ignore_projects("/srv/nda")
        self.start_stream()
        self.write_claude_agent(self.home / f".claude/projects/-srv-nda/{MAIN}.jsonl")
        self.write_codex(2, "/tmp/two")
        self.write_codex(1, "/tmp/one")
        self.write_claude_main("/srv/other", "other")
        self.wait_until(lambda: self.read_texts() == ["main"])
        self.assertEqual(len(self.read_events()), 1)
        self.write_claude_main("/srv/nda")
        self.write_codex(0, "/srv/shop")
        self.wait_until(lambda: "depth 2" in self.read_texts("meta"))
        self.assertEqual({event["project"] for event in self.read_events()}, {"/srv/other", "/srv/shop"})

    def test_narrowing_ignore_list_ingests_uncovered_sessions(self):
        self.ignore_projects("/srv")
        self.write_claude_agent(self.write_claude_main("/srv/shop"))
        self.write_claude_agent(self.write_claude_main("/srv/nda", "other"))
        self.run_cli("backfill")
        self.ignore_projects("/srv/nda")
        self.run_cli("backfill")
        self.assertEqual([(e["project"], e["text"]) for e in sorted(self.read_events(), key=lambda e: e["ts"])],
                         [("/srv/shop", "main"), ("/srv/shop", "agent")])  # fmt: skip

    def test_ignore_covers_links_and_digests_of_subdirectories(self):
        (self.scratch / "nda/app").mkdir(parents=True)
        (self.scratch / "link").symlink_to(self.scratch / "nda")
        self.ignore_projects(self.scratch / "nda")
        self.write_claude_main(self.scratch / "link/app")
        self.write_gemini(self.scratch / "nda/app")
        self.run_cli("backfill")
        self.assertEqual(self.read_events(), [])

    def test_forgotten_project_excludes_later_sessions_and_their_sub_agents(self):
        self.write_claude_main("/srv/nda", "earlier")
        self.run_cli("backfill")
        self.run_cli("forget", "--project", "/srv/nda", "--apply")
        self.assert_not_stored("srv-nda")
        self.write_claude_agent(self.write_claude_main("/srv/nda"))
        for depth, cwd in enumerate(["/srv/nda", "/tmp/one", "/tmp/two"]):
            self.write_codex(depth, cwd)
        self.run_cli("backfill")
        self.assertEqual(self.read_events(), [])
        self.assert_not_stored("srv-nda")
        self.assertEqual({row["files"] for row in self.run_json("backfill")["perRuntime"].values()}, {0})

    def test_deleting_tombstone_reenables_forgotten_project(self):
        self.write_claude_main("/srv/nda", "earlier")
        self.run_cli("backfill")
        self.run_cli("forget", "--project", "/srv/nda", "--apply")
        ledger = self.lake / "ledger.ndjson"
        tombstone, *others = ledger.read_text().splitlines(keepends=True)
        self.assertIn("forgotten_project", tombstone)
        ledger.write_text("".join(others))
        self.write_claude_main("/srv/nda")
        self.run_cli("backfill")
        self.assertEqual({event["session_id"] for event in self.read_events()}, {MAIN})

    def test_forget_resolves_links_in_both_directions_and_digests(self):
        (self.scratch / "nda/app").mkdir(parents=True)
        for name in ["link", "other-link"]:
            (self.scratch / name).symlink_to(self.scratch / "nda")
        self.write_claude_main(self.scratch / "nda")
        self.write_claude_main(self.scratch / "other-link/app", "linked")
        digest = self.write_gemini(self.scratch / "nda/app")
        self.run_cli("backfill")
        self.assertEqual(len(self.run_json("forget", "--project", self.scratch / "link", "--apply")["sessions"]), 3)
        self.assert_not_stored(digest)
        self.assertEqual(self.read_events(self.rebuild_lake()), [])

    def test_forget_project_retains_session_matched_only_by_sub_agent_cwd(self):
        self.write_claude_agent(self.write_claude_main("/srv/shop"))
        self.run_cli("backfill")
        events = self.read_events()
        self.assertIn(
            "belongs to project /srv/shop", self.run_cli("forget", "--project", "/tmp/build", "--apply").stderr
        )
        self.assertEqual(self.read_events(), events)

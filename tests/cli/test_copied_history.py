"""Copied history is stored once, for any subset of a parent session and its copies, in any ingestion order."""

import itertools
import shutil

from harness import DATA, make_claude_record
from maintenance_helpers import MaintenanceTest, sum_tokens


class CopiedHistoryTest(MaintenanceTest):
    def ingest_in_order(self, root, sources):
        """Returns the conversation's texts and the token totals after a backfill for each source."""
        shutil.rmtree(self.home)
        for source in sources:
            self.append_file(source.relative_to(root), source.read_bytes())
            self.run_cli("backfill")
        self.assert_verify_passes()
        return sorted(self.read_texts("user")), sorted(self.read_texts("assistant")), sum_tokens(self.read_events())

    def test_codex_fork_result_is_independent_of_ingestion_order(self):
        for recording in ["fork-0.130.0", "fork-0.93.0", "fork-legacy-mode-0.177.4"]:
            with self.subTest(recording):
                root = DATA / "recordings/codex" / recording / "home"
                sources = sorted(root.rglob("rollout-*.jsonl"))
                self.assertEqual(self.ingest_in_order(root, sources[::-1]), self.ingest_in_order(root, sources))

    def test_stream_reads_the_parent_of_a_new_fork_first(self):
        root = DATA / "recordings/claude/fork-2.1.358/home"
        fork, parent = sorted(root.rglob("*.jsonl"))
        self.append_file(parent.relative_to(root), parent.read_bytes())
        unrelated = fork.with_name("unrelated.jsonl").relative_to(root)
        self.append_file(unrelated, [make_claude_record("user", "Unrelated")])
        stream = self.start_stream()
        self.append_file(fork.relative_to(root), fork.read_bytes())
        self.wait_until(lambda: "Suppose tea were free." in self.read_texts())
        self.stop_process(stream)
        self.assertNotIn("Unrelated", self.read_texts())
        self.run_cli("backfill")
        self.assertEqual(self.read_events(), self.read_events(self.rebuild_lake()))

    def test_omp_import_result_is_independent_of_ingestion_order(self):
        root = DATA / "cases/omp-import/home"
        for sources in itertools.permutations(root.rglob("*.jsonl")):
            prompts, _, tokens = self.ingest_in_order(root, sources)
            self.assertEqual((prompts, tokens), (["zebra question"], [100000, 10000]))

    def test_fork_retains_events_missing_from_truncated_parent(self):
        root = DATA / "recordings/codex/fork-0.130.0/home"
        parent, fork = sorted(root.rglob("rollout-*.jsonl"))
        prompts, replies, _ = self.ingest_in_order(root, [fork])
        self.assertIn("What does tea cost?", prompts)
        shutil.rmtree(self.home)
        self.append_file(parent.relative_to(root), parent.read_text().splitlines(keepends=True)[0])
        self.append_file(fork.relative_to(root), fork.read_bytes())
        self.run_cli("backfill")
        self.assertEqual((sorted(self.read_texts("user")), sorted(self.read_texts("assistant"))), (prompts, replies))

    def test_fork_does_not_restore_forgotten_parent(self):
        root = DATA / "recordings/codex/fork-0.130.0/home"
        parent, fork = sorted(root.rglob("rollout-*.jsonl"))
        self.ingest_in_order(root, [parent])
        self.run_cli("forget", self.read_events()[0]["session_id"], "--apply")
        self.append_file(fork.relative_to(root), fork.read_bytes())
        self.run_cli("backfill")
        self.assertTrue(self.read_texts())
        self.assert_not_stored("What does tea cost?")

    def test_shared_boilerplate_is_not_detected_as_fork(self):
        caveat = make_claude_record("user", "Caveat: the messages below are local commands.", isMeta=True)
        for session in ["one", "two"]:
            self.append_claude(session, [caveat, make_claude_record("user", session, "2026-03-03T10:00:00Z")])
        self.run_cli("backfill")
        self.assertEqual([row["parent_session_id"] for row in self.run_json("query", "FROM sessions")], [None, None])

    def test_summary_in_another_file_is_attributed_to_its_leaf_session(self):
        leaf = make_claude_record("assistant", "done")
        self.append_claude("first", [make_claude_record("user", "about zebras"), leaf])
        summary = {"type": "summary", "summary": "Zebra census", "leafUuid": leaf["uuid"]}
        self.append_claude("second", [summary, make_claude_record("user", "about tea", "2026-03-05T10:00:00Z")])
        self.run_cli("backfill")
        rows = self.run_json("query", "SELECT title, day(last_ts) AS day FROM sessions ORDER BY session_id")
        self.assertEqual(rows, [{"title": "Zebra census", "day": 1}, {"title": "about tea", "day": 5}])
        self.assert_verify_passes()
        self.run_cli("forget", "first", "--apply")
        self.append_claude("second", [make_claude_record("user", "more tea", "2026-03-05T11:00:00Z")])
        self.run_cli("backfill")
        self.assert_not_stored("Zebra")

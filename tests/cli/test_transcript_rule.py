"""The canonicalization rule must classify every adapter field and remove only nondeterministic values."""

import json
import re
import shutil
from random import Random

from harness import DATA, ROOT, LakeTest, make_claude_record
from recording_mutation import ARGUMENT_KEYS, OUTPUT_KEYS, RecordingEditor, RecordingRandomizer, group_recordings

OTHER_RUNTIMES = ("copilot", "droid", "gemini", "kimi", "omp", "opencode", "pi", "qwen")
TOOL_RECORDINGS = [
    "claude/tools-2.1.101",
    "codex/direct-tools-0.177.4",
    *(f"{runtime}/tools" for runtime in OTHER_RUNTIMES),
]


class RuleTest(LakeTest):
    def ingest(self, populate_home):
        """Resets HOME, calls `populate_home`, runs `backfill`, and returns the session ids."""
        shutil.rmtree(self.home)
        self.home.mkdir()
        populate_home()
        self.run_cli("backfill")
        return sorted({event["session_id"] for event in self.read_events()} - {None})

    def compute_digests(self, populate_home):
        return sorted(self.run_cli("transcript", session, "--digest").stdout for session in self.ingest(populate_home))

    def get_known_names(self, section):
        rule = json.loads(self.run_cli("transcript", "--rule").stdout)
        names = [name for group in rule[section] for name in group["names"]]
        self.assertEqual(len(names), len(set(names)), "the rule classifies a name twice")
        return set(names)

    def test_digest_is_unchanged_after_randomizing_recording(self):
        rng = Random(5)
        groups = group_recordings("tools|agent|fork|huge|image|interrupted|nested")
        self.assertEqual(len({group[0].parent for group in groups}), 10)
        for group in groups:
            with self.subTest(recordings=group):
                before = self.compute_digests(lambda group=group: self.copy_recordings(*group))
                ids = {event[key] for event in self.read_events() for key in ("session_id", "ts", "project")}
                after = self.compute_digests(
                    lambda group=group: RecordingRandomizer(rng).copy_recordings(group, self.home)
                )
                self.assertEqual(before, after)
                randomized_ids = {event[key] for event in self.read_events() for key in ("session_id", "ts", "project")}
                self.assertFalse(ids & randomized_ids - {None})

    def test_digest_changes_with_arguments_results_or_call_order(self):
        for name in TOOL_RECORDINGS:

            def copy_and_edit(method, *arguments, name=name):
                self.copy_recordings(name)
                records = RecordingEditor(self.home)
                method(records, *arguments)
                records.save()

            baseline = self.compute_digests(lambda name=name: self.copy_recordings(name))
            self.assertEqual(self.compute_digests(lambda: copy_and_edit(lambda _: None)), baseline)
            events = sorted(self.read_events(), key=lambda event: event["extra"]["seq"])
            calls = [event["extra"].get("call_id") for event in events if event["event_type"] == "tool_result"]
            self.assertGreaterEqual(len(calls), 4, name)
            changes = [
                (RecordingEditor.mutate_call, call, keys) for call in calls for keys in (ARGUMENT_KEYS, OUTPUT_KEYS)
            ]
            seen = [baseline]
            for change in [*changes, (RecordingEditor.swap_calls, *calls[:2])]:
                with self.subTest(recording=name, change=change):
                    digests = self.compute_digests(lambda change=change: copy_and_edit(*change))
                    self.assertNotIn(digests, seen)
                    seen.append(digests)

    def test_rule_classifies_every_field_and_kind_in_recordings_and_samples(self):
        events = self.read_events(DATA / "samples/original-lake/.transcript-lake")
        for group in group_recordings():
            self.ingest(lambda group=group: self.copy_recordings(*group))
            events += self.read_events()
        ignore = shutil.ignore_patterns(".transcript-lake", "acked")
        self.ingest(
            lambda: shutil.copytree(DATA / "samples/original-lake", self.home, dirs_exist_ok=True, ignore=ignore)
        )
        events += self.read_events()
        fields = {name for event in events for name in [*event, *(f"extra.{key}" for key in event["extra"])]}
        self.assertEqual(fields - self.get_known_names("fields"), {"extra"})
        known = self.get_known_names("meta_kinds")
        kinds = {event["extra"]["kind"] for event in events if event["event_type"] == "meta"}
        self.assertEqual({kind for kind in kinds - known if kind.split(".")[0] + ".*" not in known}, set())

    def test_rule_classifies_every_field_and_kind_in_source_code(self):
        directories = [ROOT / "src" / name for name in ("adapters", "model", "integrations", "ingest")]
        source = "".join(path.read_text() for directory in directories for path in directory.rglob("*.[ch]pp"))
        keys = set(
            re.findall(
                r'\b(?:add_extra|add_json_extra|add_flag|add_value|add_boolean|extra_\.add_key)\(\s*"([^"]+)"', source
            )
        )
        self.assertGreater(len(keys), 70)
        self.assertEqual({f"extra.{key}" for key in keys} - self.get_known_names("fields"), set())
        kinds = set(re.findall(r'\b(?:emit_meta|out\.emit_usage)\(\s*"([^"]+)"', source))
        self.assertGreater(len(kinds), 20)
        self.assertEqual(kinds - self.get_known_names("meta_kinds"), set())

    def test_unclassified_fields_and_kinds_are_included(self):
        self.append_claude("s", [make_claude_record("user", "Hello")])
        self.run_cli("backfill")
        (partition,) = self.lake.glob("events/*/*/*.ndjson")
        row = self.read_events()[0]
        additions = [
            row | {"event_type": "meta", "text": "new", "extra": {"seq": 1, "kind": "mood"}},
            row | {"event_type": "meta", "text": "Title", "extra": {"seq": 2, "kind": "title", "colour": [1]}},
        ]
        self.append_file(partition, additions)
        steps = [json.loads(line) for line in self.run_cli("transcript", "s").stdout.splitlines()]
        self.assertEqual(
            steps[3:5],
            [
                {"type": "meta", "kind": "mood", "text": "new"},
                {"type": "meta", "kind": "title", "extra": {"colour": [1]}},
            ],
        )

    def test_saved_transcripts_match_current_rule_version(self):
        """If a rule or adapter change breaks this test, increment the rule version and regenerate the files."""
        saved = sorted((DATA / "transcripts").glob("*/*.jsonl"))
        self.assertTrue(saved)
        for path in saved:
            with self.subTest(path=path.name):
                sessions = self.ingest(lambda path=path: self.copy_recordings(f"{path.parent.name}/{path.stem}"))
                self.assertIn(path.read_text(), [self.run_cli("transcript", session).stdout for session in sessions])

"""Tests for the machine name in `lake.json`, and for the binding that selects which lake acknowledges segments."""

import json
import os
import shutil
import socket

from harness import DATA, make_claude_record
from maintenance_helpers import READY_DIRECTORY, MaintenanceTest


class MachineNameTest(MaintenanceTest):
    def store_prompt(self, lake=None):
        self.append_claude("one", [make_claude_record("user", "hello")])
        self.run_cli("--data-dir", lake or self.lake, "backfill")
        return self.read_events(lake)[-1]["machine"]

    def test_recorded_machine_name_is_used_unless_settings_override_it(self):
        self.assertEqual(self.store_prompt(), socket.gethostname())
        path = self.lake / "lake.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"machine": "laptop.office"}))
        self.assertEqual(self.store_prompt(), "laptop.office")
        self.assertEqual({event["machine"] for event in self.read_events(self.rebuild_lake())}, {"laptop.office"})
        self.append_file(".config/transcript-lake/config.toml", '[machine]\nname = "laptop"\n')
        self.assertEqual(self.store_prompt(), "laptop")

    def test_lake_moved_to_another_machine_uses_new_host_name(self):
        self.store_prompt()
        (self.lake / "lake.json").write_text('{"format": 3, "machine": "old", "machineKey": "0"}')
        self.assertEqual(self.store_prompt(), socket.gethostname())


class Latin1HomeTest(MaintenanceTest):
    def test_sources_are_read_once(self):
        self.home = self.scratch / os.fsdecode(b"ren\xe9")
        self.env["HOME"] = str(self.home)
        self.append_claude("one", [make_claude_record("user", "hello")])
        self.assertEqual([self.run_json("backfill")["perRuntime"]["claude"]["files"] for _ in range(2)], [1, 0])
        self.assertEqual(len(self.run_json("search", "hello")), 1)
        self.assertRegex(self.run_cli("sessions", status=1).stderr, "path .* is not UTF-8.*--data-dir")
        self.run_cli("--data-dir", self.scratch / "lake", "backfill")
        self.assertEqual(len(self.run_json("--data-dir", self.scratch / "lake", "sessions")), 1)


class TamaBindingTest(MaintenanceTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(DATA / "samples/tama/ready", self.home / READY_DIRECTORY)
        self.acked_directory = self.home / READY_DIRECTORY / "../acked"
        self.trial_lake = self.scratch / "trial"

    def list_acknowledging_lakes(self):
        outputs = [
            output for path in self.acked_directory.glob("*") for output in json.loads(path.read_text())["outputs"]
        ]
        return {output["path"].split("/events/")[0] for output in outputs}

    def test_trial_lake_does_not_acknowledge_segments(self):
        for _ in range(2):
            self.assertIn("not acknowledged", self.run_cli("--data-dir", self.trial_lake, "backfill").stderr)
        with (self.scratch / "stream.out").open("w") as log:
            stream = self.start_cli("--data-dir", self.trial_lake, "stream", stdout=log, stderr=log)
        self.wait_until(lambda: "catch-up" in (self.scratch / "stream.out").read_text())
        self.stop_process(stream)
        self.assertEqual((len(self.read_events(self.trial_lake)), self.list_acknowledging_lakes()), (4, set()))
        self.run_cli("backfill")
        self.assertEqual(self.list_acknowledging_lakes(), {str(self.lake)})

    def test_only_bound_lake_acknowledges_segments(self):
        bound_lake = self.scratch / "real"
        self.env["LAKE_DATA"] = str(bound_lake)
        self.run_cli("backfill")
        shutil.rmtree(self.acked_directory)
        self.env["LAKE_DATA"] = str(self.trial_lake)
        self.stop_process(self.start_stream())
        self.assertEqual(self.list_acknowledging_lakes(), set())
        self.run_cli("--data-dir", bound_lake, "backfill")
        self.assertEqual(self.list_acknowledging_lakes(), {str(bound_lake)})

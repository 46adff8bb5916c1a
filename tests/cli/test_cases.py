"""Each directory in tests/data/cases contains a HOME, a query and its expected rows."""

import json
import shutil

from harness import DATA, LakeTest


class CaseTest(LakeTest):
    def test_each_case_returns_expected_rows_and_passes_verify(self):
        for check_path in sorted((DATA / "cases").glob("*/check.json")):
            with self.subTest(check_path.parent.name):
                check = json.loads(check_path.read_text())
                shutil.rmtree(self.home)
                shutil.copytree(check_path.parent / "home", self.home)
                for args in [["backfill"], *check.get("commands", [])]:
                    self.run_cli(*args)
                self.assertEqual(self.run_json("query", check["sql"]), check["expected"], check["about"])
                self.assertEqual(self.run_json("verify", status=None)["differences"], [])

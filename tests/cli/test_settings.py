"""Tests for the effect of each setting and for the errors that invalid settings produce."""

import os
import unittest

from harness import LakeTest, make_claude_record

SETTINGS_PATH = ".config/transcript-lake/config.toml"
TOKEN = "demo-notarealtoken0123456789abcd"


class SettingsTest(LakeTest):
    def write_settings(self, content):
        (self.home / SETTINGS_PATH).unlink(missing_ok=True)
        return self.append_file(SETTINGS_PATH, content)

    def ingest_prompt(self, text):
        self.append_claude("s1", [make_claude_record("user", text)])
        self.run_cli("backfill")
        return self.read_texts()[-1]

    def test_additional_roots_are_read_with_default_roots(self):
        self.write_settings('[sources]\nclaude = ["~/backup/projects/"]\n')
        self.append_file("backup/projects/-work-shop/s2.jsonl", [make_claude_record("user", "from the backup")])
        self.ingest_prompt("from home")
        self.assertCountEqual(self.read_texts(), ["from the backup", "from home"])

    def test_ignored_projects_are_excluded_including_through_symlinks(self):
        (self.home / "real").mkdir()
        (self.home / "link").symlink_to("real")
        self.write_settings('[projects]\nignore = ["~/nda/", "~/link"]\n')
        for index, directory in enumerate(["nda", "nda/api", "nda-not", "real/app"]):
            self.append_claude(f"s{index}", [make_claude_record("user", directory, cwd=str(self.home / directory))])
        self.run_cli("backfill")
        self.assertEqual([row["text"] for row in self.read_events() + self.read_oko_rows()], ["nda-not"] * 2)

    def test_masking_applies_secrets_patterns_and_keep_list(self):
        self.write_settings(
            f"[masking]\nsecrets = 'blue horse'\nkeep = ['{TOKEN}']\n"
            "patterns = ['(ACME|EMCA)-\\d+', '(pin|code) (?P<secret>\\d+)']\n"
        )
        marker = r"\[masked:token:%d:[0-9a-f]{8}\]"
        self.assertRegex(
            self.ingest_prompt(f"a blue horse, ACME-123, pin 4711, {TOKEN}"),
            f"^a {marker % 10}, {marker % 8}, pin {marker % 4}, {TOKEN}$",
        )

    def test_data_directory_with_conflicting_files_is_rejected(self):
        self.append_claude("s1", [make_claude_record("user", "hello")])
        for name in ["index/a.txt", "catalog/a.txt", "parquet/sales.parquet", "staging/a.txt", "events/a/b/c.ndjson"]:
            directory = self.home / name.partition("/")[0].upper()
            user_file = self.append_file(directory / name, "mine")
            for args in [["backfill"], ["stream"], ["clean", "--apply"], ["rebuild-oko"]]:
                self.assertIn("not a lake", self.run_cli("--data-dir", directory, *args, status=1).stderr)
            self.assertEqual([path for path in directory.rglob("*") if path.is_file()], [user_file])

    def test_data_directory_expands_tilde_and_allows_unrelated_files(self):
        self.append_claude("s1", [make_claude_record("user", "hello")])
        self.append_file("shared/notes.txt", "mine")
        self.run_cli("--data-dir", "~/shared", "backfill", cwd=self.scratch)
        self.assertEqual(len(self.read_events(self.home / "shared")), 1)

    def test_oko_export_can_be_disabled(self):
        self.write_settings("[oko]\nexport = false\n")
        self.assertEqual(self.ingest_prompt("hello"), "hello")
        self.assertFalse((self.lake / "exports").exists())

    def test_settings_with_bom_and_crlf_are_read_from_xdg_config_home(self):
        self.env["XDG_CONFIG_HOME"] = str(self.home / "xdg")
        self.append_file(
            "xdg/transcript-lake/config.toml", '\ufeff[masking]\r\n\r\nsecrets = [\r\n"blue horse",\r\n]\r\n'
        )
        self.assertNotIn("horse", self.ingest_prompt("a blue horse"))

    def test_invalid_settings_report_line_number_and_block_ingestion(self):
        self.append_claude("s1", [make_claude_record("user", "hello")])
        for text, expected in [
            ("[masking]\nsecrets = [topsecret]", "expected"),
            ("[masking]\n" + '"a".' * 100_000 + "b = 1", "too many parts"),
            ("[masking]\nsecrets = [4711e4711471]", "floating-point"),
            ('[masking]\nsecrets = ["topsecret', "string"),
            ('[masking]\npatterns = ["topsecret\\d"]', "single quotes"),
            ('[masking]\npatterns = ["\\btopsecret"]', "single quotes"),
            ("[masking]\npatterns = ['(topsecret']", "missing )"),
            ("[masking]\npatterns = ['(topsecret)?']", "empty string"),
            ("[masking]\npatterns = ['\\b']", "empty string"),
            ("[masking]\nsecrets = ['tops']", "at least 6"),
            ("[masking]\nsecrets = [47114711]", "quoted strings"),
            ("[masking]\nkeep = ['']", "empty"),
            ("[masking]\nsecret = ['topsecret']", "did you mean 'secrets'"),
            ("[masking]\ntopsecret = true", "takes secrets, patterns, keep"),
            ("\n[masknig]", "did you mean 'masking'"),
            ("\nsecrets = ['topsecret']", "belongs under [masking]"),
            ("\noko = false", "must be a table"),
            ("[oko]\nexport = 'no'", "true or false"),
            ("[sources]\nclaud = ['/tmp/none']", "unknown runtime 'claud'"),
            ("[sources]\nclaude = ['backup']", "relative"),
            ("[projects]\nignore = ['$HOME/nda']", "relative"),
            ("[projects]\nignore = ['~/nda/*']", "wildcard"),
            ("\n[prices.m]\ninput = 1", "both"),
            ("\n[prices.gpt-5.1]\ninput = 1\noutput = 1", "with the quotes"),
            ("[prices.m]\ninput = -1\noutput = 1", "number of dollars"),
            ("[prices.m]\ninput = nan\noutput = 1", "number of dollars"),
        ]:
            with self.subTest(text):
                path = self.write_settings(text)
                message = self.run_cli("backfill", status=1).stderr
                self.assertIn(f"error: {path}:2: ", message)
                self.assertIn(expected, message)
                self.assertNotRegex(message.replace(str(path), ""), "top|4711")
        self.assertEqual(self.read_events(), [])

    def test_dangling_symlink_or_directory_as_settings_file_is_an_error(self):
        path = self.home / SETTINGS_PATH
        path.parent.parent.mkdir()
        path.parent.symlink_to("gone")
        self.assertIn("dangling symbolic link", self.run_cli("backfill", status=1).stderr)
        path.parent.unlink()
        path.parent.mkdir()
        path.symlink_to("gone")
        self.assertIn("dangling symbolic link", self.run_cli("backfill", status=1).stderr)
        path.unlink()
        path.mkdir()
        self.assertIn("is not a regular file", self.run_cli("backfill", status=1).stderr)

    @unittest.skipIf(os.geteuid() == 0, "root reads anything")
    def test_unreadable_settings_file_is_an_error(self):
        path = self.write_settings("")
        path.chmod(0)
        self.assertIn(f"{path}: Permission denied", self.run_cli("backfill", status=1).stderr)

    def test_configured_price_overrides_built_in_price(self):
        self.write_settings('[prices."claude-opus-4-5"]\ninput = 1\noutput = 2.5\n')
        usage = {"input_tokens": 1_000_000, "output_tokens": 2_000_000}
        self.append_claude("s1", [make_claude_record("assistant", [{"type": "text", "text": "hi"}], usage=usage)])
        self.run_cli("backfill")
        self.assertEqual(self.run_json("query", "SELECT sum(cost_usd) AS cost FROM usage"), [{"cost": 6}])

    def test_paths_and_doctor_report_settings_file(self):
        def get_settings_check(status):
            checks = self.run_json("doctor", status=status)["checks"]
            return next(f"{check['status']} {check['detail']}" for check in checks if check["name"] == "settings")

        path = self.write_settings("masking.secrets = ['blue horse']")
        self.assertEqual(self.run_json("paths")["settings"], str(path))
        path.chmod(0o644)
        self.assertRegex(get_settings_check(0), "^warning .*chmod 600")
        path.chmod(0o600)
        self.assertEqual(get_settings_check(0), f"ok {path}")
        self.write_settings("sources.claud = ['~/x']")
        self.assertIn(f"error {path}:1: unknown runtime", get_settings_check(1))

    def test_stream_reloads_settings_and_pauses_while_they_are_invalid(self):
        stream = self.start_stream()
        self.write_settings("sources.claud = ['~/x']")
        self.append_claude("s1", [make_claude_record("user", "a blue horse")])
        self.wait_until(lambda: "unknown runtime" in (self.scratch / "stream.err").read_text())
        self.assertEqual(self.read_events(), [])
        self.write_settings("masking.secrets = ['blue horse']")
        self.wait_until(self.read_texts)
        self.stop_process(stream)
        self.assertNotIn("horse", self.read_texts()[0])

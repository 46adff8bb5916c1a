"""Tests for `service`, with a PATH that contains only mocks of systemctl and launchctl."""

import os
import plistlib
import shlex
import shutil
import subprocess

from harness import BINARY, LakeTest, make_claude_record

SPECIAL_CHARACTERS = """a b'c"d%h$HOME&<e>\\f"""
UNIT = "transcript-lake-stream.service"
LABEL = "com.wisent.transcript-lake-stream"

# Logs its arguments to `calls`, fails on the argument in `fail`, and stores the service state in `up`.
MOCK_SCRIPT = """#!/bin/sh
cd "${0%/*}"
echo "$*" >>calls
read -r up <up; read -r fail <fail
case " $* " in
  *" $fail "*) echo "no bus today" >&2; exit 1 ;;
  *" is-active "*) [ "$up" = 1 ] || { echo inactive; exit 3; } ;;
  *" print "*) [ "$up" = 1 ] || exit 113; echo "state = running" ;;
  *" restart "* | *" bootstrap "*) echo 1 >up ;;
  *" disable "* | *" bootout "*) echo 0 >up ;;
esac
"""


class ServiceTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.bin_directory = self.scratch / "bin"
        self.bin_directory.mkdir()
        self.env["PATH"] = str(self.bin_directory)
        for name, text in {
            "systemctl": MOCK_SCRIPT,
            "launchctl": MOCK_SCRIPT,
            "up": "0\n",
            "fail": "never\n",
            "calls": "",
        }.items():
            (self.bin_directory / name).write_text(text)
            (self.bin_directory / name).chmod(0o700)
        self.service_files = {
            "systemd": self.home / ".config/systemd/user" / UNIT,
            "launchd": self.home / f"Library/LaunchAgents/{LABEL}.plist",
        }

    def read_calls(self):
        return (self.bin_directory / "calls").read_text().splitlines()

    def get_state(self, manager):
        return self.run_json("service", "status", "--for", manager)["state"]

    def print_service_file(self, manager, program=BINARY):
        args = [program, "service", "install", "--print", "--for", manager]
        return subprocess.run(args, env=self.env, cwd=self.scratch, capture_output=True, text=True, check=True).stdout

    def test_install_runs_backfill_and_uninstall_removes_service(self):
        self.append_claude("s1", [make_claude_record("user", "hello")])
        for manager, file in self.service_files.items():
            self.assertEqual(self.get_state(manager), "not installed")
            self.run_cli("service", "install", "--for", manager)
            self.assertEqual(self.read_texts(), ["hello"])
            self.assertEqual((file.read_text(), self.get_state(manager)), (self.print_service_file(manager), "running"))
            self.run_cli("service", "uninstall", "--for", manager)
            self.assertEqual((file.exists(), (self.bin_directory / "up").read_text()), (False, "0\n"))
            self.assertIn("not installed", self.run_cli("service", "uninstall", "--for", manager).stdout)
        self.assertIn(f"--user enable {self.service_files['systemd']}", self.read_calls())
        self.assertEqual(self.read_texts(), ["hello"])

    def test_install_replaces_loaded_launchd_agent(self):
        self.append_file(f"Library/LaunchAgents/{LABEL}.plist", "the earlier agent")
        (self.bin_directory / "up").write_text("1\n")
        self.run_cli("service", "install", "--for", "launchd")
        domain = f"gui/{os.getuid()}"
        self.assertEqual(
            [call for call in self.read_calls() if not call.startswith("print")],
            [
                f"bootout {domain}/{LABEL}",
                f"enable {domain}/{LABEL}",
                f"bootstrap {domain} {self.service_files['launchd']}",
            ],
        )

    def test_service_files_contain_escaped_environment(self):
        program = self.scratch / SPECIAL_CHARACTERS / "transcript-lake"
        program.parent.mkdir()
        shutil.copy(BINARY, program)
        self.env |= {
            "LAKE_DATA": SPECIAL_CHARACTERS,
            "CODEX_HOME": "codex",
            "XDG_CONFIG_HOME": f"/{SPECIAL_CHARACTERS}",
            "PI_CONFIG_DIR": ".pi2",
            "API_KEY": "k",
        }
        expected = {name: self.env[name] for name in ["HOME", "PATH", "XDG_CONFIG_HOME", "PI_CONFIG_DIR"]}
        expected |= {"LAKE_DATA": str(self.scratch / SPECIAL_CHARACTERS), "CODEX_HOME": str(self.scratch / "codex")}

        agent = plistlib.loads(self.print_service_file("launchd", program).encode())
        self.assertEqual((agent["Label"], agent["ProgramArguments"]), (LABEL, [str(program), "stream", "--json"]))
        self.assertEqual({name: value for name, value in agent["EnvironmentVariables"].items() if value}, expected)

        unit = self.print_service_file("systemd", program)
        self.assertNotIn("%", unit.replace("%%", ""))
        lines = [line.replace("%%", "%").split("=", 1) for line in unit.splitlines() if "=" in line]
        variables = [shlex.split(value)[0].split("=", 1) for key, value in lines if key == "Environment"]
        self.assertEqual(dict(variables), expected)
        self.assertEqual(
            shlex.split(dict(lines)["ExecStart"])[-3:], [str(program).replace("$", "$$"), "stream", "--json"]
        )
        self.assertIn("CLAUDE_CONFIG_DIR", dict(lines)["UnsetEnvironment"].split())
        self.assertEqual((self.read_calls(), list(self.home.iterdir())), ([], []))

    def test_service_file_uses_symlink_on_path_instead_of_target(self):
        (self.bin_directory / "transcript-lake").symlink_to(BINARY)
        self.assertIn(
            f'ExecStart="{self.bin_directory}/transcript-lake" stream --json\n', self.print_service_file("systemd")
        )

    def test_install_rejects_path_with_newline(self):
        result = self.run_cli("--data-dir", self.scratch / "a\nb", "service", "install", "--print", status=1)
        self.assertIn("LAKE_DATA contains a control character", result.stderr)

    def test_install_modifies_nothing_when_manager_is_missing_or_unreachable(self):
        for manager, program, probe in [("systemd", "systemctl", "is-active"), ("launchd", "launchctl", "print")]:
            (self.bin_directory / "fail").write_text(probe + "\n")
            self.assertIn("no bus today", self.run_cli("service", "install", "--for", manager, status=1).stderr)
            (self.bin_directory / program).unlink()
            self.assertIn(
                f"'{program}' was not found on PATH",
                self.run_cli("service", "install", "--for", manager, status=1).stderr,
            )
        self.assertEqual(list(self.home.iterdir()), [])

    def test_failed_start_rolls_back_service_file(self):
        for manager, step in [("systemd", "restart"), ("launchd", "bootstrap")]:
            (self.bin_directory / "fail").write_text(step + "\n")
            self.assertIn("no bus today", self.run_cli("service", "install", "--for", manager, status=1).stderr)
            self.assertFalse(self.service_files[manager].exists())
            self.service_files[manager].write_text("earlier")
            self.run_cli("service", "install", "--for", manager, status=1)
            self.assertEqual(self.service_files[manager].read_text(), "earlier")

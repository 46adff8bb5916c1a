"""Tests for the completion scripts, run in real shells, and for the manual page."""

import re
import shutil
import subprocess
import unittest

from harness import LakeTest

CASES = {
    "sea": ["search"],
    "help sea": ["search"],
    "service ": ["install", "status", "uninstall"],
    "service install --for ": ["launchd", "systemd"],
    "--data-dir search cost --by m": ["model", "month"],
    "cost --by=w": ["week"],
    "search show --runtime cl": ["claude"],
    "search --regex --by": ["--by-session"],
    "search --limit ": [],
    "label add s1 --asp": ["--aspect"],
    "export s1 --format h": ["html"],
    "completions ": ["bash", "fish", "zsh"],
    "rebuild --to ho": ["home"],
    "prices update ho": ["home"],
}


class ShellSupportTest(LakeTest):
    def run_tool(self, *args, **options):
        result = subprocess.run(
            [shutil.which(args[0]), *args[1:]],
            env=self.env | {"PATH": "/usr/bin:/bin"},
            cwd=self.scratch,
            capture_output=True,
            text=True,
            check=True,
            **options,
        )
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_bash_completions_match_expected(self):
        script = self.run_cli("completions", "bash").stdout + (
            'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); read -r _ _ function _ < <(complete -p transcript-lake)\n'
            '$function; echo "${COMPREPLY[*]}"'
        )
        for command_line, expected in CASES.items():
            words = command_line.replace("=", " = ").split(" ")
            self.assertEqual(
                sorted(self.run_tool("bash", "-c", script, "bash", "transcript-lake", *words).split()),
                expected,
                command_line,
            )

    def test_fish_completions_match_expected(self):
        script = self.run_cli("completions", "fish").stdout + "complete -C $argv[1]"
        for command_line, expected in CASES.items():
            lines = self.run_tool("fish", "--no-config", "-c", script, f"transcript-lake {command_line}").splitlines()
            self.assertEqual(
                sorted(line.split("\t")[0].split("=")[-1].rstrip("/") for line in lines), expected, command_line
            )

    def test_zsh_script_registers_completion_function(self):
        script = "autoload compinit; compinit -uD\n" + self.run_cli("completions", "zsh").stdout
        self.assertEqual(self.run_tool("zsh", "-fc", script + "echo $_comps[transcript-lake]"), "_transcript_lake\n")

    def test_completions_rejects_unsupported_shell(self):
        self.assertIn("bash, zsh or fish", self.run_cli("completions", "csh", status=1).stderr)

    @unittest.skipUnless(shutil.which("groff"), "groff is not installed")
    def test_manual_renders_every_command_without_warnings(self):
        text = self.run_tool("groff", "-man", "-ww", "-Tutf8", "-P-cbou", input=self.run_cli("man").stdout)
        commands = re.findall(r"^  (\S+(?: \S+)?)  ", self.run_cli("help").stdout, re.MULTILINE)
        self.assertGreater(len(commands), 25)
        for command in [*commands, "--by-session"]:
            self.assertRegex(text, rf"\n +{command}\b")

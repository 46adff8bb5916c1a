"""Tests for the names that `--public` removes or lists, and for `--redact`."""

import json

from harness import LakeTest, make_claude_record


class PublicTest(LakeTest):
    def ingest_prompts(self, prompts, tool_output="", session="s", cwd="/work/shop"):
        records = [
            make_claude_record("assistant", [{"type": "tool_use", "id": "c1", "name": "Bash", "input": {}}]),
            make_claude_record("user", [{"type": "tool_result", "tool_use_id": "c1", "content": tool_output}]),
            *(make_claude_record("user", prompt) for prompt in prompts),
        ]
        self.append_claude(session, [record | {"cwd": cwd} for record in records])
        self.run_cli("backfill")

    def get_public_prompts(self, *options, session="s"):
        lines = self.run_cli("transcript", session, "--public", *options).stdout.splitlines()
        return [step["text"] for step in map(json.loads, lines) if step.get("type") == "user"]

    def assert_public_prompts(self, cases, *options, **session_fields):
        """`cases` maps each prompt to its public form, or to None if it must stay unchanged."""
        self.ingest_prompts(cases, **session_fields)
        self.assertEqual(self.get_public_prompts(*options), [public or prompt for prompt, public in cases.items()])

    def get_review(self, *options):
        lines = self.run_cli("export", "s", "--public", *options).stderr.splitlines()
        return [tuple(line.split(maxsplit=1)) for line in lines if line.startswith("  ")]

    def test_routes_files_and_words_below_home_stay(self):
        cases = {
            "open /home/.claude/x, ~/.claude and /home/.gizmorc": None,
            "GET /home/settings shows the settings; see /home/account-preferences": None,
            'POST /home/zettelkasten, <a href="/home/quokka">, GET /Users/42: zettelkasten quokka 42': None,
            "/home/index.html and /home/herobanner.tsx import herobanner.tsx": None,
            "/home/kanban is the kanban page": None,
            "/home/build/.cache is for the build": "⟨home⟩/.cache is for the build",
            "GET /home/oskar for oskar": "GET ⟨home⟩ for ⟨user⟩",
        }
        self.assert_public_prompts(cases)
        self.assertEqual(self.get_review(), [("name", name) for name in ["build", "kanban", "quokka", "zettelkasten"]])

    def test_user_name_that_is_a_word_stays_in_code_and_is_listed(self):
        cases = {
            "Mark it, mark it, and call mark() in /home/mark/x": "Mark it, mark it, and call mark() in ⟨home⟩/x",
            "Thanks, Mark": "Thanks, ⟨user⟩",
            "/home/ram has no RAM, ram": "⟨home⟩ has no RAM, ⟨user⟩",
        }
        self.assert_public_prompts(cases, cwd="/home/mark/shop")
        self.assertEqual(self.get_review(), [("name", "mark")])

    def test_attributions_name_people(self):
        templates = [
            '"author": "{}",',
            '"author": {{"url": "x", "name": "{}"}}',
            'echo "{{\\"author\\":\\"{}\\"}}"',
            "authors = ['Ola Nordvik', '{}']",
            "author:\n  name: {}",
            '<meta name="author" content="{}">',
            "Author:     {} <a@corp.example>",
            "Co-authored-by: {}",
            "git config user.name '{}'",
            "GIT_COMMITTER_NAME={}",
            "Git user: {}",
            " * @author {}",
            "Copyright (c) 2019-2024 {}. All rights reserved.",
            "/* written by {} */",
            "cc {} <a@corp.example>",
            "1a2b3c4d ({}  2024-05-06 10:00:00 +0000 1) x",
        ]
        surnames = [f"Quarn{letter}vik" for letter in "abcdefghijklmnop"]
        output = "\n".join(
            template.format(f"Teodora {name}") for template, name in zip(templates, surnames, strict=True)
        )
        self.assert_public_prompts(
            {f"ask {name} ({name[5]})": f"ask ⟨name⟩ ({name[5]})" for name in surnames}, tool_output=output
        )

    def test_name_is_removed_in_each_spelling(self):
        cases = {
            "Søren Müllerup, MÜLLERUP, müllerup, Müllerup, Søren": "⟨name⟩, ⟨name⟩, ⟨name⟩, ⟨name⟩",
            "Soren_Mullerup soeren-muellerup SorenMullerup smullerup": "⟨name⟩ ⟨name⟩ ⟨name⟩ ⟨name⟩",
            "https://mullerup.example/~soren.mullerup?q=Soren%20Mullerup": "https://⟨name⟩.example/~⟨name⟩?q=⟨name⟩",
            "skm77 and 佐々木花子": "⟨user⟩ and ⟨user⟩",
            "Grace Baker, grace-baker; ask Baker": "⟨name⟩, ⟨name⟩; ask ⟨name⟩",
            "a grace period for the baker": None,
        }
        output = 'Author: Søren Müllerup <1+skm77@corp.example>\n"author": "佐々木花子"\nAuthor: Grace Baker'
        self.assert_public_prompts(cases, tool_output=output)

    def test_account_that_extends_the_user_name_reveals_the_surname(self):
        cases = {
            "https://github.com/tuva-brekkestad/shop, by Brekkestad": "https://github.com/⟨name⟩/shop, by ⟨name⟩",
            "https://gitlab.com/tuuuva/x https://gitlab.com/tuvacodes/x": "https://gitlab.com/⟨user⟩/x https://gitlab.com/⟨user⟩/x",
            "/tmp/tuva-pytest/x runs pytest": "/tmp/⟨user⟩-pytest/x runs pytest",
        }
        self.assert_public_prompts(cases, cwd="/Users/tuva/shop")

    def test_code_and_organizations_in_author_fields_stay(self):
        prompts = [
            'git config user.name "Test User"',
            "Co-Authored-By: Claude Opus",
            "Copyright 2020 The Zorblat Authors, Copyright Zorblat Widgets, Inc.",
            'author: zorblatUser, fields = ["author","headline"], {"author": {"login": "dependabot"}}',
            "created by Docker Compose",
        ]
        self.assert_public_prompts(dict.fromkeys(prompts))

    def test_program_with_a_home_directory_or_commits_stays(self):
        output = "/home/zorblat/.zorblat/x\ngit config user.name 'quuxd'\nQUUXD_PORT=1\nGIT_AUTHOR_NAME='Gizmo Results'"
        cases = {
            "Zorblat Export runs zorblat and quuxd": None,
            "by Gizmo Results": "by ⟨name⟩",
            "the gizmo has results": None,
            "gh --add-assignee tkowal on Tuvas-MacBook-Pro.local": "gh --add-assignee ⟨user⟩ on ⟨host⟩.local",
        }
        self.assert_public_prompts(cases, tool_output=output)

    def test_remaining_urls_hosts_and_names_are_listed(self):
        prompts = [
            "See [it](https://wiki.zorblat.example/a?b=1), db7.zorblat.internal, 10.2.3.4 and http://localhost:3000.",
            "Ask Greta Lindqvist, Ozren Vukelic or @quillfox about main.py and this.app.",
            "Gizmo Parity: the gizmo works. Next Steps",
        ]
        self.ingest_prompts(prompts, tool_output="https://omitted.example")
        hosts = ["10.2.3.4", "db7.zorblat.internal", "wiki.zorblat.example"]
        names = ["@quillfox", "Greta Lindqvist", "Ozren Vukelic"]
        expected = [("url", "https://wiki.zorblat.example/a?b=1")]
        expected += [("host", host) for host in hosts] + [("name", name) for name in names]
        self.assertEqual(self.get_review(), expected)
        self.assertEqual(self.get_review(*(f"--redact={text}" for _, text in expected)), [])

    def test_redact_removes_each_text_without_breaking_other_replacements(self):
        cases = {
            "Blue Heron, blue-heron, myBlueHeronApi": "⟨redacted⟩, ⟨redacted⟩, my⟨redacted⟩Api",
            "bo@zorblat.example in /home/tuva/zorblat/x at ZORBLAT": "⟨address⟩ in ⟨cwd⟩/x at ⟨redacted⟩",
            "Tuva's Café in /home/tuva/zorblat/plans": "⟨redacted⟩ in ⟨redacted⟩",
            "a.*b aXb address ⟨zorblat⟩": "⟨redacted⟩ aXb ⟨redacted⟩ ⟨⟨⟨redacted⟩⟩",
        }
        texts = ["blue heron", "zorblat", "tuva's CAFÉ", "/home/tuva/zorblat/plans", "a.*b", "address"]
        self.assert_public_prompts(cases, *(f"--redact={text}" for text in texts), cwd="/home/tuva/zorblat")
        for name in ["md", "html", "json", "atif"]:
            result = self.run_cli("export", "s", "--format", name, "--public", "--redact", "heron", "--redact", "typo")
            self.assertNotIn("heron", result.stdout.lower())
            self.assertEqual(result.stderr.count("matched nothing"), 1)
            self.assertIn("--redact 'typo' matched nothing", result.stderr)

    def test_redact_rejects_invalid_use(self):
        self.ingest_prompts(["hello"])
        self.assertIn("needs --public", self.run_cli("export", "s", "--redact", "x", status=1).stderr)
        self.assertIn("blank", self.run_cli("transcript", "s", "--public", "--redact", " ", status=1).stderr)
        self.assertIn("public transcript", self.run_cli("diff", "s", "s", "--redact", "x", status=2).stderr)

    def test_diff_needs_the_same_redactions_and_public_rule(self):
        self.ingest_prompts(["hello zorblat"])
        saved = self.run_cli("transcript", "s", "--public", "--redact", "zorblat").stdout
        self.run_cli("diff", "-", "s", input=saved, status=1)
        self.run_cli("diff", "-", "s", "--redact", "zorblat", input=saved)
        older = saved.replace('"public_rule":2,', "")
        self.assertIn("public rule version 1", self.run_cli("diff", "-", "s", input=older, status=2).stderr)

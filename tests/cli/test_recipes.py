"""Runs every query of docs/recipes.md on an ingested conversation."""

import re

from harness import ROOT, LakeTest, make_claude_record

# Maps each recipe title to the leading columns of its first row.
EXPECTED_FIRST_ROWS = {
    "Which tools fail most": ["Bash", 1, 1],
    "The slowest commands": [4, '{"command":"make"}', "s1"],
    "The files that agents change most": ["/work/shop/cart.py", 1, 1],
    "What each branch cost": ["/work/shop", "fix", 0.3, 0],
    "How much of the input came from the cache": ["claude-opus-4-5", 67],
    "The share of sub-agents": ["main", 150_000],
    "When you prompt, in your own time zone": [11, 3],
    "Prompts that you keep typing": ["go on", 2],
    "Secrets to rotate": ["secret", "API_KEY"],
}


class RecipeTest(LakeTest):
    def test_every_recipe_returns_expected_first_row(self):
        calls = [
            {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "make"}},
            {"type": "tool_use", "id": "b", "name": "Edit", "input": {"file_path": "/work/shop/cart.py"}},
        ]
        failure = {"type": "tool_result", "tool_use_id": "a", "content": "no rule", "is_error": True}
        success = {"type": "tool_result", "tool_use_id": "b", "content": "edited"}
        usage = {"input_tokens": 50_000, "cache_read_input_tokens": 100_000, "output_tokens": 0}
        records = [
            *(make_claude_record("user", text) for text in ("Go on", "go on", "use API_KEY=q8Zr2LmX0vTb6YcWn4Hs")),
            make_claude_record("assistant", calls, usage=usage),
            make_claude_record("user", [failure, success], ts="2026-03-01T10:00:04.000Z"),
        ]
        self.append_claude("s1", [record | {"gitBranch": "fix"} for record in records])
        self.run_cli("backfill")

        recipes = dict(re.findall(r"## (.+)\n\n```sql\n((?s:.+?))```", (ROOT / "docs/recipes.md").read_text()))
        self.run_cli("query", recipes.pop("Export the sessions"), cwd=self.scratch)
        self.assertEqual(self.run_json("query", f"FROM '{self.scratch}/sessions.parquet'")[0]["title"], "Go on")
        self.assertEqual(list(recipes), list(EXPECTED_FIRST_ROWS))
        for title, expected in EXPECTED_FIRST_ROWS.items():
            with self.subTest(title):
                actual = list(self.run_json("query", recipes[title])[0].values())
                self.assertEqual(actual[: len(expected)], expected)

"""Tests for `cost` and the `usage` view. Expected amounts are computed from the providers' list prices."""

import os
import pty
import subprocess

from harness import make_claude_record
from lake_rows import RowsTest, make_row

OPUS, SONNET = "claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929"


def make_usage_row(model, tokens_in, tokens_out=0, **fields):
    return make_row("assistant", model=model, tokens_in=tokens_in, tokens_out=tokens_out, **fields)


class PricingTest(RowsTest):
    def check_prices(self, cases):
        """Checks each (events, price) case against `cost` and `usage`, with and without the Parquet cache."""
        for index, (events, _) in enumerate(cases):
            self.write_rows(*(event | {"session_id": f"{index:02}"} for event in events))
        expected = {f"{index:02}": price for index, (_, price) in enumerate(cases)}
        for _ in range(2):
            self.assertEqual({row["session_id"]: row["cost_usd"] for row in self.run_query("FROM usage")}, expected)
            totals = self.run_json("cost", "--by", "session")
            self.assertEqual({row["session_id"]: row["cost_usd"] for row in totals}, expected)
            self.assertEqual(
                {row["session_id"] for row in totals if row["unpriced_tokens"]},
                {session for session, price in expected.items() if price is None},
            )
            self.run_cli("compact")


class CostTest(PricingTest):
    def test_cost_matches_list_prices(self):
        self.check_prices([
            ([make_usage_row(OPUS, 200, 5, usage_key="m"), make_usage_row(OPUS, 0, 395, usage_key="m")], 0.011),
            ([make_usage_row(OPUS, 100_000, cache_creation_tokens=100_000)], 0.625),
            ([make_usage_row(OPUS, 100_000, cache_creation_tokens=100_000, cache_creation_1h_tokens=100_000)], 1),
            ([make_usage_row(SONNET, 200_000)], 0.6),
            ([make_usage_row(SONNET, 250_000, 1000, cache_read_tokens=150_000)], 0.7125),
            ([make_usage_row(SONNET, 0, 1000, prompt_tokens=250_000)], 0.0225),
            ([make_usage_row("claude-sonnet-4-6", 300_000, 1000, ts="2026-03-12T23:59:59.000Z")], 1.8225),
            ([make_usage_row("claude-sonnet-4-6", 300_000, 1000, ts="2026-03-13T00:00:00.000Z")], 0.915),
            ([make_usage_row("claude-opus-4-7", 10_000, 1000, speed="fast", service_tier="standard")], 0.45),
            ([make_usage_row("claude-opus-4-1", 1000, web_searches=10)], 0.115),
            ([make_usage_row("gpt-5.5", 100_000, 1000, cache_read_tokens=80_000, reasoning_tokens=900)], 0.17),
            ([make_usage_row("gpt-5.5", 100_000, service_tier="priority")], 1.25),
            ([make_usage_row("gpt-5.5", 300_000)], 3),
            ([make_usage_row(SONNET, 1_000_000, runtime="droid", kind="settings")], 3),
        ])  # fmt: skip

    def test_cost_depends_on_service_tier_and_region(self):
        before, after = "2027-02-28T23:59:00.000Z", "2027-03-01T00:00:00.000Z"
        self.check_prices([
            ([make_usage_row("claude-opus-5", 100_000, 10_000, speed="fast")], 1.5),
            ([make_usage_row("claude-opus-5", 100_000, speed="warp")], None),
            ([make_usage_row("claude-opus-5", 100_000, service_tier="batch")], 0.25),
            ([make_usage_row("claude-opus-5", 100_000, 10_000, inference_geo="us", web_searches=1)], 0.835),
            ([make_usage_row("claude-opus-5", 100_000, cache_read_tokens=100_000, inference_geo="us",
                             speed="fast")], 0.11),
            ([make_usage_row("claude-opus-5", 100_000, inference_geo="not_available")], 0.5),
            ([make_usage_row("claude-opus-5", 100_000, inference_geo="global")], 0.5),
            ([make_usage_row("claude-opus-5", 100_000, inference_geo="mars")], None),
            ([make_usage_row("gpt-6.2-sol", 100_000, service_tier="ultrafast", ts=before)], 0.6),
            ([make_usage_row("gpt-6.2-sol", 100_000, service_tier="ultrafast", ts=after)], 1.2),
            ([make_usage_row("gpt-6-astra", 100_000, 10_000, service_tier="ultrafast")], 9),
            ([make_usage_row("gpt-6.2-sol", 100_000, service_tier="auto")], 0.2),
            ([make_usage_row("gpt-6.2-sol", 100_000, service_tier="hyperfast")], None),
            ([make_usage_row("gpt-5.5", 100_000, service_tier="ultrafast")], None),
        ])  # fmt: skip

    def test_cost_depends_on_time_of_day(self):
        prices = {"00:59:59": 0.066, "01:00:00": 0.132, "03:59:59": 0.132, "04:00:00": 0.066}
        self.check_prices([
            ([make_usage_row("deepseek-v4-pro", 100_000, ts=f"2026-12-01T{time}.000Z")], price)
            for time, price in prices.items()
        ])  # fmt: skip

    def test_cost_and_usage_agree_on_both_sides_of_every_threshold(self):
        thresholds = self.run_query(
            "SELECT prompt_above, min(model) AS model FROM prices WHERE prompt_above > 0 AND service_tier = 'standard' "
            "AND DATE '2026-03-01' BETWEEN from_day AND until_day GROUP BY ALL"
        )
        self.assertLessEqual({32_000, 199_999, 256_000, 272_000}, {row["prompt_above"] for row in thresholds})
        for row in thresholds:
            for excess in (0, 1):
                threshold = row["prompt_above"]
                self.write_rows(make_usage_row(row["model"], threshold + excess, session=f"{excess}{threshold}"))
        self.run_cli("compact")
        costs = {row["session_id"]: row["cost_usd"] for row in self.run_json("cost", "--by", "session")}
        self.assertEqual(costs, {row["session_id"]: row["cost_usd"] for row in self.run_query("FROM usage")})
        for row in thresholds:
            self.assertGreater(costs[f"1{row['prompt_above']}"], 1.2 * costs[f"0{row['prompt_above']}"])

    def test_short_and_suffixed_model_names_are_resolved(self):
        prices = {
            "k2p6": 0.095,
            "kimi-for-coding/k2p5": 0.06,
            "k3-256k": 0.3,
            "k3.1-pro": 0.2,
            "k9": None,
            "moonshotai/kimi-k2-thinking": 0.06,
            "kimi-k2": 0.057,
            "opus-4.6": 0.5,
            "opus": None,
            "claude-opus-4-6-thinking": 0.5,
            "claude-opus-4-5-20251101-thinking": 0.5,
            "us.anthropic.claude-opus-4-6-v1[1m]": 0.5,
            "claude-opus-4-6-fast": None,
            "claude-opus-4-6-1": None,
            "openai/gpt-4o-2024-05-13": 0.5,
            "gpt-5.5-high": 0.5,
            "gemini-3.1-pro-preview-customtools": 0.2,
            "gemini-2.5-pro-preview-06-05": 0.125,
            "gemini-3-flash": 0.05,
            "qwen3.7-max": 0.25,
            "qwen3-coder-plus-2025-09-23": 0.1,
            "qwen3-coder-flash": 0.05,
        }
        self.check_prices([([make_usage_row(model, 100_000)], price) for model, price in prices.items()])

    def test_model_name_prefix_does_not_match(self):
        prices = {
            "anthropic/claude-opus-4.5": 0.5,
            "us.anthropic.claude-opus-4-5-20251101-v1:0": 0.5,
            "claude-opus-4-5@20251101": 0.5,
            "Claude-Opus-4-5[1m]": 0.5,
            "gpt-4o-2024-08-06": 0.25,
            "gpt-4o-2024-05-13": 0.5,
            "claude-opus-4-59": None,
            "gpt-5.5-imaginary": None,
            None: None,
        }
        self.check_prices([([make_usage_row(model, 100_000)], price) for model, price in prices.items()])

    def test_later_records_of_long_context_request_use_long_context_rate(self):
        for output in (5, 1000):
            usage = {"input_tokens": 100_000, "cache_read_input_tokens": 150_000, "output_tokens": output}
            self.append_claude(
                "s1", [make_claude_record("assistant", "hello", usage=usage, message_id="m", model=SONNET)]
            )
            self.run_cli("backfill")
        self.assertEqual(self.query_column("SELECT cost_usd FROM usage"), [0.7125])
        self.assertEqual(self.run_json("cost")[0]["cost_usd"], 0.7125)

    def test_configured_prices_override_built_in_prices(self):
        self.append_file(
            ".config/transcript-lake/config.toml",
            '[prices."gpt-5.5"]\ninput = 1\noutput = 2\ncache_read = 0.5\n'
            '[prices."Local/It\'s 7B"]\ninput = 0\noutput = 0\n',
        )
        self.check_prices([
            ([make_usage_row("gpt-5.5-2026-04-23", 2_000_000, 1_000_000, cache_read_tokens=1_000_000,
                             service_tier="flex")], 3.5),
            ([make_usage_row("gpt-5.5", 100_000, service_tier="unlisted", inference_geo="us")], 0.1),
            ([make_usage_row("gpt-5.5-codex", 100_000)], 0.5),
            ([make_usage_row("Local/It's 7B", 100_000)], 0),
        ])  # fmt: skip

    def test_price_ranges_do_not_overlap(self):
        overlapping = """
            SELECT a.model FROM (SELECT *, row_number() OVER () AS n FROM prices) a
            JOIN (SELECT *, row_number() OVER () AS n FROM prices) b USING (model, service_tier)
            WHERE a.n < b.n
              AND a.from_day < b.until_day AND b.from_day < a.until_day
              AND a.from_minute < b.until_minute AND b.from_minute < a.until_minute
              AND a.prompt_above < b.prompt_up_to AND b.prompt_above < a.prompt_up_to"""
        self.assertEqual(self.run_query(overlapping), [])

    def test_unpriced_tokens_are_reported(self):
        self.write_rows(
            make_usage_row(OPUS, 100_000), make_usage_row("mystery", 70, 7), make_usage_row(OPUS, 3, speed="fast")
        )
        [row] = self.run_json("cost")
        self.assertEqual((row["cost_usd"], row["unpriced_tokens"]), (0.5, 80))
        self.assertEqual(row["unpriced_models"], [f"{OPUS} (fast)", "mystery"])
        result = self.run_cli("cost")
        self.assertIn("Total $0.50", result.stdout)
        self.assertRegex(result.stderr, "80 tokens .*mystery")

    def test_unpriced_usage_has_null_cost(self):
        self.write_rows(make_usage_row("mystery", 70, 7))
        self.assertIsNone(self.run_json("cost")[0]["cost_usd"])
        result = self.run_cli("cost")
        self.assertNotIn("$", result.stdout)
        self.assertIn("Total unpriced", result.stdout)
        self.assertRegex(result.stderr, r"dated 20\d\d-\d\d-\d\d\. 'transcript-lake prices update'")

    def test_total_includes_rows_beyond_the_limit(self):
        self.write_rows(make_usage_row(OPUS, 100_000), make_usage_row(SONNET, 100_000), make_usage_row("mystery", 5))
        result = self.run_cli("cost", "--by", "model", "--limit", "1")
        self.assertIn(OPUS, result.stdout)
        self.assertNotIn(SONNET, result.stdout)
        self.assertRegex(result.stdout, r"Total \$0.80 for 200,005 tokens .* all 3 rows; --limit leaves out 2")
        self.assertIn("mystery", result.stderr)
        self.assertEqual(
            self.run_json("cost", "--by", "model", "--limit", "2"), self.run_json("cost", "--by", "model")[:2]
        )
        self.assertNotIn("--limit", self.run_cli("cost", "--by", "model", "--limit", "3").stdout)

    def test_periods_use_local_time_zone(self):
        times = ["2026-02-28T18:20", "2026-03-01T07:59", "2026-03-09T06:59", "2026-03-09T07:00"]
        self.write_rows(*(make_usage_row(OPUS, 2**n, ts=f"{time}:00.000Z") for n, time in enumerate(times)))
        self.run_cli("compact")
        for zone, group_by, expected in [
            ("PST8PDT,M3.2.0,M11.1.0", "day", {"2026-02-28": 3, "2026-03-08": 4, "2026-03-09": 8}),
            ("PST8PDT,M3.2.0,M11.1.0", "week", {"2026-02-23": 3, "2026-03-02": 4, "2026-03-09": 8}),
            ("<+0545>-5:45", "month", {"2026-03": 15}),
            ("UTC", "month", {"2026-02": 1, "2026-03": 14}),
        ]:
            self.env["TZ"] = zone
            rows = self.run_json("cost", "--by", group_by)
            self.assertEqual([(row[group_by], row["tokens_in"]) for row in rows], list(expected.items()))
            self.assertEqual(rows[0]["time_zone"], zone)
        self.assertIn("time zone UTC", self.run_cli("cost").stdout)
        self.assertEqual([row["day"] for row in self.run_json("cost", "--limit", "2")], ["2026-03-01", "2026-03-09"])
        self.assertEqual(self.run_json("cost", "--since", "2026-03-09 07:00")[0]["tokens_in"], 8)

    def test_non_period_groups_sort_by_cost_descending(self):
        self.write_rows(
            make_usage_row(SONNET, 100_000),
            make_usage_row("gpt-5.5", 100_000, runtime="codex", session="s2", project="/api"),
        )
        for group_by, expected in [
            ("model", ["gpt-5.5", SONNET]),
            ("project", ["/api", "/work/shop"]),
            ("runtime", ["codex", "claude"]),
        ]:
            self.assertEqual([row[group_by] for row in self.run_json("cost", "--by", group_by)], expected)
        self.assertEqual([row["cost_usd"] for row in self.run_json("cost", "--project", "SHOP")], [0.3])
        self.assertIn("did you mean 'month'", self.run_cli("cost", "--by", "mnth", status=1).stderr)

    def test_bars_are_drawn_only_on_a_terminal(self):
        self.write_rows(make_usage_row(OPUS, 100_000))
        for args in (["cost"], ["stats", "--since", "2026-03"]):
            self.assertNotIn("█", self.run_cli(*args).stdout)
            master_fd, slave_fd = pty.openpty()
            self.assertEqual(self.start_cli(*args, stdout=slave_fd, stderr=subprocess.DEVNULL).wait(), 0)
            self.assertIn("█", os.read(master_fd, 4000).decode())
            os.close(master_fd)
            os.close(slave_fd)

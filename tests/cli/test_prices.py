"""`prices update` and `prices export`. Downloads go to a server on the loopback interface."""

import gzip
import http.server
import json
import re
import threading

import test_cost
from harness import ROOT
from test_cost import make_usage_row


def make_model(name, input_rate, **fields):
    return {"id": name, "match": {"equals": name}, "prices": {"input_mtok": input_rate, "output_mtok": 1}} | fields


def make_data(*models, provider="anthropic"):
    return json.dumps([{"id": provider, "models": models}], indent=1).encode()


VALID_DATA = make_data(make_model("claude-nova-1", 7))


class PriceRequestHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.responses.get(self.path, (404, {}, VALID_DATA))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class PricesUpdateTest(test_cost.PricingTest):
    def setUp(self):
        super().setUp()
        self.table = self.home / ".config/transcript-lake/prices.tsv"

    def update_from_file(self, content, status=0):
        source = self.scratch / "data.json"
        source.write_bytes(content)
        return self.run_cli("prices", "update", source, status=status)

    def start_server(self, responses):
        """Returns the server's URL. `responses` maps a path to its status, headers and body."""
        server = http.server.HTTPServer(("127.0.0.1", 0), PriceRequestHandler)
        server.responses = responses
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def get_input_rates(self, model):
        return self.query_column(f"SELECT input FROM prices WHERE model = '{model}' AND service_tier = 'standard'")

    def test_precedence_is_settings_then_loaded_then_built_in(self):
        self.append_file(".config/transcript-lake/config.toml", '[prices."claude-nova-2"]\ninput = 1\noutput = 1\n')
        self.update_from_file(
            make_data(make_model("claude-nova-1", 7), make_model("claude-nova-2", 8), make_model("claude-opus-4-7", 9))
        )
        self.check_prices([
            ([make_usage_row("claude-nova-1-20270301", 100_000)], 0.7),
            ([make_usage_row("claude-nova-2", 100_000)], 0.1),
            ([make_usage_row("claude-opus-4-7", 100_000)], 0.9),
            ([make_usage_row("opus-4.7", 100_000)], 0.9),
            ([make_usage_row("claude-opus-4-7", 100_000, speed="fast")], 3),
            ([make_usage_row("qwen3.7-max", 100_000)], 0.25),
            ([make_usage_row("k3", 100_000)], 0.3),
        ])  # fmt: skip

    def test_newer_built_in_table_wins_over_an_older_download(self):
        self.update_from_file(make_data(make_model("claude-nova-1", 7), make_model("claude-opus-5", 9)))
        self.write_rows(make_usage_row("mystery", 1))
        for date, expected_rate in (("2020-01-01", 5), ("2999-01-01", 9)):
            self.table.write_text(re.sub("# date: .*", f"# date: {date}", self.table.read_text()))
            self.assertEqual(self.get_input_rates("claude-opus-5"), [expected_rate])
            self.assertEqual(self.get_input_rates("claude-nova-1"), [7])
            self.assertEqual(f"dated {date}" in self.run_cli("cost").stderr, expected_rate == 9)

    def test_new_threshold_applies_to_events_that_are_already_compacted(self):
        self.write_rows(
            make_usage_row("claude-nova-1", 64_000, session="a"), make_usage_row("claude-nova-1", 64_001, session="b")
        )
        self.write_rows(make_usage_row("claude-nova-1", 9, session="b", ts="2026-03-01T10:05:00.000Z"))
        self.run_cli("compact")
        self.update_from_file(
            make_data(make_model("claude-nova-1", {"base": 1, "tiers": [{"start": 64_000, "price": 2}]}))
        )
        rows = self.run_json("cost", "--by", "session", "--until", "2026-03-01 10:02")
        self.assertEqual({row["session_id"]: row["cost_usd"] for row in rows}, {"a": 0.064, "b": 0.128002})

    def test_price_variants_and_time_constraints_are_applied(self):
        overnight = {"start_time": "23:10:00Z", "end_time": "01:00:00Z"}
        prices = [
            {"prices": {"input_mtok": 1, "output_mtok": 10}},
            {"constraint": {"start_date": "2026-02-01"}, "prices": {"input_mtok": 2, "output_mtok": 10}},
            {"constraint": overnight, "prices": {"input_mtok": 0.5, "output_mtok": 10}},
        ]
        variants = [
            {"when": {"service_tier": "hot"}, "constraint": {"start_date": "2026-05-01"}, "prices": {"input_mtok": 8}},
            {"when": {"service_tier": "hot"}, "constraint": {"start_date": "2026-02-15"}, "prices": {"input_mtok": 6}},
            {"when": {"route": "eu"}, "prices": {"input_mtok": 99}},
        ]  # fmt: skip
        self.update_from_file(make_data(make_model("nova", 0, prices=prices, price_variants=variants), provider="acme"))
        self.check_prices([
            ([make_usage_row("nova", 100_000, ts="2026-03-01T23:09:59.000Z")], 0.2),
            ([make_usage_row("nova", 100_000, ts="2026-03-01T23:10:00.000Z")], 0.05),
            ([make_usage_row("nova", 100_000, ts="2026-03-02T00:59:00.000Z")], 0.05),
            ([make_usage_row("nova", 100_000, 10_000, service_tier="hot")], 0.7),
            ([make_usage_row("nova", 100_000, service_tier="hot", ts="2026-05-01T10:00:00.000Z")], 0.8),
            ([make_usage_row("nova", 100_000, service_tier="hot", ts="2026-01-01T10:00:00.000Z")], 0.3),
        ])  # fmt: skip

    def test_update_accepts_bom_crlf_wrapper_object_and_stdin(self):
        self.update_from_file(VALID_DATA)
        expected = self.table.read_text().split("\n", 2)[2]
        for content in (
            b"\xef\xbb\xbf" + VALID_DATA.replace(b"\n", b"\r\n"),
            b'{"units":{},"providers":%s}' % VALID_DATA,
        ):
            self.table.unlink()
            self.update_from_file(content)
            self.assertEqual(self.table.read_text().split("\n", 2)[2], expected)
        self.table.unlink()
        result = self.run_cli("prices", "update", "/dev/stdin", "--json", input=VALID_DATA.decode())
        self.assertEqual(json.loads(result.stdout), {"path": str(self.table), "model_names": 2})

    def test_invalid_file_changes_nothing(self):
        self.update_from_file(b"", status=1)
        self.assertEqual(list(self.home.iterdir()), [])
        self.update_from_file(VALID_DATA)
        expected = self.table.read_bytes()
        valid_model = make_model("claude-nova-2", 1)
        bad_date = [{"constraint": {"start_date": "2026-02-30"}, "prices": valid_model["prices"]}]
        for content, cause in [
            (b" \n", "the price data is empty"),
            (VALID_DATA[:-9], "not valid JSON"),
            (b"<html>Sign in</html>", "not valid JSON"),
            (b'{"gpt-5": {"input_cost_per_token": 1}}', "array of providers"),
            (b"[1]", "provider at index 0"),
            (b"[]", "no model vendor's prices"),
            (make_data(valid_model, make_model("m", -1)), "model 'm' of provider 'anthropic': input_mtok"),
            (make_data(valid_model, make_model("m", "3")), "input_mtok is not a number"),
            (make_data(valid_model, make_model("m", 1e300)), "input_mtok is not a number"),
            (make_data(valid_model, make_model("m", 1, prices=bad_date)), "start_date"),
            (make_data(valid_model, {"id": "m"}), "prices is not an object"),
            (VALID_DATA + b" " * 32_000_000, "larger than the limit"),
        ]:
            with self.subTest(cause=cause):
                self.assertIn(cause, self.update_from_file(content, status=1).stderr)
        for source, cause in [(self.scratch / "missing", "No such file"), (self.scratch, "Is a directory")]:
            self.assertIn(cause, self.run_cli("prices", "update", source, status=1).stderr)
        self.assertEqual(list(self.table.parent.iterdir()), [self.table])
        self.assertEqual(self.table.read_bytes(), expected)

    def test_download_follows_redirects_and_decompresses(self):
        url = self.start_server({
            "/moved": (302, {"Location": "/data.json"}, b""),
            "/data.json": (200, {"Content-Encoding": "gzip"}, gzip.compress(VALID_DATA)),
        })  # fmt: skip
        self.env["XDG_CONFIG_HOME"] = str(self.scratch / "config")
        self.run_cli("prices", "update", f"{url}/moved")
        self.assertTrue((self.scratch / "config/transcript-lake/prices.tsv").is_file())
        self.assertEqual(self.get_input_rates("claude-nova-1"), [7])

    def test_failed_download_changes_nothing(self):
        url = self.start_server({
            "/error": (500, {}, VALID_DATA),
            "/truncated": (200, {"Content-Length": len(VALID_DATA) + 1}, VALID_DATA),
            "/loop": (302, {"Location": "/loop"}, b""),
            "/huge": (200, {"Content-Length": 10**10}, b""),
            "/huge-gzip": (200, {"Content-Encoding": "gzip"}, gzip.compress(VALID_DATA + b" " * 33_000_000, 1)),
        })  # fmt: skip
        for source, cause in [
            (f"{url}/error", "500"),
            (f"{url}/truncated", "1 bytes"),
            (f"{url}/loop", "redirects"),
            (f"{url}/huge", "larger than the limit"),
            (f"{url}/huge-gzip", "larger than the limit"),
            (url.replace("http", "ftp"), "must start with http"),
            (url.replace("//", "//me:hunter2@") + "/missing?key=hunter2", "404"),
        ]:
            with self.subTest(source=source):
                message = self.run_cli("prices", "update", source, status=1).stderr
                self.assertIn(cause, message)
                self.assertNotIn("hunter2", message)
        self.assertEqual(list(self.home.iterdir()), [])

    def test_corrupt_table_is_reported_and_update_replaces_it(self):
        self.update_from_file(VALID_DATA)
        self.table.write_text(self.table.read_text()[:-20])
        self.write_rows(make_usage_row("claude-nova-1", 100_000))
        self.assertIn(f"{self.table} is invalid: line 4", self.run_cli("cost", status=1).stderr)
        self.update_from_file(VALID_DATA)
        self.assertEqual(self.run_json("cost")[0]["cost_usd"], 0.7)

    def test_export_prints_the_prices_in_effect(self):
        self.assertEqual(self.run_cli("prices", "export").stdout, (ROOT / "data/prices.tsv").read_text())
        self.update_from_file(VALID_DATA)
        self.assertRegex(self.run_cli("prices", "export").stdout, r"(?s)\nclaude-nova-1 .*\nqwen3-7-max\t")

    def test_spark_matches_model_names_with_the_same_patterns(self):
        duckdb_patterns, spark_patterns = (
            set(re.findall(r"'(\^\(.*?|\([^' ]*\$)'", (ROOT / name).read_text()))
            for name in ("sql/prices.sql", "spark/cost.sql")
        )
        self.assertEqual(len(duckdb_patterns), 3)
        self.assertEqual(spark_patterns, duckdb_patterns)

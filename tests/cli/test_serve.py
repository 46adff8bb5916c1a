"""Tests for the HTTP server. web/tests/ covers the web UI."""

import http.client
import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

from harness import LakeTest, make_claude_record


class ServeTest(LakeTest):
    def setUp(self):
        super().setUp()
        self.append_claude(
            "tea", [make_claude_record("user", "Raise the price of tea"), make_claude_record("assistant", "Done")]
        )
        self.run_cli("backfill")
        self.server = self.start_cli("serve", "--port", "0", "--json", stdout=subprocess.PIPE)
        url = urlsplit(json.loads(self.server.stdout.readline())["url"])
        self.assertEqual(url.hostname, "127.0.0.1")
        self.port, self.token = url.port, parse_qs(url.query)["token"][0]

    def send_request(self, path, body=None, method=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        return connection.getresponse()

    def call_api(self, path, body=None, status=200, **options):
        response = self.send_request(f"/api/{path}", body, Authorization=f"Bearer {self.token}", **options)
        payload = json.loads(response.read())
        self.assertEqual(response.status, status, payload)
        return payload

    def test_api_requires_token_and_page_does_not(self):
        page = self.send_request("/sessions")
        self.assertIn(b"/app.js", page.read())
        self.assertIn("default-src 'none'", page.headers["Content-Security-Policy"])
        for path in ("/api/sessions", "/api/search?q=tea&token=wrong", "/%61pi/sessions", "/api/none"):
            self.assertEqual(self.send_request(path).status, 401, path)
        self.assertEqual(self.send_request("/api/sql", '{"sql": "SELECT 1"}').status, 401)
        self.assertEqual(self.send_request(f"/api/search?q=tea&token={self.token}").status, 200)

    def test_other_hosts_and_origins_are_refused(self):
        for headers in ({"Host": "example.com"}, {"Host": f"localhost.example:{self.port}"}, {"Origin": "null"}):
            self.call_api("sessions", status=403, **headers)
            self.assertEqual(self.send_request("/", **headers).status, 403)
        self.call_api("sessions", status=403, Origin=f"http://127.0.0.1:{self.port + 1}")
        self.call_api("sessions", Host=f"localhost:{self.port}", Origin=f"http://localhost:{self.port}")

    def test_server_reports_invalid_requests_and_continues(self):
        for path, body, status, cause in (
            ("search", None, 400, "'q'"),
            ("search?q=a&limit=many", None, 400, "'limit'"),
            ("overview?by=moon", None, 400, "moon"),
            ("outline?id=%ff", None, 404, "unknown session"),
            ("export?id=tea&format=doc", None, 400, "doc"),
            ("nothing", None, 404, "/api/nothing"),
            ("sql", "SELECT 1", 400, "JSON object"),
            ("sql", json.dumps({"sql": "x" * 300_000}), 413, "larger than"),
            ("sql", json.dumps({"sql": f"FROM read_text('{self.lake}/cursors.json')"}), 400, ""),
            ("labels", '{"id": "tea", "aspect": "a"}', 400, "'value'"),
            ("resolutions", '{"id": "aaaa0001", "status": "lost"}', 400, "invalid status"),
            ("resolutions", '{"id": "aaaa0001", "status": "rotated"}', 400, "unknown secret"),
        ):
            self.assertIn(cause, self.call_api(path, body, status)["error"])
        self.call_api("sessions", status=405, method="DELETE")
        with socket.create_connection(("127.0.0.1", self.port)) as raw:
            raw.sendall(b"not http\r\n\r\n")
            self.assertIn(b" 400 ", raw.recv(100))
        self.assertEqual(self.call_api("sql", '{"sql": "SELECT count(*) FROM events"}')["rows"], [[2]])

    def test_resolution_reaches_the_cached_report_and_the_sql_console(self):
        self.append_claude("keys", [make_claude_record("user", "DB_PASSWORD=walnut4711")])
        self.run_cli("backfill")
        [secret] = self.call_api("secrets")["secrets"]["rows"]
        self.call_api("resolutions", json.dumps({"id": secret["id"], "status": "harmless"}))
        report = self.call_api("secrets?stale=1")
        self.assertEqual([report["secrets"]["rows"], report["hidden"]["rows"]], [[], [{"low": 0, "resolved": 1}]])
        self.assertEqual(self.call_api("sql", '{"sql": "SELECT status FROM masked_secrets"}')["rows"], [["harmless"]])
        console_result = self.call_api("sql", json.dumps({"sql": self.call_api("secrets?all=1")["secrets"]["sql"]}))
        self.assertEqual(len(console_result["rows"]), 1)

    def test_serve_on_terminal_opens_browser_with_single_use_url(self):
        for name in ("xdg-open", "open"):
            self.append_file(f"bin/{name}", '#!/bin/sh\necho "$1" >"$HOME/opened"\n').chmod(0o700)
        self.env |= {"PATH": str(self.home / "bin"), "DISPLAY": "none"}
        with ExitStack() as terminal:
            _, slave_file = (terminal.enter_context(open(end, "rb")) for end in os.openpty())
            self.start_cli("serve", "--port", "0", stdout=slave_file)
            url_file = self.home / "opened"
            self.wait_until(lambda: url_file.exists() and url_file.read_text().endswith("\n"))
            url = urlsplit(url_file.read_text().strip())
            self.port = url.port
            self.token = self.send_request(f"/?{url.query}").headers["Location"].removeprefix("/?token=")
            self.assertNotIn(self.token, url.query)
            self.assertIsNone(self.send_request(f"/?{url.query}").headers["Location"])
            self.assertEqual(len(self.call_api("search?q=tea")), 1)

    def test_overview_matches_cost_command_for_period(self):
        usage = {"input_tokens": 1000, "output_tokens": 100}
        times = ["2026-03-02T10:01:00Z", "2026-03-02T10:06:00Z", "2026-03-03T23:59:00Z", "2026-03-04T00:00:00Z"]
        self.append_claude("spend", [make_claude_record("assistant", "Yes", ts, usage) for ts in times[:2]])
        self.run_cli("backfill")
        self.run_cli("compact")
        self.append_claude("spend", [make_claude_record("assistant", "Yes", ts, usage) for ts in times[2:]])
        self.run_cli("backfill")
        report = self.call_api("overview?by=project&since=2026-03-02T10:05&until=2026-03-03")
        days = self.run_json("cost", "--by", "day", "--since", "2026-03-02T10:05", "--until", "2026-03-03")
        self.assertEqual(report["spend"]["rows"], [day | {"project": "/work/shop"} for day in days])
        self.assertEqual([day["events"] for day in report["days"]["rows"]], [1, 1])

    def test_port_in_use_is_an_error(self):
        self.assertIn("in use", self.run_cli("serve", "--port", str(self.port), status=1).stderr)
        self.stop_process(self.server)

    def test_long_polling_clients_do_not_starve_other_requests(self):
        version = self.call_api("changes")["version"]
        with ThreadPoolExecutor(48) as pool:
            futures = [pool.submit(self.wait_for_change, version) for _ in range(32)]
            paths = ["search?q=tea", "outline?id=tea", "overview", "sessions"] * 4
            for payload in pool.map(self.call_api, paths):
                self.assertTrue(payload)
            self.append_claude("tea", [make_claude_record("user", "And coffee")])
            self.run_cli("backfill")
            self.assertEqual([future.result() for future in futures], [["tea"]] * 32)

    def wait_for_change(self, version):
        self.wait_until(lambda: self.call_api(f"changes?after={version}")["version"] != version)
        return self.call_api(f"changes?after={version}")["sessions"]

    def test_outline_returns_only_new_events(self):
        before = self.call_api("outline?id=tea")
        version = self.call_api("changes")["version"]
        self.append_claude("tea", [make_claude_record("user", "And coffee")])
        self.run_cli("backfill")
        self.wait_for_change(version)
        after = self.call_api(f"outline?id=tea&edition={before['edition']}&known=2")
        self.assertEqual((after["from"], [event["text"] for event in after["events"]]), (2, ["And coffee"]))

    def test_remask_invalidates_cache_despite_inode_reuse(self):
        [partition] = self.lake.glob("events/*/*/*.ndjson")
        pages = ("outline?id=tea", "sessions?stale=1")
        for page in pages:
            self.assertIn("Raise the price", json.dumps(self.call_api(page)))
        os.link(partition, self.scratch / "inode")
        self.append_file(".config/transcript-lake/config.toml", '[masking]\nsecrets = ["the price"]\n')
        self.run_cli("remask", "--apply")
        (self.scratch / "inode").write_bytes(partition.read_bytes())
        (self.scratch / "inode").rename(partition)
        for page in pages:
            self.assertNotIn("Raise the price", json.dumps(self.call_api(page)))

    def test_responses_reflect_appended_and_deleted_events(self):
        def get_prompt_counts(stale):
            report = self.call_api(
                f"sessions?runtime=claude&stale={stale}"
            )  # The server does not precompute this query.
            return report["stale"], [row["user_msgs"] for row in report["sessions"]["rows"]]

        self.assertEqual(get_prompt_counts(0), (False, [1]))
        self.append_claude("tea", [make_claude_record("user", "And coffee")])
        self.run_cli("backfill")
        self.assertEqual([get_prompt_counts(1), get_prompt_counts(0)], [(True, [1]), (False, [2])])
        self.call_api("outline?id=tea")
        for partition in self.lake.glob("events/*/*/*.ndjson"):
            partition.unlink()
        self.assertEqual(get_prompt_counts(1), (False, []))
        self.call_api("outline?id=tea", status=404)

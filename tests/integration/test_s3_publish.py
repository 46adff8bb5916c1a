"""Publishing to a real S3 server, and reading the result with DuckDB and with Spark."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import DATA, make_claude_record
from publish_helpers import PublishTestCase, make_reply, read_directory
from services import ACCESS_KEY_ID, S3Server, start_spark

# Each query is valid in both Spark SQL and DuckDB.
QUERIES = [
    """SELECT runtime, event_type, count(*) AS events, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
         count_if(contains(extra, 'cache_read_tokens')) AS with_counters, sum(length(text)) AS characters
       FROM events GROUP BY ALL""",
    """SELECT runtime, session_id, project, CAST(first_ts AS STRING) AS first_ts, CAST(last_ts AS STRING) AS last_ts,
         user_msgs, assistant_msgs, tool_calls, tokens_in, tokens_out, oko_session_hash, title, git_branch,
         parent_session_id FROM sessions""",
    "SELECT CAST(day AS STRING) AS day, runtime, model, tokens_in, tokens_out, sessions FROM tokens_daily",
    "SELECT CAST(day AS STRING) AS day, runtime, tool_name, calls, sessions FROM tools_daily",
    "SELECT session_id, aspect, value FROM labels",
]
COST_SQL = "SELECT model, round(sum(cost_usd), 8) AS dollars, sum(unpriced_tokens) AS unpriced FROM {} GROUP BY model"


class S3PublishTest(PublishTestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = S3Server(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.server.stop)
        cls.server.wait_until_ready()

    def setUp(self):
        super().setUp()
        self.env |= self.server.environment
        self.prefix = self.scratch.name
        self.destination = f"s3://team/{self.prefix}"

    def download_objects(self):
        return self.server.download_objects(self.prefix, Path(tempfile.mkdtemp(dir=self.scratch)))

    def test_spark_and_duckdb_agree_on_three_machines(self):
        recordings = sorted(
            str(path.parent.relative_to(DATA / "recordings")) for path in DATA.glob("recordings/*/*/home")
        )
        initial, middle, final = (make_reply(f"part {n}", n, message_id="msg_1") for n in (1, 20, 50))
        event_count = 0
        for number, (machine, records) in enumerate(
            {"a": [initial], "b": [initial, middle, final], "c": [middle]}.items()
        ):
            self.switch_machine(machine)
            self.copy_recordings(*recordings[number::3], recordings[0])
            self.ingest_session("everywhere", *records)
            self.ingest_session("gone", make_reply(f"regret {machine}", 3))
            self.run_cli("label", "add", "everywhere", "--aspect", "machine", "--value", machine)
            self.publish()
            self.run_cli("forget", "gone", "--apply")
            self.publish()
            event_count += len(self.read_events())
        for machine in "ab":
            self.run_cli("merge", self.scratch / machine / ".transcript-lake")
        self.assertLess(len(self.read_events()), event_count)
        totals = (
            "SELECT runtime, count(*) AS events, sum(tokens_in) AS i, sum(tokens_out) AS o FROM events GROUP BY ALL"
        )
        for sql in (totals, COST_SQL.format("usage")):
            self.assertCountEqual(self.query_destination(sql), self.run_json("query", sql))

        objects = self.download_objects()
        self.assertEqual(len(list(objects.glob("events/lake=*"))), 3)
        spark = start_spark(self.scratch, objects)
        self.addCleanup(spark.stop)
        for duckdb_sql, spark_sql in [
            *zip(QUERIES, QUERIES, strict=True),
            (COST_SQL.format("usage"), COST_SQL.format("cost_daily")),
        ]:
            with self.subTest(spark_sql):
                rows = self.query_destination(duckdb_sql)
                self.assertTrue(rows)
                self.assertCountEqual([row.asDict() for row in spark.sql(spark_sql).collect()], rows)
        parquet_types = spark.read.parquet(str(next(objects.glob("events/**/*.parquet")))).dtypes
        self.assertCountEqual(spark.table("published_rows").drop("date").dtypes, parquet_types)

    def test_forget_and_remask_propagate_to_s3(self):
        self.check_forget_and_remask_propagate(self.download_objects)

    def test_killed_publish_causes_no_loss_or_duplicates(self):
        days = [f"2026-03-{day:02}T10:00:00.000Z" for day in range(1, 29)]
        self.ingest_session("s1", *(make_reply(day, 1, ts=day) for day in days))
        process = self.start_cli("publish", self.destination, stdout=subprocess.DEVNULL)
        self.wait_until(lambda: any(self.download_objects().glob("events/**/*.parquet")))
        process.kill()
        process.wait()
        self.assertLessEqual(set(self.query_published_texts()), set(days))
        for _ in range(2):
            self.publish()
            self.assertEqual(self.query_published_texts(), days)
            self.assertEqual(len(self.dump_parquet_rows(self.download_objects() / "events").splitlines()), len(days))
            before = read_directory(self.download_objects())
            self.assertEqual(self.publish()["files"], 0)
            self.assertEqual(read_directory(self.download_objects()), before)
            shutil.rmtree(self.lake / "publish")

    def test_rejected_credentials_are_not_printed_or_stored(self):
        self.ingest_session("s1", make_claude_record("user", "one"))
        for variables in [
            {"AWS_SECRET_ACCESS_KEY": "wrong-secret"},
            {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""},
        ]:
            self.env |= variables
            error = self.run_cli("publish", self.destination, status=1).stderr
            self.assertRegex(error, "^error: cannot (list|write to) s3://team/.*403")
            self.assertNotRegex(error, f"{ACCESS_KEY_ID}|wrong-secret|127.0.0.1")
        self.env |= self.server.environment
        self.publish()
        self.assertEqual(self.query_published_texts(), ["one"])
        self.assertEqual(self.query_destination("SET threads = 1"), self.run_json("query", "SET threads = 1"))
        for value in self.server.environment.values():
            self.assertNotIn(value.encode(), b"".join(read_directory(self.home).values()))

"""Spark and DuckDB must report the same session attributes and `stopped_as` values."""

from datetime import UTC, datetime

from lake_rows import RowsTest
from services import start_spark
from session_fixtures import ROWS, make_call, make_thread

TIME_SPAN = "CAST(first_ts AS STRING) AS first_ts, CAST(last_ts AS STRING) AS last_ts"
# Each query is valid in both Spark SQL and DuckDB.
QUERIES = [
    f"""SELECT runtime, session_id, project, {TIME_SPAN}, user_msgs, assistant_msgs, tool_calls, tokens_out, title,
          git_branch, parent_session_id FROM sessions""",
    f"SELECT runtime, session_id, project, stopped_as, {TIME_SPAN}, last_user_text FROM interrupted_sessions",
    "SELECT CAST(day AS STRING) AS day, runtime, tool_name, calls, sessions FROM tools_daily",
]


class SparkSessionAttributesTest(RowsTest):
    def test_spark_and_duckdb_agree_on_edge_cases(self):
        now = datetime.now(UTC)
        self.write_rows(
            *ROWS,
            *make_thread("working", (-600, "user"), make_call(-600, "make", "c"), start=now),
            *make_thread("timed-out", (-600, "user"), start=now),
        )
        self.append_file(self.lake / "cursors.json", "{}")
        self.run_cli("label", "add", "working", "--aspect", "state", "--value", "busy")  # Spark needs labels/.
        destination = self.scratch / "team"
        self.run_cli("publish", destination)
        spark = start_spark(self.scratch, destination)
        self.addCleanup(spark.stop)
        for sql in QUERIES:
            with self.subTest(sql):
                expected = self.run_query(sql)
                self.assertTrue(expected)
                self.assertCountEqual([row.asDict() for row in spark.sql(sql).collect()], expected)

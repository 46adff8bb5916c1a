#include "query/sql/sandbox.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/format.hpp"
#include "query/sql/parquet_cache_writer.hpp"
#include "query/sql/syntax.hpp"
#include "support/temp_directory.hpp"

namespace tl::sql {
namespace {

using Lines = std::vector<std::string>;

// The lake path contains SQL and glob metacharacters.
class Sandbox : public testing::Test {
 protected:
  Sandbox() { add_event("first"); }

  void add_event(std::string_view text) {
    Disk::get_default().append(partition_,
                               tl::format(R"({{"ts":"2026-03-01T10:00:00.000Z","runtime":"claude",)"
                                          R"("session_id":"s","event_type":"user","text":"{}"}})"
                                          "\n",
                                          text));
  }

  SandboxResult run_statement(std::string_view statement, const SandboxLimits& limits = {}) {
    return run_sandboxed(layout_, statement, limits);
  }

  std::string get_error_message(std::string_view statement, const SandboxLimits& limits = {}) {
    try {
      return "unexpected success: " + run_statement(statement, limits).to_json();
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::map<std::string, std::string> read_all_files() {
    std::map<std::string, std::string> files;
    for (const std::string& path : list_files(scratch_.get_root())) files[path] = read_file(path);
    return files;
  }

  test::TempDirectory scratch_;
  const storage::Layout layout_{scratch_.get_path("it's a [lake]")};
  const std::string partition_ = layout_.get_partition_path("claude", "2026-03-01", "part-1");
};

TEST_F(Sandbox, ReadsPartitionsParquetCacheAndUncachedLines) {
  EXPECT_EQ(run_statement("-- note\nSELECT text, 1.5 AS n, 'nan'::DOUBLE AS n FROM events; -- end").to_json(),
            R"j({"columns":[{"name":"text","type":"VARCHAR"},{"name":"n","type":"DECIMAL(2,1)"},)j"
            R"({"name":"n_1","type":"DOUBLE"}],"rows":[["first",1.5,null]],"cut":false})");
  ParquetCacheWriter(layout_).update();
  add_event("second");
  EXPECT_EQ(run_statement("SELECT text FROM events ORDER BY 1 DESC").rows,
            (Lines{R"(["second"])", R"(["first"])"}));
  EXPECT_EQ(run_statement(
                "SELECT user_msgs, (SELECT count(*) FROM usage), (SELECT count(*) FROM labels) FROM sessions")
                .rows,
            Lines{"[2,0,0]"});
  EXPECT_EQ(run_statement("FROM events WHERE false").columns.size(), 13U);
  EXPECT_EQ(run_statement("DESCRIBE events").rows.size(), 13U);
  EXPECT_TRUE(run_statement("SHOW TABLES").to_json().contains("tool_calls"));
}

TEST_F(Sandbox, ReportsDuckdbErrorMessages) {
  EXPECT_EQ(get_error_message("SELEC 1"), R"(Parser Error: syntax error at or near "SELEC")");
  const std::string message = get_error_message("SELECT txt FROM events");
  EXPECT_TRUE(message.starts_with(R"(Binder Error: Referenced column "txt" not found)")) << message;
  EXPECT_FALSE(message.contains("getvariable")) << message;
  EXPECT_LE(get_error_message("SELECT error(repeat('x', 5000000))").size(), 2000U);
}

TEST_F(Sandbox, RejectsAllButSingleSelect) {
  const std::string output_path = quote_literal(scratch_.get_path("made"));
  const auto files_before = read_all_files();
  for (const std::string& statement : Lines{
           "", "SELECT 1; SELECT 2", "CREATE TABLE t AS FROM events", "COPY events TO " + output_path,
           "COPY events TO " + quote_literal(partition_),
           "COPY events TO " + quote_literal(partition_ + ".ndjson"), "ATTACH " + output_path,
           "EXPORT DATABASE " + output_path, "LOAD json", "SET enable_external_access = true",
           "PRAGMA enable_profiling", "CALL checkpoint()", "EXPLAIN ANALYZE COPY events TO " + output_path}) {
    EXPECT_TRUE(get_error_message(statement).starts_with("only one read-only statement")) << statement;
  }
  for (const std::string& statement : {".shell touch " + output_path, "SELECT 1;\n.output " + output_path}) {
    EXPECT_TRUE(get_error_message(statement).starts_with("Parser Error")) << statement;
  }
  EXPECT_EQ(read_all_files(), files_before);
}

TEST_F(Sandbox, RejectsAccessOutsideViews) {
  write_atomically(Disk::get_default(), layout_.get_cursors_path(), R"({"private": 1})");
  const std::string cursors = quote_literal(escape_glob(layout_.get_cursors_path()));
  for (const std::string& statement :
       Lines{"FROM read_text(" + cursors + ")", "FROM " + cursors, "SUMMARIZE " + cursors,
             "FROM events, " + quote_literal(partition_),
             "SELECT (FROM main.\"READ_BLOB\"(" + cursors + ")) FROM events",
             "WITH files AS (FROM glob(" + cursors + ")) FROM files", "FROM query('SELECT 1')",
             "FROM query_table(" + cursors + ")", "FROM enable_logging()", "SELECT getenv('HOME')",
             "SELECT ('HOME').getenv()", "SELECT json_serialize_plan('SELECT 1')"}) {
    EXPECT_TRUE(get_error_message(statement).ends_with("can only read the lake's views")) << statement;
  }
  // The locked settings are a second layer of protection after statement validation.
  EXPECT_EQ(run_statement(
                "SELECT current_setting('enable_external_access'), current_setting('lock_configuration'), "
                "current_setting('autoload_known_extensions'), current_setting('temp_directory')")
                .rows,
            Lines{R"([false,true,false,""])"});
}

TEST_F(Sandbox, MasksSecretsInLabels) {
  const std::string token = concat({"ghp_", "Zk3Vq8LmT1xRw7YbN4cJd9HsPe2GfU6aKo5i"});
  Disk::get_default().append(
      layout_.get_labels_directory() + "/labels.ndjson",
      tl::format(R"({{"ts":"2026-03-01T10:00:00.000Z","session_id":"s","runtime":"claude","aspect":"topic",)"
                 R"("value":"tax","note":"see {}","source":"manual"}})"
                 "\ntorn\n",
                 token));
  const SandboxResult result =
      run_statement("SELECT ts, value, note LIKE 'see [masked:token:%', contains(note, 'Zk3V') FROM labels");
  EXPECT_EQ(result.rows, Lines{R"(["2026-03-01 10:00:00","tax",true,false])"});
}

TEST_F(Sandbox, EnforcesLimits) {
  const auto get_count_and_truncation = [&](std::string_view statement, const SandboxLimits& limits) {
    const SandboxResult result = run_statement(statement, limits);
    return std::pair(result.rows.size(), result.is_truncated);
  };
  EXPECT_EQ(get_count_and_truncation("FROM range(5)", {.max_row_count = 5}), std::pair(5UZ, false));
  EXPECT_EQ(get_count_and_truncation("FROM range(1000000000000)", {.max_row_count = 5}),
            std::pair(5UZ, true));
  EXPECT_EQ(
      get_count_and_truncation("SELECT repeat('x', 9995) FROM range(1000)", {.max_result_bytes = 35'000}),
      std::pair(3UZ, true));
  EXPECT_EQ(get_count_and_truncation("SELECT repeat('x', 5000000)", {.max_result_bytes = 100}),
            std::pair(0UZ, true));
  EXPECT_EQ(get_error_message("SELECT sum(hash(range)) FROM range(1000000000000)", {.timeout = 300}),
            "the query exceeded the time limit of 0.3 s");
  for (const char* oversized_query :
       {"SELECT list(range) FROM range(1000000000)", "SELECT length(repeat('x', 900000000))"}) {
    EXPECT_TRUE(
        get_error_message(oversized_query, {.max_memory_bytes = 200'000'000}).contains("memory limit"))
        << oversized_query;
  }
  EXPECT_TRUE(get_error_message(std::string(kMaxStatementBytes + 1, ' ')).contains("longer than"));
  EXPECT_TRUE(get_error_message(std::string("SELECT 1\0", 9)).contains("NUL byte"));
}

}  // namespace
}  // namespace tl::sql

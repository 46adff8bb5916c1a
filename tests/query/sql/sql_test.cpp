#include <gtest/gtest.h>

#include <random>

#include "base/format.hpp"
#include "query/sql/database.hpp"
#include "query/sql/parquet_cache_writer.hpp"
#include "query/sql/syntax.hpp"
#include "support/temp_directory.hpp"

namespace tl::sql {
namespace {

TEST(SqlSyntax, IgnoresSemicolonsInStringsAndComments) {
  const auto statements = split_statements(
      "-- it's; one\nCREATE OR REPLACE TEMP VIEW \"Mine\" AS SELECT 'a;''events', $t$;$t$, E'\\';' /* ; "
      "*/;;\n"
      "FROM Sessions -- end");
  ASSERT_EQ(statements.size(), 2U);
  EXPECT_EQ(statements[0].get_created_name(), "Mine");
  EXPECT_FALSE(statements[0].contains_word("events"));
  EXPECT_EQ(statements[1].text, "FROM Sessions");
  EXPECT_EQ(statements[1].get_created_name(), "");
  EXPECT_TRUE(statements[1].contains_word("sessions"));
}

TEST(SqlSyntax, QuotedLiteralRoundTripsControlCharacters) {
  const test::TempDirectory scratch;
  std::string text = "'; --\n.exit\r\n\\ FROM events\u00a0é\"";
  for (char control = 0; control < ' '; ++control) text += control;
  const ResultSet rows =
      run_select(storage::Layout(scratch.get_root()), {"SELECT " + quote_literal(text) + " AS text"});
  EXPECT_EQ(rows.front()["text"].get_text(), text);
}

// A small `segment_bytes` makes a small lake produce many segments.
TEST(ParquetCache, CountsEachLineOnceAfterSegmentSplitMergeAndDeletion) {
  test::TempDirectory scratch;
  const storage::Layout layout(scratch.get_root());
  std::mt19937 rng(7);
  std::int64_t line_count = 0;
  const auto append_lines = [&](int count) {
    for (; count > 0; --count) {
      scratch.append_to_file(
          tl::format("events/runtime=claude/date=2026-03-01/part-{}.ndjson", rng() % 2),
          tl::format(R"({{"ts":"2026-03-01T10:00:00.000Z","runtime":"claude","session_id":"s",)"
                     R"("event_type":"user","text":"{}","tokens_in":{}}})"
                     "\n",
                     std::string(rng() % 8 == 0 ? 3000 : 50, 'x'), ++line_count));
    }
  };
  const auto expect_each_line_counted_once = [&] {
    const ResultSet rows = run_select(layout, {"SELECT (SELECT sum(tokens_in) FROM events) AS events, "
                                               "(SELECT tokens_in FROM sessions) AS sessions, "
                                               "(SELECT tokens_in FROM tokens_daily) AS daily"});
    for (const auto& [view, sum] : rows.front().get_members())
      EXPECT_EQ(sum.get_integer(), line_count * (line_count + 1) / 2) << view;
  };
  for (const int count : {20, 1, 6}) {
    append_lines(count);
    ParquetCacheWriter(layout, 2000).update();
    EXPECT_EQ(ParquetCacheWriter(layout, 2000).update().front().converted_bytes, 0U);
    expect_each_line_counted_once();
    const std::vector<std::string> segments = list_files(layout.get_parquet_directory(), ".parquet");
    ASSERT_GT(segments.size(), 2U);
    Disk::get_default().remove(segments.front());
    append_lines(2);
    expect_each_line_counted_once();
  }
}

}  // namespace
}  // namespace tl::sql

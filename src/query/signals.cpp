#include "query/signals.hpp"

#include <utility>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "integrations/oko/index.hpp"
#include "query/sql/syntax.hpp"

namespace tl::query {
namespace {

constexpr std::array<std::string_view, kSignalReports.size()> kSignalViews{
    "oko_lake_freshness", "oko_frustration", "hook_frustration_overlap", "hook_frustration_daily"};

std::optional<std::string> read_text_column(const sqlite::Statement& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(to_valid_utf8(row.get_text(column)));
}

template <class FieldWriter>
sql::AnonymousTempFile dump_rows(sqlite::Statement rows, const FieldWriter& write_fields) {
  constexpr std::size_t kBufferBytes = 256 << 10;
  sql::AnonymousTempFile temp_file;
  std::string lines;
  while (rows.step()) {
    json::Writer writer;
    write_fields(rows, writer.begin_object().add_field("session_id", read_text_column(rows, 0)));
    lines.append(writer.end().get_text()) += '\n';
    if (lines.size() > kBufferBytes) temp_file.write(std::exchange(lines, {}));
  }
  temp_file.write(lines);
  return temp_file;
}

sql::AnonymousTempFile dump_sessions(const sqlite::Database& index) {
  return dump_rows(index.prepare("SELECT sessionId, cwd, mtime FROM sessions"),
                   [](const sqlite::Statement& row, json::Writer& writer) {
                     writer.add_field("cwd", read_text_column(row, 1))
                         .add_field("mtime_ms", oko::read_time_column(row, 2));
                   });
}

sql::AnonymousTempFile dump_terms(const sqlite::Database& index) {
  return dump_rows(
      index.prepare("SELECT sessionId, word, severity, count, last_seen FROM transcript_frustration_terms"),
      [](const sqlite::Statement& row, json::Writer& writer) {
        writer.add_field("word", read_text_column(row, 1)).add_field("severity", read_text_column(row, 2));
        writer.add_field("hits", row.get_integer(3)).add_field("last_seen_ms", oko::read_time_column(row, 4));
      });
}

}  // namespace

sql::ResultSet query_signal_report(const storage::Layout& layout, const std::string& index_path,
                                   std::string_view report, std::size_t limit) {
  const std::string views_script = sql::load_script("signals.sql");
  if (!exists(index_path)) {
    throw Error(tl::format("Oko index not found at {}; set {} or the setting oko.index to its path",
                           index_path, oko::kIndexVariable));
  }
  const auto [sessions_file, terms_file] = oko::read_index(index_path, [&](const sqlite::Database& index) {
    // A replacement script can use the terms in any report.
    const bool needs_terms = report != "freshness" || sql::has_script_override();
    return std::pair(dump_sessions(index), needs_terms ? dump_terms(index) : sql::AnonymousTempFile());
  });
  const std::string script = tl::format(
      "SET VARIABLE oko_sessions_file = {};\nSET VARIABLE oko_terms_file = {};\n{}",
      sql::quote_literal(sessions_file.get_path()), sql::quote_literal(terms_file.get_path()), views_script);
  const std::string_view view =
      kSignalViews.at(std::ranges::find(kSignalReports, report) - kSignalReports.begin());
  return sql::run_select(
      layout, {.text = tl::format("SELECT * FROM {} LIMIT {}", view, limit), .setup_script = script});
}

}  // namespace tl::query

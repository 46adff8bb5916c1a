#include "base/format.hpp"
#include "base/term/terminal.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/listing.hpp"
#include "operations/publish/reader.hpp"
#include "query/sql/database.hpp"
#include "query/sql/syntax.hpp"
#include "storage/partition.hpp"

namespace tl::cli {
namespace {

int run_query(const Invocation& invocation) {
  const std::string statements = join(invocation.get_operands(), " ");
  if (sql::split_statements(statements).empty()) throw Error("query needs an SQL statement");
  const auto destination = invocation.has_option("from")
                               ? publishing::Destination::from_address(invocation.get_required_value("from"))
                               : nullptr;
  const sql::StatementRunner runner = destination ? publishing::make_destination_runner(*destination)
                                                  : sql::make_runner(open_lake_for_reading(invocation));
  const term::Terminal terminal = term::Terminal::detect(stdout);
  for (const auto& [output, is_copy_data] : invocation.is_json_requested()
                                                ? sql::run_to_json(runner, statements)
                                                : sql::run_to_tables(runner, statements, terminal.width)) {
    // COPY data may be binary, so it is written unescaped to a pipe or a file. JSON is already escaped.
    const bool needs_escaping = is_copy_data ? terminal.is_interactive : !invocation.is_json_requested();
    write_text(stdout, needs_escaping ? term::escape_control_characters(output) : output);
  }
  return 0;
}

int run_shell(const Invocation& invocation) {
  // DuckDB scans this much NDJSON in about a tenth of a second.
  constexpr std::uint64_t kMaxSmallLakeBytes = 64 << 20;
  const storage::Layout layout = open_lake_for_reading(invocation);
  std::uint64_t total_bytes = 0;
  for (const storage::Partition& partition : storage::list_partitions(layout))
    total_bytes += partition.version.size;
  if (total_bytes <= kMaxSmallLakeBytes || invocation.has_option("live") || sql::has_script_override()) {
    return sql::open_shell(layout, sql::ParquetCacheMode::disabled);
  }
  tl::eprintln(
      "note: the views show a snapshot of the lake; 'shell --live' includes new events, but is slower");
  return sql::open_shell(layout, sql::ParquetCacheMode::enabled);
}

}  // namespace

Command make_query_command() {
  return {
      .name = "query",
      .operands = "SQL...",
      .summary = "Run SQL over the lake's views with DuckDB",
      .options = {{"from", "DEST", "query the data published to DEST instead of this lake"}, kJsonOption},
      .run = run_query,
      .details =
          "The views are events, sessions, interrupted_sessions, tool_calls, files_touched, usage,\n"
          "tools_daily, tokens_daily, masked_secrets, hook_decisions, blocks_by_hook and labels.\n"
          "'DESCRIBE VIEW_NAME' lists the columns of one. Times are in UTC. With --json, the result of the\n"
          "last statement is printed."};
}

Command make_shell_command() {
  return {.name = "shell",
          .summary = "Open DuckDB's prompt with the views loaded",
          .options = {{"live", "", "see new events with each query, however large the lake"}},
          .run = run_shell};
}

}  // namespace tl::cli

#include "query/sql/database.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "query/sql/structured_error.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_script_builder.hpp"

namespace tl::sql {
namespace {

// A marker line in DuckDB's output that separates the query result from any output of earlier scripts.
constexpr std::string_view kResultMarker = "answer-9f2c41d7b6e8";

std::string make_marker_command() { return concat({".print ", kResultMarker}); }

std::string_view extract_result_text(const ProcessResult& result) {
  if (result.exit_status != 0) throw DuckdbError(result);
  const std::size_t marker_offset = result.stdout_text.find(concat({kResultMarker, "\n"}));
  return marker_offset == std::string::npos
             ? ""
             : std::string_view(result.stdout_text).substr(marker_offset + kResultMarker.size() + 1);
}

// Uses `to_json`, because DuckDB's JSON output mode prints wide integers, decimals and booleans as strings.
std::string make_json_lines_query(std::string_view query) {
  return tl::format("SELECT to_json(lake_row)::VARCHAR FROM ({}\n) AS lake_row", query);
}

// Returns commands that print `kResultMarker` and flush. DuckDB buffers its own output but COPY opens
// /dev/stdout separately, and only closing the output file flushes that buffer.
std::vector<std::string> make_separator_commands() {
  return {".output /dev/stdout", make_marker_command(), ".output /dev/stdout"};
}

// Splits `output` at separators; every second segment is COPY data. Discards the text before the first
// separator and after the last, which comes from the view script.
std::vector<OutputSegment> split_segments(std::string_view output) {
  const std::string separator = concat({kResultMarker, "\n"});
  std::vector<OutputSegment> segments;
  for (std::size_t begin = output.find(separator); begin != std::string_view::npos;) {
    begin += separator.size();
    const std::size_t end = output.find(separator, begin);
    if (end != std::string_view::npos) {
      segments.push_back({std::string(output.substr(begin, end - begin)), segments.size() % 2 == 1});
    }
    begin = end;
  }
  return segments;
}

struct StatementOutput {
  ProcessResult process;
  std::vector<OutputSegment> segments;
  bool have_statements_succeeded = false;  // Can be true even if a final command failed.
};

// Runs `commands`, then `statements`, then `final_commands`. A separator is printed before and after
// the statements, and around each COPY.
StatementOutput run_statements(const StatementRunner& runner, std::string_view statements,
                               std::vector<std::string> commands,
                               const std::vector<std::string>& final_commands = {}) {
  std::vector<std::string> sql_commands;
  const char* pending_begin = statements.data();
  // The leading space prevents DuckDB from parsing the SQL as a dot command.
  const auto add_sql_until = [&](const char* end) {
    sql_commands.push_back(concat({" ", {std::exchange(pending_begin, end), end}}));
  };
  for (const ScriptStatement& statement : split_statements(statements)) {
    if (statement.words.empty() || to_ascii_lowercase(statement.words[0]) != "copy") continue;
    add_sql_until(statement.text.data());
    add_sql_until(statement.text.data() + statement.text.size());
  }
  add_sql_until(statements.data() + statements.size());

  commands.emplace_back(kEnableStructuredErrors);
  commands.append_range(make_separator_commands());
  for (const std::string& sql_command : sql_commands) {
    commands.push_back(sql_command);
    commands.append_range(make_separator_commands());
  }
  commands.append_range(final_commands);

  StatementOutput output{.process = runner(statements, commands)};
  // Each command that succeeded produced one segment.
  output.segments = split_segments(output.process.stdout_text);
  output.have_statements_succeeded = output.segments.size() >= sql_commands.size();
  const auto error = StructuredError::parse(output.process.stderr_text);
  if (error && !output.have_statements_succeeded)
    output.process.stderr_text = error->format(sql_commands[output.segments.size()]);
  return output;
}

// DuckDB colors some tables even when writing to a pipe. Cell data is unaffected, because DuckDB prints its
// ESC characters in escaped form.
std::string strip_ansi_colors(std::string_view tables) {
  std::string stripped;
  for (std::size_t escape_offset = 0; (escape_offset = tables.find("\x1b[")) != std::string_view::npos;) {
    stripped += tables.substr(0, escape_offset);
    tables.remove_prefix(
        std::min(tables.find_first_not_of("0123456789;", escape_offset + 2), tables.size() - 1) + 1);
  }
  return stripped.append(tables);
}

}  // namespace

ResultSet run_select(const storage::Layout& layout, const SelectQuery& query) {
  const ProcessResult result =
      run_with_retries(layout, SqlTrust::trusted, [&](ViewScriptBuilder& script_builder) {
        const std::string script = script_builder.build_script(query.setup_script);
        const std::string text = script_builder.inline_views(query.text, query.window);
        return run_duckdb(tl::format("{}\n{}\n;\n.mode list\n.headers off\n{}\n{};", script,
                                     query.setup_script, make_marker_command(), make_json_lines_query(text)));
      });
  return ResultSet(to_json_array(extract_result_text(result)));
}

bool is_repeatable(std::string_view statements) {
  return std::ranges::none_of(split_statements(statements), [](const ScriptStatement& statement) {
    return statement.contains_word("attach");
  });
}

StatementRunner make_runner(storage::Layout layout) {
  return [layout = std::move(layout)](std::string_view statements, const std::vector<std::string>& commands) {
    const auto run_script = [&](ViewScriptBuilder& script_builder) {
      return run_duckdb(script_builder.build_script(statements), commands);
    };
    if (is_repeatable(statements)) return run_with_retries(layout, SqlTrust::trusted, run_script);
    ViewScriptBuilder script_builder(layout, ParquetCacheMode::disabled);
    return run_script(script_builder);
  };
}

std::vector<OutputSegment> run_to_json(const StatementRunner& runner, std::string_view statements) {
  // In DuckDB's shell, `_` refers to the last result.
  std::vector<std::string> final_commands{".mode list", ".headers off", make_json_lines_query("FROM _")};
  final_commands.append_range(make_separator_commands());
  const auto run_script = [&](std::string_view text) {
    // The empty result remains the last one if no statement has a result.
    return run_statements(runner, text, {".mode trash", "SELECT 1 WHERE false"}, final_commands);
  };
  StatementOutput output = run_script(statements);
  const std::string_view last_statement = split_statements(statements).back().text;
  const auto error = StructuredError::parse(output.process.stderr_text);
  if (output.have_statements_succeeded && error && error->type == "Binder") {
    // `_` cannot be bound if the result has duplicate column names. A subquery makes DuckDB deduplicate them.
    output = run_script(concat({{statements.data(), last_statement.data()}, "FROM (", last_statement, ")"}));
  }
  std::vector<OutputSegment> segments = std::move(output.segments);
  if (output.process.exit_status != 0 || segments.empty()) throw DuckdbError(output.process);
  const std::string result_array = to_json_array(segments.back().bytes);
  segments.pop_back();
  const bool ends_with_copy_data = to_ascii_lowercase(last_statement).starts_with("copy") &&
                                   segments.size() > 1 && !segments[segments.size() - 2].bytes.empty();
  // DESCRIBE prints its table even in the mode `trash`.
  std::erase_if(segments, [](const OutputSegment& segment) { return !segment.is_copy_data; });
  if (!ends_with_copy_data) segments.push_back({result_array + '\n'});
  return segments;
}

std::vector<OutputSegment> run_to_tables(const StatementRunner& runner, std::string_view statements,
                                         std::size_t width) {
  constexpr std::size_t kMaxTableWidth = 1'000'000;
  StatementOutput output = run_statements(
      runner, statements,
      {".mode duckbox", ".maxrows -1", tl::format(".maxwidth {}", std::min(width, kMaxTableWidth))});
  if (output.process.exit_status != 0) throw DuckdbError(output.process);
  std::vector<OutputSegment> segments = std::move(output.segments);
  for (OutputSegment& segment : segments) {
    if (!segment.is_copy_data) segment.bytes = strip_ansi_colors(segment.bytes);
  }
  return segments;
}

int open_shell(const storage::Layout& layout, ParquetCacheMode cache_mode) {
  ViewScriptBuilder script_builder(layout, cache_mode);
  return run_duckdb_prompt(script_builder.build_shell_script());
}

}  // namespace tl::sql

#include "query/sql/sandbox.hpp"

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "query/sql/duckdb.hpp"
#include "query/sql/result_set.hpp"
#include "query/sql/structured_error.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_script_builder.hpp"

namespace tl::sql {
namespace {

constexpr std::size_t kMaxMessageCharacters = 2000;

// `statement` is hex-encoded, so that DuckDB's shell cannot interpret any part of it.
std::string build_sandbox_script(ViewScriptBuilder& script_builder, std::string_view statement,
                                 const SandboxLimits& limits) {
  const std::string view_script = script_builder.build_script(statement);
  // `memory_limit` covers only part of DuckDB's memory, so it is set to 75% of the process limit.
  return tl::format(
      "{}\nSET autoload_known_extensions = false; SET temp_directory = ''; SET memory_limit = '{}B';\n"
      "SET allowed_paths = {}; SET enable_external_access = false; SET lock_configuration = true;\n"
      "SET VARIABLE statement = decode(unhex('{}')); SET VARIABLE most_rows = {};\n{}\n{}",
      kEnableStructuredErrors, limits.max_memory_bytes / 4 * 3,
      make_list_literal(script_builder.list_input_files()),
      to_hex({reinterpret_cast<const std::uint8_t*>(statement.data()), statement.size()}),
      limits.max_row_count + 1, view_script, find_resource("sql/sandbox.sql").value());
}

// Returns the reason for which sql/sandbox.sql rejected the statement, if it did.
std::optional<std::string> find_refusal(const ProcessResult& result) {
  const auto error = StructuredError::parse(result.stderr_text);
  if (!error || !error->message.starts_with(kSandboxRefusalPrefix)) return std::nullopt;
  return error->message.substr(kSandboxRefusalPrefix.size());
}

std::string extract_error_message(const ProcessResult& result) {
  const std::string message = find_refusal(result).value_or(DuckdbError(result).what());
  return to_valid_utf8(truncate_to_characters(message, kMaxMessageCharacters));
}

SandboxResult parse_sandbox_output(std::string_view output, const SandboxLimits& limits) {
  SandboxResult result;
  json::Parser parser;
  const json::Value columns = parser.parse(take_line(output));
  if (!columns.is_array()) {
    throw Error(tl::format("cannot parse DuckDB's column list; the column names may be too long: {}",
                           parser.get_error()));
  }
  for (const json::Value column : columns.get_items()) {
    result.columns.push_back({std::string(column.at(0).get_text()), std::string(column.at(1).get_text())});
  }
  for (std::size_t total_bytes = 0; !output.empty() && !result.is_truncated;) {
    const bool is_complete_line = output.contains('\n');
    std::string row = to_strict_json(take_line(output));
    total_bytes += row.size() + 1;
    result.is_truncated = !is_complete_line || total_bytes > limits.max_result_bytes ||
                          result.rows.size() == limits.max_row_count;
    if (!result.is_truncated) result.rows.push_back(std::move(row));
  }
  return result;
}

// Enforces `limits` and `deadline`. If the output exceeds the size limit, kills DuckDB and reports success.
ProcessResult run_with_limits(std::string_view script, const SandboxLimits& limits, Millis deadline) {
  constexpr std::size_t kMaxHeaderBytes = 1 << 20;
  bool is_output_limit_reached = false;
  ProcessResult result =
      run_duckdb_watched(script, limits.timeout, [&](int pid, const ProcessResult& partial_result) {
        if (limits.is_cancelled && limits.is_cancelled()) throw Error("the query was cancelled");
        if (monotonic_now() > deadline) {
          throw Error(tl::format("the query exceeded the time limit of {} s",
                                 static_cast<double>(limits.timeout) / kSecond));
        }
        if (get_resident_bytes(pid) > limits.max_memory_bytes) {
          throw Error(tl::format("the query exceeded the memory limit of {}",
                                 format_byte_size(limits.max_memory_bytes)));
        }
        is_output_limit_reached =
            partial_result.stdout_text.size() > limits.max_result_bytes + kMaxHeaderBytes;
        return !is_output_limit_reached && partial_result.stderr_text.size() < kMaxHeaderBytes;
      });
  if (is_output_limit_reached) result.exit_status = 0;
  if (const auto error = StructuredError::parse(result.stderr_text);
      error && error->type == "Out of Memory") {
    throw Error(
        tl::format("the query exceeded the memory limit of {}", format_byte_size(limits.max_memory_bytes)));
  }
  return result;
}

}  // namespace

std::string SandboxResult::to_json() const {
  json::Writer writer;
  writer.begin_object().add_key("columns").begin_array();
  for (const auto& [name, type] : columns)
    writer.begin_object().add_field("name", name).add_field("type", type).end();
  writer.end().add_key("rows").begin_array();
  for (const std::string& row : rows) writer.add_raw(row);
  return writer.end().add_field("cut", is_truncated).end().take_text();
}

SandboxResult run_sandboxed(const storage::Layout& layout, std::string_view statement,
                            const SandboxLimits& limits) {
  if (statement.size() > kMaxStatementBytes) {
    throw Error(tl::format("the SQL is {} bytes, longer than the limit of {} bytes", statement.size(),
                           kMaxStatementBytes));
  }
  if (statement.contains('\0') || to_valid_utf8(statement) != statement) {
    throw Error("the SQL contains a NUL byte or is not valid UTF-8");
  }
  const Millis deadline = monotonic_now() + limits.timeout;
  const ProcessResult result =
      run_with_retries(layout, SqlTrust::untrusted, [&](ViewScriptBuilder& script_builder) {
        return run_with_limits(build_sandbox_script(script_builder, statement, limits), limits, deadline);
      });
  if (result.exit_status != 0) throw Error(extract_error_message(result));
  return parse_sandbox_output(result.stdout_text, limits);
}

}  // namespace tl::sql

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/term/table.hpp"
#include "frontends/cli/command.hpp"
#include "query/sql/result_set.hpp"

// Prints SQL query results as a table or as JSON.
namespace tl::cli {

enum class CellFormat {
  plain,
  time,     ///< In the user's time zone.
  dollars,  ///< To the cent.
  bar,      ///< A bar scaled to the column's maximum. Omitted unless stdout is a terminal.
};

struct ResultField {
  std::string_view key;
  term::TableColumn column;
  CellFormat cell_format = CellFormat::plain;
};

/// Formats `number` like `1,234`.
std::string format_number(std::uint64_t number);
/// Formats `amount` like `$1,234.50`.
std::string format_dollars(double amount);
/// Integers get thousands separators, and null becomes "".
std::string format_cell(json::Value value, CellFormat cell_format = CellFormat::plain);
term::Table build_table(std::span<const json::Value> rows, const std::vector<ResultField>& fields);

/// Prints `rows` as JSON with --json, and otherwise as a table. Instead of an empty table, it prints
/// `empty_message` on stderr.
void print_rows(const Invocation& invocation, const sql::ResultSet& rows,
                const std::vector<ResultField>& fields, std::string_view empty_message);
/// Like `print_rows` for a non-empty subset of a result.
void print_row_subset(const Invocation& invocation, std::span<const json::Value> rows,
                      const std::vector<ResultField>& fields);
/// Like `print_rows` for at most `limit` rows, with a note on stderr if there are more. The caller must query
/// `limit + 1` rows.
void print_limited_rows(const Invocation& invocation, const sql::ResultSet& rows, std::size_t limit,
                        const std::vector<ResultField>& fields, std::string_view empty_message);

}  // namespace tl::cli

#include "frontends/cli/results.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/listing.hpp"

namespace tl::cli {
namespace {

double compute_column_max(std::span<const json::Value> rows, std::string_view key) {
  double max_value = 0;
  for (const json::Value row : rows) max_value = std::max(max_value, row[key].get_number());
  return max_value;
}

}  // namespace

std::string format_number(std::uint64_t number) {
  return term::format_thousands(static_cast<std::int64_t>(number));
}

std::string format_dollars(double amount) {
  const std::int64_t cents = std::llround(std::abs(amount) * 100);
  if (cents == 0 && amount > 0) return "<$0.01";
  return tl::format("{}${}.{:02}", amount < 0 ? "-" : "", term::format_thousands(cents / 100), cents % 100);
}

std::string format_cell(json::Value value, CellFormat cell_format) {
  if (!value) return "";
  if (cell_format == CellFormat::dollars) return format_dollars(value.get_number());
  if (const auto time = cell_format == CellFormat::time ? value.get_time() : std::nullopt)
    return term::format_local_time(*time);
  if (value.is_string()) return std::string(value.get_text());
  const bool is_integer = value.is_number() && value.get_number() == std::trunc(value.get_number());
  return is_integer ? term::format_thousands(value.get_integer()) : value.serialize();
}

term::Table build_table(std::span<const json::Value> rows, const std::vector<ResultField>& fields) {
  std::vector<ResultField> visible_fields = fields;
  const term::Terminal terminal = term::Terminal::detect(stdout);
  const std::size_t bar_width = std::min<std::size_t>(terminal.width / 8, 24);
  if (!terminal.is_interactive) {
    std::erase_if(visible_fields,
                  [](const ResultField& field) { return field.cell_format == CellFormat::bar; });
  }
  std::vector<term::TableColumn> columns;
  std::vector<double> column_maxima;
  for (const ResultField& field : visible_fields) {
    columns.push_back(field.column);
    column_maxima.push_back(field.cell_format == CellFormat::bar ? compute_column_max(rows, field.key) : 0);
  }
  term::Table table(std::move(columns));
  for (const json::Value row : rows) {
    std::vector<std::string> cells;
    for (const ResultField& field : visible_fields) {
      const double column_max = column_maxima[cells.size()];
      cells.push_back(
          field.cell_format == CellFormat::bar
              ? term::render_bar(column_max > 0 ? row[field.key].get_number() / column_max : 0, bar_width)
              : format_cell(row[field.key], field.cell_format));
    }
    table.add_row(std::move(cells));
  }
  return table;
}

void print_rows(const Invocation& invocation, const sql::ResultSet& rows,
                const std::vector<ResultField>& fields, std::string_view empty_message) {
  if (invocation.is_json_requested()) {
    tl::println("{}", rows.get_json());
  } else if (rows.empty()) {
    tl::eprintln("{}", empty_message);
  } else {
    build_table(rows.get_rows(), fields).print();
  }
}

void print_row_subset(const Invocation& invocation, std::span<const json::Value> rows,
                      const std::vector<ResultField>& fields) {
  if (invocation.is_json_requested()) {
    tl::println("{}", sql::serialize_rows(rows));
  } else {
    build_table(rows, fields).print();
  }
}

void print_limited_rows(const Invocation& invocation, const sql::ResultSet& rows, std::size_t limit,
                        const std::vector<ResultField>& fields, std::string_view empty_message) {
  if (rows.size() <= limit) return print_rows(invocation, rows, fields, empty_message);
  print_row_subset(invocation, rows.get_rows().first(limit), fields);
  print_limit_notice(limit);
}

}  // namespace tl::cli

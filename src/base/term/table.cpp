#include "base/term/table.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"

namespace tl::term {
namespace {

constexpr std::size_t kColumnGap = 2;
constexpr std::size_t kMinColumnWidth = 10;

std::size_t compute_total_width(const std::vector<std::size_t>& widths) {
  return std::reduce(widths.begin(), widths.end()) + kColumnGap * (widths.size() - 1);
}

}  // namespace

Table::Table(std::vector<TableColumn> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<std::string> titles(columns_.size());
  std::ranges::transform(columns_, titles.begin(), &TableColumn::title);
  add_row(std::move(titles));
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = to_single_line(trim(cells[i]));
    widths_[i] = std::max(widths_[i], get_display_width(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::vector<std::size_t> Table::compute_column_widths(std::size_t max_width) const {
  if (columns_.empty() || compute_total_width(widths_) <= max_width) return widths_;
  const auto clamp_widths = [&](std::size_t column_count, std::size_t max_column_width) {
    std::vector<std::size_t> widths = widths_;
    widths.resize(column_count);
    for (std::size_t i = 0; i < column_count; ++i) {
      if (columns_[i].format == ColumnFormat::text || columns_[i].format == ColumnFormat::path)
        widths[i] = std::min(widths[i], max_column_width);
    }
    return widths;
  };
  std::size_t column_count = columns_.size();
  while (column_count > 1 && compute_total_width(clamp_widths(column_count, kMinColumnWidth)) > max_width)
    --column_count;
  std::size_t max_column_width = max_width;
  while (max_column_width > kMinColumnWidth &&
         compute_total_width(clamp_widths(column_count, max_column_width)) > max_width)
    --max_column_width;
  return clamp_widths(column_count, max_column_width);
}

std::string Table::render(const Terminal& terminal) const {
  const std::vector<std::size_t> widths = compute_column_widths(terminal.width);
  std::string out;
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const TableColumn& column = columns_[i];
      const std::string cell =
          (column.format == ColumnFormat::path ? truncate_start : truncate_end)(row[i], widths[i]);
      const std::size_t padding = widths[i] - std::min(widths[i], get_display_width(cell));
      const std::size_t left_padding = column.format == ColumnFormat::number ? padding : 0;
      out.append(left_padding, ' ');
      out += terminal.apply_style(&row == rows_.data() ? Style::bold : column.style, cell);
      out.append(padding - left_padding + kColumnGap, ' ');
    }
    while (out.ends_with(' ')) out.pop_back();
    out += '\n';
  }
  if (widths.size() < columns_.size()) {
    const std::string hidden_titles = join(std::span(rows_.front()).subspan(widths.size()), ", ");
    out += terminal.apply_style(Style::dim, truncate_end("no room for: " + hidden_titles, terminal.width)) +
           '\n';
  }
  return out;
}

void Table::print() const { write_text(stdout, render(Terminal::detect(stdout))); }

}  // namespace tl::term

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/term/terminal.hpp"

namespace tl::term {

/// How a column is aligned, and how it is truncated when the table is too wide.
enum class ColumnFormat {
  fixed,   ///< Never truncated: a time, a name, an id.
  number,  ///< Never truncated, and right-aligned.
  text,    ///< Truncated at the end.
  path,    ///< Truncated at the start.
};

struct TableColumn {
  std::string title;
  ColumnFormat format = ColumnFormat::fixed;
  Style style = Style::plain;
};

/// A text table with a header row. Cells may contain untrusted text: each is passed through `to_single_line`.
class Table {
 public:
  explicit Table(std::vector<TableColumn> columns);

  /// Missing cells are empty.
  void add_row(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }

  /// Narrows the widest text and path columns to fit `terminal.width`. If that is not enough, omits columns
  /// from the right and lists their titles below the table.
  [[nodiscard]] std::string render(const Terminal& terminal) const;
  /// Renders for stdout, and writes there.
  void print() const;

 private:
  /// Returns the width of each column that fits in `max_width`.
  [[nodiscard]] std::vector<std::size_t> compute_column_widths(std::size_t max_width) const;

  std::vector<TableColumn> columns_;
  std::vector<std::vector<std::string>> rows_;  ///< The first row is the header.
  std::vector<std::size_t> widths_;
};

}  // namespace tl::term

#include <algorithm>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/diff.hpp"

namespace tl::transcript {
namespace {

using Change = Comparison::Change;
using term::Style;

constexpr std::size_t kContextRows = 2;
constexpr std::size_t kMaxLineWidth = 160;
// After this many changed steps, each further one is printed as one line per side instead of field by field.
constexpr std::size_t kMaxDetailedSteps = 100;
constexpr std::size_t kMaxLinesPerField = 20;

std::string_view strip_quotes(std::string_view json) {
  return json.starts_with('"') ? json.substr(1, json.size() - 2) : json;
}

std::string format_entry_label(const TranscriptEntry& entry) {
  std::string label = entry["depth"].empty() ? "" : "› ";
  for (const std::string_view name : {"type", "runtime", "version", "kind", "tool", "outcome"}) {
    if (!entry[name].empty()) label.append(strip_quotes(entry[name])) += ' ';
  }
  return label;
}

std::string_view get_entry_body(const TranscriptEntry& entry) {
  return strip_quotes(get_non_empty(get_non_empty(entry["arguments"], entry["text"]), entry["extra"]));
}

// Returns the byte offset from which to display `a` and `b` so that their first difference is visible.
std::size_t find_window_start(std::string_view a, std::string_view b) {
  constexpr std::size_t kLeadingContextBytes = 24;
  const auto common_prefix_size = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  if (common_prefix_size <= 2 * kLeadingContextBytes || a == b) return 0;
  std::size_t start = common_prefix_size - kLeadingContextBytes;
  while (start > 0 && is_continuation_byte(a[start])) --start;
  return start;
}

class DiffPrinter {
 public:
  DiffPrinter(const Comparison& comparison, const term::Terminal& terminal)
      : comparison_(comparison), terminal_(terminal) {}

  std::string out;

  void print_rows() {
    const std::vector<Comparison::AlignedRow>& rows = comparison_.rows;
    print(Style::dim, "     A      B");
    std::size_t next_row_index = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto first = rows.begin() + static_cast<std::ptrdiff_t>(index - std::min(index, kContextRows));
      const auto last =
          rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), index + kContextRows + 1));
      if (std::all_of(first, last,
                      [](const Comparison::AlignedRow& row) { return row.change == Change::same; }))
        continue;
      print_skipped_count(index - next_row_index);
      print_row(rows[index]);
      next_row_index = index + 1;
    }
    print_skipped_count(rows.size() - next_row_index);
  }

  void print(Style style, std::string_view line) { out.append(terminal_.apply_style(style, line)) += '\n'; }

 private:
  void print_skipped_count(std::size_t count) {
    if (count > 0) print(Style::dim, tl::format("{:16}… {} the same", "", count));
  }

  // Prints `text` from byte `start`, truncated to the line width. `margin` must already be escaped for a
  // terminal.
  void print_truncated(Style style, std::string margin, std::string_view text, std::size_t start) {
    const std::size_t available_width =
        std::max<std::size_t>(std::min(terminal_.width, kMaxLineWidth), margin.size() + 24) - margin.size();
    text.remove_prefix(std::min(start, text.size()));
    std::size_t size = std::min(text.size(), available_width - 2);
    while (size < text.size() && size > 0 && is_continuation_byte(text[size])) --size;
    if (start > 0) margin += "…";
    margin += term::escape_control_characters(text.substr(0, size));
    print(style, size < text.size() ? margin + "…" : margin);
  }

  static std::string format_margin(IndexPair indexes, char sign, const TranscriptEntry& entry) {
    std::string margin;
    for (const std::size_t index : {indexes.a, indexes.b}) {
      const std::string number = index == IndexPair::kNone ? "" : std::to_string(index + 1);
      margin.append(6 - std::min<std::size_t>(number.size(), 6), ' ').append(number) += ' ';
    }
    return margin.append({sign, ' '}).append(term::escape_control_characters(format_entry_label(entry))) +=
           ' ';
  }

  void print_row(const Comparison::AlignedRow& row) {
    const IndexPair indexes = row.indexes;
    const TranscriptEntry* a = indexes.a == IndexPair::kNone ? nullptr : &comparison_.a.entries[indexes.a];
    const TranscriptEntry* b = indexes.b == IndexPair::kNone ? nullptr : &comparison_.b.entries[indexes.b];
    if (row.change == Change::same)
      return print_truncated(Style::dim, format_margin(indexes, ' ', *a), get_entry_body(*a), 0);
    if (indexes.is_pair() && detailed_step_count_++ < kMaxDetailedSteps) {
      print(Style::yellow, format_margin(indexes, '~', *a));
      for (const JsonField& field : a->fields) print_field(field.name, field.json, (*b)[field.name]);
      for (const JsonField& field : b->fields) {
        if ((*a)[field.name].empty()) print_field(field.name, {}, field.json);
      }
      return;
    }
    const std::size_t start =
        indexes.is_pair() ? find_window_start(get_entry_body(*a), get_entry_body(*b)) : 0;
    if (a != nullptr)
      print_truncated(Style::red, format_margin({.a = indexes.a}, '-', *a), get_entry_body(*a), start);
    if (b != nullptr)
      print_truncated(Style::green, format_margin({.b = indexes.b}, '+', *b), get_entry_body(*b), start);
  }

  // Returns the content of a string, one "name: value" item per member of an object, and other JSON
  // unchanged.
  std::string format_field_value(std::string_view json) {
    const json::Value value = parser_.parse(json);
    std::string text(value.is_string() ? value.get_text() : value.is_object() ? "" : json);
    for (const auto [name, member] : value.get_members())
      text += concat({name, ": ", member.is_string() ? member.get_text() : member.serialize(), "\n"});
    return text;
  }

  void print_field(std::string_view name, std::string_view json_a, std::string_view json_b) {
    if (json_a == json_b) return;
    std::string a = format_field_value(json_a);
    std::string b = format_field_value(json_b);
    // Fall back to raw JSON if the values format identically, as 1 and "1" do, or differ only in whitespace.
    if (term::to_single_line(a) == term::to_single_line(b)) std::tie(a, b) = std::pair(json_a, json_b);
    const auto split_text_lines = [](std::string_view text) {
      return text.empty() ? std::vector<std::string_view>() : split(text, '\n');
    };
    const auto hash_lines = [](const std::vector<std::string_view>& lines) {
      std::vector<std::uint64_t> keys(lines.size());
      std::ranges::transform(lines, keys.begin(), [](std::string_view line) { return hash64(line); });
      return keys;
    };
    const std::vector<std::string_view> lines_a = split_text_lines(a);
    const std::vector<std::string_view> lines_b = split_text_lines(b);
    std::vector<std::string_view> removed;
    std::vector<std::string_view> added;
    for (const IndexPair& indexes : align_sequences(hash_lines(lines_a), hash_lines(lines_b))) {
      if (indexes.b == IndexPair::kNone) removed.push_back(lines_a[indexes.a]);
      if (indexes.a == IndexPair::kNone) added.push_back(lines_b[indexes.b]);
    }
    const std::string prefix =
        is_one_of(name, {"text", "arguments"}) ? "" : term::to_single_line(name) + ": ";
    print_lines(Style::red, "- " + prefix, removed, added);
    print_lines(Style::green, "+ " + prefix, added, removed);
  }

  void print_lines(Style style, const std::string& sign, const std::vector<std::string_view>& lines,
                   const std::vector<std::string_view>& opposite_lines) {
    const std::string margin = std::string(16, ' ') + sign;
    for (std::size_t index = 0; index < std::min(lines.size(), kMaxLinesPerField); ++index)
      print_truncated(
          style, margin, lines[index],
          index < opposite_lines.size() ? find_window_start(lines[index], opposite_lines[index]) : 0);
    if (lines.size() > kMaxLinesPerField)
      print(style, tl::format("{}… {} more lines", margin, lines.size() - kMaxLinesPerField));
  }

  const Comparison& comparison_;
  const term::Terminal& terminal_;
  json::Parser parser_;
  std::size_t detailed_step_count_ = 0;
};

}  // namespace

std::string format_comparison_text(const Comparison& comparison, std::string_view name_a,
                                   std::string_view name_b, const term::Terminal& terminal) {
  const bool is_actions_only = comparison.scope == ComparisonScope::actions;
  const std::string rule_description =
      tl::format("rule {}{}", comparison.a.rule_version, comparison.a.is_public ? ", public view only" : "");
  DiffPrinter printer(comparison, terminal);
  if (comparison.is_equal()) {
    printer.print(Style::green, tl::format("The recorded {} equal ({} steps, {}).",
                                           is_actions_only ? "calls and outcomes are" : "behaviour is",
                                           comparison.rows.size(), rule_description));
    return printer.out;
  }
  printer.print(Style::red,
                tl::format("A: {} ({} steps)", term::to_single_line(name_a), comparison.a.entries.size()));
  printer.print(Style::green,
                tl::format("B: {} ({} steps)", term::to_single_line(name_b), comparison.b.entries.size()));
  const IndexPair first = comparison.rows[comparison.first_divergence].indexes;
  const TranscriptEntry& entry =
      first.a == IndexPair::kNone ? comparison.b.entries[first.b] : comparison.a.entries[first.a];
  const std::string_view change_description = first.is_pair()               ? "differs"
                                              : first.a == IndexPair::kNone ? "is only in B"
                                                                            : "is only in A";
  printer.print(Style::bold,
                tl::format("First divergence at step {}: {}{}\n", comparison.first_divergence + 1,
                           term::escape_control_characters(format_entry_label(entry)), change_description));
  printer.print_rows();
  printer.print(Style::bold,
                tl::format("\nThe recorded {}: {} changed, {} only in A, {} only in B, {} the same ({}).",
                           is_actions_only ? "calls and outcomes differ" : "behaviour differs",
                           comparison.count_rows(Change::changed), comparison.count_rows(Change::removed),
                           comparison.count_rows(Change::added), comparison.count_rows(Change::same),
                           rule_description));
  return std::move(printer.out);
}

}  // namespace tl::transcript

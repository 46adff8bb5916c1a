#include "mask/tables.hpp"

#include "mask/bound_value_rules.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/public_values.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxRowBytes = 400;
constexpr CharSet kHeaderRowChars = kLetter + "_- *|,";

/// Returns the cell of `row` that is followed by `trailing_delimiter_count` delimiters. Counting from the
/// right ignores a tool's line prefix.
std::string_view extract_cell(std::string_view row, char delimiter, std::size_t trailing_delimiter_count) {
  constexpr static CharSet kCellPaddingChars = kBlank + kQuote;
  for (; trailing_delimiter_count > 0; --trailing_delimiter_count) {
    if (!row.contains(delimiter)) return {};
    row = row.substr(0, row.rfind(delimiter));
  }
  if (!row.contains(delimiter)) return {};
  row.remove_prefix(row.rfind(delimiter) + 1);
  return slice(row, kCellPaddingChars.skip(row, 0), kCellPaddingChars.skip_back(row, row.size()));
}

}  // namespace

Binding parse_next_cell(std::string_view text, const SecretName& name, std::size_t delimiter_position) {
  constexpr static CharSet kCellChars = ~(kNewline + "|");
  constexpr static CharSet kNotWhitespace = ~kWhitespace;
  constexpr static CharSet kPatternDelimiters = kQuote + "(";
  const std::size_t value_position = kBlank.skip(text, delimiter_position + 1, kMaxScanBytes);
  const std::size_t word_begin = kNotWhitespace.skip_back(text, name.begin, kMaxScanBytes);
  if (value_position == delimiter_position + 1 &&
      kPatternDelimiters.matches_any(slice(text, word_begin, name.begin)))
    return {};
  const CandidateValue value = read_value(text, value_position);
  const std::size_t value_end = value.end + (value.is_quoted ? 1 : 0);
  const bool fills_cell = !kLetter.matches_any(slice(text, value_end, kCellChars.skip(text, value_end, 8)));
  if (!name.is_verb)
    return {fills_cell || !value.is_quoted ? BindingKind::labeled : BindingKind::adjacent, value_position};
  // A verdict follows the cell with the test's name, whereas a label is the first cell of its row.
  const std::size_t cell_begin = kCellChars.skip_back(text, name.begin, kMaxScanBytes);
  const bool is_label =
      !name.has_preceding_word && name.text != "PASS" &&
      (get_char(text, cell_begin - 1) != '|' ||
       get_char(text, kCellChars.skip_back(text, cell_begin - 1, kMaxScanBytes) - 1) != '|');
  return is_label && fills_cell ? Binding{BindingKind::adjacent, value_position} : Binding{};
}

void find_column_secrets(std::string_view text, const SecretName& name, SecretFindings& findings) {
  const char delimiter = get_char(text, kBlank.skip_back(text, name.begin, 40) - 1);
  if (delimiter != '|' && (delimiter != ',' || text[name.begin - 1] != ',')) return;
  if (name.is_ambiguous && name.has_test_context()) return;
  std::size_t end = kHeaderRowChars.skip(text, name.end, kMaxRowBytes);
  const char next_char = get_char(text, kBlank.skip(text, name.end, 40));
  if (!kNewline(get_char(text, end)) || (next_char != delimiter && !kNewline(next_char))) return;
  const auto trailing_delimiter_count =
      static_cast<std::size_t>(std::ranges::count(slice(text, name.end, end), delimiter));

  // Another header row counts as a miss, so each row is scanned for at most three headers and the time stays
  // linear.
  for (int miss_count = 0; miss_count < 3 && end < text.size();) {
    const std::size_t begin = kNewline.skip(text, end, 2);
    end = kNotNewline.skip(text, begin, kMaxRowBytes);
    for (std::size_t i = begin; i < end; ++i) {
      // The table ends where the enclosing JSON string ends.
      if (can_close_json_string(text, i) && get_escape_depth(text[i]) < get_escape_depth(text[begin - 1])) {
        end = i;
        miss_count = 3;
      }
    }
    const std::string_view cell = extract_cell(slice(text, begin, end), delimiter, trailing_delimiter_count);
    const bool is_secret_cell =
        kUnquotedChars.matches_all(cell) && !kHeaderRowChars.matches_all(cell) && !is_placeholder(cell) &&
        !is_path_or_url(cell) && !is_public_id(cell) &&
        (name.sensitivity == NameSensitivity::password ? is_password_like(cell) : is_opaque(cell));
    if (!is_secret_cell) {
      ++miss_count;
      continue;
    }
    const auto cell_begin = static_cast<std::size_t>(cell.data() - text.data());
    const CandidateValue value{cell_begin, cell_begin + cell.size(), cell};
    findings.push_back(
        {value.begin, value.end, select_rule(text, name, value, BindingKind::labeled), name.text});
  }
}

}  // namespace tl::mask

#include "mask/values.hpp"

#include "mask/chars.hpp"
#include "mask/marker.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxInspectedBytes = 128;

/// Returns whether `name=`, or `name:` if `is_colon_allowed`, starts at `position`, as after the `&` of a
/// query or the `;` of a connection string.
bool is_field_start(std::string_view text, std::size_t position, bool is_colon_allowed) {
  constexpr static CharSet kFieldNameChars = kBase64Url + ".[]";
  const std::size_t end = kFieldNameChars.skip(text, position, 48);
  for (std::size_t i = position + 1; i < end; ++i) {
    // A letter after a digit indicates the continuation of a generated password.
    if (kDigit(text[i - 1]) && kLetter(text[i])) return false;
  }
  return end > position && (get_char(text, end) == '=' || (is_colon_allowed && get_char(text, end) == ':'));
}

bool is_unquoted_value_end(std::string_view text, std::size_t position) {
  const char next_char = get_char(text, position + 1);
  switch (text[position]) {
    case '\'':
    case '`': return !kAlnum(next_char);
    case '&':
      return next_char == '&' || has_at(text, position, "&amp;") || is_field_start(text, position + 1, false);
    case ';':
      return !kUnquotedChars(next_char) || is_field_start(text, position + 1, false) ||
             has_at(text, position, ";User ");
    case ',': return !kUnquotedChars(next_char) || is_field_start(text, position + 1, true);
    case '<': return next_char == '/';
    case '[': return has_at(text, position, kMarkerPrefix);
    case '\xE2': return next_char == '\x80';  // U+2000 to U+203F: typographic quotes, dashes and ellipses.
    default: return !kUnquotedChars(text[position]);
  }
}

/// Returns the position of the quote that closes the one at `open_position`. If the string is unterminated,
/// returns the position of the newline, outer quote or text end that ends it.
std::size_t find_closing_quote(std::string_view text, std::size_t open_position) {
  const char quote = text[open_position];
  const bool is_double_quoted = kDoubleQuote(quote);
  for (std::size_t i = open_position + 1; i < text.size(); ++i) {
    const char c = text[i];
    // A character with a greater escape depth than the opening quote is string content.
    if (is_double_quoted && get_escape_depth(c) > get_escape_depth(quote)) continue;
    if (c == quote || kNewline(c) || (is_double_quoted ? kDoubleQuote(c) : can_close_json_string(text, i)))
      return i;
  }
  return text.size();
}

CandidateValue make_value(std::string_view text, std::size_t begin, std::size_t end, bool is_quoted) {
  return {begin, end, slice(text, begin, std::min(end, begin + kMaxInspectedBytes)), is_quoted};
}

}  // namespace

std::size_t find_unquoted_value_end(std::string_view text, std::size_t begin, std::size_t limit) {
  std::size_t end = begin;
  int bracket_depth = 0;
  for (; end < text.size() && end - begin < limit && !is_unquoted_value_end(text, end); ++end) {
    const char c = text[end];
    bracket_depth += static_cast<int>(c == '(' || c == '[' || c == '{');
    bracket_depth -= static_cast<int>(c == ')' || c == ']' || c == '}');
  }
  for (; end > begin; --end) {
    const char c = text[end - 1];
    // As in the last parameter of `f(key: Type): Result`.
    if (c == ':' && bracket_depth < 0 && get_char(text, end - 2) == ')') continue;
    const bool is_closing_bracket = c == ')' || c == ']' || c == '}';
    if (is_closing_bracket ? bracket_depth++ >= 0 : c != '.' && c != ',' && c != ';' && c != '\\') break;
  }
  return end;
}

CandidateValue read_value(std::string_view text, std::size_t position) {
  for (const std::string_view opening_delimiter : {"**", "“", "‘"}) {
    if (!has_at(text, position, opening_delimiter) || get_char(text, position + 2) == '*') continue;
    position += opening_delimiter.size();
    const std::string_view content =
        slice(text, position, find_unquoted_value_end(text, position, kMaxInspectedBytes));
    if (!content.empty())
      return make_value(text, position, position + content.substr(0, content.find("**")).size(), true);
  }
  // Skip a string literal prefix, as in b"..." or @"...".
  constexpr static CharSet kStringPrefixChars("bruN@");
  const bool has_prefix =
      kStringPrefixChars(get_char(text, position)) && kQuote(get_char(text, position + 1));
  position += has_prefix ? 1 : 0;
  if (kQuote(get_char(text, position))) {
    if (get_char(text, position + 1) == text[position] && get_char(text, position + 2) == text[position])
      position += 2;
    if (can_close_json_string(text, position)) {
      // A quote that can close a JSON string is treated as an opening quote only after `"name":`.
      const std::size_t colon_position = kBlank.skip_back(text, position, 8) - 1;
      if (get_char(text, colon_position) != ':' || get_char(text, colon_position - 1) != text[position] ||
          !kAlnum(get_char(text, colon_position - 2)))
        return {};
    }
    const std::size_t close_position = find_closing_quote(text, position);
    if (get_char(text, close_position) == text[position]) {
      return make_value(text, position + 1, kNewline.skip_back(text, close_position), true);
    }
    ++position;
  }
  return make_value(text, position, find_unquoted_value_end(text, position, kMaxInspectedBytes), false);
}

std::size_t find_full_value_end(std::string_view text, const CandidateValue& value) {
  return value.is_quoted ? value.end : find_unquoted_value_end(text, value.begin, SIZE_MAX);
}

}  // namespace tl::mask

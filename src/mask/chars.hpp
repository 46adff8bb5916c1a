#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tl::mask {

// The rules read decoded text (escapes.hpp), in which a double quote or a newline at escape depth 1, 2 or 3
// and above is one of these sentinel bytes. They never occur in valid UTF-8.
inline constexpr std::string_view kEscapedQuotes = "\xF8\xF9\xFA";
inline constexpr std::string_view kEscapedNewlines = "\xFB\xFC\xFD";

/// A set of bytes, built at compile time.
class CharSet {
 public:
  consteval explicit CharSet(std::string_view members) {
    for (const char c : members) is_member_[static_cast<std::uint8_t>(c)] = true;
  }
  consteval CharSet operator+(std::string_view extra_chars) const { return *this + CharSet(extra_chars); }
  consteval CharSet operator+(CharSet other) const {
    for (std::size_t i = 0; i < is_member_.size(); ++i)
      other.is_member_[i] = other.is_member_[i] || is_member_[i];
    return other;
  }
  consteval CharSet operator~() const {
    CharSet complement = *this;
    for (bool& is_member : complement.is_member_) is_member = !is_member;
    return complement;
  }
  constexpr bool operator()(char c) const { return is_member_[static_cast<std::uint8_t>(c)]; }

  /// Returns the position of the first non-member at or after `position`, advancing at most `limit` bytes.
  [[nodiscard]] constexpr std::size_t skip(std::string_view text, std::size_t position,
                                           std::size_t limit = SIZE_MAX) const {
    for (; position < text.size() && limit > 0 && (*this)(text[position]); --limit) ++position;
    return position;
  }
  /// Returns the start of the sequence of members that ends at `end`, moving back at most `limit` bytes.
  [[nodiscard]] constexpr std::size_t skip_back(std::string_view text, std::size_t end,
                                                std::size_t limit = SIZE_MAX) const {
    for (; end > 0 && limit > 0 && (*this)(text[end - 1]); --limit) --end;
    return end;
  }
  [[nodiscard]] constexpr bool matches_all(std::string_view text) const {
    return skip(text, 0) == text.size();
  }
  [[nodiscard]] constexpr std::size_t count(std::string_view text) const {
    std::size_t member_count = 0;
    for (const char c : text) member_count += (*this)(c) ? 1 : 0;
    return member_count;
  }
  [[nodiscard]] constexpr bool matches_any(std::string_view text) const { return count(text) > 0; }

 private:
  std::array<bool, 256> is_member_{};
};

inline constexpr CharSet kLower("abcdefghijklmnopqrstuvwxyz");
inline constexpr CharSet kUpper("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
inline constexpr CharSet kDigit("0123456789");
inline constexpr CharSet kLetter = kLower + kUpper;
inline constexpr CharSet kAlnum = kLetter + kDigit;
inline constexpr CharSet kNotAlnum = ~kAlnum;
inline constexpr CharSet kHex = kDigit + "abcdefABCDEF";
inline constexpr CharSet kHexAndDashes = kHex + "-";
inline constexpr CharSet kIdentifierChars = kAlnum + "_";
inline constexpr CharSet kConstantNameChars = kUpper + kDigit + "_";
inline constexpr CharSet kBase64 = kAlnum + "+/";
inline constexpr CharSet kBase64Url = kAlnum + "-_";
inline constexpr CharSet kUrlUnreserved = kBase64Url + ".~";
/// The characters of a run: a maximal sequence of these bytes, which is a candidate for a random value.
inline constexpr CharSet kRunChars = kUrlUnreserved + "+/";
inline constexpr CharSet kBase64Padding("=");
inline constexpr CharSet kPeriod(".");
inline constexpr CharSet kBlank(" \t");
inline constexpr CharSet kNewline = CharSet("\n\r") + kEscapedNewlines;
inline constexpr CharSet kNotNewline = ~kNewline;
inline constexpr CharSet kWhitespace = kBlank + kNewline;
inline constexpr CharSet kDoubleQuote = CharSet("\"") + kEscapedQuotes;
inline constexpr CharSet kQuote = kDoubleQuote + "'`";
/// The characters of an unquoted word.
inline constexpr CharSet kUnquotedChars = ~(kWhitespace + kQuote);

/// Returns the byte at `position`, or a newline if `position` is out of range, so `get_char(text, 0 - 1)` is
/// safe.
constexpr char get_char(std::string_view text, std::size_t position) {
  return position < text.size() ? text[position] : '\n';
}

constexpr std::string_view slice(std::string_view text, std::size_t begin, std::size_t end) {
  begin = std::min(begin, text.size());
  return text.substr(begin, std::max(begin, end) - begin);
}

/// Returns up to `size` bytes that end at `end`.
constexpr std::string_view slice_before(std::string_view text, std::size_t end, std::size_t size) {
  return slice(text, end - std::min(end, size), end);
}

constexpr bool has_at(std::string_view text, std::size_t position, std::string_view expected) {
  // Comparing the first byte inline avoids nearly every call to memcmp.
  return position < text.size() && text[position] == expected[0] &&
         text.substr(position).starts_with(expected);
}

constexpr bool has_any_at(std::string_view text, std::size_t position,
                          std::initializer_list<std::string_view> candidates) {
  return std::ranges::any_of(candidates,
                             [&](std::string_view choice) { return has_at(text, position, choice); });
}

constexpr char to_lower(char c) { return kUpper(c) ? static_cast<char>(c | 0x20) : c; }

constexpr bool equals_ignore_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

/// Returns the position of the first case-insensitive occurrence of `substring` in `text`, or npos.
constexpr std::size_t find_ignore_case(std::string_view text, std::string_view substring) {
  for (std::size_t i = 0; i + substring.size() <= text.size(); ++i) {
    if (equals_ignore_case(text.substr(i, substring.size()), substring)) return i;
  }
  return std::string_view::npos;
}

constexpr bool contains_ignore_case(std::string_view text, std::string_view substring) {
  return find_ignore_case(text, substring) != std::string_view::npos;
}

/// Returns the start of the word [begin, end) without a diff sign or grep's `file-12-` prefix, which have no
/// separator after them. Returns `begin` unless the word starts a line.
constexpr std::size_t skip_line_prefix(std::string_view text, std::size_t begin, std::size_t end) {
  constexpr static CharSet kLineBoundaryChars = kNewline + kDoubleQuote;
  if (!kLineBoundaryChars(get_char(text, begin - 1))) return begin;
  const std::string_view word = slice(text, begin, std::min(end, begin + 160));
  if (word.starts_with('+') || word.starts_with('-')) return begin + (get_char(word, 1) == '-' ? 0 : 1);
  if (const std::size_t number_end = kDigit.skip(word, 0, 5);
      number_end > 0 && get_char(word, number_end) == '-')
    return begin + number_end + 1;
  for (std::size_t dash_position = word.find('-'); dash_position != std::string_view::npos;
       dash_position = word.find('-', dash_position + 1)) {
    const std::size_t number_end = kDigit.skip(word, dash_position + 1, 5);
    const bool is_file_name = get_char(word, kLower.skip_back(word, dash_position, 12) - 1) == '.' ||
                              word.substr(0, dash_position).ends_with("file");
    if (is_file_name && number_end > dash_position + 1 && get_char(word, number_end) == '-')
      return begin + number_end + 1;
  }
  return begin;
}

/// Returns the escape depth (1 to 3) that the sentinel byte `c` encodes, or 0 if `c` is not a sentinel.
constexpr std::size_t get_escape_depth(char c) {
  const unsigned offset = static_cast<std::uint8_t>(c) - 0xF8U;
  return offset < 6 ? offset % 3 + 1 : 0;
}

/// Returns whether the byte at `position` is a double quote that can end a JSON string. No rule extends a
/// value past such a quote, so JSON stays valid even when it is embedded in a string or in other text.
constexpr bool can_close_json_string(std::string_view text, std::size_t position) {
  constexpr static CharSet kAfterJsonStringChars = kWhitespace + ",:}]";
  return kDoubleQuote(get_char(text, position)) && kAfterJsonStringChars(get_char(text, position + 1));
}

}  // namespace tl::mask

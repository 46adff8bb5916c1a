#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "mask/chars.hpp"

namespace tl::mask::languages {

/// A code point of decoded text, folded for comparison: lowercase, without diacritics, and with typographic
/// or full-width punctuation replaced by ASCII. Quotes fold to `"`, and line breaks to a newline.
struct FoldedChar {
  char32_t code_point = '\n';
  std::size_t end = 0;
};

FoldedChar read_non_ascii_char(std::string_view text, std::size_t position);

/// Returns the character at `position`, or a newline if `position` is out of range.
inline FoldedChar read_folded_char(std::string_view text, std::size_t position) {
  constexpr static auto kFoldedAscii = [] {
    std::array<std::uint8_t, 128> table{};
    for (std::size_t i = 0; i < table.size(); ++i) {
      const auto c = static_cast<char>(i);
      table[i] = kNewline(c) ? '\n' : kBlank(c) ? ' ' : kQuote(c) ? '"' : to_lower(c);
    }
    return table;
  }();
  const auto byte = static_cast<std::uint8_t>(get_char(text, position));
  return byte < 0x80 ? FoldedChar{kFoldedAscii[byte], position + 1} : read_non_ascii_char(text, position);
}

/// Returns the start of the character that contains the byte at `position`.
constexpr std::size_t find_char_begin(std::string_view text, std::size_t position) {
  for (int i = 0; i < 3 && position > 0 && (get_char(text, position) & 0xC0) == 0x80; ++i) --position;
  return position;
}

/// Returns the folded character that ends at `end`, or a newline at the start of `text`.
inline char32_t read_previous_char(std::string_view text, std::size_t end) {
  return end == 0 ? '\n' : read_folded_char(text, find_char_begin(text, end - 1)).code_point;
}

/// Matches a letter of a script in which words or particles are joined without spaces: Thai, Khmer, Han,
/// kana or Hangul.
constexpr bool is_unspaced_letter(char32_t c) {
  return (c >= 0xE00 && c < 0xF00) || (c >= 0x1780 && c < 0x1800) || (c >= 0x3040 && c < 0xD7B0);
}

/// Matches a folded letter of a script that separates words by spaces.
constexpr bool is_spaced_letter(char32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 0xDF && c < 0x2000 && !is_unspaced_letter(c));
}

constexpr bool is_letter(char32_t c) { return is_spaced_letter(c) || is_unspaced_letter(c); }

}  // namespace tl::mask::languages

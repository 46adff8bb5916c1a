#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tl {

std::string concat(std::initializer_list<std::string_view> parts);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string to_ascii_lowercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view needle, std::string_view replacement);

/// Parses all of `text` as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);
void append_integer(std::string& out, std::int64_t value);

/// Returns `text` with each byte of an invalid UTF-8 sequence replaced by U+FFFD.
std::string to_valid_utf8(std::string_view text);

/// Formats `bytes` with a decimal unit, such as "1.5 MB".
std::string format_byte_size(std::uint64_t bytes);

/// Returns the candidate that `word` most likely misspells or abbreviates, or an empty string if none is
/// close.
std::string_view find_closest_match(std::string_view word, std::span<const std::string_view> candidates);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::contains(choices, word);
}

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

inline std::string_view get_non_empty(std::string_view preferred, std::string_view fallback) {
  return preferred.empty() ? fallback : preferred;
}

/// Removes the first line from `text` and returns it without its newline.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace tl

#include "base/text.hpp"

#include <utf8proc.h>

#include <array>
#include <charconv>

#include "base/format.hpp"

namespace tl {
namespace {

// Optimal string alignment distance: each insertion, deletion, substitution or adjacent transposition
// costs 1.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector distance(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& min_distance = distance[i][j];
      min_distance = i + j;
      if (i == 0 || j == 0) continue;
      min_distance = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                               distance[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        min_distance = std::min(min_distance, distance[i - 2][j - 2] + 1);
      }
    }
  }
  return distance.back().back();
}

}  // namespace

std::string concat(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  std::string result;
  result.reserve(size);
  for (const std::string_view part : parts) result += part;
  return result;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kWhitespace)));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

std::string to_ascii_lowercase(std::string_view text) {
  std::string lowercase(text);
  for (char& c : lowercase) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lowercase;
}

std::string replace_all(std::string_view text, std::string_view needle, std::string_view replacement) {
  std::string result;
  for (std::size_t position = text.find(needle); position != std::string_view::npos;
       position = text.find(needle)) {
    result.append(text.substr(0, position)).append(replacement);
    text.remove_prefix(position + needle.size());
  }
  return result.append(text);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void append_integer(std::string& out, std::int64_t value) {
  std::array<char, 24> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  out.append(digits.data(), end - digits.data());
}

std::string to_valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         static_cast<utf8proc_ssize_t>(text.size()), &code_point);
    result += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(length > 0 ? length : 1);
  }
  return result;
}

std::string format_byte_size(std::uint64_t bytes) {
  if (bytes < 1000) return tl::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  std::string_view units = "kMGT";
  for (; amount >= 999.95 && units.size() > 1; units.remove_prefix(1)) amount /= 1000;
  return tl::format("{:.1f} {}B", amount, units.front());
}

std::string_view find_closest_match(std::string_view word, std::span<const std::string_view> candidates) {
  std::string_view best_match;
  std::size_t min_distance = word.size() <= 4 ? 2 : 3;
  for (const std::string_view candidate : candidates) {
    if (word.size() > candidate.size() + min_distance) continue;
    const bool is_abbreviation = word.size() >= 3 && candidate.starts_with(word);
    const std::size_t distance = is_abbreviation ? 1 : compute_edit_distance(word, candidate);
    if (distance < min_distance) {
      min_distance = distance;
      best_match = candidate;
    }
  }
  return best_match;
}

}  // namespace tl

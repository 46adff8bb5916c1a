#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/regex/regex.hpp"

namespace tl::query {

/// A match and its surrounding context, as views into the searched text.
struct Excerpt {
  std::string_view before;
  std::string_view match;
  std::string_view after;
};

/// A case-insensitive literal or regular expression to find in event text. Thread-safe.
class SearchPattern {
 public:
  /// Both factories throw `Error` if the pattern is empty or invalid.
  static SearchPattern from_literal(std::string_view text);
  static SearchPattern from_regex(std::string_view source);

  [[nodiscard]] bool matches(std::string_view text) const;
  /// Returns whether JSON `text` matches after decoding escaped quotes, backslashes and control characters.
  /// Call only if `matches(text)` is false.
  [[nodiscard]] bool matches_unescaped(std::string_view text) const;
  /// Returns the first match in the raw or unescaped `text`, with up to `context_length` characters on each
  /// side. If there is no match, returns the start of `text`.
  [[nodiscard]] Excerpt make_excerpt(std::string_view text, std::size_t context_length) const;

  /// Any text that matches, raw or unescaped, contains every string of at least one list when lowercased.
  [[nodiscard]] const std::vector<std::vector<std::string>>& get_required_literals() const {
    return required_literals_;
  }

 private:
  [[nodiscard]] std::optional<std::string_view> find_match(std::string_view text) const;
  [[nodiscard]] std::string_view locate_match(std::string_view text) const;

  std::string literal_;  // In lower case.
  std::optional<regex::Regex> regex_;
  std::vector<std::vector<std::string>> required_literals_;
};

}  // namespace tl::query

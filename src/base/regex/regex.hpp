#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "base/error.hpp"

namespace tl::regex {

enum class Case { sensitive, insensitive };

/// Views into the text that was searched.
struct Match {
  std::string_view text;
  /// The group named `secret`, or else group 1. Equals `text` if that group is absent or did not participate.
  std::string_view group;
};

/// A pattern does not compile. `what` ends with an excerpt of the pattern.
class PatternError : public Error {
 public:
  using Error::Error;
  /// The message without the excerpt, for a pattern that can contain a secret.
  [[nodiscard]] std::string_view get_reason() const;
};

class Engine;

/// An RE2 pattern over UTF-8. Matching takes linear time. Copies share one compiled pattern, and any
/// number of threads may match at once.
class Regex {
 public:
  /// Loads RE2 on first use. Throws `PatternError` if `pattern` is invalid, and `Error` if RE2 cannot be
  /// loaded.
  explicit Regex(std::string_view pattern, Case letter_case = Case::sensitive);

  /// Returns the first match that starts at or after `start_offset`. Anchors and `\b` still apply to all of
  /// `input`.
  [[nodiscard]] std::optional<Match> find(std::string_view input, std::size_t start_offset = 0) const;
  /// Faster than `find` when the match position is not needed.
  [[nodiscard]] bool has_match(std::string_view input) const;

 private:
  std::shared_ptr<const Engine> engine_;
};

}  // namespace tl::regex

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/regex/regex.hpp"
#include "mask/findings.hpp"

namespace tl::mask {

/// Applies the secrets, patterns and allowlist of a `MaskingConfig`.
class UserRules {
 public:
  /// Throws `Error` if a pattern is invalid.
  explicit UserRules(const MaskingConfig& config);

  [[nodiscard]] bool has_rules() const { return !secrets_.empty() || !patterns_.empty(); }
  /// Appends a finding for each secret and pattern match in `text`, which can be decoded or raw.
  void find_matches(std::string_view text, SecretFindings& findings);
  /// Removes the findings that are inside an allowlisted string, except those for `MaskingConfig::secrets`.
  void remove_allowlisted(std::string_view text, SecretFindings& findings) const;
  /// Returns whether `name` contains one of the secrets or matches a pattern.
  [[nodiscard]] bool matches_name(std::string_view name) const;

 private:
  std::vector<std::string> secrets_;
  std::vector<regex::Regex> patterns_;
  std::vector<std::string> allowlist_;
  std::string normalized_buffer_;
};

}  // namespace tl::mask

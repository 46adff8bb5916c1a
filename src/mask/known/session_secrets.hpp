#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/literal_set.hpp"
#include "mask/findings.hpp"

namespace tl::mask {

/// The secrets of one session that cannot be matched by fingerprint. They exist only in memory.
class SessionSecrets {
 public:
  static constexpr std::size_t kMinBytes = 6;
  static constexpr std::size_t kMaxBytes = 1024;

  /// Returns false for a value that also has other uses, such as a dictionary word or a small number.
  static bool can_match(std::string_view value);

  /// Returns whether `value` is new.
  bool add(std::string_view value);
  [[nodiscard]] const std::set<std::string, std::less<>>& get_values() const { return values_; }

  /// Appends a finding for each secret in the decoded `text`. `buffer` is scratch space.
  void find_occurrences(std::string_view text, std::string& buffer, SecretFindings& findings) const;
  /// Clears the name and the account of `hit` if they contain a secret.
  void remove_from_labels(MaskHit& hit) const;
  /// Returns the size of the longest suffix of `text` that truncation may have left of a secret, or 0.
  [[nodiscard]] std::size_t find_partial_secret(std::string_view text) const;

 private:
  std::set<std::string, std::less<>> values_;
  LiteralSet literals_;
  bool has_escapable_value_ = false;
};

}  // namespace tl::mask

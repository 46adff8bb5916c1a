#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "mask/findings.hpp"

namespace tl::mask {

/// The unguessable secrets of a lake, known only by length and fingerprint.
class LakeSecrets {
 public:
  static constexpr std::size_t kMinLength = 16;
  static constexpr std::size_t kMaxLength = 256;

  /// Returns a number that identifies a secret, or 0 if `fingerprint` or `length` is invalid for this class.
  static std::uint64_t make_id(std::string_view fingerprint, std::size_t length);
  /// Whether `find_occurrences` can find `value`.
  static bool can_match(std::string_view value);
  /// Whether `value` has no candidate run, because symbols split it. It then needs a slower search.
  static bool has_symbols(std::string_view value);

  void add(std::uint64_t id, bool has_symbols);
  [[nodiscard]] bool contains(std::uint64_t id) const { return ids_.contains(id); }
  [[nodiscard]] bool empty() const { return ids_.empty(); }

  /// Appends a finding for each secret in the decoded `text`. `run_ends` are the ends of its candidate runs.
  void find_occurrences(std::string_view text, std::span<const std::size_t> run_ends,
                        SecretFindings& findings) const;

 private:
  using Lengths = std::vector<std::size_t>;  // Sorted.

  void search_word(std::string_view text, std::size_t begin, std::size_t end, const Lengths& lengths,
                   SecretFindings& findings) const;

  void search_percent_encoded_words(std::string_view text, SecretFindings& findings) const;

  std::unordered_set<std::uint64_t> ids_;
  Lengths run_lengths_, symbol_lengths_;
};

}  // namespace tl::mask

#pragma once

#include <cstddef>
#include <string_view>

#include "mask/keywords.hpp"

namespace tl::mask {

/// A run of `kRunChars` is a candidate if it has at least `kMinRunBytes` bytes, and either that many
/// consecutive alphanumerics or `kMinTransitionCount` transitions: lowercase to uppercase, or between letter
/// and digit.
inline constexpr std::size_t kMinRunBytes = 16;
inline constexpr int kMinTransitionCount = 3;

/// Receives the positions at which a secret is possible. Each method is called with ascending positions.
class CandidateVisitor {
 public:
  virtual ~CandidateVisitor() = default;
  /// Called for a candidate run that ends at `end` (exclusive).
  virtual void visit_run(std::size_t /*end*/) {}
  /// Called for a word that ends at `end` (exclusive) and has `keyword` as a suffix.
  virtual void visit_keyword(std::size_t /*end*/, const Keyword& /*keyword*/) {}
  /// Called for an anchor: the second slash of `://`, an `@` after a visible character, the last byte of
  /// `%40`, the first letter of a flag, the second space of ` / `, or the closing colon of `:5432:` or `:*:`.
  virtual void visit_anchor(std::size_t /*position*/) {}
  /// Called for a range of at most 64 bytes. Every byte that follows one of `kNameFragments` or starts a
  /// letter outside ASCII is in a reported range. False positives are possible.
  virtual void visit_name_range(std::size_t /*begin*/, std::size_t /*end*/) {}
};

/// Reports the candidates of `text` to `visitor` in one SIMD pass, using the best instruction set available.
void scan_candidates(std::string_view text, CandidateVisitor& visitor);

/// Returns the longest keyword that ends at `end` (exclusive), or null.
const Keyword* find_keyword_ending_at(std::string_view text, std::size_t end);

}  // namespace tl::mask

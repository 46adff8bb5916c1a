#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "mask/masker.hpp"

namespace tl::mask {

/// In ascending order. When findings overlap, the merged finding takes the rule with the highest priority.
enum class RulePriority { entropy, position, name, pattern, provider, user };

struct MaskRule {
  MarkerClass marker_class;
  std::string_view kind;
  RulePriority priority;
  Confidence confidence = Confidence::high;
};

inline constexpr MaskRule kRepeatedRule{MarkerClass::assignment, kRepeatedKind, RulePriority::entropy};

/// A secret at [begin, end) of the decoded text.
struct SecretFinding {
  std::size_t begin = 0;
  std::size_t end = 0;
  MaskRule rule{};
  std::string_view name;
  /// The quote to put around the marker if the value is a JSON number, otherwise 0.
  char quote = 0;
  std::string_view account;
};

using SecretFindings = std::vector<SecretFinding>;

}  // namespace tl::mask

#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tl::fuzz {

using Inputs = std::vector<std::string>;

struct FuzzTarget {
  std::string name;
  /// Throws or crashes if `input` triggers a bug.
  std::function<void(std::string_view input)> run;
  /// Returns the seed corpus: valid inputs built from tests/data.
  std::function<Inputs()> make_seeds;
  /// Whether inputs are mostly JSON lines, for which `JsonMutator` is more effective than byte-level
  /// mutation.
  bool is_json = true;
};

std::vector<FuzzTarget> make_source_targets();
std::vector<FuzzTarget> make_lake_targets();
std::vector<FuzzTarget> make_cache_targets();
std::vector<FuzzTarget> make_text_targets();
std::vector<FuzzTarget> make_price_targets();

inline std::vector<FuzzTarget> make_all_targets() {
  std::vector<FuzzTarget> targets;
  for (const auto make_targets :
       {make_source_targets, make_lake_targets, make_cache_targets, make_text_targets, make_price_targets}) {
    for (FuzzTarget& target : make_targets()) targets.push_back(std::move(target));
  }
  return targets;
}

/// Throws `std::logic_error` if `condition` is false. Targets catch `Error` as the rejection of invalid
/// input, so that type would hide the failure.
inline void check_invariant(bool condition, std::string_view invariant, std::string_view detail = {}) {
  if (!condition) throw std::logic_error(std::string(invariant).append(": ").append(detail));
}

}  // namespace tl::fuzz

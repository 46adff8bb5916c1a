#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "mask/masker.hpp"

namespace tl::model {

/// The maximum length of `extra.masked`. A longer list could exceed DuckDB's line size limit.
inline constexpr std::size_t kMaxListedHits = 50'000;

/// Parses an item of `extra.masked`. `length` is 0 in a hit of format 2 or older, which also has no
/// confidence and no scope.
mask::MaskHit parse_hit(json::Value stored_hit);

/// Whether the row with `extra` has a value that is masked only because it was recognised elsewhere.
bool has_repeated_secret(json::Value extra);

/// Builds the list `extra.masked`. Repeated secrets come last and are sorted, so that the list does not
/// depend on the order in which they became known.
class HitList {
 public:
  /// Ignores a hit that is already in the list.
  void add(const mask::MaskHit& hit);
  [[nodiscard]] bool empty() const { return hit_hashes_.empty(); }
  void clear();
  [[nodiscard]] std::string to_json() const;

 private:
  std::string items_;
  std::set<std::string> repeated_items_;
  std::set<std::uint64_t> hit_hashes_;
};

}  // namespace tl::model

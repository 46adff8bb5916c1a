#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/key_map.hpp"
#include "storage/catalog/catalog.hpp"
#include "storage/layout.hpp"

namespace tl::publishing {

/// The sessions and tombstones of a lake, for comparison with published rows.
class LakeInventory {
 public:
  /// Reads the ledger and every partition.
  explicit LakeInventory(const storage::Layout& layout);

  /// Returns true if the lake has rows or a tombstone for `session`.
  bool has_session_or_tombstone(std::string_view runtime, std::string_view session);
  /// Returns true if the lake has a tombstone for `session`, or a row of it at or after `last_time`.
  bool covers_session(std::string_view runtime, std::string_view session, Millis last_time);
  /// Returns true if a tombstone matches `record`, which is an event row or a label.
  bool matches_tombstone(json::Value record);

  [[nodiscard]] const std::set<std::string, std::less<>>& get_machines() const { return machines_; }

 private:
  storage::Catalog tombstones_;
  KeyMap<Millis> last_times_;  // By `session_hash`.
  std::set<std::string, std::less<>> machines_;
};

/// Returns a digest that changes with each `forget`, `remask` and migration, or an empty string if the ledger
/// records none.
std::string compute_removals_digest(const storage::Layout& layout);

}  // namespace tl::publishing

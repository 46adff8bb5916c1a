#pragma once

#include <map>
#include <set>
#include <span>

#include "operations/session_index.hpp"

namespace tl::operations {

/// Finds the copies of removed legacy rows in other sessions. Transcript Lake 0.x stored the parent's history
/// again in each fork, and its rows do not record which session is the fork. Not thread-safe.
class LegacyForkCopies {
 public:
  /// Ignores a row that is not a legacy row.
  void add_removed_row(const model::StoredRow& row);
  /// Returns the number of copies in each session that is not in `removed_sessions`.
  [[nodiscard]] std::map<SessionRef, std::size_t> count_copies(
      std::span<const storage::Partition> partitions, const SessionIndex& sessions,
      const std::set<SessionRef>& removed_sessions) const;

 private:
  std::set<Key> removed_row_keys_;
};

}  // namespace tl::operations

#pragma once

#include <cstdint>
#include <span>

#include "base/key_map.hpp"
#include "operations/session_index.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

/// Detects duplicate events in two lakes when at least one of the two rows is a legacy row, which has no
/// source-derived id. Does not compare text, because the lakes may use different masking rules.
class LegacyDuplicateMatcher {
 public:
  LegacyDuplicateMatcher(std::span<const storage::Partition> destination_partitions,
                         const SessionIndex& destination_sessions, const SessionIndex& source_sessions);

  /// Returns true if the source row `row` duplicates a destination row. Each destination row matches at most
  /// once. Requires that the id of `row`, if any, is not in the destination.
  bool consume_match(const model::StoredRow& row);

 private:
  struct UnmatchedRowCounts {
    std::uint32_t legacy_row_count = 0;
    std::uint32_t id_row_count = 0;
  };

  const SessionIndex& destination_sessions_;
  const SessionIndex& source_sessions_;
  KeyMap<UnmatchedRowCounts> unmatched_counts_;
};

}  // namespace tl::operations

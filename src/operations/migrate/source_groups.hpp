#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "adapters/source_locator.hpp"
#include "operations/session_index.hpp"
#include "storage/cursors.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

/// The sources of one session and the partitions ingested from them. A database, the set of hook logs and
/// each Tama segment also form one group each.
struct SourceGroup {
  std::vector<adapters::Source> sources;
  std::vector<std::size_t> partition_indexes;
};

/// Groups the sources that the lake has ingested, including moved ones, and omits all others. Every partition
/// belongs to exactly one group, whose `sources` is empty if they were deleted.
std::vector<SourceGroup> group_sources(std::vector<adapters::Source> sources,
                                       std::span<const storage::Partition> partitions,
                                       const SessionIndex& sessions, const storage::CursorStore& cursors);

}  // namespace tl::operations

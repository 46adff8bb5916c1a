#pragma once

#include <cstdint>

#include "base/disk.hpp"
#include "base/progress_callback.hpp"
#include "storage/layout.hpp"

// Maintenance of the search index, a cache under `index/`. docs/search-index.md describes it.
namespace tl::index {

struct IndexUpdateSummary {
  std::uint64_t covered_bytes = 0;  ///< Partition bytes that the index covers after the update.
  std::uint64_t read_bytes = 0;     ///< Partition bytes that this update indexed.
  std::uint64_t index_bytes = 0;
};

/// Indexes the bytes appended to the partitions, and discards the entries of replaced or removed partitions.
/// Needs no writer lease, so readers and writers run concurrently; a concurrent update waits for this one.
/// After a failure or a crash, the previous index remains valid.
/// `progress` may be called from any thread. If it throws, the update is aborted.
IndexUpdateSummary update_index(const storage::Layout& layout, const ProgressCallback& progress = {},
                                Disk& disk = Disk::get_default());

/// Waits for any running update, then removes everything that was derived from a replaced partition.
void remove_stale_segments(const storage::Layout& layout, Disk& disk);

/// Waits for any running update, then removes the index.
void drop_index(const storage::Layout& layout, Disk& disk = Disk::get_default());

}  // namespace tl::index

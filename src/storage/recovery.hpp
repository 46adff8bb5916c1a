#pragma once

#include "storage/partition_file.hpp"
#include "storage/writer.hpp"

namespace tl::storage {

/// Makes a newly constructed catalog and the projection consistent with the partitions, which are
/// authoritative. Completes a committed rewrite, repairs torn last rows, replays rows appended after the last
/// checkpoint, imports rows that exist only in a conflict copy, and rewrites data after a failed sync.
/// Rebuilds the catalog if it is corrupt or covers bytes that the partitions no longer contain.
void recover_lake(Writer& writer);

Extent read_extent(const PartitionFile& file, std::uint64_t size);

}  // namespace tl::storage

#pragma once

#include <cstdint>
#include <string>

#include "storage/writer.hpp"

namespace tl::oko {

struct RebuildResult {
  std::uint64_t session_count = 0;
  std::uint64_t record_count = 0;
  std::uint64_t written_count = 0;
  std::uint64_t pruned_count = 0;
  std::uint64_t malformed_count = 0;
  std::string first_malformed_path;  ///< The partition that contains the first malformed line.
};

/// Regenerates every session's Oko file from the partitions, and removes all other Oko files. Acquires the
/// lease.
RebuildResult rebuild_files(Disk& disk, const storage::Layout& layout);

}  // namespace tl::oko

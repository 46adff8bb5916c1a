#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/writer.hpp"

namespace tl::oko {

/// The `ProjectionState::size` of a file that `clean` removed. The file is regenerated when its session gets
/// new events.
inline constexpr std::uint64_t kCleanedSize = storage::Catalog::kStaleSize - 1;

struct ProjectionResult {
  storage::SessionKey session = 0;
  std::string path;  ///< Empty if the session has no rows, and so no file.
  storage::ProjectionState state;
  std::uint64_t row_count = 0;
  bool was_written = false;  ///< False if the file already had the expected contents.
};

/// Generates the Oko file of each session in `partitions` from its partition paths, in parallel. A file is
/// replaced atomically, and only if it differs. Memory use is proportional to a session's row
/// count, not to its text size.
std::vector<ProjectionResult> regenerate_files(
    storage::Writer& writer, const std::map<storage::SessionKey, std::vector<std::string>>& partitions);

}  // namespace tl::oko

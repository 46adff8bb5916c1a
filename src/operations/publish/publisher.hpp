#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/progress_callback.hpp"
#include "config/settings/settings.hpp"
#include "operations/publish/destination.hpp"
#include "storage/layout.hpp"

namespace tl::publishing {

struct PublishReport {
  std::string lake_id;  ///< The id under which the files were published.
  std::uint64_t event_count = 0;
  std::uint64_t file_count = 0;
  std::uint64_t byte_count = 0;
  std::uint64_t erased_file_count = 0;
  std::vector<std::string> notes;
};

/// Synchronizes `destination` with the lake. Appended lines are uploaded as new batches. A day with any other
/// change is uploaded again and its old batches are erased last, so a failure never hides an event from
/// readers, and the next run resumes. Does not acquire the writer lease.
///
/// Rows are masked with the current rules before upload. Tombstones are also applied to the files of the
/// lake's predecessors.
PublishReport publish_lake(const storage::Layout& layout, Destination& destination, const Settings& settings,
                           const ProgressCallback& progress);

}  // namespace tl::publishing

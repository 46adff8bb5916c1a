#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "base/progress_callback.hpp"
#include "config/settings/settings.hpp"
#include "storage/layout.hpp"

namespace tl::operations {

struct MergeResult {
  std::uint64_t added_event_count = 0;
  std::uint64_t existing_event_count = 0;  ///< Events that the destination already contained.
  std::uint64_t excluded_event_count = 0;  ///< Events excluded by a destination tombstone or an ignore rule.
  std::uint64_t remasked_event_count = 0;  ///< Added events that the current masking rules changed.
  std::uint64_t added_label_count = 0;
  std::uint64_t added_resolution_count = 0;
  std::uint64_t source_tombstone_count =
      0;                                  ///< Destination sessions that have a tombstone in the source lake.
  std::vector<std::string> input_errors;  ///< One message per malformed input line, which is skipped.
};

/// Atomically adds the events of `source_layout` that `layout` lacks, then adds the missing labels and
/// resolutions. Does not modify `source_layout`.
MergeResult merge_lake(Disk& disk, const storage::Layout& layout, const storage::Layout& source_layout,
                       const Settings& settings, const ProgressCallback& progress = {});

}  // namespace tl::operations

#pragma once

#include <cstddef>
#include <span>

#include "adapters/source_locator.hpp"
#include "storage/cursors.hpp"

namespace tl::ingest {

/// The status of a source relative to its cursor.
enum class SourceStatus {
  up_to_date,
  history,  ///< Older than the lake and never read.
  stale,
};

SourceStatus get_source_status(const std::optional<storage::Cursor>& cursor, const FileStatus& status);

struct SourceCoverage {
  std::size_t history_count = 0;
  std::size_t stale_count = 0;
};

SourceCoverage compute_coverage(const storage::CursorStore& cursors,
                                std::span<const adapters::Source> sources);

}  // namespace tl::ingest

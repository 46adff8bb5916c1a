#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fields.hpp"
#include "ingest/row_encoder.hpp"

namespace tl::ingest {

struct IngestCounters {
  std::uint64_t file_count = 0;     ///< Sources that were read.
  std::uint64_t skipped_count = 0;  ///< Sources that are unchanged since their last read.
  std::uint64_t history_count = 0;  ///< Sources that are left for `backfill`.
  std::uint64_t failure_count = 0;  ///< Sources that could not be read.
  std::uint64_t event_count = 0;
  std::uint64_t written_bytes = 0;  ///< Bytes appended to partitions.
  std::uint64_t malformed_count = 0;
  MaskCounts mask_counts{};

  IngestCounters& operator+=(const IngestCounters& other);
  [[nodiscard]] std::uint64_t get_masked_hit_count() const;
};

/// The result of one ingest call.
struct IngestReport {
  std::map<std::string_view, IngestCounters> counters_by_runtime;
  /// Masked messages, each of which names its source.
  std::vector<std::string> warnings;
  /// Sources to read again soon, even if they do not change.
  std::vector<std::string> retry_paths;
  /// Sources that could not be read.
  std::vector<std::string> failed_paths;
  /// Whether a source in `failed_paths` waits for a migration (ingest/unmigrated_sources.hpp).
  bool needs_migration = false;

  [[nodiscard]] IngestCounters get_total() const;
};

/// Returns `"maskCounts": {"token": ..., ...}`.
json::Field make_mask_counts_field(const MaskCounts& counts);

}  // namespace tl::ingest

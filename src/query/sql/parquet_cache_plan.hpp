#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/sql/parquet_manifest.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

namespace tl::sql {

/// The ranges of complete lines, from one runtime's partitions, to convert into one segment.
struct ConversionBatch {
  struct Part {
    std::size_t source_index = 0;  ///< An index into `ParquetCachePlan::manifest.sources`.
    ByteRange range;
  };

  std::string runtime;
  std::vector<Part> parts;
  std::uint64_t size_bytes = 0;
};

struct ParquetCachePlan {
  ParquetManifest manifest;  ///< The retained segments, and a source for each cached or pending partition.
  std::vector<ConversionBatch> batches;
  bool has_changes = false;
};

/// Plans the update of the Parquet cache from `partitions`, for `runtime` or for all runtimes if it is empty.
/// Segments are immutable: a corrupt, stale or small one is rebuilt from the partitions.
ParquetCachePlan plan_cache_update(const storage::Layout& layout,
                                   std::span<const storage::Partition> partitions, std::string_view runtime,
                                   std::uint64_t segment_bytes);

/// Returns the manifest without the segments that are corrupt, or that have rows of a replaced partition.
ParquetManifest load_usable_segments(const storage::Layout& layout,
                                     std::span<const storage::Partition> partitions);

}  // namespace tl::sql

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress_callback.hpp"
#include "storage/layout.hpp"
#include "storage/lease.hpp"

// Maintains the Parquet cache. The writer lease is not required, because readers validate the cache against
// the partitions.
namespace tl::sql {

struct RuntimeCacheSummary {
  std::string runtime;
  std::uint64_t source_bytes = 0;
  std::uint64_t parquet_bytes = 0;
  std::uint64_t converted_bytes = 0;  ///< Bytes read from partitions by this update.
  std::string output_path;            ///< The Parquet events file, or a glob if there are several.
};

/// Holds the exclusive lock on a lake's Parquet cache. The constructor throws `storage::BusyError` on lock
/// timeout.
class ParquetCacheWriter {
 public:
  /// `segment_bytes` is the target size of the NDJSON input for one segment.
  explicit ParquetCacheWriter(storage::Layout layout, std::uint64_t segment_bytes = 64 << 20);

  /// Converts the new lines of `runtime`, or of all runtimes if it is empty, and rebuilds corrupt or stale
  /// segments. A failure leaves the cache unchanged.
  std::vector<RuntimeCacheSummary> update(std::string_view runtime = {},
                                          const ProgressCallback& progress = {});
  /// Deletes every file that may have rows of a replaced partition.
  void remove_stale_segments();
  /// Deletes the cache. Call this after removing text from partitions, so that no copy remains.
  void remove_cache();

 private:
  const storage::Layout layout_;
  const std::uint64_t segment_bytes_;
  storage::FileLock lock_;
};

}  // namespace tl::sql

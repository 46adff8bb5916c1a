#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "query/sql/duckdb.hpp"
#include "query/sql/parquet_manifest.hpp"
#include "query/sql/views.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

namespace tl::sql {

/// The period that one row of the view `activity` covers.
inline constexpr Millis kActivitySlot = 15 * 60 * kSecond;

/// The events with `since <= ts < until`.
struct TimeWindow {
  std::optional<Millis> since;
  std::optional<Millis> until;

  /// Returns an SQL condition that the timestamp `column` is within this window.
  [[nodiscard]] std::string to_sql_condition(std::string_view column) const;
};

enum class ParquetCacheMode { enabled, disabled };

/// Assigns each complete line of the lake to one location: the Parquet cache, a partition that is read
/// directly, or a temporary copy of a partition's uncached ranges. Must outlive the queries built from it.
class QuerySnapshot {
 public:
  QuerySnapshot(storage::Layout layout, ParquetCacheMode cache_mode);

  [[nodiscard]] bool is_cache_used() const { return !manifest_.segments.empty(); }
  /// Returns globs for the files that contain the uncached lines.
  [[nodiscard]] std::vector<std::string> list_uncached_patterns() const;
  /// Returns every file that the views may read, as both a path and an escaped glob.
  [[nodiscard]] std::vector<std::string> list_input_files() const;
  /// Opens the cache files, so that they stay readable after a later `compact` or `clean`.
  void pin_cache_files();
  /// Makes the views read this snapshot, and `activity` count only the events in `window`.
  void apply_to(ViewSet& views, const TimeWindow& window) const;

 private:
  /// Returns true if the cached rows of `partition` are to be used.
  bool add_partition(const storage::Partition& partition, const CachedPartition* source);
  /// Returns a query for the cached rows of `kCachedViews[view_index]`, or an empty string if there are none.
  /// If `near_time` is set, reads only the segments that may contain that time.
  [[nodiscard]] std::string make_cached_query(std::size_t view_index,
                                              std::optional<Millis> near_time = {}) const;
  /// Returns a query for the uncached rows of `event_facts`, or an empty string if the cache covers them all.
  [[nodiscard]] std::string make_uncached_query() const;
  [[nodiscard]] std::string make_activity_query(const TimeWindow& window) const;

  const storage::Layout layout_;
  ParquetManifest manifest_;
  std::vector<std::string> stale_source_paths_;      ///< Sources whose cached rows must be excluded.
  std::vector<std::string> direct_partition_paths_;  ///< Partitions that DuckDB reads directly.
  std::vector<Fd> pinned_fds_;                       ///< One per segment and view, ordered by segment.
  AnonymousTempFile uncached_lines_file_;
  bool has_copied_lines_ = false;
};

}  // namespace tl::sql

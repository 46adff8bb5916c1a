#pragma once

#include <cstdint>
#include <optional>

#include "base/process.hpp"
#include "base/time.hpp"
#include "ingest/stream/log.hpp"
#include "storage/layout.hpp"

namespace tl::stream {

/// Keeps the Parquet cache and the search index up to date by running `compact` in a child process, which
/// neither delays appends nor increases the stream's memory use.
class CompactionScheduler {
 public:
  CompactionScheduler(storage::Layout layout, StreamLog& log) : layout_(std::move(layout)), log_(log) {}

  /// Counts the whole lake as growth if it has no index, as after a migration or `clean`.
  void check_for_missing_index();
  void record_growth(std::uint64_t bytes);
  /// Schedules a compaction soon, because a part of the caches was removed.
  void request_compaction();
  /// Stops a running compaction, and schedules another.
  void cancel_compaction();
  /// Returns the monotonic time at which `poll_compaction` is next due, if any.
  [[nodiscard]] std::optional<Millis> get_deadline() const;
  void poll_compaction();

 private:
  const storage::Layout layout_;
  StreamLog& log_;
  std::uint64_t growth_bytes_ = 0;
  Millis first_growth_time_ = 0;
  Millis earliest_poll_time_ = 0;
  Millis compaction_start_time_ = 0;
  bool is_spawn_failing_ = false;
  std::optional<BackgroundProcess> compaction_process_;
};

}  // namespace tl::stream

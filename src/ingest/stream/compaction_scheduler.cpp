#include "ingest/stream/compaction_scheduler.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "storage/partition.hpp"

namespace tl::stream {
namespace {

// Reads scan the bytes that the caches do not cover, which becomes noticeable at this size.
constexpr std::uint64_t kLargeGrowthBytes = 1 << 20;
constexpr Millis kLargeGrowthDelay = 2 * kSecond;
constexpr Millis kSmallGrowthDelay = 30 * kSecond;
constexpr Millis kCompactionPollInterval = 250;
constexpr Millis kSpawnRetryDelay = 5 * kSecond;

}  // namespace

void CompactionScheduler::check_for_missing_index() {
  try {
    if (exists(layout_.get_index_directory())) return;
    for (const storage::Partition& partition : storage::list_partitions(layout_))
      record_growth(partition.version.size);
  } catch (const IoError&) {
    record_growth(kLargeGrowthBytes);  // Opening the lake reports the error, and retries.
  }
}

void CompactionScheduler::record_growth(std::uint64_t bytes) {
  if (growth_bytes_ == 0) first_growth_time_ = monotonic_now();
  growth_bytes_ += bytes;
}

void CompactionScheduler::request_compaction() { record_growth(kLargeGrowthBytes); }

void CompactionScheduler::cancel_compaction() {
  if (!compaction_process_) return;
  compaction_process_.reset();
  request_compaction();
}

std::optional<Millis> CompactionScheduler::get_deadline() const {
  if (compaction_process_) return earliest_poll_time_;
  if (growth_bytes_ == 0) return std::nullopt;
  return std::max(
      earliest_poll_time_,
      first_growth_time_ + (growth_bytes_ >= kLargeGrowthBytes ? kLargeGrowthDelay : kSmallGrowthDelay));
}

void CompactionScheduler::poll_compaction() {
  const Millis time = monotonic_now();
  if (time < get_deadline().value_or(time + 1)) return;
  earliest_poll_time_ = time + kCompactionPollInterval;
  if (!compaction_process_) {
    compaction_start_time_ = time;
    try {
      compaction_process_.emplace(std::vector<std::string>{get_executable_path(), "--data-dir",
                                                           layout_.get_root(), "compact", "--background"});
      growth_bytes_ = 0;
      is_spawn_failing_ = false;
    } catch (const IoError& error) {
      if (!std::exchange(is_spawn_failing_, true)) log_.write_warning(error.what());
      earliest_poll_time_ = time + kSpawnRetryDelay;
    }
  } else if (compaction_process_->poll_exit_status()) {
    // A failure, such as missing DuckDB, only makes reads slower. Compaction is retried after the next
    // growth.
    compaction_process_.reset();
    earliest_poll_time_ = time + std::min(2 * (time - compaction_start_time_), kSmallGrowthDelay);
  }
}

}  // namespace tl::stream

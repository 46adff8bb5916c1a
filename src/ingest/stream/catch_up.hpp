#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/progress_callback.hpp"
#include "base/time.hpp"
#include "ingest/secrets/propagation.hpp"
#include "ingest/stream/sync_mode.hpp"
#include "storage/layout.hpp"
#include "storage/lease.hpp"

namespace tl::stream {

/// Brings a lake up to date for a read while no stream runs. It ingests only into a lake that `stream` or
/// `backfill` filled from this HOME at this path, skips history and Tama's segments, and never creates a
/// lake. It takes no file lock unless a source has changed. Thread-safe.
class CatchUp {
 public:
  struct Options {
    SyncMode sync = SyncMode::on;
    Millis lease_timeout = storage::WriterLease::kDefaultTimeout;
    ProgressCallback progress;
  };

  /// A short `lease_timeout` for a polling reader, which retries soon.
  static constexpr Millis kPollingLeaseTimeout = 250;

  CatchUp(storage::Layout layout, ingest::PropagateFunction propagate, Options options);
  CatchUp(const CatchUp&) = delete;
  CatchUp& operator=(const CatchUp&) = delete;
  ~CatchUp();

  /// Catches up, and returns a masked warning if the lake may still be stale. A failure is returned as that
  /// warning instead of being thrown.
  std::optional<std::string> run();
  /// Like `run`, but returns the cached result if it is newer than `get_poll_interval()`.
  std::optional<std::string> poll();
  /// The interval is proportional to the duration of the last check of the sources.
  [[nodiscard]] Millis get_poll_interval() const;

 private:
  class SourceIngestor;

  std::optional<std::string> run_unless_started_after(Millis time);
  std::optional<std::string> check_and_ingest();

  const storage::Layout layout_;
  const ingest::PropagateFunction propagate_;
  const Options options_;

  mutable std::mutex mutex_;  // Guards the members below.
  std::unique_ptr<SourceIngestor> source_ingestor_;
  std::optional<std::string> warning_;
  Millis last_start_time_ = INT64_MIN;
  Millis check_duration_ = 0;
  bool is_streaming_ = false;
};

}  // namespace tl::stream

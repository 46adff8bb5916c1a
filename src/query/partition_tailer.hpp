#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/watch/watcher.hpp"
#include "query/scan.hpp"

namespace tl::query {

/// Reads the matching rows that are appended after a snapshot. Not thread-safe.
class PartitionTailer {
 public:
  PartitionTailer(const IndexSnapshot& snapshot, const EventQuery& query);

  /// Returns the newest `query.filter.limit` matching rows of the snapshot, oldest first.
  [[nodiscard]] const std::vector<model::EventRow>& get_backlog() const { return backlog_; }

  /// Blocks until the lake changes, `timeout` expires or `wake_fd` is readable. Returns the matching rows
  /// stored since the previous call, possibly none.
  std::vector<model::EventRow> wait_for_rows(std::optional<Millis> timeout, int wake_fd = -1);
  /// Whether a partition was replaced since the previous call, so that rows returned earlier may have
  /// changed.
  bool consume_replacement() { return std::exchange(has_replaced_partition_, false); }

 private:
  struct ReadPosition {
    storage::PartitionVersion version;  ///< As of the last read.
    std::uint64_t offset = 0;           ///< Lines that end at or before this offset have been read.
    Millis newest_ts = model::kNoTime;  ///< The maximum timestamp returned so far.
    std::uint64_t rewritten_end_offset = 0;
    std::set<std::string> newest_ids;  ///< Of the rows returned so far that have `newest_ts`.
  };

  void enqueue_changed_partitions();
  /// Appends matching rows from `path` to `rows`. Returns true if unread bytes remain.
  bool read_next_chunk(const std::string& path, std::vector<model::EventRow>& rows);

  const storage::Layout layout_;
  const QueryMatcher matcher_;
  SpanReader reader_{matcher_};
  std::unique_ptr<watch::Watcher> watcher_;
  std::vector<model::EventRow> backlog_;
  std::unordered_map<std::string, ReadPosition> positions_;
  std::set<std::string> pending_paths_;
  bool has_replaced_partition_ = false;
};

}  // namespace tl::query

#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "query/index/manifest.hpp"
#include "query/index/signature.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

namespace tl::index {

/// A point-in-time list of the partitions and their index coverage. Threads may share one.
class IndexSnapshot {
 public:
  explicit IndexSnapshot(storage::Layout layout);

  [[nodiscard]] const storage::Layout& get_layout() const { return layout_; }
  [[nodiscard]] const std::vector<storage::Partition>& get_partitions() const { return partitions_; }

 private:
  friend class CandidateSpanQueue;

  storage::Layout layout_;
  IndexManifest manifest_;  // Loaded before `partitions_`, so that it cannot be newer than that list.
  std::vector<storage::Partition> partitions_;
  std::vector<std::size_t> partition_indexes_;
  std::vector<PartitionSpan> unindexed_spans_;
};

/// The spans of a snapshot that may contain matching rows: those that the index cannot rule out, and all
/// unindexed ones. Ordered by descending maximum row time.
class CandidateSpanQueue {
 public:
  /// Skips spans that contain only rows later than `max_time`.
  CandidateSpanQueue(const IndexSnapshot& snapshot, Probe probe, Millis max_time);

  /// Returns the next span, or `std::nullopt` once the remaining spans contain only rows older than
  /// `min_time`.
  std::optional<PartitionSpan> pop_next(Millis min_time);

 private:
  struct Item {
    Millis max_row_time = 0;
    PartitionSpan span;
    const IndexSegment* unopened_segment =
        nullptr;  ///< If set, this item represents all of the segment's spans.

    bool operator<(const Item& other) const;
  };

  void expand_segment(const IndexSegment& segment);
  void push_chunks(PartitionSpan span, Millis max_row_time);

  const IndexSnapshot& snapshot_;
  const Probe probe_;
  const Millis max_time_;
  std::priority_queue<Item> queue_;
};

}  // namespace tl::index

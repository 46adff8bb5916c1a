#include "query/index/snapshot.hpp"

#include <algorithm>
#include <tuple>

#include "query/index/segment.hpp"
#include "storage/partition.hpp"

namespace tl::index {

IndexSnapshot::IndexSnapshot(storage::Layout layout)
    : layout_(std::move(layout)),
      manifest_(IndexManifest::load(layout_)),
      partitions_(storage::list_partitions(layout_)),
      partition_indexes_(manifest_.match_partitions(layout_, partitions_)) {
  std::vector<std::uint64_t> covered_bytes(partitions_.size());
  for (std::size_t i = 0; i < partition_indexes_.size(); ++i) {
    if (partition_indexes_[i] != IndexManifest::kNoPartition)
      covered_bytes[partition_indexes_[i]] = manifest_.files[i].prefix.size;
  }
  for (std::size_t i = 0; i < partitions_.size(); ++i) {
    if (covered_bytes[i] < partitions_[i].version.size)
      unindexed_spans_.push_back({i, covered_bytes[i], partitions_[i].version.size});
  }
}

// Ties, as between unindexed spans, go to the later partition and offset, which likely holds newer rows.
bool CandidateSpanQueue::Item::operator<(const Item& other) const {
  return std::tie(max_row_time, span.file_index, span.begin) <
         std::tie(other.max_row_time, other.span.file_index, other.span.begin);
}

CandidateSpanQueue::CandidateSpanQueue(const IndexSnapshot& snapshot, Probe probe, Millis max_time)
    : snapshot_(snapshot), probe_(std::move(probe)), max_time_(max_time) {
  for (const PartitionSpan& span : snapshot.unindexed_spans_) push_chunks(span, kMaxTime);
  for (const IndexSegment& segment : snapshot.manifest_.segments) {
    if (segment.min_time <= max_time_) queue_.push({segment.max_time, {}, &segment});
  }
}

std::optional<PartitionSpan> CandidateSpanQueue::pop_next(Millis min_time) {
  while (!queue_.empty() && queue_.top().max_row_time >= min_time) {
    const Item item = queue_.top();
    queue_.pop();
    if (item.unopened_segment == nullptr) return item.span;
    expand_segment(*item.unopened_segment);
  }
  return std::nullopt;
}

void CandidateSpanQueue::expand_segment(const IndexSegment& segment) {
  const std::span<const PartitionSpan> spans = snapshot_.manifest_.get_spans(segment);
  const auto push_range = [&](const PartitionSpan& span, std::uint64_t begin, std::uint64_t end,
                              Millis max_row_time) {
    const std::size_t partition_index = snapshot_.partition_indexes_[span.file_index];
    if (partition_index != IndexManifest::kNoPartition)
      push_chunks({partition_index, begin, std::min(end, span.end)}, max_row_time);
  };
  if (const auto block_ranges = probe_segment(snapshot_.layout_, segment, probe_)) {
    for (const BlockRange& block_range : *block_ranges) {
      if (block_range.min_time <= max_time_)
        push_range(spans[block_range.span_index], block_range.begin, block_range.end, block_range.max_time);
    }
  } else {
    for (const PartitionSpan& span : spans) push_range(span, span.begin, span.end, segment.max_time);
  }
}

// Small chunks fit in a core's cache, and let all cores scan one large partition in parallel.
void CandidateSpanQueue::push_chunks(PartitionSpan span, Millis max_row_time) {
  constexpr std::uint64_t kChunkBytes = 256 << 10;
  for (; span.begin < span.end; span.begin += kChunkBytes) {
    queue_.push({max_row_time, {span.file_index, span.begin, std::min(span.end, span.begin + kChunkBytes)}});
  }
}

}  // namespace tl::index

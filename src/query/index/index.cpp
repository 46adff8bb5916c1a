#include "query/index/index.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "query/index/manifest.hpp"
#include "query/index/segment.hpp"
#include "storage/lease.hpp"
#include "storage/partition.hpp"

namespace tl::index {
namespace {

constexpr Millis kIndexLockTimeout = 600 * kSecond;
// A segment up to this size filters poorly, so every update that indexes new bytes merges it.
constexpr std::uint64_t kMinSegmentBytes = 256 << 10;

using Spans = std::vector<PartitionSpan>;

storage::FileLock lock_index(const storage::Layout& layout) {
  storage::FileLock lock(layout, "index");
  if (!lock.acquire(kIndexLockTimeout)) {
    throw storage::BusyError(
        tl::format("timed out after {} s waiting for another process to update the search index {}",
                   kIndexLockTimeout / kSecond, layout.get_index_directory()));
  }
  return lock;
}

std::uint64_t sum_span_bytes(std::span<const PartitionSpan> spans) {
  std::uint64_t bytes = 0;
  for (const PartitionSpan& span : spans) bytes += span.end - span.begin;
  return bytes;
}

// Until `save_manifest`, each span's `file_index` is an index into `partitions_`.
class IndexUpdater {
 public:
  IndexUpdater(const storage::Layout& layout, Disk& disk)
      : layout_(layout), disk_(disk), partitions_(storage::list_partitions(layout)) {}

  IndexUpdateSummary run(const ProgressCallback& progress) {
    plan_update(IndexManifest::load(layout_));
    merge_small_segments();
    IndexUpdateSummary summary{.read_bytes = sum_span_bytes(pending_spans_)};
    write_segments(split_into_jobs(), progress);
    if (is_modified_) save_manifest();
    for (const storage::PartitionPrefix& prefix : prefixes_) summary.covered_bytes += prefix.size;
    summary.index_bytes = remove_unreferenced_files();
    return summary;
  }

 private:
  struct SegmentSpans {
    IndexSegment segment;
    Spans spans;
  };

  // Retains the segments of `previous_manifest` that are still valid, and adds all other spans to
  // `pending_spans_`.
  void plan_update(const IndexManifest& previous_manifest) {
    const std::vector<std::size_t> partition_indexes =
        previous_manifest.match_partitions(layout_, partitions_);
    prefixes_.resize(partitions_.size());
    for (std::size_t i = 0; i < partition_indexes.size(); ++i) {
      if (partition_indexes[i] != IndexManifest::kNoPartition)
        prefixes_[partition_indexes[i]] = previous_manifest.files[i].prefix;
    }
    is_modified_ = std::ranges::contains(partition_indexes, IndexManifest::kNoPartition);
    extend_prefixes();
    for (const IndexSegment& segment : previous_manifest.segments) {
      Spans spans;
      for (const PartitionSpan& span : previous_manifest.get_spans(segment)) {
        if (partition_indexes[span.file_index] != IndexManifest::kNoPartition)
          spans.push_back({partition_indexes[span.file_index], span.begin, span.end});
      }
      // Discard a segment that indexes a removed or rewritten partition, which may have contained a secret.
      const FileStatus status = get_file_status(segment.get_path(layout_)).value_or(FileStatus{});
      if (spans.size() == segment.span_count && status.size == segment.file_size &&
          status.mtime_ms == segment.file_mtime_ms) {
        segments_.push_back({segment, std::move(spans)});
      } else {
        pending_spans_.append_range(spans);
        is_modified_ = true;
      }
    }
  }

  // Records the prefixes before indexing. A concurrent modification then fails validation, so no stale
  // segment is accepted.
  void extend_prefixes() {
    Spans appended_spans;
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      if (!prefixes_[i].is_current(partitions_[i])) appended_spans.push_back({i, prefixes_[i].size, 0});
    }
    parallel_for(appended_spans.size(), [&](std::size_t i, unsigned) {
      PartitionSpan& appended_span = appended_spans[i];
      storage::Partition& partition = partitions_[appended_span.file_index];
      storage::PartitionPrefix& prefix = prefixes_[appended_span.file_index];
      const auto new_prefix = storage::PartitionPrefix::compute(partition.path);
      partition.version = new_prefix.version;
      if (appended_span.begin == 0 || prefix.is_valid_for(partition)) prefix = new_prefix;
      appended_span.end = prefix.size;
    });
    is_modified_ = is_modified_ || !appended_spans.empty();
    std::ranges::copy_if(
        appended_spans, std::back_inserter(pending_spans_),
        [](const PartitionSpan& appended_span) { return appended_span.begin < appended_span.end; });
  }

  // Logarithmic merging: the segment count stays small, and each byte is reindexed only a few times.
  void merge_small_segments() {
    std::ranges::sort(segments_, std::greater(),
                      [](const SegmentSpans& entry) { return sum_span_bytes(entry.spans); });
    for (std::uint64_t bytes = sum_span_bytes(pending_spans_); bytes > 0 && !segments_.empty();
         segments_.pop_back()) {
      const Spans& smallest_spans = segments_.back().spans;
      const std::uint64_t size = sum_span_bytes(smallest_spans);
      if (size == kMaxSegmentBytes || size > std::max(2 * bytes, kMinSegmentBytes)) break;
      pending_spans_.append_range(smallest_spans);
      bytes += size;
    }
  }

  // Sorts by date, so that each segment covers a short time range and newest-first reads open few segments.
  std::vector<Spans> split_into_jobs() {
    std::ranges::sort(pending_spans_, {}, [&](const PartitionSpan& span) {
      return std::tie(partitions_[span.file_index].date, span.file_index, span.begin);
    });
    std::vector<Spans> jobs;
    std::uint64_t remaining_bytes = 0;
    for (PartitionSpan remaining_span : pending_spans_) {
      while (remaining_span.begin < remaining_span.end) {
        if (remaining_bytes == 0) {
          jobs.emplace_back();
          remaining_bytes = kMaxSegmentBytes;
        }
        Spans& job = jobs.back();
        if (job.empty() || job.back().file_index != remaining_span.file_index ||
            job.back().end != remaining_span.begin) {
          job.push_back({remaining_span.file_index, remaining_span.begin, remaining_span.begin});
        }
        const std::uint64_t size = std::min(remaining_bytes, remaining_span.end - remaining_span.begin);
        job.back().end += size;
        remaining_span.begin += size;
        remaining_bytes -= size;
      }
    }
    return jobs;
  }

  void write_segments(const std::vector<Spans>& jobs, const ProgressCallback& progress) {
    if (jobs.empty()) return;
    const std::size_t first_new_index = segments_.size();
    segments_.resize(first_new_index + jobs.size());
    std::vector<std::string> paths(jobs.size());
    const std::uint64_t total_bytes = sum_span_bytes(pending_spans_);
    std::atomic<std::uint64_t> done_bytes = 0;
    parallel_for(jobs.size(), [&](std::size_t i, unsigned) {
      segments_[first_new_index + i] = {write_segment(disk_, layout_, partitions_, jobs[i]), jobs[i]};
      paths[i] = segments_[first_new_index + i].segment.get_path(layout_);
      done_bytes += sum_span_bytes(jobs[i]);
      if (progress) progress(done_bytes, total_bytes);
    });
    // Sync the segments before saving the manifest: `plan_update` checks only size and mtime, so it would not
    // detect contents lost in a power failure.
    disk_.sync(paths);
  }

  void save_manifest() const {
    std::vector<std::size_t> sorted_indexes(prefixes_.size());
    std::iota(sorted_indexes.begin(), sorted_indexes.end(), 0);
    std::vector<std::uint64_t> path_hashes;
    path_hashes.reserve(partitions_.size());
    for (const storage::Partition& partition : partitions_)
      path_hashes.push_back(hash_partition_path(layout_, partition));
    std::ranges::sort(sorted_indexes, {}, [&](std::size_t i) { return path_hashes[i]; });
    IndexManifest manifest;
    std::vector<std::size_t> file_indexes(sorted_indexes.size());
    for (const std::size_t i : sorted_indexes) {
      file_indexes[i] = manifest.files.size();
      manifest.files.push_back({path_hashes[i], prefixes_[i]});
    }
    for (const auto& [segment, spans] : segments_) {
      manifest.segments.emplace_back(segment).first_span = manifest.spans.size();
      for (const PartitionSpan& span : spans)
        manifest.spans.push_back({file_indexes[span.file_index], span.begin, span.end});
    }
    manifest.save(disk_, layout_);
  }

  // Removes replaced segments and files left by a crash. Returns the total size of the remaining files.
  [[nodiscard]] std::uint64_t remove_unreferenced_files() const {
    std::set<std::string> referenced_paths;
    if (!partitions_.empty()) referenced_paths.insert(IndexManifest::get_path(layout_));
    for (const SegmentSpans& entry : segments_) referenced_paths.insert(entry.segment.get_path(layout_));
    std::uint64_t bytes = 0;
    for (const auto& [path, status] : stat_files(layout_.get_index_directory(), "")) {
      if (referenced_paths.contains(path)) {
        bytes += status.size;
      } else {
        disk_.remove(path);
      }
    }
    return bytes;
  }

  const storage::Layout& layout_;
  Disk& disk_;
  std::vector<storage::Partition> partitions_;
  std::vector<storage::PartitionPrefix> prefixes_;  // One for each partition.
  std::vector<SegmentSpans> segments_;
  Spans pending_spans_;
  bool is_modified_ = false;
};

}  // namespace

IndexUpdateSummary update_index(const storage::Layout& layout, const ProgressCallback& progress, Disk& disk) {
  if (!exists(layout.get_events_directory()) && !exists(layout.get_index_directory())) return {};
  const storage::FileLock lock = lock_index(layout);
  return IndexUpdater(layout, disk).run(progress);
}

void remove_stale_segments(const storage::Layout& layout, Disk& disk) {
  const storage::FileLock lock = lock_index(layout);
  if (!exists(layout.get_index_directory())) return;
  IndexManifest manifest = IndexManifest::load(layout);
  const std::vector<std::size_t> partition_indexes =
      manifest.match_partitions(layout, storage::list_partitions(layout));
  const auto is_stale = [&](std::size_t file_index) {
    return partition_indexes[file_index] == IndexManifest::kNoPartition;
  };
  // A digest of the old text could confirm a guess of what was masked.
  for (std::size_t i = 0; i < manifest.files.size(); ++i) {
    if (is_stale(i)) manifest.files[i].prefix.digest = 0;
  }
  // Readers scan the spans of a missing segment, and the next update indexes them again.
  std::set<std::string> valid_paths{IndexManifest::get_path(layout)};
  for (const IndexSegment& segment : manifest.segments) {
    if (std::ranges::none_of(manifest.get_spans(segment), is_stale, &PartitionSpan::file_index))
      valid_paths.insert(segment.get_path(layout));
  }
  manifest.save(disk, layout);
  std::vector<std::string> paths = list_files(layout.get_index_directory());
  std::erase_if(paths, [&](const std::string& path) { return valid_paths.contains(path); });
  for (const std::string& path : paths) disk.remove(path);
  disk.sync(paths);
}

void drop_index(const storage::Layout& layout, Disk& disk) {
  if (!exists(layout.get_index_directory())) return;
  const storage::FileLock lock = lock_index(layout);
  disk.remove(layout.get_index_directory());
}

}  // namespace tl::index

#include "query/partition_tailer.hpp"

#include <algorithm>

#include "query/events.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/partition_file.hpp"

namespace tl::query {
namespace {

// A backfill can append gigabytes at once, so the work per call is bounded.
constexpr std::uint64_t kMaxBytesPerRead = 1 << 20;
constexpr std::size_t kTargetRowsPerWait = 1000;

// Directory levels between `events/` and a partition file: runtime and date.
constexpr std::ptrdiff_t kPartitionDirectoryDepth = 2;

std::ptrdiff_t compute_relative_depth(std::string_view events_directory, std::string_view path) {
  return std::ranges::count(path.substr(std::min(events_directory.size(), path.size())), '/');
}

}  // namespace

PartitionTailer::PartitionTailer(const IndexSnapshot& snapshot, const EventQuery& query)
    : layout_(snapshot.get_layout()), matcher_(query), backlog_(find_newest_events(snapshot, query)) {
  std::ranges::reverse(backlog_);
  const Millis newest_ts = backlog_.empty() ? model::kNoTime : backlog_.back().ts;
  for (const storage::Partition& partition : snapshot.get_partitions()) {
    positions_[partition.path] = {partition.version, partition.version.size, newest_ts};
  }
  const auto should_descend = [events = layout_.get_events_directory()](std::string_view directory) {
    return compute_relative_depth(events, directory) <= kPartitionDirectoryDepth;
  };
  watcher_ = watch::make_watcher({{layout_.get_events_directory()}, should_descend});
  enqueue_changed_partitions();
}

void PartitionTailer::enqueue_changed_partitions() {
  for (storage::Partition& partition : storage::list_partitions(layout_)) {
    const ReadPosition& position = positions_[partition.path];
    if (partition.version.get_change_since(position.version) != storage::PartitionChange::none ||
        partition.version.size != position.offset)
      pending_paths_.insert(std::move(partition.path));
  }
}

std::vector<model::EventRow> PartitionTailer::wait_for_rows(std::optional<Millis> timeout, int wake_fd) {
  if (pending_paths_.empty()) {
    watch::FileChanges changes = watcher_->wait(timeout, wake_fd);
    if (changes.has_overflowed) enqueue_changed_partitions();
    for (std::string& path : changes.paths) {
      if (storage::is_partition(layout_, path)) pending_paths_.insert(std::move(path));
    }
  }
  std::vector<model::EventRow> rows;
  while (!pending_paths_.empty() && rows.size() < kTargetRowsPerWait) {
    if (!read_next_chunk(*pending_paths_.begin(), rows)) pending_paths_.erase(pending_paths_.begin());
  }
  return rows;
}

bool PartitionTailer::read_next_chunk(const std::string& path, std::vector<model::EventRow>& rows) {
  const auto file =
      storage::find_partition_version(path) ? storage::PartitionFile::open_if_present(path) : std::nullopt;
  if (!file) return false;
  const storage::PartitionVersion version = file->get_version();
  ReadPosition& position = positions_[path];
  // Offsets are invalid after a file is replaced or truncated, so reread it and detect new rows by timestamp.
  if (position.offset > 0 &&
      (version.get_change_since(position.version) == storage::PartitionChange::replaced ||
       version.size < position.offset)) {
    position.offset = 0;
    has_replaced_partition_ = true;
    position.rewritten_end_offset = version.size;
  }
  position.version = version;
  const std::uint64_t begin = file->find_last_line_end(position.offset);
  position.offset = std::min(version.size, position.offset + kMaxBytesPerRead);
  const Millis previous_newest_ts = position.newest_ts;
  for (model::EventRow& row :
       reader_.read(*file, {0, begin, position.offset}, position.offset, kNoTimeBound)) {
    const auto is_in_backlog = [&] {
      return std::ranges::contains(backlog_, row.event_id, &model::EventRow::event_id);
    };
    if (row.offset < position.rewritten_end_offset && row.ts <= previous_newest_ts &&
        (row.ts < previous_newest_ts || position.newest_ids.contains(row.event_id) || is_in_backlog()))
      continue;
    if (row.ts > position.newest_ts) position.newest_ids.clear();
    position.newest_ts = std::max(position.newest_ts, row.ts);
    if (row.ts == position.newest_ts) position.newest_ids.insert(row.event_id);
    rows.push_back(std::move(row));
  }
  return position.offset < version.size;
}

}  // namespace tl::query

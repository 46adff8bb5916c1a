#include "base/watch/polling.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/path.hpp"

namespace tl::watch {
namespace {

constexpr Millis kActivePollInterval = 25;
constexpr Millis kMinScanInterval = 100;
constexpr int kScanIntervalFactor = 50;
constexpr Millis kActiveFileTimeout = 120 * kSecond;
constexpr std::size_t kMaxActiveFiles = 128;

}  // namespace

void wait_readable(int first_fd, int second_fd, std::optional<Millis> timeout) {
  std::array<pollfd, 2> fds{{{first_fd, POLLIN, 0}, {second_fd, POLLIN, 0}}};
  ::poll(fds.data(), fds.size(), timeout ? static_cast<int>(std::clamp<Millis>(*timeout, 0, kDay)) : -1);
}

PollingWatcher::PollingWatcher(WatchScope scope) : scope_(std::move(scope)) {
  FileChanges initial_changes;
  scan_tree(initial_changes);
}

void PollingWatcher::add_root(std::string root) {
  if (std::ranges::contains(scope_.roots, root)) return;
  scope_.roots.push_back(std::move(root));
  next_scan_time_ = 0;
}

Millis PollingWatcher::get_poll_delay() const {
  return (active_files_.empty() ? next_scan_time_ : std::min(next_scan_time_, next_poll_time_)) -
         monotonic_now();
}

FileChanges PollingWatcher::wait(std::optional<Millis> timeout, int wake_fd) {
  wait_readable(wake_fd, -1, std::min(timeout.value_or(kDay), get_poll_delay()));
  FileChanges changes;
  poll(changes);
  return changes;
}

void PollingWatcher::poll(FileChanges& changes) {
  const Millis time = monotonic_now();
  if (time >= next_scan_time_) {
    scan_tree(changes);
  } else if (time >= next_poll_time_) {
    for (const auto& [path, change_time] : active_files_) poll_file(path, file_statuses_, changes);
  } else {
    return;
  }
  next_poll_time_ = time + kActivePollInterval;
  std::erase_if(active_files_, [&](const auto& entry) { return time - entry.second > kActiveFileTimeout; });
}

void PollingWatcher::scan_tree(FileChanges& changes) {
  const Millis start_time = monotonic_now();
  KeyMap<FileStatus> new_statuses;
  for (const std::string& root : scope_.roots) scan_tree(root, new_statuses, changes);
  file_statuses_ = std::move(new_statuses);
  const Millis end_time = monotonic_now();
  next_scan_time_ =
      end_time + std::clamp((end_time - start_time) * kScanIntervalFactor, kMinScanInterval, 10 * kSecond);
}

void PollingWatcher::scan_tree(const std::string& directory, KeyMap<FileStatus>& new_statuses,
                               FileChanges& changes) {
  for (const auto& [name, kind] : try_list_directory(directory).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = join_path(directory, name);
    if (kind == FileKind::regular) poll_file(path, new_statuses, changes);
    if (kind == FileKind::directory && scope_.should_descend(path)) scan_tree(path, new_statuses, changes);
  }
}

void PollingWatcher::poll_file(const std::string& path, KeyMap<FileStatus>& new_statuses,
                               FileChanges& changes) {
  // A file whose `stat` fails is omitted from `new_statuses`, so it is reported again once `stat` succeeds.
  const auto status = try_get_file_status(path);
  if (!status) return;
  const Key key = Key::from_parts({path});
  const FileStatus* previous_status = file_statuses_.find(key);
  if (previous_status == nullptr || *previous_status != *status) {
    changes.paths.push_back(path);
    const bool is_recent = status->mtime_ms > static_cast<double>(now() - kActiveFileTimeout);
    if (is_recent && (active_files_.size() < kMaxActiveFiles || active_files_.contains(path)))
      active_files_[path] = monotonic_now();
  }
  new_statuses[key] = *status;
}

std::optional<std::vector<DirectoryEntry>> try_list_directory(const std::string& path) {
  try {
    return list_directory(path);
  } catch (const IoError&) {
    return std::nullopt;
  }
}

}  // namespace tl::watch

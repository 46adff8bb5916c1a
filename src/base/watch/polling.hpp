#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/key_map.hpp"
#include "base/watch/watcher.hpp"

namespace tl::watch {

/// Detects changes by polling `stat`, using only POSIX. Recently changed files are polled frequently. Scans
/// of the whole tree are limited to about 2% of one core.
class PollingWatcher final : public Watcher {
 public:
  explicit PollingWatcher(WatchScope scope);

  FileChanges wait(std::optional<Millis> timeout, int wake_fd) override;
  [[nodiscard]] std::string_view get_backend_name() const override { return "polling"; }

  /// Adds `root` to the scope. The next scan reports all of its files as changed.
  void add_root(std::string root);
  [[nodiscard]] bool empty() const { return scope_.roots.empty(); }
  /// Returns the time until the next `poll` is due.
  [[nodiscard]] Millis get_poll_delay() const;
  void poll(FileChanges& changes);

 private:
  void scan_tree(FileChanges& changes);
  void scan_tree(const std::string& directory, KeyMap<FileStatus>& new_statuses, FileChanges& changes);
  void poll_file(const std::string& path, KeyMap<FileStatus>& new_statuses, FileChanges& changes);

  WatchScope scope_;
  KeyMap<FileStatus> file_statuses_;            // Keyed by the hash of the path.
  std::map<std::string, Millis> active_files_;  // Maps a path to the monotonic time of its last change.
  Millis next_scan_time_ = 0;
  Millis next_poll_time_ = 0;
};

/// Waits until `first_fd` or `second_fd` is readable or `timeout` expires. A negative descriptor is ignored.
void wait_readable(int first_fd, int second_fd, std::optional<Millis> timeout);

/// Returns `std::nullopt` if `path` cannot be listed. The code that reads the files reports that error.
std::optional<std::vector<DirectoryEntry>> try_list_directory(const std::string& path);

}  // namespace tl::watch

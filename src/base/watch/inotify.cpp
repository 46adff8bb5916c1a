#include "base/watch/inotify.hpp"

#ifdef __linux__

#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <unordered_map>

#include "base/path.hpp"
#include "base/watch/polling.hpp"

namespace tl::watch {
namespace {

constexpr std::uint32_t kDirectoryEntryEvents =
    IN_ONLYDIR | IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_MOVE_SELF;
constexpr std::uint32_t kAllEvents = kDirectoryEntryEvents | IN_MODIFY | IN_ATTRIB;

// inotify reports only changes made through the local kernel.
bool is_network_file_system(const std::string& path) {
  // NFS, SMB, CIFS, SMB2, 9P, FUSE (with virtiofs), Ceph, VirtualBox.
  constexpr std::array<std::uint32_t, 8> kNetworkFileSystemTypes{
      0x6969, 0x517B, 0xFF534D42, 0xFE534D42, 0x01021997, 0x65735546, 0x00C36400, 0x786F4256};
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::contains(kNetworkFileSystemTypes, static_cast<std::uint32_t>(status.f_type));
}

// Ignores a failed `stat`, which the code that reads `path` reports.
bool is_accessible_directory(const std::string& path) {
  return try_get_file_status(path).value_or(FileStatus{}).kind == FileKind::directory;
}

class InotifyWatcher final : public Watcher {
 public:
  InotifyWatcher(Fd fd, const WatchScope& scope, std::size_t max_watch_count)
      : fd_(std::move(fd)),
        scope_(scope),
        max_watch_count_(max_watch_count),
        fallback_({.should_descend = scope.should_descend}) {
    for (const std::string& root : scope_.roots) watch_root(root, nullptr);
  }

  FileChanges wait(std::optional<Millis> timeout, int wake_fd) override {
    if (!fallback_.empty()) timeout = std::min(timeout.value_or(kDay), fallback_.get_poll_delay());
    wait_readable(fd_.get(), wake_fd, timeout);
    FileChanges changes;
    read_events(changes);
    if (!fallback_.empty()) fallback_.poll(changes);
    return changes;
  }

  [[nodiscard]] std::string_view get_backend_name() const override {
    return fallback_.empty() ? "inotify" : "inotify and polling";
  }

 private:
  enum class AddWatchResult { watched, absent, failed };

  AddWatchResult add_watch(const std::string& directory, std::uint32_t event_mask) {
    if (watched_paths_.size() >= max_watch_count_) return AddWatchResult::failed;
    const int watch_descriptor = ::inotify_add_watch(fd_.get(), directory.c_str(), event_mask | IN_MASK_ADD);
    if (watch_descriptor < 0)
      return errno == ENOENT || errno == ENOTDIR ? AddWatchResult::absent : AddWatchResult::failed;
    const auto [first, last] = watched_paths_.equal_range(watch_descriptor);
    // Through symbolic links, one directory can have several paths.
    if (std::none_of(first, last, [&](const auto& entry) { return entry.second == directory; })) {
      watched_paths_.emplace(watch_descriptor, directory);
    }
    return AddWatchResult::watched;
  }

  // Also watches the nearest ancestors of `root`, to detect when it is created or replaced.
  void watch_root(const std::string& root, FileChanges* changes) {
    std::vector<std::string> ancestors;
    for (std::string path = root; path != "/" && (ancestors.size() < 2 || !is_accessible_directory(path));) {
      path = std::string(get_parent_path(path));
      ancestors.push_back(path);
    }
    // Watch from the top down, so that a concurrently created directory is either listed or reported by an
    // event.
    bool has_failed =
        !ancestors.empty() && is_network_file_system(try_get_file_status(root) ? root : ancestors.back());
    for (auto path = ancestors.rbegin(); path != ancestors.rend() && !has_failed; ++path) {
      has_failed = add_watch(*path, kDirectoryEntryEvents) == AddWatchResult::failed;
    }
    has_failed ? fallback_.add_root(root) : watch_tree(root, changes);
  }

  // Files can be written before a new directory is watched, so existing files are added to `changes`, if it
  // is not null.
  void watch_tree(const std::string& directory, FileChanges* changes) {
    const AddWatchResult result = add_watch(directory, kAllEvents);
    if (result == AddWatchResult::failed) fallback_.add_root(directory);
    if (result != AddWatchResult::watched) return;
    const auto entries = try_list_directory(directory);
    // Polling finds the contents of `directory` once it becomes readable.
    if (!entries) return fallback_.add_root(directory);
    for (const auto& [name, kind] : *entries) {
      std::string path = join_path(directory, name);
      if (kind == FileKind::directory && scope_.should_descend(path)) watch_tree(path, changes);
      if (kind == FileKind::regular) watch_if_symlink(path);
      if (kind == FileKind::regular && changes != nullptr) changes->paths.push_back(std::move(path));
    }
  }

  // A watch on a directory does not report writes to the targets of its symbolic links.
  void watch_if_symlink(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISLNK(status.st_mode) || is_accessible_directory(path))
      return;
    if (add_watch(path, IN_MODIFY | IN_ATTRIB) == AddWatchResult::failed)
      fallback_.add_root(std::string(get_parent_path(path)));
  }

  void unwatch_tree(const std::string& root) {
    std::vector<int> watch_descriptors;
    std::erase_if(watched_paths_, [&](const auto& entry) {
      const bool is_in_tree = is_within(entry.second, root);
      if (is_in_tree) watch_descriptors.push_back(entry.first);
      return is_in_tree;
    });
    for (const int watch_descriptor : watch_descriptors) {
      if (!watched_paths_.contains(watch_descriptor)) ::inotify_rm_watch(fd_.get(), watch_descriptor);
    }
  }

  void rewatch_roots_at_or_below(const std::string& path, FileChanges& changes) {
    for (const std::string& root : scope_.roots) {
      if (is_within(root, path)) watch_root(root, &changes);
    }
  }

  void read_events(FileChanges& changes) {
    // Read one buffer per call, so that a burst of events does not delay the first change.
    std::array<char, 64 << 10> buffer;
    const ssize_t size = ::read(fd_.get(), buffer.data(), buffer.size());
    for (ssize_t offset = 0; offset < size;) {
      inotify_event event{};
      std::memcpy(&event, &buffer[offset], sizeof event);
      offset += sizeof event;
      handle_event(event, event.len > 0 ? &buffer[offset] : "", changes);
      offset += event.len;
    }
  }

  void handle_event(const inotify_event& event, std::string_view name, FileChanges& changes) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      changes.has_overflowed = true;
      for (const std::string& root : scope_.roots) watch_root(root, nullptr);
      return;
    }
    std::vector<std::string> paths;
    for (auto [entry, last] = watched_paths_.equal_range(event.wd); entry != last; ++entry) {
      paths.push_back(name.empty() ? entry->second : join_path(entry->second, name));
    }
    if ((event.mask & IN_IGNORED) != 0) watched_paths_.erase(event.wd);
    for (std::string& path : paths) handle_path_event(event.mask, std::move(path), changes);
  }

  void handle_path_event(std::uint32_t event_mask, std::string path, FileChanges& changes) {
    const bool is_directory_event = (event_mask & IN_ISDIR) != 0;
    if ((event_mask & (IN_IGNORED | IN_MOVE_SELF)) != 0) {
      if ((event_mask & IN_MOVE_SELF) != 0) unwatch_tree(path);
      rewatch_roots_at_or_below(path, changes);
      if (scope_.should_descend(path))
        watch_tree(path, &changes);  // Another directory may already exist at `path`.
    } else if ((event_mask & IN_MOVED_FROM) != 0) {
      if (is_directory_event) unwatch_tree(path);
    } else if ((event_mask & (IN_CREATE | IN_MOVED_TO)) != 0 &&
               (is_directory_event || is_accessible_directory(path))) {
      rewatch_roots_at_or_below(path, changes);
      if (scope_.should_descend(path)) watch_tree(path, &changes);
    } else if (!is_directory_event &&
               std::ranges::any_of(scope_.roots, [&](const auto& root) { return is_below(path, root); })) {
      // Replacing a symbolic link's target decrements the old inode's link count, which raises IN_ATTRIB.
      if ((event_mask & IN_MODIFY) == 0) watch_if_symlink(path);
      changes.paths.push_back(std::move(path));
    }
  }

  const Fd fd_;
  const WatchScope scope_;
  const std::size_t max_watch_count_;
  std::unordered_multimap<int, std::string> watched_paths_;
  PollingWatcher fallback_;
};

}  // namespace

std::unique_ptr<Watcher> make_inotify_watcher(const WatchScope& scope, std::size_t max_watch_count) {
  Fd fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  return fd ? std::make_unique<InotifyWatcher>(std::move(fd), scope, max_watch_count) : nullptr;
}

}  // namespace tl::watch

#else

std::unique_ptr<tl::watch::Watcher> tl::watch::make_inotify_watcher(const WatchScope&, std::size_t) {
  return nullptr;
}

#endif

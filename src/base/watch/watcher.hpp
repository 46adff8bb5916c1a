#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace tl::watch {

/// The directories to watch.
struct WatchScope {
  /// Absolute paths. A root need not exist yet, and may be removed and recreated.
  std::vector<std::string> roots;
  /// Whether to watch `directory`, which is below a root. Must return false beyond some depth, to bound the
  /// recursion.
  std::function<bool(std::string_view directory)> should_descend;
};

struct FileChanges {
  /// Files that may have been created or modified. May contain duplicates.
  std::vector<std::string> paths;
  /// Notifications were lost, so any file may have changed.
  bool has_overflowed = false;
};

/// Reports every change made after its construction.
class Watcher {
 public:
  virtual ~Watcher() = default;

  /// Blocks until there are changes, `timeout` expires, or `wake_fd` is readable. The result may be empty.
  virtual FileChanges wait(std::optional<Millis> timeout, int wake_fd = -1) = 0;
  /// Such as "inotify" or "polling".
  [[nodiscard]] virtual std::string_view get_backend_name() const = 0;
};

/// Returns an inotify watcher if available, and otherwise a polling watcher. `TRANSCRIPT_LAKE_WATCH=poll`
/// forces polling.
std::unique_ptr<Watcher> make_watcher(WatchScope scope);

}  // namespace tl::watch

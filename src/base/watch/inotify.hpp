#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/watch/watcher.hpp"

namespace tl::watch {

/// Returns null if inotify is unavailable. Directories on a network file system, and those beyond the
/// system's watch limit or `max_watch_count`, are polled instead.
std::unique_ptr<Watcher> make_inotify_watcher(const WatchScope& scope,
                                              std::size_t max_watch_count = SIZE_MAX);

}  // namespace tl::watch

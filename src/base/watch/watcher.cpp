#include "base/watch/watcher.hpp"

#include "base/process.hpp"
#include "base/watch/inotify.hpp"
#include "base/watch/polling.hpp"

namespace tl::watch {

std::unique_ptr<Watcher> make_watcher(WatchScope scope) {
  if (get_env("TRANSCRIPT_LAKE_WATCH") != "poll") {
    if (auto watcher = make_inotify_watcher(scope)) return watcher;
  }
  return std::make_unique<PollingWatcher>(std::move(scope));
}

}  // namespace tl::watch

#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace tl::http {

/// A least-recently-used cache. Thread-safe.
template <class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  /// Inserts `Value{}` if `key` is absent. The returned value stays valid after eviction, and needs its own
  /// synchronization.
  std::shared_ptr<Value> operator[](const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto entry = std::ranges::find(entries_, key, &Entry::first);
    if (entry == entries_.end()) {
      entries_.emplace_front(key, std::make_shared<Value>());
    } else {
      entries_.splice(entries_.begin(), entries_, entry);
    }
    if (entries_.size() > capacity_) entries_.pop_back();
    return entries_.front().second;
  }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<Value>>;

  const std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace tl::http

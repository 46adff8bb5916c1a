#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace tl::test {

/// A `Disk` that injects a failure at a chosen step and tracks unsynced changes.
class FaultyDisk final : public Disk, private ReadInterceptor {
 public:
  enum class Fault {
    disk_full,  ///< Only the chosen step fails. An append writes half of its bytes first.
    crash,      ///< Like `disk_full`, and every later step fails too.
    /// Like `disk_full`. If the step is a sync, its data stays in the page cache and never reaches the disk
    /// unless it is rewritten, as on Linux.
    dropped_writes,
    evicted_writes,  ///< Like `dropped_writes`, and the page cache is evicted immediately.
  };

  ~FaultyDisk() override {
    if (is_intercepting_reads_) set_read_interceptor(nullptr);
  }

  /// `step` is zero-based, counted from this call.
  void fail_at_step(std::size_t step, Fault fault) {
    const std::scoped_lock lock(mutex_);
    step_count_ = 0;
    failing_step_ = step;
    fault_ = fault;
  }
  /// Fails one `stat`, `open`, `read` or `readdir` in this process with EIO. `step` is zero-based, and counts
  /// the operations within `directory` from this call.
  void fail_read_at_step(std::size_t step, std::string directory) {
    read_directory_ = std::move(directory);
    read_step_count_ = 0;
    failing_read_step_ = step;
    is_intercepting_reads_ = true;
    set_read_interceptor(this);
  }
  void clear_faults() {
    fail_at_step(SIZE_MAX, Fault::disk_full);
    failing_read_step_ = SIZE_MAX;
  }
  [[nodiscard]] bool has_failed() const {
    return step_count_ > failing_step_ || read_step_count_ > failing_read_step_;
  }
  [[nodiscard]] const std::string& get_failed_read_description() const { return failed_read_; }
  /// Returns the total over all failed syncs.
  [[nodiscard]] std::size_t get_lost_byte_count() const { return lost_byte_count_; }

  /// Replaces the bytes that failed syncs dropped with zeros.
  void evict_page_cache() {
    const InterceptionBypass bypass;
    for (const auto& [path, ranges] : std::exchange(dropped_ranges_, {})) {
      std::optional<std::string> content = read_file_if_present(path);
      if (!content) continue;
      for (const auto& [begin, end] : ranges) content->replace(begin, end - begin, end - begin, '\0');
      Disk::truncate(path, 0);
      Disk::append(path, *content);
    }
  }

  /// Randomly keeps or reverts each unsynced change, or keeps only a prefix of the appended bytes.
  void simulate_power_loss(std::mt19937& rng) {
    evict_page_cache();
    const auto changes = std::exchange(unsynced_changes_, {});
    std::map<std::string, std::string> reverted_renames;
    for (const auto& [path, change] : changes) {
      std::optional<std::string> content = read_file_if_present(path);
      const std::size_t synced_bytes = change.synced_bytes;
      if (const auto outcome = rng() % 3; outcome == 0) {
        content = change.durable_content;
        // A rename is reverted atomically, so the file always exists under one of its names.
        if (const auto rename_source = changes.find(change.renamed_from);
            rename_source != changes.end() && rename_source->second.durable_content)
          reverted_renames[rename_source->first] = *rename_source->second.durable_content;
      } else if (outcome == 1 && content && content->size() > synced_bytes) {
        content->resize(synced_bytes + rng() % (content->size() - synced_bytes));
      }
      Disk::remove(path);
      if (content) Disk::append(path, *content);
    }
    for (const auto& [path, content] : reverted_renames) {
      if (!exists(path)) Disk::append(path, content);
    }
  }

  std::uint64_t append(const std::string& path, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    if (step_count_ == failing_step_) {
      record_change(path);
      Disk::append(path, bytes.substr(0, bytes.size() / 2));
    }
    count_step_or_throw(path);
    record_change(path);
    return Disk::append(path, bytes);
  }

  void rewrite_from(const std::string& path, std::uint64_t offset) override {
    const std::scoped_lock lock(mutex_);
    count_step_or_throw(path);
    UnsyncedChange& change = record_change(path);
    change.rewrite_offset = std::min<std::size_t>(change.rewrite_offset, offset);
    clear_dropped_ranges_from(path, offset);
  }

  void truncate(const std::string& path, std::uint64_t size) override {
    const std::scoped_lock lock(mutex_);
    count_step_or_throw(path);
    UnsyncedChange& change = record_change(path);
    change.synced_bytes = std::min<std::size_t>(change.synced_bytes, size);
    clear_dropped_ranges_from(path, size);
    Disk::truncate(path, size);
  }

  void rename(const std::string& from, const std::string& to) override {
    const std::scoped_lock lock(mutex_);
    count_step_or_throw(to);
    const std::size_t synced_bytes = record_change(from).synced_bytes;
    record_change(to).synced_bytes = synced_bytes;
    record_change(to).renamed_from = from;
    dropped_ranges_[to] = std::exchange(dropped_ranges_[from], {});
    Disk::rename(from, to);
  }

  void remove(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    count_step_or_throw(path);
    const InterceptionBypass bypass;
    for (const std::string& file : is_directory(path) ? list_files(path) : std::vector{path}) {
      record_change(file).synced_bytes = 0;
      dropped_ranges_.erase(file);
    }
    Disk::remove(path);
  }

  void sync(std::span<const std::string> paths) override {
    const std::scoped_lock lock(mutex_);
    const InterceptionBypass bypass;
    if (step_count_ == failing_step_ && (fault_ == Fault::dropped_writes || fault_ == Fault::evicted_writes))
      drop_writes(paths);
    count_step_or_throw(paths.empty() ? "" : paths.front());
    for (const std::string& path : paths) {
      std::erase_if(unsynced_changes_, [&](const auto& entry) {
        return entry.first == path || (is_below(entry.first, path) && !exists(path));
      });
    }
  }

 private:
  struct UnsyncedChange {
    std::optional<std::string> durable_content;
    std::size_t synced_bytes = 0;  // The length of the current content's durable prefix.
    std::string renamed_from;
    std::size_t rewrite_offset = SIZE_MAX;
  };

  /// Exempts this thread's reads from fault injection while it is in scope.
  class InterceptionBypass {
   public:
    InterceptionBypass() { ++bypass_depth_; }
    InterceptionBypass(const InterceptionBypass&) = delete;
    InterceptionBypass& operator=(const InterceptionBypass&) = delete;
    ~InterceptionBypass() { --bypass_depth_; }
  };

  int intercept_read(ReadOperation operation, const std::string& path) override {
    if (bypass_depth_ > 0 || !is_within(path, read_directory_) || read_step_count_++ != failing_read_step_)
      return 0;
    constexpr std::array kOperationNames{"stat ", "open ", "read ", "readdir "};
    failed_read_ = kOperationNames.at(static_cast<std::size_t>(operation)) + path;
    return EIO;
  }

  void drop_writes(std::span<const std::string> paths) {
    for (const std::string& path : paths) {
      const auto change = unsynced_changes_.find(path);
      const auto status = get_file_status(path);
      if (change == unsynced_changes_.end() || !status || status->kind != FileKind::regular) continue;
      const std::size_t begin = std::min(change->second.synced_bytes, change->second.rewrite_offset);
      if (begin >= status->size) continue;
      dropped_ranges_[path].emplace_back(begin, status->size);
      lost_byte_count_ += status->size - begin;
    }
    if (fault_ == Fault::evicted_writes) evict_page_cache();
  }

  void clear_dropped_ranges_from(const std::string& path, std::size_t offset) {
    auto& ranges = dropped_ranges_[path];
    std::erase_if(ranges, [&](const auto& range) { return range.first >= offset; });
    for (auto& [begin, end] : ranges) end = std::min(end, offset);
  }

  void count_step_or_throw(const std::string& path) {
    const std::size_t step = step_count_++;
    if (step == failing_step_ || (step > failing_step_ && fault_ == Fault::crash))
      throw IoError("write", path, ENOSPC);
  }

  UnsyncedChange& record_change(const std::string& path) {
    const auto [change, is_new] = unsynced_changes_.try_emplace(path);
    if (is_new) {
      const InterceptionBypass bypass;
      change->second.durable_content = read_file_if_present(path);
      change->second.synced_bytes = change->second.durable_content.value_or("").size();
    }
    return change->second;
  }

  std::mutex mutex_;
  std::size_t step_count_ = 0;
  std::size_t failing_step_ = SIZE_MAX;
  Fault fault_ = Fault::disk_full;
  std::map<std::string, UnsyncedChange> unsynced_changes_;
  std::map<std::string, std::vector<std::pair<std::size_t, std::size_t>>> dropped_ranges_;
  std::size_t lost_byte_count_ = 0;

  static inline thread_local int bypass_depth_ = 0;
  bool is_intercepting_reads_ = false;
  std::string read_directory_;
  std::string failed_read_;
  std::atomic<std::size_t> read_step_count_ = 0;
  std::atomic<std::size_t> failing_read_step_ = SIZE_MAX;
};

}  // namespace tl::test

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/event_row.hpp"
#include "storage/layout.hpp"

namespace tl::http {

/// A bounded buffer of the rows most recently appended to the lake, shared by all requests. Thread-safe.
class ChangeFeed {
 public:
  /// Incremented for each new row and each invalidation.
  using Version = std::int64_t;

  struct Summary {
    Version version = 0;
    /// The ids of the changed sessions. `nullopt` if the rows were evicted, so any session may have changed.
    std::optional<std::set<std::string>> sessions;
  };

  /// Tails the lake until a stop signal arrives. Calls `on_started` once no new row can be missed.
  void tail_lake(const storage::Layout& layout, const std::function<void()>& on_started);

  /// Invalidates every session if the ledger size has changed since the last call, as after `forget` or
  /// `remask`.
  void detect_rewrite(const storage::Layout& layout);

  /// Returns a message for the page while tailing the lake is failing.
  [[nodiscard]] std::optional<std::string> get_warning() const;
  [[nodiscard]] Version get_version() const;
  /// Blocks until the version differs from `known_version`, or for `timeout_ms`.
  Summary wait_for_change(Version known_version, Millis timeout_ms);
  /// Returns the rows of `session` after `known_version`, and advances `known_version`. Returns `nullopt` if
  /// they are no longer buffered.
  std::optional<std::vector<model::EventRow>> get_rows_since(Version& known_version,
                                                             const std::string& session) const;

 private:
  void add_rows(std::vector<model::EventRow> rows);
  void invalidate_all();
  void set_warning(std::optional<std::string> warning);
  [[nodiscard]] bool has_rows_since(Version known_version) const;

  mutable std::mutex mutex_;
  std::condition_variable change_condition_;
  Version version_ = 0;
  std::deque<model::EventRow> rows_;  // The last row has version `version_`.
  std::size_t text_bytes_ = 0;
  std::optional<std::string> warning_;
  std::atomic<std::uint64_t> ledger_size_ = 0;
};

}  // namespace tl::http

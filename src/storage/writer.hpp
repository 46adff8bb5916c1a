#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "storage/catalog/catalog.hpp"
#include "storage/cursors.hpp"
#include "storage/layout.hpp"
#include "storage/lease.hpp"
#include "storage/ledger.hpp"
#include "storage/projection.hpp"
#include "storage/row_buffer.hpp"

namespace tl::storage {

/// Updates a lake's events, projection, catalog and cursors in a crash-safe order.
///
/// Appends are visible immediately. A checkpoint syncs them, then saves the catalog, and saves the cursors
/// last. After any exception the in-memory state may not match the disk: call `invalidate_state`, and the
/// next `refresh` recovers. Every call requires the lease. Not thread-safe, except that any thread may use
/// the catalog.
class Writer {
 public:
  /// Whether a missing `cursors.json` is an error. Ingest requires it; maintenance of stored rows does not.
  enum class CursorFile { required, optional };

  /// Creates only the lake's root directory and lock files. `projection` must outlive the writer.
  Writer(Disk& disk, Layout layout, const Projection& projection, CursorFile cursor_file);
  ~Writer();

  [[nodiscard]] const Layout& get_layout() const { return layout_; }
  [[nodiscard]] const Projection& get_projection() const { return projection_; }
  Disk& get_disk() { return disk_; }
  WriterLease& get_lease() { return lease_; }

  /// Call after acquiring the lease. Reloads and recovers the lake unless the in-memory state is still valid,
  /// and returns whether it reloaded. Throws if the lake or its ledger is missing.
  bool refresh();
  void invalidate_state();
  /// Whether recovery must rewrite the data appended since the last checkpoint, because a sync failed.
  [[nodiscard]] bool is_after_failed_sync() const { return is_after_failed_sync_; }

  Catalog& get_catalog() { return *catalog_; }
  CursorStore& get_cursors() { return *cursors_; }

  /// `get_partition_name` maps a session id to the file name, without extension, of its partitions.
  void append(const RowBuffer& rows,
              const std::function<std::string(std::string_view session)>& get_partition_name,
              RowPosition position);
  void append(const LedgerLines& lines);

  /// Returns the sorted paths of the partitions that the catalog lists for each of `sessions`.
  std::map<SessionKey, std::vector<std::string>> find_partitions(const std::set<SessionKey>& sessions);

  /// Makes the next checkpoint sync `path`, which the caller has modified directly.
  void schedule_sync(std::string path) { unsynced_paths_.insert(std::move(path)); }
  [[nodiscard]] bool has_unsaved_changes() const;
  /// Whether the unsaved catalog changes have reached the memory limit.
  [[nodiscard]] bool needs_checkpoint() const;
  /// Starts a checkpoint on a background thread, which holds the lease. A later call rethrows its error.
  void start_checkpoint();
  [[nodiscard]] bool is_checkpoint_running() const { return is_checkpoint_running_; }
  void finish_checkpoint();
  void checkpoint();

 private:
  void append_and_update_extent(const std::string& path, std::string_view lines);

  Disk& disk_;
  const Layout layout_;
  const Projection& projection_;
  const CursorFile cursor_file_;
  WriterLease lease_;

  bool is_state_valid_ = false;
  bool had_cursors_ = false;
  bool is_after_failed_sync_ = false;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<CursorStore> cursors_;
  std::set<std::string> unsynced_paths_;

  std::atomic<bool> is_checkpoint_running_ = false;
  std::exception_ptr checkpoint_error_;
  std::jthread checkpoint_thread_;
};

}  // namespace tl::storage

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "config/settings/settings.hpp"
#include "operations/locked_lake.hpp"
#include "operations/session_index.hpp"
#include "storage/partition.hpp"
#include "storage/rewrite.hpp"

namespace tl::operations {

enum class EditMode { preview, apply };

/// The changes that `forget` or `remask` applied or, in preview mode, would apply.
struct EditReport {
  struct SessionChange {
    std::string project;
    std::uint64_t event_count = 0;
  };

  std::map<SessionRef, SessionChange> sessions;  ///< Keyed by the session id before the edit.
  std::uint64_t event_count = 0;
  std::uint64_t partition_count = 0;
  std::uint64_t label_count = 0;
  bool has_completed_pending_rewrite = false;
  std::vector<std::string> notes;
};

/// Rewrites or removes lines of a lake's files. `EditMode::preview` runs the same steps without locking or
/// writing. Label files are replaced immediately; all other files are replaced by `commit`.
class LakeEditor {
 public:
  /// The new line without its newline. `std::nullopt` keeps the line, and an empty string removes it.
  using Replacement = std::optional<std::string>;
  using RecordTransform = std::function<Replacement(json::Value record, std::string_view line)>;

  LakeEditor(Disk& disk, const storage::Layout& layout, const Settings& settings, EditMode mode);
  /// Applies changes through `writer`, which must hold its lease.
  explicit LakeEditor(storage::Writer& writer);

  /// Calls `edit` for each line of `partitions`, concurrently from multiple threads.
  void edit_partitions(std::span<const storage::Partition> partitions,
                       const std::function<Replacement(const PartitionLine&)>& edit);
  void edit_ledger(const RecordTransform& edit);
  void edit_labels(const RecordTransform& edit);
  /// Appends `records` and a change record for `command` to the ledger, and commits the rewrite. Does nothing
  /// if no line changed and `records` is empty.
  void commit(std::string_view command, storage::LedgerLines records = {});
  /// Commits changes to event texts, without a ledger record; see `RewriteTransaction::commit_incrementally`.
  void commit_incrementally(const std::function<void()>& purge_caches);

  EditReport& get_report() { return report_; }
  /// Returns null in preview mode.
  storage::Writer* get_writer() { return writer_; }

 private:
  [[nodiscard]] std::set<storage::SessionKey> get_changed_sessions() const;
  void update_commit_records(bool should_store_digests);

  Disk& disk_;
  const storage::Layout layout_;
  std::unique_ptr<LockedLake> lake_;
  storage::Writer* writer_ = nullptr;
  std::unique_ptr<storage::RewriteTransaction> rewrite_;
  EditReport report_;
  std::vector<std::string> changed_partition_paths_;
  bool has_changed_ledger_ = false;
  bool has_changed_copy_ = false;
};

using LineTransform = std::function<LakeEditor::Replacement(std::string_view line, std::uint64_t offset)>;

/// Applies `edit` to each line of `path`, writes the result to `staging_file`, and returns the number of
/// changed lines. Does not create `staging_file` if no line changed.
std::uint64_t edit_file(const std::string& path, storage::StagingFile staging_file,
                        const LineTransform& edit);

}  // namespace tl::operations

#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "adapters/adapter.hpp"
#include "base/disk.hpp"
#include "base/progress_callback.hpp"
#include "config/settings/settings.hpp"
#include "storage/layout.hpp"

// Migrates a lake of an older format to `storage::kFormatVersion`. The new lake is built in
// `staging/migration/`:
//
//   1. Replay the sources to find the stored rows that they still contain (source_content_index.hpp).
//   2. Copy all other rows, masked with the current rules (retained_rows.hpp).
//   3. Ingest those sources into the new lake, with the normal deduplication.
//   4. Renumber each thread that has both copied and ingested rows (renumber.hpp).
//
// One `storage::RewriteTransaction` then atomically replaces the partitions, the ledger, the cursors and the
// format version.
namespace tl::operations {

struct MigrationOptions {
  adapters::HomeEnvironment home = adapters::HomeEnvironment::from_environment();
  /// True if this process holds the stream lock. Any other holder is an older release and must be stopped
  /// first.
  bool holds_stream_lock = false;
  /// If true, also reads sources that have no stored rows, such as those of ignored sessions, and repeats a
  /// migration when a previously unavailable source is readable again. If false, those sources are deferred
  /// to the next ingest, so that a maintenance command adds no sessions. A readable source with an
  /// `unmigrated` cursor repeats the migration in both cases.
  bool should_read_sources_without_rows = false;
  const std::atomic<bool>* stop_flag = nullptr;
  ProgressCallback progress;
};

struct MigrationResult {
  std::uint64_t reread_source_count = 0;
  std::uint64_t retained_event_count = 0;

  /// Returns a one-sentence summary for the user.
  [[nodiscard]] std::string format_summary() const;
};

/// Returns `std::nullopt` and changes nothing if the lake needs no migration, has no cursors file, or
/// `options.stop_flag` is set.
std::optional<MigrationResult> migrate_lake(Disk& disk, const storage::Layout& layout,
                                            const Settings& settings, const MigrationOptions& options = {});

}  // namespace tl::operations

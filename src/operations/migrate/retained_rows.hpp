#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/disk.hpp"
#include "ingest/secrets/registry.hpp"
#include "operations/migrate/source_groups.hpp"
#include "storage/cursors.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

/// The state of the lake before the migration.
struct PreMigrationLake {
  const storage::Layout& layout;
  const storage::CursorStore& cursors;
  std::vector<storage::Partition> partitions;
  SessionIndex sessions;
};

/// Sources and sessions that ingest failed to store in an earlier attempt. Their rows must be retained.
struct RetentionOverrides {
  std::set<std::string> source_paths;
  std::set<std::string, std::less<>> sessions;
};

/// The rows of the old lake that are replaced by ingesting their sources again.
struct SupersededRows {
  std::vector<std::vector<bool>> line_flags;  ///< Indexed by partition, then by line.
  KeyMap<model::Usage> usage;                 ///< Total usage of the rows, by usage key.
  std::set<SessionRef> sessions;
  std::vector<adapters::Source> sources;  ///< The sources to ingest again.
};

SupersededRows find_superseded_rows(const PreMigrationLake& old_lake, std::span<const SourceGroup> groups,
                                    const RetentionOverrides& overrides, const Settings& settings);

struct RetainedRows {
  std::uint64_t event_count = 0;
  /// Maps a partition path in the new lake to the offset at which its retained rows end.
  std::map<std::string, std::uint64_t> end_offsets;
  std::set<SessionRef> sessions;
  std::set<SessionRef> legacy_sessions;
  std::set<SessionRef> inherited_sessions;  ///< Parent sessions of retained `inherited` events.
};

/// Copies each line that is not in `superseded` to the same partition of `target`, masked with the current
/// rules. Adds the session secrets that those rules find to `secrets`.
RetainedRows copy_retained_rows(Disk& disk, const PreMigrationLake& old_lake, SupersededRows& superseded,
                                const storage::Layout& target, const Settings& settings,
                                ingest::SecretRegistry& secrets);

}  // namespace tl::operations

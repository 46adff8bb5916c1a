#pragma once

#include <map>
#include <optional>
#include <string>

#include "storage/cursors.hpp"

namespace tl::ingest {

/// Identifies the sources that were absent when the lake was migrated, and whose events are therefore stored
/// under ids that no source has. Ingesting one would duplicate its events, so the migration must run again
/// first.
class UnmigratedSources {
 public:
  UnmigratedSources() = default;
  explicit UnmigratedSources(const storage::CursorStore& cursors);

  [[nodiscard]] bool empty() const { return cursors_by_name_.empty(); }
  /// Returns the `unmigrated` cursor that applies to the source `path`, which the client may have moved or
  /// rotated.
  [[nodiscard]] std::optional<storage::Cursor> find_cursor(const std::string& path,
                                                           const storage::CursorStore& cursors) const;

 private:
  std::map<std::string, storage::Cursor, std::less<>> cursors_by_name_;
};

/// Records in the `unmigrated` cursor of the source `path` that the migration failed to ingest it.
void set_migration_error(storage::Cursor& cursor, const std::string& path, std::string masked_error);
/// Returns why another migration would fail for the source `path`: it cannot be opened, or it is unchanged
/// since `set_migration_error`. The result may be unmasked.
std::optional<std::string> find_migration_error(const storage::Cursor& cursor, const std::string& path);

}  // namespace tl::ingest

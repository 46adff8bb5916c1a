#pragma once

#include "operations/migrate/migrate.hpp"

namespace tl::cli {

/// Migrates the lake if its format version is outdated. Prints progress and a summary on stderr.
void migrate_lake(const storage::Layout& layout, const Settings& settings,
                  operations::MigrationOptions options = {});

}  // namespace tl::cli

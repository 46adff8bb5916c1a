#pragma once

#include "operations/migrate/retained_rows.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::operations {

/// Merges the retained and ingested rows of each thread by timestamp, reassigns `seq`, and updates the ranges
/// in `inherited` events. Without this step, rows are out of order wherever the current adapter emits a
/// different number of events. `catalog` belongs to `target` and is stale after the call.
void renumber_threads(Disk& disk, const PreMigrationLake& old_lake, const RetainedRows& retained,
                      const storage::Layout& target, storage::Catalog& catalog);

}  // namespace tl::operations

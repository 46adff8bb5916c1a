#pragma once

#include <string>
#include <vector>

#include "ingest/ignore_filter.hpp"
#include "ingest/source_state.hpp"
#include "storage/catalog/catalog.hpp"
#include "storage/cursors.hpp"

namespace tl::ingest {

/// Removes from `tasks` each new sub-agent whose parent is unknown, until its source has been unchanged for
/// five minutes, and returns the removed paths. Applies only if a project is ignored or forgotten: a sync
/// tool or a restore can write a sub-agent's source before its parent's, and only the parent determines
/// whether it is excluded.
std::vector<std::string> defer_orphans(std::vector<IngestTask>& tasks, const storage::CursorStore& cursors,
                                       storage::Catalog& catalog, const IgnoreFilter& ignore_filter);

}  // namespace tl::ingest

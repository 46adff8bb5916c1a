#pragma once

#include <set>
#include <span>
#include <string>

#include "adapters/source_locator.hpp"
#include "storage/rewrite.hpp"

// A source can be unavailable during a migration, for example on an unmounted disk. The file `unmigrated`
// lists the partition name of each such source, one per line. The migration is repeated when a listed source
// becomes readable.
namespace tl::operations {

using PartitionNames = std::set<std::string, std::less<>>;

PartitionNames read_unavailable_sources(const storage::Layout& layout);
void stage_unavailable_sources(const storage::RewriteTransaction& rewrite, const storage::Layout& layout,
                               const PartitionNames& names);

bool is_readable(const adapters::Source& source);
bool has_readable_unavailable_source(const storage::Layout& layout, const adapters::SourceLocator& sources);

/// Returns true if a source with an `unmigrated` cursor can be migrated now; see `ingest::UnmigratedSources`.
bool has_readable_unmigrated_source(const storage::Layout& layout, const adapters::HomeEnvironment& home,
                                    const Settings& settings);

}  // namespace tl::operations

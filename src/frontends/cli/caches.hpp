#pragma once

#include <string_view>
#include <vector>

#include "query/sql/parquet_cache_writer.hpp"
#include "storage/layout.hpp"

// Updates the search index and the Parquet cache. Neither function needs the writer lease.
namespace tl::cli {

/// Updates both caches and displays a progress bar. A non-empty `runtime` restricts the Parquet cache update
/// to that runtime. The index is updated first, so it is current even if this throws because DuckDB is
/// missing.
std::vector<sql::RuntimeCacheSummary> update_caches(const storage::Layout& layout,
                                                    std::string_view runtime = {});

/// Calls `update_caches` after ingestion, and prints an `Error` as a warning instead of throwing it.
void update_caches_or_warn(const storage::Layout& layout);

}  // namespace tl::cli

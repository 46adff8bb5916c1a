#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "operations/publish/inventory.hpp"
#include "operations/publish/parquet_uploader.hpp"
#include "operations/row_masker.hpp"

// A lake that is rebuilt, restored or moved to another disk publishes under a new id. Its previous ids are
// its predecessors. A retired predecessor is indistinguishable from a clone that still publishes, so its
// files are only filtered by this lake's tombstones and masking rules.
namespace tl::publishing {

/// Returns true if `batches` contain an event that is neither stored in the lake nor covered by a tombstone.
bool has_foreign_events(const Destination& destination, const PublishedFileSizes& batches,
                        LakeInventory& inventory);

/// Returns the predecessor ids at `destination` that are not in `known_ids`. A predecessor shares a session
/// with the lake, and either was published from one of `local_machines`, or was published from another
/// machine that occurs in the lake's rows and has no foreign events.
std::vector<std::string> find_predecessors(const Destination& destination,
                                           const std::set<std::string>& known_ids,
                                           const std::set<std::string>& local_machines,
                                           LakeInventory& inventory);

/// Rewrites each file of lake `id` that contains rows with a tombstone or unmasked secrets.
/// Returns the number of rows that were removed or changed.
std::uint64_t purge_predecessor(const std::string& id, Destination& destination, ParquetUploader& uploader,
                                LakeInventory& inventory, operations::RowMasker& masker);

}  // namespace tl::publishing

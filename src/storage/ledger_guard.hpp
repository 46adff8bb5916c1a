#pragma once

#include "storage/catalog/catalog.hpp"
#include "storage/cursors.hpp"
#include "storage/layout.hpp"

// Detects a lost ledger, without which forgotten events would be ingested again. The ledger's existence is
// recorded in `cursors.json` as `"ledger": {"exists": true}`, and in the catalog as the ledger's extent.
namespace tl::storage {

/// Throws `Error`, with recovery advice, if the ledger is missing or empty and the lake had one.
/// Modifies no files and needs no lease.
void require_ledger(const Layout& layout);

/// The overload for a writer, whose cursors and catalog are loaded. Also throws if the ledger was truncated
/// and lost event tombstones. Pass a null `catalog` if it is corrupt or stale.
void require_ledger(const Layout& layout, const CursorStore& cursors, Catalog* catalog);

/// Returns the number of ledger bytes that `catalog` covers.
std::uint64_t get_ledger_extent(const Layout& layout, Catalog& catalog);

/// Adds the `ledger` record to `cursors` if `catalog` has a nonzero extent for the ledger.
void record_ledger(const Layout& layout, Catalog& catalog, CursorStore& cursors);

}  // namespace tl::storage

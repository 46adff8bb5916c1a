#pragma once

#include "model/stored_row.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::storage {

/// Applies to `catalog` the same updates that ingest made when it wrote `row`.
void record_row(const model::StoredRow& row, Catalog& catalog);
/// Records the secrets of `row` that have a scope, and the parent session that shares them.
/// `partition_name` has no directory and no extension.
void record_secrets(const model::StoredRow& row, std::string_view partition_name, Catalog& catalog);

}  // namespace tl::storage

#pragma once

#include "mask/masker.hpp"
#include "model/stored_row.hpp"
#include "operations/migrate/row_patch.hpp"

namespace tl::operations {

/// Adds a length, a confidence and a scope to the fingerprinted `assignment` hits of a format 1 or 2 row, so
/// that they propagate. The values are gone, so the current rules judge a substitute in each marker's
/// position.
void upgrade_hits(const model::StoredRow& row, mask::Masker& masker, RowPatch& patch);

}  // namespace tl::operations

#pragma once

#include <cstdint>
#include <string>

#include "storage/catalog/catalog.hpp"
#include "storage/layout.hpp"

// Rows that are in a conflict copy (storage/conflict_copies.hpp) and not in its original.
namespace tl::storage {

/// Counts the rows of `copy_path` that are not in `original_path`. Counts every row if `original_path` is
/// empty.
std::uint64_t count_rows_only_in_copy(const std::string& copy_path, const std::string& original_path);

/// Returns the lines of `copy_path` to append to `original_path`: the events that are not in the lake.
/// Excludes forgotten events, and those older than the last `remask` or migration of the partition.
std::string select_rows_to_import(const Layout& layout, Catalog& catalog, const std::string& copy_path,
                                  const std::string& original_path);

}  // namespace tl::storage

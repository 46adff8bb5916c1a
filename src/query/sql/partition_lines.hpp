#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "query/sql/duckdb.hpp"
#include "query/sql/parquet_manifest.hpp"
#include "query/sql/syntax.hpp"
#include "storage/partition_file.hpp"

// Passes byte ranges of partitions to DuckDB, which can read only entire files.
namespace tl::sql {

/// Copies the complete lines in `range` to `temp_file`, adding the keys `_file` (`partition_name`) and
/// `_offset` for the view `lake_lines`. Returns the end offset of the last complete line.
std::uint64_t copy_partition_lines(const storage::PartitionFile& partition, std::string_view partition_name,
                                   ByteRange range, AnonymousTempFile& temp_file);

/// Returns `sql_text` with `patterns`, which must not be empty, bound to its parameter `partition_files`.
std::string substitute_partition_patterns(std::string_view sql_text, std::span<const std::string> patterns,
                                          ParameterUse use = ParameterUse::required);

}  // namespace tl::sql

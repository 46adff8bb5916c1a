#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/layout.hpp"
#include "storage/partition.hpp"

// Conflict copies are the duplicates of lake files that sync tools, file managers and editors create, such as
// `part-H.sync-conflict-….ndjson`, `part-H (conflicted copy).ndjson`, `part-H.ndjson.bak` and `date=D 2/`.
// Readers ignore them.
namespace tl::storage {

/// Whether `path` has the form `events/*/*/*.ndjson` and no component of it names a copy.
bool is_partition(const Layout& layout, std::string_view path);

/// Returns the partition of which `path` is a copy, or `path` itself if it is a partition. Empty if `path`
/// lacks the depth or the extension of a partition.
std::optional<std::string> find_original_partition(const Layout& layout, std::string_view path);

/// Lists the copies of partitions, at any depth and with any extension. They contain transcript text, so a
/// command that removes text from partitions must also edit them.
std::vector<Partition> list_partition_copies(const Layout& layout);
/// `list_partitions`, followed by `list_partition_copies`.
std::vector<Partition> list_partitions_and_copies(const Layout& layout);

/// Whether `name` is that of a copy of a `runtime=R` directory.
bool is_runtime_directory_copy(std::string_view name);
std::vector<std::string> list_ledger_and_label_copies(const Layout& layout);

}  // namespace tl::storage

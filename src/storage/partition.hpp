#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "storage/layout.hpp"

namespace tl::storage {

enum class PartitionChange {
  none,
  appended,
  modified,  ///< Written in place without growing: truncated, edited or only touched.
  replaced,  ///< Another file has the path, as after `forget`, `remask`, `merge` or a migration.
};

/// A snapshot of a partition's file metadata.
struct PartitionVersion {
  std::uint64_t generation = 0;  ///< Changes when the partition is replaced. An earlier value can recur.
  std::uint64_t size = 0;        ///< The size of the NDJSON text.
  double mtime_ms = 0;

  static PartitionVersion from_status(const FileStatus& status) {
    return {status.inode, status.size, status.mtime_ms};
  }

  /// Performs no I/O. State that outlives a process must confirm `appended` against the content, as
  /// `PartitionPrefix` does.
  [[nodiscard]] PartitionChange get_change_since(const PartitionVersion& earlier) const;
};

/// A partition as it was when it was listed. `PartitionFile` reads it.
struct Partition {
  std::string path;
  std::string runtime;
  std::string date;
  PartitionVersion version;
};

/// Returns nothing if the partition `path` does not exist.
std::optional<PartitionVersion> find_partition_version(const std::string& path);

/// Returns D from a `partition_path` that ends in `date=D/NAME`.
std::string_view get_partition_date(std::string_view partition_path);

/// Every `events/runtime=R/date=D/*.ndjson` that is not a conflict copy, sorted by path.
std::vector<Partition> list_partitions(const Layout& layout);

}  // namespace tl::storage

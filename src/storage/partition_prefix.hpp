#pragma once

#include <cstdint>
#include <string>

#include "storage/partition.hpp"

namespace tl::storage {

/// The prefix of a partition that a cache was built from, and the data that shows whether it has changed
/// since.
struct PartitionPrefix {
  PartitionVersion version;
  std::int64_t birth_time_ns = 0;
  std::uint64_t size = 0;    ///< Always at a line boundary.
  std::uint64_t digest = 0;  ///< The hash of the last bytes of the prefix.

  /// Covers all complete lines of the partition `path`, or nothing if it does not exist.
  static PartitionPrefix compute(const std::string& path);

  /// Whether `partition` has not changed at all. Performs no I/O.
  [[nodiscard]] bool is_current(const Partition& partition) const {
    return partition.version.get_change_since(version) == PartitionChange::none;
  }
  /// Whether `partition` still starts with this prefix.
  [[nodiscard]] bool is_valid_for(const Partition& partition) const;
};

}  // namespace tl::storage

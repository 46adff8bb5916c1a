#pragma once

#include <vector>

#include "base/file.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

namespace tl::http {

/// The file status of the ledger and the partitions at one time. Used to validate cached results.
class LakeVersion {
 public:
  LakeVersion() = default;
  /// Construct it before reading the content of `partitions`.
  LakeVersion(const storage::Layout& layout, std::vector<storage::Partition> partitions);

  /// Whether the lake has at most been appended to since `earlier`, so that no row was forgotten or remasked.
  [[nodiscard]] bool is_extension_of(const LakeVersion& earlier) const;

 private:
  std::vector<storage::Partition> partitions_;  // Sorted by path.
  FileStatus ledger_status_;
};

}  // namespace tl::http

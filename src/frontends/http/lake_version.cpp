#include "frontends/http/lake_version.hpp"

#include "storage/partition.hpp"

#include <algorithm>

namespace tl::http {

LakeVersion::LakeVersion(const storage::Layout& layout, std::vector<storage::Partition> partitions)
    : partitions_(std::move(partitions)),
      ledger_status_(get_file_status(layout.get_ledger_path()).value_or(FileStatus{})) {}

bool LakeVersion::is_extension_of(const LakeVersion& earlier) const {
  // A partition that is replaced twice often reuses its first generation, so check the ledger, which records
  // every rewrite.
  if (ledger_status_.size != earlier.ledger_status_.size ||
      ledger_status_.mtime_ms != earlier.ledger_status_.mtime_ms)
    return false;
  return std::ranges::all_of(earlier.partitions_, [&](const storage::Partition& earlier_partition) {
    const auto current_partition =
        std::ranges::lower_bound(partitions_, earlier_partition.path, {}, &storage::Partition::path);
    if (current_partition == partitions_.end() || current_partition->path != earlier_partition.path)
      return false;
    const storage::PartitionChange change =
        current_partition->version.get_change_since(earlier_partition.version);
    return change == storage::PartitionChange::none || change == storage::PartitionChange::appended;
  });
}

}  // namespace tl::http

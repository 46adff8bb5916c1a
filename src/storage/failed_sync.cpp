#include "storage/failed_sync.hpp"

#include "base/json.hpp"
#include "base/path.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::storage {

void rewrite_unsynced_rows(Disk& disk, const Layout& layout, const std::string& path, std::uint64_t offset) {
  const PartitionFile file(path);
  bool has_zeros = false;
  file.for_each_line([&](std::string_view line, std::uint64_t) { has_zeros |= line.contains('\0'); }, offset);
  if (!has_zeros) return disk.rewrite_from(path, offset);

  const std::string staging_path = layout.get_path("staging/recovered");
  disk.remove(staging_path);
  StagingFile staging_file(disk, staging_path);
  staging_file.copy_prefix(file, offset);
  json::Parser parser;
  const auto copy_row = [&](std::string_view line, std::uint64_t) {
    const std::string_view row = line.substr(line.rfind('\0') + 1);
    if (row.size() < line.size() && !parser.parse(row).is_object()) return;
    staging_file.write(row);
    staging_file.write("\n");
  };
  file.for_each_row(copy_row, offset);
  staging_file.flush();
  disk.sync({&staging_path, 1});
  disk.rename(staging_path, path);
}

}  // namespace tl::storage

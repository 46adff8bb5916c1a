#include "storage/partition.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "storage/conflict_copies.hpp"

namespace tl::storage {
namespace {

std::string_view get_partition_value(std::string_view directory_name) {
  return directory_name.substr(directory_name.find('=') + 1);
}

}  // namespace

PartitionChange PartitionVersion::get_change_since(const PartitionVersion& earlier) const {
  if (generation != earlier.generation) return PartitionChange::replaced;
  if (size > earlier.size) return PartitionChange::appended;
  return size == earlier.size && mtime_ms == earlier.mtime_ms ? PartitionChange::none
                                                              : PartitionChange::modified;
}

std::optional<PartitionVersion> find_partition_version(const std::string& path) {
  const auto status = get_file_status(path);
  if (!status || status->kind != FileKind::regular) return std::nullopt;
  return PartitionVersion::from_status(*status);
}

std::string_view get_partition_date(std::string_view partition_path) {
  return get_partition_value(get_file_name(get_parent_path(partition_path)));
}

std::vector<Partition> list_partitions(const Layout& layout) {
  std::vector<Partition> directories;
  for (const DirectoryEntry& runtime : list_directory(layout.get_events_directory())) {
    if (runtime.kind == FileKind::regular) continue;
    const std::string runtime_directory = join_path(layout.get_events_directory(), runtime.name);
    for (const DirectoryEntry& date : list_directory(runtime_directory)) {
      directories.push_back({concat({runtime_directory, "/", date.name, "/"}),
                             std::string(get_partition_value(runtime.name)),
                             std::string(get_partition_value(date.name))});
    }
  }
  // The trailing slash makes directories sort in the same order as the paths of their files.
  std::ranges::sort(directories, {}, &Partition::path);
  // List in parallel: every query calls this function, and on a large lake it dominates the query time.
  std::vector<std::vector<FileEntry>> files(directories.size());
  parallel_for(directories.size(), [&](std::size_t i, unsigned) {
    files[i] = stat_files(directories[i].path, ".ndjson");
    // A copy has a longer name than its original, so a name of standard length needs only the directory
    // check.
    constexpr std::string_view kStandardName = "part-000000000000.ndjson";
    const bool is_original_directory = is_partition(layout, concat({directories[i].path, kStandardName}));
    std::erase_if(files[i], [&](const FileEntry& file) {
      const std::string_view name = std::string_view(file.path).substr(directories[i].path.size());
      const bool has_standard_name = name.size() == kStandardName.size() && name.starts_with("part-");
      return !is_original_directory || !(has_standard_name || is_partition(layout, file.path));
    });
  });

  std::size_t file_count = 0;
  for (const std::vector<FileEntry>& directory_files : files) file_count += directory_files.size();
  std::vector<Partition> partitions;
  partitions.reserve(file_count);
  for (std::size_t i = 0; i < directories.size(); ++i) {
    for (auto& [path, status] : files[i]) {
      partitions.push_back({std::move(path), directories[i].runtime, directories[i].date,
                            PartitionVersion::from_status(status)});
    }
  }
  return partitions;
}

}  // namespace tl::storage

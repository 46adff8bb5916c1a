#include "storage/layout.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::storage {
std::string Layout::get_path(std::string_view relative_path) const { return join_path(root_, relative_path); }

std::string_view Layout::get_relative_path(std::string_view absolute_path) const {
  return absolute_path.substr(root_.size() + (root_.ends_with('/') ? 0 : 1));
}

std::string Layout::get_partition_path(std::string_view runtime, std::string_view date,
                                       std::string_view name) const {
  return concat({get_events_directory(), "/runtime=", runtime, "/date=", date, "/", name, ".ndjson"});
}

void require_no_unrelated_files(const Layout& layout) {
  const auto is_lake_entry = [](const DirectoryEntry& entry) {
    const std::string_view name = entry.name;
    return name.starts_with("runtime=") || name.ends_with(".segment") || name.ends_with(".run") ||
           AtomicFile::is_staging_path(name) || is_one_of(name, {"manifest", "summaries", ".DS_Store"});
  };
  const auto is_runtime = [](const DirectoryEntry& entry) { return entry.name.starts_with("runtime="); };
  if (exists(layout.get_cursors_path()) ||
      std::ranges::any_of(list_directory(layout.get_events_directory()), is_runtime))
    return;
  for (const std::string& directory :
       {layout.get_events_directory(), layout.get_catalog_directory(), layout.get_index_directory(),
        layout.get_parquet_directory(), layout.get_projection_directory(), layout.get_path("staging")}) {
    for (const DirectoryEntry& entry : list_directory(directory)) {
      if (is_lake_entry(entry)) continue;
      throw Error(
          concat({"data directory ", layout.get_root(), " is not a lake and contains the unrelated file ",
                  join_path(directory, entry.name), ", which a lake could delete; use an empty directory"}));
    }
  }
}

}  // namespace tl::storage

#include "storage/conflict_copies.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "storage/partition.hpp"

namespace tl::storage {
namespace {

constexpr std::string_view kPartitionExtension = ".ndjson";

bool is_hex_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }
bool is_runtime_character(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z'); }

// Returns the first `prefix` in `name` with the following characters that satisfy `is_token_character`.
std::string_view find_token(std::string_view name, std::string_view prefix,
                            bool (*is_token_character)(char)) {
  const std::size_t start = name.find(prefix);
  if (start == std::string_view::npos) return {};
  std::size_t end = start + prefix.size();
  while (end < name.size() && is_token_character(name[end])) ++end;
  return name.substr(start, end - start);
}

// Each `find_original_*` function returns the name of the original, or `name` if it does not name a copy.

std::string_view find_original_runtime(std::string_view name) {
  return get_non_empty(find_token(name, "runtime=", is_runtime_character), name);
}

std::string_view find_original_date(std::string_view name) {
  constexpr std::size_t kDateNameSize = std::string_view("date=YYYY-MM-DD").size();
  if (name.contains("date=unknown")) return "date=unknown";
  const std::size_t start = name.find("date=");
  return start == std::string_view::npos ? name : name.substr(start, kDateNameSize);
}

std::string_view find_original_stem(std::string_view directory, std::string_view name) {
  constexpr std::size_t kStemSize = std::string_view("part-").size() + 12;
  if (const std::string_view part = find_token(name, "part-", is_hex_digit); part.size() == kStemSize)
    return part;
  // A Tama segment id is arbitrary text, so treat the name as a copy only if the original exists in
  // `directory`.
  const std::size_t start = std::min(name.find("segment-"), name.find("part-"));
  const std::string_view unprefixed_name = name.substr(start == std::string_view::npos ? 0 : start);
  std::size_t end = unprefixed_name.find_first_of(" (");
  for (const std::string_view conflict_marker : {".sync-conflict", "_conflict", "-conflict", ".conflict"})
    end = std::min(end, unprefixed_name.find(conflict_marker));
  const std::string_view original = unprefixed_name.substr(0, end);
  const bool is_copy = original != name && exists(concat({directory, "/", original, kPartitionExtension}));
  return is_copy ? original : name;
}

struct PartitionName {
  std::string_view runtime, date, stem;
  friend bool operator==(const PartitionName&, const PartitionName&) = default;
};

// Empty unless `path` has the depth and the extension of a partition.
std::optional<PartitionName> split_partition_path(const Layout& layout, std::string_view path) {
  const std::string_view date = get_parent_path(path);
  const std::string_view runtime = get_parent_path(date);
  const std::string_view events = get_parent_path(runtime);
  if (!path.ends_with(kPartitionExtension) || !is_below(events, layout.get_root()) ||
      layout.get_relative_path(events) != "events")
    return std::nullopt;
  return PartitionName{get_file_name(runtime), get_file_name(date), get_file_stem(path)};
}

PartitionName find_original_name(std::string_view path, const PartitionName& name) {
  return {find_original_runtime(name.runtime), find_original_date(name.date),
          find_original_stem(get_parent_path(path), name.stem)};
}

bool is_text_copy(std::string_view path) {
  const std::string_view name = get_file_name(path);
  // `._NAME` holds the extended attributes of NAME, on a file system that lacks them.
  if (name.starts_with("._") ||
      is_one_of(name.substr(get_file_stem(name).size()), {".gz", ".zst", ".xz", ".bz2", ".zip"}))
    return false;
  return name.contains(kPartitionExtension);
}

}  // namespace

bool is_partition(const Layout& layout, std::string_view path) {
  const auto name = split_partition_path(layout, path);
  return name && find_original_name(path, *name) == *name;
}

std::optional<std::string> find_original_partition(const Layout& layout, std::string_view path) {
  return split_partition_path(layout, path).transform([&](const PartitionName& name) {
    const PartitionName original = find_original_name(path, name);
    return concat({layout.get_events_directory(), "/", original.runtime, "/", original.date, "/",
                   original.stem, kPartitionExtension});
  });
}

std::vector<Partition> list_partition_copies(const Layout& layout) {
  std::vector<Partition> copies;
  for (const auto& [name, kind] : list_directory(layout.get_root())) {
    if (!name.contains("events") || kind == FileKind::regular || kind == FileKind::other) continue;
    for (std::string& path : list_files(layout.get_path(name))) {
      if (is_partition(layout, path) || !is_text_copy(path)) continue;
      // Skip an unrelated directory in the root whose name merely contains "events".
      if (name != "events" && !layout.get_relative_path(path).contains("/runtime=")) continue;
      if (const auto version = find_partition_version(path))
        copies.push_back({.path = std::move(path), .version = *version});
    }
  }
  return copies;
}

std::vector<Partition> list_partitions_and_copies(const Layout& layout) {
  std::vector<Partition> files = list_partitions(layout);
  std::ranges::move(list_partition_copies(layout), std::back_inserter(files));
  return files;
}

bool is_runtime_directory_copy(std::string_view name) { return find_original_runtime(name) != name; }

std::vector<std::string> list_ledger_and_label_copies(const Layout& layout) {
  std::vector<std::string> paths;
  for (const auto& [directory, original] :
       {std::pair(layout.get_root(), "ledger"), {layout.get_labels_directory(), "labels"}}) {
    for (const auto& [name, kind] : list_directory(directory)) {
      if (name.starts_with(original) && name.ends_with(kPartitionExtension) &&
          get_file_stem(name) != original)
        paths.push_back(join_path(directory, name));
    }
  }
  return paths;
}

}  // namespace tl::storage

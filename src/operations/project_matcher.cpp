#include "operations/project_matcher.hpp"

#include <cctype>
#include <ranges>

#include "base/path.hpp"
#include "base/symlinks.hpp"
#include "ingest/field_masker.hpp"
#include "ingest/project_digests.hpp"

namespace tl::operations {
namespace {

// Appends a trailing dash so that `/work/shop` does not match `/work/shopping`.
std::string encode_as_directory_name(std::string_view path) {
  std::string name;
  for (const unsigned char byte : path) name += std::isalnum(byte) != 0 ? static_cast<char>(byte) : '-';
  return name + '-';
}

}  // namespace

ProjectMatcher::ProjectMatcher(const std::string& path, const SessionIndex& sessions,
                               const Settings& settings) {
  const std::string resolved_path = resolve_symlinks(path);
  std::set<std::string_view> directories, stored_digests;
  for (const auto& [session, summary] : sessions) {
    directories.insert_range(summary.directories);
    if (!summary.project_digest.empty()) stored_digests.insert(summary.project_digest);
  }
  for (const std::string& path_variant : std::set{path, resolved_path}) {
    paths_.insert({path_variant, ingest::mask_message(path_variant, settings.masking)});
    digests_.insert(to_hex(sha256(path_variant)));
    if (stored_digests.empty()) continue;
    for (const std::string& digest : ingest::list_project_digests(path_variant)) {
      if (stored_digests.contains(digest)) digests_.insert(digest);
    }
  }
  for (const std::string_view directory : directories) {
    if (directory.starts_with('/') && !contains(directory) &&
        is_within(resolve_symlinks(directory), resolved_path))
      paths_.emplace(directory);
  }
}

bool ProjectMatcher::contains(std::string_view directory) const {
  return std::ranges::any_of(paths_, [&](const std::string& path) { return is_within(directory, path); });
}

bool ProjectMatcher::matches_source_path(std::string_view source_path) const {
  const std::string encoded_path = encode_as_directory_name(source_path);
  return std::ranges::any_of(paths_, [&](const std::string& path) {
    // Skip the prefix if the project is an ancestor of the client's data directory, such as HOME.
    const std::size_t start_offset = is_within(source_path, path) ? path.size() : 0;
    return encoded_path.find(encode_as_directory_name(path), start_offset) != std::string::npos;
  });
}

void ProjectMatcher::add_tombstones(storage::LedgerLines& lines) const {
  std::vector<Key> hashes;
  hashes.append_range(paths_ | std::views::transform(storage::compute_project_hash));
  hashes.append_range(digests_ | std::views::transform(storage::hash_project_digest));
  lines.add_forgotten_project(hashes);
}

}  // namespace tl::operations

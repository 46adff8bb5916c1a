#include "adapters/gemini/project.hpp"

#include "adapters/common/documents.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::gemini {
namespace {

constexpr std::size_t kDigestLength = 64;
// These limits bound the cost of a pass over a source whose project cannot be found.
constexpr std::size_t kMaxSearchedBytes = 1 << 20;
constexpr std::size_t kMaxCandidateCount = 10'000;
constexpr std::size_t kMaxPathLength = 512;

bool is_digest(std::string_view text) {
  return text.size() == kDigestLength && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Returns the header's `projectHash`, or an empty string. `prefix` can be truncated JSON.
std::string_view find_header_digest(std::string_view prefix) {
  constexpr std::string_view kKey = "\"projectHash\"";
  const std::size_t key_offset = prefix.find(kKey);
  if (key_offset == std::string_view::npos) return {};
  const std::string_view value = prefix.substr(prefix.find('"', key_offset + kKey.size()) + 1, kDigestLength);
  return is_digest(value) ? value : std::string_view();
}

// Returns the path whose SHA-256 is `digest`. Tests every absolute path in the JSON `text`, and each prefix
// of it that ends at a delimiter.
std::string find_path_with_digest(std::string_view text, std::string_view digest) {
  KeyMap<bool> tested_paths;
  std::size_t candidate_count = 0;
  for (std::size_t start = text.find('/'); start != std::string_view::npos;
       start = text.find('/', start + 1)) {
    const std::string_view preceding_text = text.substr(0, start);
    if (preceding_text.empty() ||
        (!std::string_view("\"'` (=@").contains(preceding_text.back()) && !preceding_text.ends_with("\\n")))
      continue;
    const std::string_view path = text.substr(start, kMaxPathLength);
    for (std::size_t end = 1; end < path.size(); ++end) {
      if (!std::string_view("/\"\\'` ),.:;\n").contains(path[end])) continue;
      const std::string_view candidate = path.substr(0, end);
      if (!std::exchange(tested_paths[Key::from_parts({candidate})], true)) {
        if (to_hex(sha256(candidate)) == digest) return std::string(candidate);
        if (++candidate_count == kMaxCandidateCount) return {};
      }
      if (std::string_view("\"\\\n").contains(path[end])) break;
    }
  }
  return {};
}

}  // namespace

ProjectIdentity find_project(const std::string& directory, const std::string& transcript_path) {
  std::string marker_path(trim(read_companion_file(join_path(directory, ".project_root"))));
  if (!marker_path.empty()) return {.path = std::move(marker_path)};

  const std::string_view client_directory = get_parent_path(get_parent_path(directory));
  const std::string_view name = get_file_name(directory);
  const std::string prefix = File(transcript_path).read_at(0, kMaxSearchedBytes);
  // Older versions use the digest as the directory name.
  const std::string_view digest = is_digest(name) ? name : find_header_digest(prefix);
  json::Parser parser;
  const json::Value registry =
      parser.parse(read_companion_file(join_path(client_directory, "projects.json")));
  for (const auto [path, slug] : registry["projects"].get_members()) {
    if (slug.get_text() == name || to_hex(sha256(path)) == digest) return {.path = std::string(path)};
  }
  if (digest.empty()) return {};
  std::string path = find_path_with_digest(prefix, digest);
  if (path.empty())
    path = find_path_with_digest(read_companion_file(join_path(client_directory, "trustedFolders.json")),
                                 digest);
  return path.empty() ? ProjectIdentity{.digest = std::string(digest)}
                      : ProjectIdentity{.path = std::move(path)};
}

}  // namespace tl::adapters::gemini

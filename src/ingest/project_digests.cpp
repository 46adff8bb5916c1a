#include "ingest/project_digests.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace tl::ingest {

std::set<std::string, std::less<>> list_project_digests(const std::string& directory) {
  // The search is breadth-first, so this limit excludes only the deepest directories and symlink cycles.
  constexpr std::size_t kMaxDirectoryCount = 20'000;
  std::set<std::string, std::less<>> digests;
  std::deque<std::string> queue{directory};
  for (; !queue.empty() && digests.size() < kMaxDirectoryCount; queue.pop_front()) {
    digests.insert(to_hex(sha256(queue.front())));
    try {
      for (const DirectoryEntry& entry : list_directory(queue.front())) {
        if (entry.kind == FileKind::directory && entry.name != ".git" && entry.name != "node_modules")
          queue.push_back(join_path(queue.front(), entry.name));
      }
    } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): an unreadable directory holds no projects.
    }
  }
  return digests;
}

}  // namespace tl::ingest

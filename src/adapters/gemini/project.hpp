#pragma once

#include <string>

namespace tl::adapters::gemini {

struct ProjectIdentity {
  std::string path;    ///< Empty if not found in the client's files.
  std::string digest;  ///< The SHA-256 of the path, in hex. Set only if `path` is empty.
};

/// Searches the client's files for the project path, since a transcript records only its digest. `directory`
/// is the `tmp/<project>` directory that contains `transcript_path`. Throws `Error` if a file is unreadable.
ProjectIdentity find_project(const std::string& directory, const std::string& transcript_path);

}  // namespace tl::adapters::gemini

#pragma once

#include <set>
#include <string>

namespace tl::ingest {

/// The SHA-256 digests, in hex, of `directory` and of the directories below it that can be projects. Some
/// clients record only such a digest of their working directory.
std::set<std::string, std::less<>> list_project_digests(const std::string& directory);

}  // namespace tl::ingest

#pragma once

#include <set>
#include <string>
#include <string_view>

#include "config/settings/settings.hpp"
#include "operations/session_index.hpp"
#include "storage/ledger.hpp"

namespace tl::operations {

/// Matches the directory passed to `forget --project` in every form that clients record: through symbolic
/// links, masked, or as a digest.
class ProjectMatcher {
 public:
  ProjectMatcher(const std::string& path, const SessionIndex& sessions, const Settings& settings);

  [[nodiscard]] bool contains(std::string_view directory) const;
  [[nodiscard]] bool contains_digest(std::string_view digest) const { return digests_.contains(digest); }
  /// Returns true if `source_path` contains the project path, encoded as clients encode it in directory
  /// names.
  [[nodiscard]] bool matches_source_path(std::string_view source_path) const;

  void add_tombstones(storage::LedgerLines& lines) const;

 private:
  std::set<std::string> paths_;
  std::set<std::string, std::less<>> digests_;
};

}  // namespace tl::operations

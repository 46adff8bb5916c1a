#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/settings/settings.hpp"
#include "storage/cursors.hpp"

namespace tl::ingest {

/// Applies `projects.ignore`. An ignored session has no stored rows, so each source's cursor records which
/// sessions were ignored and by which entry. These marks also exclude their sub-agents, and identify the
/// sources to reread when an entry is removed.
class IgnoreFilter {
 public:
  /// The hash of an entry of `projects.ignore`.
  using RuleHash = std::uint64_t;

  explicit IgnoreFilter(const Settings& settings);

  [[nodiscard]] bool has_rules() const { return !directories_.empty(); }

  /// Loads the ignored sessions from `cursors`, except those whose entry was removed from the settings.
  void load(const storage::CursorStore& cursors);
  /// Marks as `pending` each source that was ignored by an entry that has since been removed.
  void reopen_sources(storage::CursorStore& cursors) const;

  /// `digest`, the SHA-256 of the project path, is used if `project` is empty.
  std::optional<RuleHash> find_project_rule(std::string_view project, std::string_view digest);
  [[nodiscard]] std::optional<RuleHash> find_session_rule(std::string_view session) const;
  /// Also records the session in `marks`, for its source's cursor. An empty `session` marks only the source.
  void add_session(std::string_view session, RuleHash rule, storage::IgnoreMarks& marks);

 private:
  std::map<RuleHash, std::string> directories_;
  std::optional<std::map<std::string, RuleHash, std::less<>>> rules_by_digest_;
  std::map<std::string, std::optional<RuleHash>, std::less<>> rules_by_project_;
  std::map<std::uint64_t, RuleHash> rules_by_session_;
};

}  // namespace tl::ingest

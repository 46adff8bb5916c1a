#include "ingest/ignore_filter.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/symlinks.hpp"
#include "ingest/project_digests.hpp"

namespace tl::ingest {

IgnoreFilter::IgnoreFilter(const Settings& settings) {
  for (const std::string& directory : settings.ignored_projects)
    directories_.emplace(hash64(directory), directory);
}

void IgnoreFilter::load(const storage::CursorStore& cursors) {
  rules_by_session_.clear();
  if (directories_.empty()) return;
  cursors.for_each([&](const std::string&, const storage::Cursor& cursor) {
    if (!cursor.metadata) return;
    for (const auto& [session, rule] : cursor.metadata->ignore_marks) {
      if (directories_.contains(rule)) rules_by_session_.emplace(session, rule);
    }
  });
}

void IgnoreFilter::reopen_sources(storage::CursorStore& cursors) const {
  std::vector<std::pair<std::string, storage::Cursor>> reopened_cursors;
  const auto is_obsolete = [&](const auto& mark) { return !directories_.contains(mark.second); };
  cursors.for_each([&](const std::string& path, const storage::Cursor& cursor) {
    if (!cursor.metadata || std::ranges::none_of(cursor.metadata->ignore_marks, is_obsolete)) return;
    // Drop the resume token, so that the source is reread from the start.
    storage::Cursor::Metadata metadata{.ignore_marks = cursor.metadata->ignore_marks};
    std::erase_if(metadata.ignore_marks, is_obsolete);
    storage::Cursor& pending_cursor = reopened_cursors.emplace_back(path, cursor).second;
    pending_cursor.state = storage::Cursor::State::pending;
    pending_cursor.metadata = std::make_shared<storage::Cursor::Metadata>(std::move(metadata));
  });
  for (auto& [path, cursor] : reopened_cursors) cursors.set(path, std::move(cursor));
}

std::optional<IgnoreFilter::RuleHash> IgnoreFilter::find_project_rule(std::string_view project,
                                                                      std::string_view digest) {
  if (directories_.empty()) return std::nullopt;
  if (project.empty()) {
    if (digest.empty()) return std::nullopt;
    if (!rules_by_digest_) {
      rules_by_digest_.emplace();
      for (const auto& [rule, directory] : directories_) {
        for (const std::string& candidate : list_project_digests(directory))
          rules_by_digest_->emplace(candidate, rule);
      }
    }
    const auto entry = rules_by_digest_->find(digest);
    return entry != rules_by_digest_->end() ? std::optional(entry->second) : std::nullopt;
  }
  if (const auto cached = rules_by_project_.find(project); cached != rules_by_project_.end())
    return cached->second;
  const std::string resolved_path = project.starts_with('/') ? resolve_symlinks(project) : "";
  std::optional<RuleHash>& result = rules_by_project_[std::string(project)];
  for (const auto& [rule, directory] : directories_) {
    if (is_within(project, directory) || is_within(resolved_path, directory)) result = rule;
  }
  return result;
}

// The key excludes the runtime, so that the hook decisions of an ignored session are ignored too.
std::optional<IgnoreFilter::RuleHash> IgnoreFilter::find_session_rule(std::string_view session) const {
  if (session.empty() || rules_by_session_.empty()) return std::nullopt;
  const auto entry = rules_by_session_.find(hash64(session));
  return entry != rules_by_session_.end() ? std::optional(entry->second) : std::nullopt;
}

void IgnoreFilter::add_session(std::string_view session, RuleHash rule, storage::IgnoreMarks& marks) {
  rules_by_session_[hash64(session)] = rule;
  marks.emplace(hash64(session), rule);
}

}  // namespace tl::ingest

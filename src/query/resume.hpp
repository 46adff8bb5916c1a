#pragma once

#include <string>
#include <string_view>

#include "base/json_fields.hpp"
#include "query/source_finder.hpp"

namespace tl::query {

/// Returns the shell command that resumes `session_id` in its client, or an empty string if unsupported.
std::string make_resume_command(std::string_view runtime, std::string_view session_id,
                                std::string_view project);

struct ResumeInfo {
  std::string command;  ///< Empty if resuming is unsupported or the source is missing.
  bool is_source_missing = false;

  /// Returns the fields `resume` and `source_missing`.
  [[nodiscard]] json::Fields get_fields() const;
};

ResumeInfo get_resume_info(SourceFinder& sources, const SessionRef& session, std::string_view project);

/// Returns the shell command that exports `session` as Markdown, the fallback when it cannot be resumed.
std::string make_export_command(const SessionRef& session);

/// Quotes `text`, if necessary, as a single shell word.
std::string quote_shell_word(std::string_view text);

}  // namespace tl::query

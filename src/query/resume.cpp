#include "query/resume.hpp"

#include <algorithm>
#include <cctype>

#include "adapters/registry.hpp"
#include "base/text.hpp"

namespace tl::query {

std::string quote_shell_word(std::string_view text) {
  const bool is_shell_safe = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:@+").contains(static_cast<char>(c));
  });
  return is_shell_safe ? std::string(text) : concat({"'", replace_all(text, "'", R"('\'')"), "'"});
}

std::string make_resume_command(std::string_view runtime, std::string_view session_id,
                                std::string_view project) {
  const adapters::Adapter* adapter = adapters::find_adapter(runtime);
  if (adapter == nullptr || adapter->resume_command_prefix.empty()) return "";
  // The client would parse an id that starts with a dash as an option.
  if (session_id.empty() || session_id.starts_with('-')) return "";
  const std::string command = concat({adapter->resume_command_prefix, quote_shell_word(session_id)});
  // Most clients look up sessions by working directory.
  return project.starts_with('/') ? concat({"cd ", quote_shell_word(project), " && ", command}) : command;
}

json::Fields ResumeInfo::get_fields() const {
  return {{"resume", model::to_nullable(command)}, {"source_missing", is_source_missing}};
}

ResumeInfo get_resume_info(SourceFinder& sources, const SessionRef& session, std::string_view project) {
  std::string command = make_resume_command(session.runtime, session.id, project);
  if (!command.empty() && sources.is_source_missing(session)) return {.is_source_missing = true};
  return {.command = std::move(command)};
}

std::string make_export_command(const SessionRef& session) {
  return concat({"transcript-lake export ", quote_shell_word(session.id), " --runtime ",
                 quote_shell_word(session.runtime)});
}

}  // namespace tl::query

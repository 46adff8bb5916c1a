#include "query/project_filter.hpp"

#include <algorithm>
#include <filesystem>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "query/sql/syntax.hpp"

namespace tl::query {
namespace {

// Returns `path` both with and without symbolic links resolved, because clients record either form.
std::vector<std::string> list_equivalent_paths(std::string_view path) {
  std::error_code ignored_error;  // An inaccessible directory has only its lexical path.
  const std::string shell_directory = get_env("PWD");
  const bool uses_shell_directory =
      !path.starts_with('/') && std::filesystem::equivalent(shell_directory, ".", ignored_error);
  std::vector paths{to_absolute_path(uses_shell_directory ? join_path(shell_directory, path) : path)};
  const std::string resolved = std::filesystem::canonical(paths.front(), ignored_error).string();
  if (!resolved.empty() && resolved != paths.front()) paths.push_back(resolved);
  return paths;
}

}  // namespace

void set_project(ListFilter& filter, std::string_view text) {
  const std::string_view first_component = text.substr(0, text.find('/'));
  if (first_component == "~") {
    filter.project_directories = list_equivalent_paths(concat({get_env("HOME"), text.substr(1), "/"}));
  } else if (is_one_of(first_component, {".", ".."})) {
    filter.project_directories = list_equivalent_paths(text);
  } else {
    filter.project = text;
    std::error_code ignored_error;  // If `text` is not an accessible directory, it is only a substring.
    if (text.contains('/') && std::filesystem::is_directory(text, ignored_error))
      filter.project_directories = list_equivalent_paths(text);
  }
}

bool matches_project(const ListFilter& filter, std::string_view project) {
  if (filter.is_exact_project) return project == filter.project;
  if (filter.project.empty() && filter.project_directories.empty()) return true;
  return (!filter.project.empty() && to_lowercase(project).contains(filter.project)) ||
         std::ranges::any_of(filter.project_directories,
                             [&](const std::string& directory) { return is_within(project, directory); });
}

std::string make_project_condition(const ListFilter& filter) {
  if (filter.is_exact_project) return "project = " + sql::quote_literal(filter.project);
  std::vector<std::string> alternatives;
  if (!filter.project.empty())
    alternatives.push_back(
        tl::format("contains(lower(project), lower({}))", sql::quote_literal(filter.project)));
  for (const std::string& directory : filter.project_directories)
    alternatives.push_back(
        tl::format("starts_with(project || '/', {})", sql::quote_literal(join_path(directory, ""))));
  return alternatives.empty() ? "true" : concat({"(", join(alternatives, " OR "), ")"});
}

}  // namespace tl::query

#pragma once

#include <string>
#include <string_view>

#include "query/filter.hpp"

// Parses the project criteria of a `ListFilter` and evaluates them in C++ and in SQL.
namespace tl::query {

/// Sets the project criteria of `filter` from user input. `.`, `..`, `~` and paths that start with them are
/// directories. Any other `text` is a substring, and also a directory if it contains a slash and exists.
void set_project(ListFilter& filter, std::string_view text);

/// `filter.project` must be in lower case, unless `filter.is_exact_project` is set.
bool matches_project(const ListFilter& filter, std::string_view project);
/// Returns the equivalent of `matches_project` as an SQL condition on the column `project`.
std::string make_project_condition(const ListFilter& filter);

}  // namespace tl::query

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "query/filter.hpp"

namespace tl::query {

/// Returns an SQL condition that applies `filter` to the columns `runtime` and `project`.
std::string make_runtime_project_condition(const ListFilter& filter);
/// Like `make_runtime_project_condition`, but `[first_ts, last_ts]` must also overlap the time range of
/// `filter`.
std::string make_activity_condition(const ListFilter& filter);

/// Returns an SQL condition that each of `columns` equals its value. Empty values are skipped.
std::string make_equality_condition(
    std::initializer_list<std::pair<std::string_view, std::string_view>> columns);

}  // namespace tl::query

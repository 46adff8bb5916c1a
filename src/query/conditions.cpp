#include "query/conditions.hpp"

#include "base/format.hpp"
#include "query/project_filter.hpp"
#include "query/sql/syntax.hpp"

namespace tl::query {

std::string make_runtime_project_condition(const ListFilter& filter) {
  const std::string condition =
      filter.runtime.empty() ? "true" : "runtime = " + sql::quote_literal(filter.runtime);
  return condition + " AND " + make_project_condition(filter);
}

std::string make_equality_condition(
    std::initializer_list<std::pair<std::string_view, std::string_view>> columns) {
  std::string condition = "true";
  for (const auto& [column, value] : columns) {
    if (!value.empty()) condition += tl::format(" AND {} = {}", column, sql::quote_literal(value));
  }
  return condition;
}

std::string make_activity_condition(const ListFilter& filter) {
  std::string condition = make_runtime_project_condition(filter);
  if (filter.since) condition += " AND last_ts >= " + sql::make_timestamp_literal(*filter.since);
  if (filter.until) condition += " AND first_ts < " + sql::make_timestamp_literal(*filter.until);
  return condition;
}

}  // namespace tl::query

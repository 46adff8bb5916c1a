#pragma once

#include "query/filter.hpp"
#include "query/sql/database.hpp"

// Activity queries. Days and hours are in the user's time zone. `filter.limit` is ignored.
namespace tl::query {

/// Counts events, prompts, tool calls and sessions per active day, oldest first.
sql::SelectQuery make_daily_activity_query(const ListFilter& filter);
/// Counts events per weekday and hour. Monday is weekday 1.
sql::SelectQuery make_hourly_activity_query(const ListFilter& filter);
/// Counts calls, results and failures per tool, ordered by call count descending.
sql::SelectQuery make_tool_usage_query(const ListFilter& filter);
/// Lists the distinct (project, runtime) pairs, most recently active first.
sql::SelectQuery make_projects_query();

}  // namespace tl::query

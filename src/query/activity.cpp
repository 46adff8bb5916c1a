#include "query/activity.hpp"

#include "base/format.hpp"
#include "query/conditions.hpp"
#include "query/time_zone.hpp"

namespace tl::query {

sql::SelectQuery make_daily_activity_query(const ListFilter& filter) {
  return {.text = tl::format(R"(SELECT {}::DATE AS day, sum(events) AS events, sum(user_msgs) AS prompts,
  sum(tool_calls) AS tool_calls, count(DISTINCT session_id) FILTER (last_active_ts IS NOT NULL) AS sessions
FROM activity
WHERE slot IS NOT NULL AND {}
GROUP BY day HAVING count(last_active_ts) > 0 ORDER BY day)",
                             make_local_timestamp_expression("slot"), make_activity_condition(filter)),
          .window = {filter.since, filter.until}};
}

sql::SelectQuery make_hourly_activity_query(const ListFilter& filter) {
  return {.text = tl::format(R"(SELECT isodow(local) AS weekday, hour(local) AS hour, sum(events) AS events
FROM (SELECT *, {} AS local FROM activity)
WHERE slot IS NOT NULL AND {}
GROUP BY ALL HAVING count(last_active_ts) > 0 ORDER BY ALL)",
                             make_local_timestamp_expression("slot"), make_activity_condition(filter)),
          .window = {filter.since, filter.until}};
}

sql::SelectQuery make_tool_usage_query(const ListFilter& filter) {
  return {tl::format(R"(SELECT tool_name, count(*) AS calls, count(is_error) AS answered,
  count(*) FILTER (is_error) AS failures
FROM tool_calls
WHERE tool_name IS NOT NULL AND {} AND {}
GROUP BY tool_name ORDER BY calls DESC, tool_name)",
                     make_runtime_project_condition(filter),
                     sql::TimeWindow{filter.since, filter.until}.to_sql_condition("ts"))};
}

sql::SelectQuery make_projects_query() {
  return {
      "SELECT project, runtime FROM session_parts GROUP BY ALL ORDER BY max(last_ts) DESC, project, runtime"};
}

}  // namespace tl::query

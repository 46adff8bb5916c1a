#include "query/stats.hpp"

#include "base/format.hpp"
#include "query/conditions.hpp"

namespace tl::query {

sql::SelectQuery make_stats_query(const ListFilter& filter) {
  return {.text = tl::format(R"(SELECT runtime, sum(events) AS events,
  count(DISTINCT session_id) FILTER (last_active_ts IS NOT NULL) AS sessions,
  sum(user_msgs) AS user_msgs, sum(assistant_msgs) AS assistant_msgs, sum(tool_calls) AS tool_calls,
  sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
  min(first_active_ts) AS first_ts, max(last_active_ts) AS last_ts
FROM activity
WHERE {}
GROUP BY runtime ORDER BY events DESC, runtime)",
                             make_activity_condition(filter)),
          .window = {filter.since, filter.until}};
}

}  // namespace tl::query

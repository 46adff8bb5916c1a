#include "query/hooks.hpp"

#include "base/format.hpp"
#include "base/unicode.hpp"
#include "query/conditions.hpp"
#include "query/project_filter.hpp"

namespace tl::query {

sql::ResultSet query_hook_decisions(const storage::Layout& layout, const ListFilter& filter,
                                    const HookFilter& hook_filter) {
  return sql::run_select(
      layout,
      {tl::format(
          "SELECT * FROM hook_decisions WHERE {} AND {} AND {}\nORDER BY ts DESC, hook_id, session_id LIMIT "
          "{}",
          make_equality_condition({{"lower(decision)", to_lowercase(hook_filter.decision)},
                                   {"lower(hook_id)", to_lowercase(hook_filter.hook_id)},
                                   {"session_id", hook_filter.session_id}}),
          make_project_condition(filter), sql::TimeWindow{filter.since, filter.until}.to_sql_condition("ts"),
          filter.limit)});
}

}  // namespace tl::query

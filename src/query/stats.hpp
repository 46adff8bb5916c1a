#pragma once

#include "query/filter.hpp"
#include "query/sql/database.hpp"
#include "storage/layout.hpp"

namespace tl::query {

/// Computes totals per runtime, ordered by event count descending. Ignores `filter.limit`.
sql::SelectQuery make_stats_query(const ListFilter& filter);

inline sql::ResultSet query_stats(const storage::Layout& layout, const ListFilter& filter) {
  return sql::run_select(layout, make_stats_query(filter));
}

}  // namespace tl::query

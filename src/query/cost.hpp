#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "query/filter.hpp"
#include "query/sql/database.hpp"
#include "storage/layout.hpp"

namespace tl::query {

inline constexpr std::array<std::string_view, 7> kCostGroupings{"day",     "week",    "month",  "model",
                                                                "project", "session", "runtime"};

/// The value of `ListFilter::limit` that disables the limit.
inline constexpr std::size_t kNoRowLimit = SIZE_MAX;

struct CostOptions {
  std::string split_by;    ///< Optional second grouping: model, project or runtime.
  std::string session_id;  ///< Optional exact session id.
};

/// Sums tokens and estimated cost by `group_by`, one of `kCostGroupings`. For day, week and month, selects
/// the latest `filter.limit` periods in the user's time zone, oldest first. Other groupings are ordered by
/// cost descending. docs/cost.md lists the columns.
sql::SelectQuery make_cost_query(const ListFilter& filter, std::string_view group_by,
                                 const CostOptions& options = {});

inline sql::ResultSet query_cost(const storage::Layout& layout, const ListFilter& filter,
                                 std::string_view group_by) {
  return sql::run_select(layout, make_cost_query(filter, group_by));
}

struct CostTotals {
  double cost_usd = 0;
  std::int64_t tokens_in = 0;
  std::int64_t tokens_out = 0;
  std::int64_t unpriced_tokens = 0;
  bool has_priced_usage = false;

  /// `cost_usd`, or empty if there is usage and none of it has a price.
  [[nodiscard]] std::optional<double> get_known_cost() const {
    return has_priced_usage || unpriced_tokens == 0 ? std::optional(cost_usd) : std::nullopt;
  }
};

/// Sums `rows`, the result of `query_cost`.
CostTotals sum_cost_rows(const sql::ResultSet& rows);
CostTotals query_today_cost(const storage::Layout& layout);

inline bool is_period_grouping(std::string_view group_by) {
  return is_one_of(group_by, {"day", "week", "month"});
}

}  // namespace tl::query

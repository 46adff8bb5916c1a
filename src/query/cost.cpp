#include "query/cost.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "config/pricing/price_list.hpp"
#include "query/conditions.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_parameters.hpp"
#include "query/time_zone.hpp"

namespace tl::query {
namespace {

constexpr std::int64_t kActivitySlotMinutes = sql::kActivitySlot / (60 * kSecond);

// Whether one price applies to all requests in a row of `activity`.
bool can_price_activity(const pricing::PriceTable& prices) {
  return std::ranges::all_of(prices.rows, [](const pricing::PriceRow& row) {
    return std::ranges::contains(sql::kPromptThresholds, row.prompt_above) &&
           row.from_minute % kActivitySlotMinutes == 0;
  });
}

// Returns an SQL expression for the minute of day of `slot`, rounded down to the latest `from_minute` in
// `prices`. Rounding minimizes the number of groups to price.
std::string make_minute_expression(const pricing::PriceTable& prices) {
  std::set<std::int64_t, std::greater<>> start_minutes{0};
  for (const pricing::PriceRow& row : prices.rows) start_minutes.insert(row.from_minute);
  std::string expression = "CASE";
  for (const std::int64_t minute : start_minutes) {
    expression +=
        tl::format(" WHEN slot::TIME >= '{:02}:{:02}:00' THEN {}", minute / 60, minute % 60, minute);
  }
  return expression + " END";
}

}  // namespace

sql::SelectQuery make_cost_query(const ListFilter& filter, std::string_view group_by,
                                 const CostOptions& options) {
  if (!std::ranges::contains(kCostGroupings, group_by)) {
    throw Error(tl::format(
        "cost cannot be grouped by '{}'; expected day, week, month, model, project, session or runtime",
        group_by));
  }
  const bool is_grouped_by_period = is_period_grouping(group_by);
  const std::string group_columns(group_by == "session" ? "runtime, session_id, project" : group_by);
  std::string inner_columns = group_by == "model" ? "" : group_columns + ", ";
  if (is_grouped_by_period)
    inner_columns = tl::format("date_trunc('{0}', {1})::DATE AS {0}, ", group_by,
                               make_local_timestamp_expression("slot"));
  if (!options.split_by.empty() && options.split_by != "model") inner_columns += options.split_by + ", ";
  const pricing::PriceTable prices = pricing::load_prices();
  // Loaded prices can have other thresholds than `activity`, and then need the slower scan of all requests.
  const std::string_view source = can_price_activity(prices)
                                      ? "activity"
                                      : "(SELECT *, ts AS slot, ts AS first_ts, ts AS last_ts FROM billable)";
  std::string condition = make_activity_condition(filter);
  if (!options.session_id.empty()) condition += " AND session_id = " + sql::quote_literal(options.session_id);

  const std::string totals_subquery =
      tl::format(R"((
  SELECT {}model, slot::DATE AS utc_day, {} AS utc_minute,
    service_tier, inference_geo, prompt_above,
    sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out, sum(cache_read_tokens) AS cache_read_tokens,
    sum(cache_creation_tokens) AS cache_creation_tokens,
    sum(cache_creation_1h_tokens) AS cache_creation_1h_tokens, sum(web_searches) AS web_searches
  FROM {}
  WHERE (tokens_in <> 0 OR tokens_out <> 0 OR web_searches <> 0) AND {}
  GROUP BY ALL))",
                 inner_columns, make_minute_expression(prices), source, condition);

  std::string output_columns = group_columns;
  if (group_by == "month") output_columns = "strftime(month, '%Y-%m') AS month";
  if (group_by == "session") output_columns = "runtime, session_id, max(project) AS project";
  if (!options.split_by.empty()) output_columns += ", " + options.split_by;
  std::string text = tl::format(
      R"(SELECT {}, coalesce(sum(tokens_in), 0) AS tokens_in, coalesce(sum(tokens_out), 0) AS tokens_out,
  coalesce(sum(cache_read_tokens), 0) AS cache_read_tokens,
  coalesce(sum(cache_creation_tokens), 0) AS cache_creation_tokens,
  sum(picodollars) / 1e12 AS cost_usd, sum(unpriced_tokens) AS unpriced_tokens,
  list_sort(list_distinct(list(CASE WHEN picodollars IS NULL THEN
    concat(coalesce(model, 'unnamed'), ' (' || nullif(service_tier, 'standard') || ')',
      ' (region ' || nullif(inference_geo, 'us') || ')') END)))
    AS unpriced_models,
  {} AS time_zone
FROM ({})
GROUP BY ALL ORDER BY {})",
      output_columns, sql::quote_literal(get_time_zone_name()),
      sql::ViewSet::get_built_in().substitute_input("priced", "billable", totals_subquery),
      is_grouped_by_period ? "1 DESC" : "cost_usd DESC, unpriced_tokens DESC, 1, 2");
  if (filter.limit != kNoRowLimit) text += tl::format(" LIMIT {}", filter.limit);
  if (is_grouped_by_period) text = tl::format("FROM ({}) ORDER BY 1", text);
  return {.text = text, .window = {filter.since, filter.until}};
}

CostTotals sum_cost_rows(const sql::ResultSet& rows) {
  CostTotals total;
  for (const json::Value row : rows) {
    total.cost_usd += row["cost_usd"].get_number();
    total.has_priced_usage |= row["cost_usd"].is_number();
    total.tokens_in += row["tokens_in"].get_integer();
    total.tokens_out += row["tokens_out"].get_integer();
    total.unpriced_tokens += row["unpriced_tokens"].get_integer();
  }
  return total;
}

CostTotals query_today_cost(const storage::Layout& layout) {
  ListFilter today;
  today.set_time_range("today", "today");
  return sum_cost_rows(query_cost(layout, today, "day"));
}

}  // namespace tl::query

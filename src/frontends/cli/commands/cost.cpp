#include "query/cost.hpp"

#include <set>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "config/pricing/price_list.hpp"
#include "frontends/arguments.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"
#include "query/time_zone.hpp"

namespace tl::cli {
namespace {

using term::ColumnFormat;
using term::Style;

std::vector<ResultField> make_cost_fields(std::string_view group_by, bool has_unpriced_tokens) {
  std::vector<ResultField> fields{
      {group_by == "session" ? "session_id" : group_by,
       {std::string(group_by), group_by == "project" ? ColumnFormat::path : ColumnFormat::text}},
      {"cost_usd", {"cost", ColumnFormat::number, Style::bold}, CellFormat::dollars},
      {"cost_usd", {"", ColumnFormat::fixed, Style::green}, CellFormat::bar}};
  if (has_unpriced_tokens)
    fields.push_back({"unpriced_tokens", {"unpriced tokens", ColumnFormat::number, Style::yellow}});
  if (group_by == "session")
    fields.insert(fields.end(), {{"runtime", {"runtime"}}, {"project", {"project", ColumnFormat::path}}});
  fields.insert(fields.end(), {{"tokens_in", {"tokens in", ColumnFormat::number}},
                               {"tokens_out", {"tokens out", ColumnFormat::number}},
                               {"cache_read_tokens", {"cache reads", ColumnFormat::number}}});
  return fields;
}

void warn_about_unpriced_tokens(const sql::ResultSet& rows, std::int64_t token_count) {
  std::set<std::string> models;
  for (const json::Value row : rows) {
    for (const json::Value model : row["unpriced_models"].get_items())
      models.insert(term::to_single_line(model.get_text()));
  }
  std::fflush(stdout);
  tl::eprintln("warning: the cost excludes {} tokens of models with no known price: {}",
               term::format_thousands(token_count), join(std::vector(models.begin(), models.end()), ", "));
  tl::eprintln(
      "The price table is dated {}. 'transcript-lake prices update' loads newer prices, and a\n"
      "[prices.\"MODEL\"] table in the settings file sets your own; see 'transcript-lake help cost'.",
      pricing::load_prices().date);
}

int run_cost(const Invocation& invocation) {
  const std::string group_by(get_non_empty(invocation.get_choice("by", query::kCostGroupings), "day"));
  query::ListFilter filter = parse_filter(invocation);
  const std::size_t limit = invocation.has_option(kLimitOption.name) ? filter.limit : query::kNoRowLimit;
  filter.limit = query::kNoRowLimit;  // The total also covers the rows beyond the limit.
  const sql::ResultSet rows = query::query_cost(open_lake_for_reading(invocation), filter, group_by);
  const std::size_t row_count = rows.size();
  const query::CostTotals total = query::sum_cost_rows(rows);
  const std::vector<ResultField> fields = make_cost_fields(group_by, total.unpriced_tokens != 0);
  const bool is_truncated = row_count > limit;
  if (is_truncated) {
    const bool is_period = query::is_period_grouping(group_by);
    print_row_subset(invocation, rows.get_rows().subspan(is_period ? row_count - limit : 0, limit), fields);
  } else {
    print_rows(invocation, rows, fields, "no usage matches");
  }
  if (!invocation.is_json_requested() && !rows.empty()) {
    tl::println("\nTotal {} for {} tokens in and {} out{}.",
                total.get_known_cost().transform(format_dollars).value_or("unpriced"),
                term::format_thousands(total.tokens_in), term::format_thousands(total.tokens_out),
                is_truncated ? tl::format(", in all {} rows; --limit leaves out {} of them above", row_count,
                                          row_count - limit)
                             : "");
    tl::println("An estimate at API prices. Days are in the time zone {}.",
                term::to_single_line(query::get_time_zone_name()));
  }
  if (total.unpriced_tokens != 0) warn_about_unpriced_tokens(rows, total.unpriced_tokens);
  return 0;
}

}  // namespace

Command make_cost_command() {
  return {
      .name = "cost",
      .summary = "Estimate what the tokens would cost at API prices",
      .options = make_filter_options({
          {"by", "GROUP", "day (the default), week, month, model, project, session or runtime",
           get_choices<query::kCostGroupings>},
          {"limit", "N", "only the latest N periods, or the N most expensive rows"},
      }),
      .run = run_cost,
      .details =
          "'transcript-lake prices update' loads current prices.\n"
          "Set custom prices in the settings file, in US dollars per million tokens:\n\n"
          "  [prices.\"my-model\"]\n  input = 3\n  output = 15\n  cache_read = 0.3\n  cache_write = 3.75"};
}

}  // namespace tl::cli

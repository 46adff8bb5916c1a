#include "query/signals.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"
#include "integrations/oko/index.hpp"

namespace tl::cli {
namespace {

// The columns depend on the report and on any replacement SQL script, so they are inferred from `row`.
std::vector<ResultField> infer_signal_fields(json::Value row) {
  std::vector<ResultField> fields;
  for (const auto [key, value] : row.get_members()) {
    const bool is_time = key.ends_with("_ts") || key == "newest_activity";
    const term::ColumnFormat fit = value.is_number()     ? term::ColumnFormat::number
                                   : key == "project"    ? term::ColumnFormat::path
                                   : key == "session_id" ? term::ColumnFormat::text
                                                         : term::ColumnFormat::fixed;
    fields.push_back({key, {std::string(key), fit}, is_time ? CellFormat::time : CellFormat::plain});
  }
  return fields;
}

int run_signals(const Invocation& invocation) {
  const std::string report_name = invocation.get_choice("report", query::kSignalReports);
  const std::size_t limit = parse_filter(invocation).limit;
  const sql::ResultSet rows =
      query::query_signal_report(open_lake_for_reading(invocation), oko::get_index_path(load_settings()),
                                 report_name.empty() ? "freshness" : report_name, limit + 1);
  print_limited_rows(invocation, rows, limit, infer_signal_fields(rows.front()), "the report is empty");
  return 0;
}

}  // namespace

Command make_signals_command() {
  return {.name = "signals",
          .summary = "Compare the lake with Oko's index",
          .options = {{"report", "NAME", "freshness (default), frustration, overlap or daily",
                       get_choices<query::kSignalReports>},
                      kLimitOption,
                      kJsonOption},
          .run = run_signals,
          .details =
              "freshness     the newest activity in Oko's index and in each runtime of the lake\n"
              "frustration   sessions by the score of their frustration terms\n"
              "overlap       how many sessions had a hook block, a frustration term, or both\n"
              "daily         hook blocks and frustration terms for each day, in UTC\n\n"
              "TRANSCRIPT_LAKE_OKO_INDEX or the setting oko.index names the index."};
}

}  // namespace tl::cli

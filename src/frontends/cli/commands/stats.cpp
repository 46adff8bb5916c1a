#include "query/stats.hpp"

#include "base/format.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"

namespace tl::cli {
namespace {

using term::ColumnFormat;

int run_stats(const Invocation& invocation) {
  query::ListFilter filter = parse_filter(invocation);
  if (filter.since && invocation.has_option("days")) throw Error("specify --days or --since, not both");
  const std::int64_t day_count = invocation.get_integer("days", 7, 1, 500);
  const bool uses_day_range = !filter.since;
  if (uses_day_range) filter.since = filter.until.value_or(now()) - day_count * kDay;
  print_rows(
      invocation, query::query_stats(open_lake_for_reading(invocation), filter),
      {{"runtime", {"runtime"}},
       {"events", {"events", ColumnFormat::number}},
       {"events", {"", ColumnFormat::fixed, term::Style::cyan}, CellFormat::bar},
       {"sessions", {"sessions", ColumnFormat::number}},
       {"user_msgs", {"prompts", ColumnFormat::number}},
       {"assistant_msgs", {"replies", ColumnFormat::number}},
       {"tool_calls", {"tools", ColumnFormat::number}},
       {"tokens_in", {"tokens in", ColumnFormat::number}},
       {"tokens_out", {"tokens out", ColumnFormat::number}},
       {"last_ts", {"last active", ColumnFormat::fixed, term::Style::dim}, CellFormat::time}},
      uses_day_range
          ? tl::format("no events match within {} days; use --days or --since for a longer range", day_count)
          : "no events match");
  return 0;
}

}  // namespace

Command make_stats_command() {
  return {.name = "stats",
          .summary = "Count recent events, sessions and tokens for each client",
          .options = make_filter_options({{"days", "N", "the last N days, from 1 to 500 (default 7)"}}),
          .run = run_stats};
}

}  // namespace tl::cli

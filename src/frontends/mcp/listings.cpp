#include "frontends/mcp/listings.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "frontends/arguments.hpp"
#include "frontends/mcp/response_page.hpp"
#include "query/cost.hpp"
#include "query/events.hpp"
#include "query/project_filter.hpp"
#include "query/session.hpp"
#include "query/sessions.hpp"

namespace tl::mcp {
namespace {

constexpr std::size_t kMaxQueryBytes = 2000;
constexpr std::size_t kContextCharacters = 160;
constexpr std::size_t kMaxListedStringBytes = 1000;

// The half-open range of rows selected by the `offset` and `limit` arguments.
struct RequestedRowRange {
  explicit RequestedRowRange(const ToolArguments& arguments)
      : begin(arguments.get_integer("offset", 0)),
        end(begin + arguments.get_integer("limit", query::ListFilter::kDefaultLimit)) {}

  std::size_t begin;
  std::size_t end;
};

// The limit includes one extra row, to detect whether there is a next page.
query::ListFilter parse_filter(const ToolArguments& arguments) {
  query::ListFilter filter{.runtime = arguments.get_text("runtime"),
                           .limit = RequestedRowRange(arguments).end + 1};
  set_project(filter, arguments.get_text("project"));
  filter.set_time_range(arguments.get_optional_text("since"), arguments.get_optional_text("until"));
  return filter;
}

std::string paginate_rows(ResponsePage page, const storage::Layout& layout, const ToolArguments& arguments,
                          const std::vector<json::Fields>& rows) {
  const RequestedRowRange range(arguments);
  std::size_t offset = range.begin;
  while (offset < std::min(range.end, rows.size()) &&
         page.add(serialize_truncated_fields(rows[offset], kMaxListedStringBytes)))
    ++offset;
  if (!exists(layout.get_events_directory()))
    return page.finish("", "The lake is empty. The user can fill it with 'transcript-lake backfill'.");
  if (offset >= rows.size()) return page.finish("");
  if (std::cmp_greater(offset, kMaxListOffset))
    return page.finish("", "There is more; narrow the call with `until` or another filter.");
  return page.finish(format_offset_arguments(offset));
}

// An agent's `search` call is ingested immediately and would be its own first hit, so this server's calls and
// results are excluded. Clients include the server name in the tool name.
bool is_own_tool_event(json::Value row) {
  return replace_all(row["tool_name"].get_text(), "_", "-").contains(kServerName) ||
         (row["event_type"].get_text() == "tool_result" && is_own_response(row["text"].get_text()));
}

json::Fields get_hit_fields(const model::EventRow& row, const query::SearchPattern& pattern) {
  const auto [before, match, after] = pattern.make_excerpt(row.text, kContextCharacters);
  return {{"ts", model::format_sql_time(row.ts)},
          {"runtime", row.runtime},
          {"session_id", model::to_nullable(row.session_id)},
          {"project", model::to_nullable(row.project)},
          {"event_type", row.event_type},
          {"tool_name", model::to_nullable(row.tool_name)},
          {"event_id", model::to_nullable(row.event_id)},
          {"context", concat({before, truncate_to_characters(match, kContextCharacters), after})}};
}

}  // namespace

std::string search_events(const storage::Layout& layout, const ToolArguments& arguments) {
  const std::string text = arguments.get_text("query");
  if (text.size() > kMaxQueryBytes)
    throw InvalidArguments(tl::format("'query' is longer than {} bytes", kMaxQueryBytes));
  const query::IndexSnapshot snapshot(layout);
  query::EventQuery query{
      .filter = parse_filter(arguments),
      .text_pattern = (arguments["regex"].is_true() ? query::SearchPattern::from_regex
                                                    : query::SearchPattern::from_literal)(text),
      .event_type = arguments.get_text("type"),
      .tool_name = arguments.get_text("tool")};
  if (query.tool_name.empty()) query.is_excluded = is_own_tool_event;
  if (const auto session = arguments.get_optional_text("session")) {
    query.session_ids = {query::complete_session_id(snapshot, *session, query.filter.runtime)};
  }
  const auto find_events =
      arguments["by_session"].is_true() ? query::find_newest_event_per_session : query::find_newest_events;
  std::vector<json::Fields> hits;
  for (const model::EventRow& row : find_events(snapshot, query))
    hits.push_back(get_hit_fields(row, *query.text_pattern));
  return paginate_rows(ResponsePage("hits"), layout, arguments, hits);
}

std::string list_sessions(const storage::Layout& layout, const ToolArguments& arguments) {
  const query::SessionFilter session_filter{.is_interrupted = arguments["interrupted"].is_true(),
                                            .file_path = arguments.get_text("file"),
                                            .branch = arguments.get_text("branch")};
  const query::SessionList session_list =
      query::list_sessions(layout, parse_filter(arguments), session_filter, query::ResumeKeys::included);
  std::vector<json::Fields> sessions(session_list.rows.size());
  for (std::size_t row_index = 0; row_index < sessions.size(); ++row_index)
    sessions[row_index] = session_list.get_fields(row_index);
  return paginate_rows(ResponsePage("sessions"), layout, arguments, sessions);
}

std::string report_usage(const storage::Layout& layout, const ToolArguments& arguments) {
  const std::string group_by = arguments.get_optional_text("by").value_or("day");
  query::ListFilter filter = parse_filter(arguments);
  filter.limit = query::kNoRowLimit;
  const sql::ResultSet rows = query::query_cost(layout, filter, group_by);
  const query::CostTotals total = query::sum_cost_rows(rows);
  // `json::Value` and `json::Writer` print some doubles with different digits. Print the total like the rows.
  json::Parser parser;
  const json::Value total_cost = parser.parse(json::Writer().add_value(total.get_known_cost()).get_text());
  const auto write_total = [&](json::Writer& out) {
    out.add_key("total").begin_object().add_field("cost_usd", total_cost);
    out.add_field("tokens_in", total.tokens_in).add_field("tokens_out", total.tokens_out);
    out.add_field("unpriced_tokens", total.unpriced_tokens).end();
  };
  std::vector<json::Fields> groups(rows.size());
  std::ranges::transform(rows, groups.begin(), json::to_fields);
  if (query::is_period_grouping(group_by)) std::ranges::reverse(groups);
  return paginate_rows(ResponsePage("rows", write_total), layout, arguments, groups);
}

}  // namespace tl::mcp

#include "frontends/http/queries.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "query/activity.hpp"
#include "query/cost.hpp"
#include "query/secrets.hpp"
#include "query/sessions.hpp"
#include "query/stats.hpp"

namespace tl::http {
namespace {

constexpr std::int64_t kDefaultSessionLimit = 5000;
constexpr std::int64_t kMaxSessionLimit = 1'000'000;
constexpr std::size_t kOverviewInterruptedLimit = 7;

std::vector<ReportSection> build_overview_sections(const Request& request) {
  query::ListFilter filter = parse_filter(request);
  const std::string group_by = request.get_optional("by").value_or("model");
  if (!is_one_of(group_by, {"model", "project", "runtime"})) {
    throw Error(tl::format("'by' must be model, project or runtime, not '{}'", group_by));
  }
  query::ListFilter interrupted_filter = filter;
  interrupted_filter.limit = kOverviewInterruptedLimit;
  filter.limit = query::kNoRowLimit;
  return {{"totals", query::make_stats_query(filter)},
          {"days", query::make_daily_activity_query(filter)},
          {"hours", query::make_hourly_activity_query(filter)},
          {"spend", query::make_cost_query(filter, "day", {.split_by = group_by})},
          {"interrupted", query::make_sessions_query(interrupted_filter, {.is_interrupted = true})},
          {kWorkingSection, query::make_working_sessions_query(filter)},
          {"projects", query::make_projects_query()}};
}

std::vector<ReportSection> build_session_list_sections(const Request& request) {
  query::ListFilter filter = parse_filter(request);
  filter.limit = request.get_integer("limit", kDefaultSessionLimit, 1, kMaxSessionLimit);
  const query::SessionFilter session_filter{.file_path = request.get_text("file"),
                                            .branch = request.get_text("branch")};
  query::SessionFilter interrupted_filter = session_filter;
  interrupted_filter.is_interrupted = true;
  // A session's cost covers its entire duration, like its other totals, so `since` and `until` do not apply.
  const query::ListFilter all_time_filter{.runtime = filter.runtime, .limit = query::kNoRowLimit};
  return {{"sessions", query::make_sessions_query(filter, session_filter)},
          {"interrupted", query::make_sessions_query(filter, interrupted_filter)},
          {kWorkingSection, query::make_working_sessions_query(filter)},
          {"sub_agents", query::make_sub_agents_query(filter)},
          {"costs", query::make_cost_query(all_time_filter, "session")},
          {"projects", query::make_projects_query()}};
}

std::vector<ReportSection> build_session_cost_sections(const Request& request) {
  const query::ListFilter filter{.runtime = request.get_text("runtime"), .limit = query::kNoRowLimit};
  return {{"models", query::make_cost_query(filter, "model", {.session_id = request.get_required("id")})}};
}

}  // namespace

query::ListFilter parse_filter(const Request& request) {
  query::ListFilter filter{.runtime = request.get_text("runtime"), .project = request.get_text("project")};
  filter.is_exact_project = !filter.project.empty();
  filter.set_time_range(request.get_optional("since"), request.get_optional("until"));
  return filter;
}

std::optional<std::vector<ReportSection>> build_report_sections(const Request& request) {
  if (request.path == "/api/overview") return build_overview_sections(request);
  if (request.path == "/api/sessions") return build_session_list_sections(request);
  if (request.path == "/api/cost") return build_session_cost_sections(request);
  if (request.path == "/api/tools") return {{{"tools", query::make_tool_usage_query(parse_filter(request))}}};
  if (request.path == "/api/secrets") {
    const auto scope = request.get_flag("all") ? query::SecretScope::all : query::SecretScope::actionable;
    return {{{"secrets", query::make_secrets_query({}, scope)},
             {"hidden", query::make_hidden_secrets_query({})}}};
  }
  return std::nullopt;
}

}  // namespace tl::http

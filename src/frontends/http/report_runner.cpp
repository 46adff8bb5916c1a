#include "frontends/http/report_runner.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "config/settings/settings.hpp"
#include "frontends/http/lake_version.hpp"
#include "storage/partition.hpp"

namespace tl::http {
namespace {

sql::SelectQuery combine_queries(const std::vector<ReportSection>& sections) {
  sql::SelectQuery combined_query;
  std::vector<std::string> subqueries;
  for (const auto& [name, query] : sections) {
    // `list` does not preserve a subquery's order, so it sorts by an explicit row number.
    subqueries.push_back(
        tl::format("(SELECT coalesce(list(part ORDER BY row_index), []) FROM (SELECT part, row_number() OVER "
                   "() AS row_index "
                   "FROM ({}\n) AS part)) AS \"{}\"",
                   query.text, name));
    if (query.window.since || query.window.until) combined_query.window = query.window;
  }
  combined_query.text = "SELECT " + join(subqueries, ",\n");
  return combined_query;
}

// Returns one member of the response object per section, each followed by a comma.
std::string serialize_sections(const std::vector<ReportSection>& sections, const sql::ResultSet& rows) {
  std::string sections_json;
  for (const auto& [name, query] : sections) {
    sections_json += tl::format(R"("{}":{{"sql":{},"rows":)", name, json::quote_string(query.text));
    rows.front()[name].append_to(sections_json);
    sections_json += "},";
  }
  return sections_json;
}

Millis get_expiry_time(const sql::ResultSet& rows) {
  Millis expiry_time_ms = kMaxTime;
  for (const json::Value session : rows.front()[kWorkingSection].get_items())
    expiry_time_ms = std::min(expiry_time_ms, session["working_until"].get_time().value_or(kMaxTime));
  return expiry_time_ms;
}

Response make_report_response(std::string_view sections_json, bool is_stale) {
  return {tl::format("{{{}\"stale\":{}}}", sections_json, is_stale)};
}

}  // namespace

struct ReportRunner::CachedReport {
  std::mutex query_mutex;  // Held while DuckDB runs, so that identical requests share one execution.
  std::mutex mutex;        // Guards the members below.
  LakeVersion lake_version;
  Millis expiry_time_ms = kMaxTime;
  std::string sections_json;
};

Response ReportRunner::run(const std::vector<ReportSection>& sections, Freshness freshness,
                           std::string_view input_version) {
  const sql::SelectQuery query = combine_queries(sections);
  const auto cached = cache_[concat(
      {query.text, query.window.to_sql_condition("ts"), get_settings_fingerprint(), input_version})];
  const LakeVersion current_version(layout_, storage::list_partitions(layout_));
  const auto find_cached_response = [&]() -> std::optional<Response> {
    const std::scoped_lock lock(cached->mutex);
    if (cached->sections_json.empty() || !current_version.is_extension_of(cached->lake_version))
      return std::nullopt;
    const bool is_stale =
        !cached->lake_version.is_extension_of(current_version) || now() >= cached->expiry_time_ms;
    if (is_stale && freshness == Freshness::current) return std::nullopt;
    return make_report_response(cached->sections_json, is_stale);
  };
  if (auto response = find_cached_response()) return *response;
  const std::scoped_lock query_lock(cached->query_mutex);
  if (auto response = find_cached_response()) return *response;
  std::string sections_json;
  Millis expiry_time_ms = kMaxTime;
  try {
    const auto _ = query_semaphore_.acquire();
    const sql::ResultSet rows = sql::run_select(layout_, query);
    sections_json = serialize_sections(sections, rows);
    expiry_time_ms = get_expiry_time(rows);
  } catch (const Error& error) {
    throw HttpError(500, error.what());
  }
  const std::scoped_lock lock(cached->mutex);
  cached->lake_version = current_version;
  cached->expiry_time_ms = expiry_time_ms;
  cached->sections_json = std::move(sections_json);
  return make_report_response(cached->sections_json, false);
}

}  // namespace tl::http

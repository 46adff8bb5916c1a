#include "query/sessions.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "query/conditions.hpp"
#include "query/sql/syntax.hpp"

namespace tl::query {
namespace {

constexpr std::string_view kTotalCountKey = "total_count";

// Windows paths match case-insensitively and with either separator.
std::string make_path_condition(std::string_view file_path) {
  const auto make_suffix_condition = [](std::string_view column, std::string_view path) {
    if (path.starts_with("./")) path.remove_prefix(2);
    return tl::format("suffix('/' || {}, {})", column, sql::quote_literal(concat({"/", path})));
  };
  return tl::format(R"(CASE WHEN regexp_matches(path, '^([A-Za-z]:)?\\') THEN {} ELSE {} END)",
                    make_suffix_condition(R"(lower(replace(path, '\', '/')))",
                                          to_lowercase(replace_all(file_path, "\\", "/"))),
                    make_suffix_condition("path", file_path));
}

std::string make_session_condition(const ListFilter& filter, const SessionFilter& session_filter) {
  std::string condition = make_activity_condition(filter);
  if (!session_filter.session_id.empty())
    condition += " AND session_id = " + sql::quote_literal(session_filter.session_id);
  const auto require_row_in_view = [&](std::string_view view, const std::string& predicate) {
    condition += tl::format(
        "\n  AND (runtime, session_id) IN (SELECT (runtime, session_id) FROM {} WHERE {})", view, predicate);
  };
  // With a single bound, the session's time span is sufficient. With both, require an event in the range. A
  // range of at least `kActivitySlot` cannot fall between two events of one slot, so `activity` is exact.
  if (filter.since && filter.until && *filter.until - *filter.since >= sql::kActivitySlot) {
    require_row_in_view("activity", tl::format("last_active_ts >= {} AND first_active_ts < {}",
                                               sql::make_timestamp_literal(*filter.since),
                                               sql::make_timestamp_literal(*filter.until)));
  } else if (filter.since && filter.until) {
    require_row_in_view(
        "event_facts",
        "is_activity AND " + sql::TimeWindow{filter.since, filter.until}.to_sql_condition("ts"));
  }
  if (!session_filter.branch.empty()) {
    require_row_in_view("session_parts", tl::format("list_contains(git_branches, {})",
                                                    sql::quote_literal(session_filter.branch)));
  }
  if (!session_filter.file_path.empty()) {
    require_row_in_view("files_touched", "action <> 'read' AND NOT is_error AND " +
                                             make_path_condition(session_filter.file_path));
  }
  return condition;
}

sql::SelectQuery build_sessions_select(const ListFilter& filter, const SessionFilter& session_filter,
                                       std::string_view extra_columns) {
  const std::string_view columns =
      session_filter.is_interrupted
          ? "*"
          : "runtime, session_id, project, first_ts, last_ts, user_msgs, assistant_msgs, tool_calls,\n"
            "  tokens_in, tokens_out, title, git_branch, parent_session_id";
  return {tl::format("SELECT {}{}\nFROM {}\nWHERE {}\nORDER BY last_ts DESC, session_id, runtime LIMIT {}",
                     columns, extra_columns,
                     session_filter.is_interrupted ? "interrupted_sessions" : "sessions",
                     make_session_condition(filter, session_filter), filter.limit)};
}

}  // namespace

sql::SelectQuery make_sessions_query(const ListFilter& filter, const SessionFilter& session_filter) {
  return build_sessions_select(filter, session_filter, "");
}

sql::SelectQuery make_working_sessions_query(const ListFilter& filter) {
  return {tl::format("SELECT * FROM working_sessions WHERE {} ORDER BY last_ts DESC, session_id, runtime",
                     make_runtime_project_condition(filter))};
}

json::Fields SessionList::get_fields(std::size_t row_index) const {
  json::Fields fields = json::to_fields(rows.get_rows()[row_index]);
  std::erase_if(fields, [](const json::Field& field) { return field.name == kTotalCountKey; });
  if (!resume_infos.empty()) fields.append_range(resume_infos[row_index].get_fields());
  return fields;
}

std::string SessionList::to_json() const {
  std::string lines;
  for (std::size_t row_index = 0; row_index < rows.size(); ++row_index) {
    json::Writer writer;
    lines += json::write_fields(writer.begin_object(), get_fields(row_index)).end().get_text() + '\n';
  }
  return sql::to_json_array(lines);
}

SessionList list_sessions(const storage::Layout& layout, const ListFilter& filter,
                          const SessionFilter& session_filter, ResumeKeys resume_keys) {
  SessionList list{.rows = sql::run_select(
                       layout, build_sessions_select(filter, session_filter,
                                                     concat({", count(*) OVER () AS ", kTotalCountKey})))};
  list.total_count = static_cast<std::size_t>(list.rows.front()[kTotalCountKey].get_integer());
  if (resume_keys == ResumeKeys::omitted) return list;
  SourceFinder sources(layout);
  for (const json::Value row : list.rows) {
    const SessionRef session{std::string(row["runtime"].get_text()),
                             std::string(row["session_id"].get_text())};
    list.resume_infos.push_back(get_resume_info(sources, session, row["project"].get_text()));
  }
  return list;
}

sql::SelectQuery make_sub_agents_query(const ListFilter& filter) {
  return {tl::format(
      R"(SELECT runtime, session_id, agent_id, arg_min(headline, seq) AS title, min(ts) AS first_ts,
  max(ts) AS last_ts, count(*) FILTER (event_type = 'tool_call') AS tool_calls, sum(tokens_in) AS tokens_in,
  sum(tokens_out) AS tokens_out
FROM event_facts
WHERE agent_id IS NOT NULL AND NOT is_warmup AND {}
GROUP BY ALL ORDER BY last_ts DESC, session_id, agent_id LIMIT {})",
      make_runtime_project_condition(filter), filter.limit)};
}

}  // namespace tl::query

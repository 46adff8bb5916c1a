#include "query/query.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "query/index/line_reader.hpp"
#include "query/project_filter.hpp"

namespace tl::query {
namespace {

void require_any_value(index::Probe& probe, index::IndexedField field, std::span<const std::string> values) {
  if (values.empty()) return;
  index::Alternatives& alternatives = probe.emplace_back();
  for (const std::string& value : values) alternatives.push_back(index::make_field_features(field, value));
}

void require_project(index::Probe& probe, const ListFilter& filter) {
  index::Alternatives& alternatives = probe.emplace_back();
  for (const std::string& directory : filter.project_directories)
    alternatives.push_back(index::make_project_features(to_lowercase(directory)));
  if (alternatives.empty() || !filter.project.empty())
    alternatives.push_back(index::make_project_features(to_lowercase(filter.project)));
}

}  // namespace

std::vector<std::string> parse_name_list(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ',')) {
    if (!trim(name).empty()) names.push_back(to_lowercase(trim(name)));
  }
  return names;
}

QueryMatcher::QueryMatcher(EventQuery query) : query_(std::move(query)) {
  if (!query_.filter.is_exact_project) query_.filter.project = to_lowercase(query_.filter.project);
  std::ranges::sort(query_.session_ids);
  // A session id occurs on every line of its blocks, so the search text is more selective even if it is
  // shorter.
  if (query_.text_pattern && query_.text_pattern->get_required_literals().size() == 1) {
    for (const std::string& part : query_.text_pattern->get_required_literals().front())
      prefilter_.require_text(part);
    return;
  }
  if (query_.session_ids.size() == 1) prefilter_.require_text(to_lowercase(query_.session_ids.front()));
  for (const std::string& part : {query_.session_prefix, query_.event_id, query_.parent_session_id}) {
    prefilter_.require_text(to_lowercase(part));
  }
  if (tool_names_.size() == 1) prefilter_.require_text(tool_names_.front());
}

index::Probe QueryMatcher::make_probe() const {
  using index::IndexedField;
  index::Probe probe;
  if (query_.text_pattern) {
    index::Alternatives& branches = probe.emplace_back();
    for (const std::vector<std::string>& parts : query_.text_pattern->get_required_literals()) {
      index::Features& features = branches.emplace_back();
      for (const std::string& part : parts)
        std::ranges::copy(index::make_text_features(part), std::back_inserter(features));
    }
  }
  require_any_value(probe, IndexedField::session, query_.session_ids);
  probe.push_back({index::make_session_prefix_features(query_.session_prefix)});
  probe.push_back({index::make_field_features(IndexedField::event_id, query_.event_id)});
  probe.push_back({index::make_field_features(IndexedField::parent, query_.parent_session_id)});
  require_any_value(probe, IndexedField::tool, tool_names_);
  require_any_value(probe, IndexedField::type, event_types_);
  probe.push_back({index::make_field_features(IndexedField::runtime, query_.filter.runtime)});
  require_project(probe, query_.filter);
  return probe;
}

// As in SQL, a row without a timestamp fails any time bound.
Millis QueryMatcher::get_min_time() const {
  const ListFilter& filter = query_.filter;
  return filter.since || filter.until ? std::max<Millis>(0, filter.since.value_or(0)) : model::kNoTime;
}

Millis QueryMatcher::get_max_time() const { return query_.filter.until.value_or(kMaxTime + 1) - 1; }

bool QueryMatcher::matches_text(json::Value row) const {
  if (!query_.text_pattern) return true;
  const std::string_view text = row["text"].get_text();
  // A tool call's text is its arguments as JSON.
  return query_.text_pattern->matches(text) ||
         (row["event_type"].get_text() == "tool_call" && query_.text_pattern->matches_unescaped(text));
}

bool QueryMatcher::matches(json::Value row, Millis min_time) const {
  const auto matches_field = [](json::Value object, std::string_view key, const std::string& expected) {
    return expected.empty() || object[key].get_text() == expected;
  };
  const Millis time = model::get_row_time(row);
  if (time < std::max(min_time, get_min_time()) || time > get_max_time() || !model::is_row(row)) return false;
  const std::string_view session_id = row["session_id"].get_text();
  const json::Value extra = row["extra"];
  return matches_field(row, "runtime", query_.filter.runtime) &&
         (event_types_.empty() || std::ranges::contains(event_types_, row["event_type"].get_text())) &&
         (tool_names_.empty() ||
          std::ranges::contains(tool_names_, to_lowercase(row["tool_name"].get_text()))) &&
         matches_field(extra, "event_id", query_.event_id) &&
         matches_field(extra, "parent_session_id", query_.parent_session_id) &&
         session_id.starts_with(query_.session_prefix) &&
         (query_.session_ids.empty() ||
          std::binary_search(query_.session_ids.begin(), query_.session_ids.end(), session_id)) &&
         matches_project(query_.filter, row["project"].get_text()) && matches_text(row) &&
         !(query_.is_excluded && query_.is_excluded(row));
}

}  // namespace tl::query

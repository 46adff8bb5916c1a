#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "query/filter.hpp"
#include "query/index/signature.hpp"
#include "query/line_prefilter.hpp"
#include "query/pattern.hpp"

namespace tl::query {

/// Selects the events that satisfy all fields. An empty field matches everything.
struct EventQuery {
  ListFilter filter;
  std::optional<SearchPattern> text_pattern;
  std::vector<std::string> session_ids;  ///< Full ids; any may match.
  std::string session_prefix;
  /// `event_type` and `tool_name` are comma-separated, case-insensitive lists; any item may match.
  std::string event_type;
  std::string tool_name;
  std::string event_id;
  std::string parent_session_id;

  /// If this returns true for a matching row, only `EventRow::outline_from_json` is applied. Must be
  /// thread-safe.
  std::function<bool(json::Value)> needs_only_outline;
  /// If this returns true, the row does not match. Must be thread-safe.
  std::function<bool(json::Value)> is_excluded;
};

/// Splits a comma-separated list into trimmed, lower-case names.
std::vector<std::string> parse_name_list(std::string_view list);

/// Evaluates an `EventQuery` in three stages of increasing cost: index probe, line prefilter, predicate on
/// the parsed row. Thread-safe.
class QueryMatcher {
 public:
  explicit QueryMatcher(EventQuery query);

  [[nodiscard]] const EventQuery& get_query() const { return query_; }
  [[nodiscard]] index::Probe make_probe() const;
  [[nodiscard]] const LinePrefilter& get_prefilter() const { return prefilter_; }
  /// Returns whether `row` satisfies the query and is not older than `min_time`.
  [[nodiscard]] bool matches(json::Value row, Millis min_time) const;

  /// The inclusive bounds of the query's time range.
  [[nodiscard]] Millis get_min_time() const;
  [[nodiscard]] Millis get_max_time() const;

 private:
  [[nodiscard]] bool matches_text(json::Value row) const;

  EventQuery query_;  // Normalized: `filter.project` is in lower case and `session_ids` is sorted.
  const std::vector<std::string> event_types_ = parse_name_list(query_.event_type);
  const std::vector<std::string> tool_names_ = parse_name_list(query_.tool_name);
  LinePrefilter prefilter_;
};

}  // namespace tl::query

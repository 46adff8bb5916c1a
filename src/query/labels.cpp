#include "query/labels.hpp"

#include "base/format.hpp"
#include "query/conditions.hpp"

namespace tl::query {
namespace {

std::string make_current_labels_subquery(const LabelFilter& filter) {
  return tl::format(
      "(FROM label_lines WHERE {}\n"
      "  QUALIFY row_number() OVER (PARTITION BY runtime, session_id, aspect\n"
      "    ORDER BY ts DESC, filename DESC, line DESC) = 1 AND value <> '' AND aspect IS NOT NULL)",
      make_equality_condition(
          {{"session_id", filter.session_id}, {"aspect", filter.aspect}, {"runtime", filter.runtime}}));
}

}  // namespace

sql::ResultSet query_labels(const storage::Layout& layout, const LabelFilter& filter) {
  return sql::run_select(layout,
                         {tl::format("SELECT ts, session_id, runtime, aspect, value, note, source FROM {}\n"
                                     "ORDER BY ts DESC, filename DESC, line DESC LIMIT {}",
                                     make_current_labels_subquery(filter), filter.limit)});
}

sql::ResultSet query_label_aspects(const storage::Layout& layout) {
  return sql::run_select(
      layout, {tl::format("SELECT aspect, count(DISTINCT value) AS \"values\", count(*) AS labels,\n"
                          "  count(DISTINCT (runtime, session_id)) AS sessions\n"
                          "FROM {} GROUP BY aspect ORDER BY count(*) DESC, aspect",
                          make_current_labels_subquery({}))});
}

}  // namespace tl::query

#include "query/events.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tl::query {
namespace {

using RuntimeAndSession = std::pair<std::string, std::string>;

RuntimeAndSession get_runtime_and_session(const model::EventRow& row) {
  return {row.runtime, row.session_id};
}

// Retains the newest `limit` rows, sorted newest first.
class NewestRowSet {
 public:
  using SortedRows = std::multiset<model::EventRow, decltype(&model::is_newer)>;

  explicit NewestRowSet(std::size_t limit) : limit_(limit) {}

  SortedRows::iterator add(model::EventRow&& row) { return rows_.insert(std::move(row)); }
  void remove(SortedRows::iterator row) { rows_.erase(row); }

  // Removes and returns the oldest row if the size exceeds `limit_`; otherwise returns an empty node.
  SortedRows::node_type extract_excess_row() {
    return rows_.size() > limit_ ? rows_.extract(std::prev(rows_.end())) : SortedRows::node_type();
  }

  [[nodiscard]] Millis get_min_time() const {
    if (rows_.size() < limit_) return kNoTimeBound;
    return rows_.empty() ? kStopScan : rows_.rbegin()->ts;
  }

  std::vector<model::EventRow> extract_rows() {
    std::vector<model::EventRow> rows;
    while (!rows_.empty()) rows.push_back(std::move(rows_.extract(rows_.begin()).value()));
    return rows;
  }

 private:
  std::size_t limit_;
  SortedRows rows_{model::is_newer};
};

}  // namespace

std::vector<model::EventRow> find_newest_events(const IndexSnapshot& snapshot, const EventQuery& query) {
  NewestRowSet newest_rows(query.filter.limit);
  scan_rows(snapshot, query, [&](model::EventRow&& row) {
    newest_rows.add(std::move(row));
    newest_rows.extract_excess_row();
    return newest_rows.get_min_time();
  });
  return newest_rows.extract_rows();
}

std::vector<model::EventRow> find_all_events(const IndexSnapshot& snapshot, const EventQuery& query) {
  std::vector<model::EventRow> rows;
  scan_rows(snapshot, query, [&](model::EventRow&& row) {
    rows.push_back(std::move(row));
    return kNoTimeBound;
  });
  return rows;
}

std::optional<model::EventRow> find_event(const IndexSnapshot& snapshot, std::string_view event_id) {
  if (event_id.empty()) return std::nullopt;
  std::optional<model::EventRow> match;
  scan_rows(snapshot, {.event_id = std::string(event_id)}, [&](model::EventRow&& row) {
    match = std::move(row);
    return kStopScan;
  });
  return match;
}

std::vector<model::EventRow> find_newest_event_per_session(const IndexSnapshot& snapshot,
                                                           const EventQuery& query) {
  NewestRowSet newest_rows(query.filter.limit);
  std::map<RuntimeAndSession, NewestRowSet::SortedRows::iterator> row_by_session;
  scan_rows(snapshot, query, [&](model::EventRow&& row) {
    if (row.session_id.empty()) return kNoTimeBound;
    const auto [iterator, is_first] = row_by_session.try_emplace(get_runtime_and_session(row));
    if (!is_first && !model::is_newer(row, *iterator->second)) return kNoTimeBound;
    if (!is_first) newest_rows.remove(iterator->second);
    iterator->second = newest_rows.add(std::move(row));
    if (const auto excess = newest_rows.extract_excess_row())
      row_by_session.erase(get_runtime_and_session(excess.value()));
    return newest_rows.get_min_time();
  });
  return newest_rows.extract_rows();
}

std::vector<SessionHits> count_hits_by_session(const IndexSnapshot& snapshot, const EventQuery& query) {
  std::vector<SessionHits> sessions;
  EventQuery count_query = query;
  count_query.session_ids.clear();
  for (model::EventRow& row : find_newest_event_per_session(snapshot, query)) {
    count_query.session_ids.push_back(row.session_id);
    sessions.push_back({std::move(row)});
  }
  if (sessions.empty()) return sessions;
  std::map<RuntimeAndSession, std::size_t> hit_counts;
  scan_rows(snapshot, count_query, [&](const model::EventRow& row) {
    ++hit_counts[get_runtime_and_session(row)];
    return kNoTimeBound;
  });
  for (SessionHits& hits : sessions) hits.hit_count = hit_counts[get_runtime_and_session(hits.newest_row)];
  return sessions;
}

}  // namespace tl::query

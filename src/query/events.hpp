#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "query/scan.hpp"

// Event lookup. The index affects only speed, never the results.
namespace tl::query {

/// Returns up to `query.filter.limit` matching rows, newest first.
std::vector<model::EventRow> find_newest_events(const IndexSnapshot& snapshot, const EventQuery& query);
/// Returns all matching rows in unspecified order, ignoring `query.filter.limit`.
std::vector<model::EventRow> find_all_events(const IndexSnapshot& snapshot, const EventQuery& query);
std::optional<model::EventRow> find_event(const IndexSnapshot& snapshot, std::string_view event_id);

struct SessionHits {
  model::EventRow newest_row;
  std::size_t hit_count = 0;
};

/// Returns up to `query.filter.limit` sessions with the newest matches, each with its total match count.
/// Ignores rows without a session id.
std::vector<SessionHits> count_hits_by_session(const IndexSnapshot& snapshot, const EventQuery& query);
/// Like `count_hits_by_session`, but returns only each session's newest match, which can be much faster.
std::vector<model::EventRow> find_newest_event_per_session(const IndexSnapshot& snapshot,
                                                           const EventQuery& query);

}  // namespace tl::query

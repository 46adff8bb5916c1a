#include "model/call_matcher.hpp"

#include <utility>

namespace tl::model {

std::optional<CallMatcher::Match> CallMatcher::add_row(const EventRow& row, std::size_t index) {
  const bool is_call = row.event_type == "tool_call";
  const bool is_result = row.event_type == "tool_result";
  if (!is_call && !is_result && row.event_type != "user") return std::nullopt;
  ThreadState& thread = threads_[row.agent_id];

  if (row.call_id.empty()) {
    const bool was_batch_open = std::exchange(thread.is_batch_open, is_call);
    if (is_call && !was_batch_open) thread.batch_call_indexes.clear();
    if (is_call) thread.batch_call_indexes.push_back(index);
    if (!is_result || thread.batch_call_indexes.empty()) return std::nullopt;
    const Match match{.call_index = thread.batch_call_indexes.front()};
    thread.batch_call_indexes.pop_front();
    return match;
  }

  if (is_call) thread.calls_by_id[row.call_id].unmatched_call_indexes.push_back(index);
  const auto iterator = is_result ? thread.calls_by_id.find(row.call_id) : thread.calls_by_id.end();
  if (iterator == thread.calls_by_id.end()) return std::nullopt;
  auto& [unmatched_call_indexes, last_matched_index] = iterator->second;
  if (unmatched_call_indexes.empty())
    return Match{.call_index = last_matched_index, .is_first_result = false};
  last_matched_index = unmatched_call_indexes.back();
  unmatched_call_indexes.pop_back();
  return Match{.call_index = last_matched_index};
}

}  // namespace tl::model

#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/event_row.hpp"

namespace tl::model {

/// Pairs tool results with their calls, like the view `call_results`. A result matches the latest unmatched
/// call with the same id in its thread. Without ids, results match a batch of consecutive calls in order.
class CallMatcher {
 public:
  struct Match {
    std::size_t call_index = 0;
    bool is_first_result = true;  ///< False for additional output of the last matched call.
  };

  /// Must be called for every row, in order within each thread. If `row` is a call, `index` identifies it in
  /// a later `Match`. If `row` is a result, returns its call, if any.
  std::optional<Match> add_row(const EventRow& row, std::size_t index);

 private:
  struct CallsWithId {
    std::vector<std::size_t> unmatched_call_indexes;
    std::size_t last_matched_index = 0;
  };

  struct ThreadState {
    std::unordered_map<std::string, CallsWithId> calls_by_id;
    std::deque<std::size_t> batch_call_indexes;  ///< Unmatched calls without an id.
    bool is_batch_open = false;
  };

  std::map<std::string, ThreadState> threads_;  ///< By `agent_id`.
};

}  // namespace tl::model

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "render/transcript/rule.hpp"
#include "render/transcript/run.hpp"

namespace tl::transcript {

/// The steps of one agent, in log order.
struct AgentThread {
  /// A step other than a paired result, with its results and sub-agents. Indexes refer to `steps`.
  struct Item {
    std::size_t step_index = 0;
    std::vector<std::size_t> result_indexes;
    std::vector<AgentThread*> sub_agents;
    std::vector<AgentThread*>
        unparented_sub_agents;  ///< Sub-agents with no matching call, placed after this item.
  };

  StringList names;                 ///< The first name is the agent id. Empty for the main thread.
  std::string ancestor_session_id;  ///< Set for a sub-agent of a session that the run was forked from.
  std::vector<Step> steps;
  std::vector<Item> items;
  const AgentThread* parent = nullptr;
  Millis start_time_ms = kMaxTime;

  /// Moves from `rows`, classifies them by the rule, and pairs results with their calls.
  explicit AgentThread(const std::vector<model::EventRow*>& rows);

  /// Returns the sub-agent's first prompt, or "" if its log has none.
  [[nodiscard]] std::string_view get_task() const;
  /// Whether the thread contains no behaviour, such as a client's internal warm-up agent.
  [[nodiscard]] bool is_incidental() const;
};

}  // namespace tl::transcript

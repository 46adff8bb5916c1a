#include "render/transcript/run.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "query/conversation.hpp"
#include "render/transcript/sub_agents.hpp"
#include "render/transcript/thread.hpp"

namespace tl::transcript {
namespace {

// Prevents a stack overflow in `flatten_thread`. Real clients nest far less deeply.
constexpr int kMaxNestingDepth = 200;

using RowPointers = std::vector<model::EventRow*>;

// Collects the threads of a session, of its sub-agents, and of the sub-agents in its inherited history.
class ThreadCollector {
 public:
  ThreadCollector(const query::IndexSnapshot& snapshot, query::Conversation& root)
      : snapshot_(snapshot), visited_sessions_{root.session} {
    add_conversation(root, Role::root, {});
    for (; !pending_sessions_.empty(); pending_sessions_.pop_front()) {
      const RelatedSession related = pending_sessions_.front();
      if (!visited_sessions_.insert(related.session).second) continue;
      query::Conversation conversation =
          query::load_conversation(snapshot, related.session.id, related.session.runtime);
      add_conversation(conversation, related.role, related.ancestor_session_id);
    }
  }

  std::deque<AgentThread> threads;

 private:
  enum class Role { root, sub_agent, ancestor };

  struct RelatedSession {
    query::SessionRef session;
    Role role;
    std::string ancestor_session_id;
  };

  void add_sub_agent(const RowPointers& rows, const std::string& name,
                     const std::string& ancestor_session_id) {
    AgentThread& thread = threads.emplace_back(rows);
    thread.names.insert(thread.names.begin(), name);
    thread.ancestor_session_id = ancestor_session_id;
  }

  void add_conversation(query::Conversation& conversation, Role role,
                        const std::string& ancestor_session_id) {
    RowPointers main_rows;
    std::map<std::string, RowPointers> rows_by_agent;
    for (model::EventRow& row : conversation.rows) {
      // A sub-agent's inherited rows duplicate its parent's history.
      if (row.is_inherited && role != Role::root) continue;
      if (row.is_inherited && can_start_sub_agent(row.runtime, row.tool_name))
        pending_sessions_.push_back({{row.runtime, row.session_id}, Role::ancestor, row.session_id});
      (row.agent_id.empty() ? main_rows : rows_by_agent[row.agent_id]).push_back(&row);
    }
    if (role == Role::root) threads.emplace_back(main_rows).names.clear();
    if (role == Role::sub_agent) add_sub_agent(main_rows, conversation.session.id, ancestor_session_id);
    for (const auto& [name, rows] : rows_by_agent) add_sub_agent(rows, name, ancestor_session_id);
    for (const query::SessionRef& child : query::find_sub_agent_sessions(snapshot_, conversation.session))
      pending_sessions_.push_back({child, Role::sub_agent, ancestor_session_id});
  }

  const query::IndexSnapshot& snapshot_;
  std::set<query::SessionRef> visited_sessions_;
  std::deque<RelatedSession> pending_sessions_;
};

void flatten_thread(AgentThread& thread, int depth, std::vector<Step>& out) {
  if (depth > kMaxNestingDepth)
    throw Error(
        tl::format("sub-agent nesting in this session exceeds the maximum depth of {}", kMaxNestingDepth));
  const auto append_step = [&](std::size_t index) {
    out.emplace_back(std::move(thread.steps[index])).depth = depth;
  };
  const auto append_sub_agent = [&](AgentThread& agent) {
    const bool is_agent_incidental = agent.is_incidental();
    for (Step& step : agent.steps) step.is_incidental = step.is_incidental || is_agent_incidental;
    out.push_back({.row = {.ts = agent.start_time_ms,
                           .event_type = std::string(kSubAgentEventType),
                           .agent_id = agent.names[0]},
                   .depth = depth + 1,
                   .is_incidental = is_agent_incidental,
                   .is_paired = agent.parent != nullptr});
    flatten_thread(agent, depth + 1, out);
  };
  for (const AgentThread::Item& item : thread.items) {
    append_step(item.step_index);
    for (AgentThread* agent : item.sub_agents) append_sub_agent(*agent);
    for (const std::size_t result : item.result_indexes) append_step(result);
    for (AgentThread* agent : item.unparented_sub_agents) append_sub_agent(*agent);
  }
}

// Hooks run concurrently and are logged separately, so their order within a group of tool calls is
// nondeterministic. Moves the decisions to the end of their group, sorted by hook id and text.
void sort_hook_decisions(AgentThread& thread) {
  const auto get_step = [&](const AgentThread::Item& item) -> const Step& {
    return thread.steps[item.step_index];
  };
  const auto is_hook = [&](const AgentThread::Item& item) {
    return get_step(item).has_type("hook_decision");
  };
  const auto ends_call_group = [&](const AgentThread::Item& item) {
    return !is_hook(item) && !get_step(item).is_incidental && !get_step(item).has_type("tool_call");
  };
  const auto end = thread.items.end();
  for (auto first = thread.items.begin(); (first = std::find_if(first, end, is_hook)) != end;) {
    const auto last = std::find_if(first, end, ends_call_group);
    std::ranges::stable_sort(std::stable_partition(first, last, std::not_fn(is_hook)), last, {},
                             [&](const AgentThread::Item& item) {
                               return std::tie(get_step(item).row.tool_name, get_step(item).row.text);
                             });
    first = last;
  }
}

}  // namespace

AgentRun load_run(const query::IndexSnapshot& snapshot, std::string_view session_prefix,
                  std::string_view runtime) {
  query::Conversation conversation = query::load_conversation(snapshot, session_prefix, runtime);
  const model::SessionAttributes attributes = conversation.attributes.build();
  AgentRun run{.session = conversation.session,
               .project = attributes.project,
               .title = attributes.title,
               .first_ts = attributes.first_ts,
               .last_ts = attributes.last_ts};
  ThreadCollector collector(snapshot, conversation);
  std::size_t step_count = 0;
  for (AgentThread& thread : collector.threads) {
    sort_hook_decisions(thread);
    step_count += thread.steps.size() + 1;
  }
  // If the main log is missing, add a placeholder step to which sub-agents can be attached.
  if (AgentThread& main_thread = collector.threads.front(); main_thread.items.empty()) {
    main_thread.steps.push_back({.row = {.event_type = "meta"}, .is_incidental = true});
    main_thread.items.emplace_back();
  }
  attach_sub_agents(collector.threads);
  run.steps.reserve(step_count);
  flatten_thread(collector.threads.front(), 0, run.steps);
  return run;
}

}  // namespace tl::transcript

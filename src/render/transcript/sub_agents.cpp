#include "render/transcript/sub_agents.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/text.hpp"
#include "render/transcript/rewriter.hpp"

namespace tl::transcript {
namespace {

// Limits the calls that are compared for one sub-agent, which keeps the total work linear.
constexpr std::size_t kMaxCandidateCalls = 32;

struct ToolCallRef {
  AgentThread* thread;
  AgentThread::Item* item;
  std::size_t sequence_number;  // Every `CallQueue` is sorted by this.

  [[nodiscard]] const model::EventRow& get_row() const { return thread->steps[item->step_index].row; }
  [[nodiscard]] const model::EventRow* get_result() const {
    return item->result_indexes.empty() ? nullptr : &thread->steps[item->result_indexes.front()].row;
  }
  [[nodiscard]] bool is_unassigned() const { return item->sub_agents.empty(); }
  bool operator==(const ToolCallRef&) const = default;
};
using CallQueue = std::deque<ToolCallRef>;

bool can_be_parent(const ToolCallRef& call, const AgentThread& agent) {
  for (const AgentThread* ancestor = call.thread; ancestor != nullptr; ancestor = ancestor->parent) {
    if (ancestor == &agent) return false;
  }
  return agent.ancestor_session_id.empty() || call.get_row().session_id == agent.ancestor_session_id ||
         call.thread->ancestor_session_id == agent.ancestor_session_id;
}

bool attach_to_call(const ToolCallRef& call, AgentThread& agent) {
  if (!can_be_parent(call, agent)) return false;
  call.item->sub_agents.push_back(&agent);
  agent.parent = call.thread;
  return true;
}

std::string_view find_last_reply(const AgentThread& agent) {
  const auto reply = std::find_if(agent.steps.rbegin(), agent.steps.rend(),
                                  [](const Step& step) { return step.has_type("assistant"); });
  return reply == agent.steps.rend() ? "" : trim(reply->row.text);
}

class ParentCallIndex {
 public:
  explicit ParentCallIndex(std::deque<AgentThread>& threads) {
    for (AgentThread& thread : threads) {
      for (const std::string& name : thread.names) calls_by_name_[name];
      // A client may prepend its own lines to the task, so suffixes of the task are indexed too.
      for (const std::string_view task : get_task_variants(thread)) calls_by_task_[std::string(task)];
    }
    std::size_t call_count = 0;
    for (AgentThread& thread : threads) {
      for (AgentThread::Item& item : thread.items) {
        if (thread.steps[item.step_index].has_type("tool_call")) index_call({&thread, &item, call_count++});
      }
    }
    std::ranges::stable_sort(spawning_calls_, {}, [](const ToolCallRef& call) { return call.get_row().ts; });
  }

  void attach_by_name(AgentThread& agent) {
    const CallQueue* task_matches = find_calls_with_task(agent);
    for (const std::string& name : agent.names) {
      // One sub-agent's result can mention another, so prefer a call whose arguments match the task.
      const CallQueue& name_matches = calls_by_name_[name];
      for (const ToolCallRef& call : name_matches) {
        const bool matches_task =
            task_matches != nullptr && std::ranges::binary_search(*task_matches, call.sequence_number, {},
                                                                  &ToolCallRef::sequence_number);
        if (matches_task && attach_to_call(call, agent)) return;
      }
      for (const ToolCallRef& call : name_matches) {
        if (task_matches == nullptr && attach_to_call(call, agent)) return;
      }
    }
  }

  void attach_by_task(AgentThread& agent) {
    CallQueue* calls = find_calls_with_task(agent);
    if (calls == nullptr) return;
    while (calls->size() > 1 && !calls->front().is_unassigned()) calls->pop_front();
    const std::string_view reply = find_last_reply(agent);
    const ToolCallRef* best_call = nullptr;
    std::tuple<bool, bool, bool, bool> best_score;
    for (std::size_t index = 0; index < std::min(calls->size(), kMaxCandidateCalls); ++index) {
      const ToolCallRef& call = (*calls)[index];
      const model::EventRow* result = call.get_result();
      if (!can_be_parent(call, agent) || (!agent.ancestor_session_id.empty() && !call.is_unassigned()))
        continue;
      const std::tuple score(call.is_unassigned(),
                             !agent.names.empty() && !call.get_row().call_id.empty() &&
                                 agent.names[0].ends_with(call.get_row().call_id),
                             result != nullptr && !reply.empty() && result->text.contains(reply),
                             result == nullptr || !result->is_error);
      if (best_call == nullptr || score > best_score)
        std::tie(best_call, best_score) = std::pair(&call, score);
    }
    if (best_call != nullptr) attach_to_call(*best_call, agent);
  }

  void attach_by_time(AgentThread& agent) {
    const auto end = std::ranges::upper_bound(spawning_calls_, agent.start_time_ms, {},
                                              [](const ToolCallRef& call) { return call.get_row().ts; });
    const ToolCallRef* best_call = nullptr;
    for (auto call = end - std::min<std::ptrdiff_t>(end - spawning_calls_.begin(), kMaxCandidateCalls);
         call != end; ++call) {
      const bool is_running = call->get_result() == nullptr || call->get_result()->ts >= agent.start_time_ms;
      if (is_running && can_be_parent(*call, agent) && (best_call == nullptr || !best_call->is_unassigned()))
        best_call = &*call;
    }
    if (best_call != nullptr) attach_to_call(*best_call, agent);
  }

 private:
  static std::vector<std::string_view> get_task_variants(const AgentThread& agent) {
    constexpr std::size_t kMaxVariants = 4;
    std::vector<std::string_view> variants;
    for (std::string_view remaining = agent.names.empty() ? "" : agent.get_task();
         !remaining.empty() && variants.size() < kMaxVariants;
         take_line(remaining), remaining = trim(remaining)) {
      variants.push_back(remaining);
    }
    return variants;
  }

  CallQueue* find_calls_with_task(const AgentThread& agent) {
    for (const std::string_view task : get_task_variants(agent)) {
      CallQueue& calls = calls_by_task_.find(task)->second;
      if (!calls.empty()) return &calls;
    }
    return nullptr;
  }

  static void add_to_index(TextMap<CallQueue>& index, std::string_view key, const ToolCallRef& call) {
    const auto entry = index.find(key);
    if (entry != index.end() && (entry->second.empty() || entry->second.back() != call))
      entry->second.push_back(call);
  }

  void index_arguments(json::Value value, const ToolCallRef& call) {
    if (value.is_string()) add_to_index(calls_by_task_, trim(value.get_text()), call);
    for (const json::Value item : value.get_items()) index_arguments(item, call);
    for (const json::Member member : value.get_members()) index_arguments(member.value, call);
  }

  void index_call(const ToolCallRef& call) {
    index_arguments(parser_.parse(call.get_row().text), call);
    if (!can_start_sub_agent(call.get_row().runtime, call.get_row().tool_name)) return;
    spawning_calls_.push_back(call);
    const auto is_name_byte = [](char c) { return is_word_byte(c) || c == '/'; };
    for (std::string_view remaining =
             call.get_result() == nullptr ? "" : std::string_view(call.get_result()->text);
         !remaining.empty();) {
      const auto size =
          static_cast<std::size_t>(std::ranges::find_if_not(remaining, is_name_byte) - remaining.begin());
      if (size > 0) add_to_index(calls_by_name_, remaining.substr(0, size), call);
      remaining.remove_prefix(std::max<std::size_t>(size, 1));
    }
  }

  TextMap<CallQueue> calls_by_name_;
  TextMap<CallQueue> calls_by_task_;
  std::vector<ToolCallRef> spawning_calls_;
  json::Parser parser_;
};

void attach_to_turns(AgentThread& main_thread, std::span<AgentThread* const> agents) {
  auto last = main_thread.items.begin();
  for (AgentThread* agent : agents) {
    for (auto next = last + 1; next != main_thread.items.end(); last = next++) {
      const Step& step = main_thread.steps[next->step_index];
      if (step.has_type("user") && step.row.ts > agent->start_time_ms) break;
    }
    last->unparented_sub_agents.push_back(agent);
  }
}

// The sub-agents of one call start in nondeterministic order. Sorts `agents` by the position of their tasks
// in `arguments`.
void sort_siblings(std::string_view arguments, std::vector<AgentThread*>& agents) {
  if (agents.size() < 2) return;
  std::vector<std::pair<std::pair<std::size_t, std::string_view>, AgentThread*>> ranked;
  for (AgentThread* agent : agents) {
    const std::string_view task = agent->get_task();
    const std::string last_line = json::quote_string(task.substr(task.rfind('\n') + 1));
    ranked.push_back({{arguments.find(std::string_view(last_line).substr(1)), task}, agent});
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::ranges::transform(ranked, agents.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

void attach_sub_agents(std::deque<AgentThread>& threads) {
  if (threads.size() < 2) return;
  std::vector<AgentThread*> unattached;
  for (auto thread = threads.begin() + 1; thread != threads.end(); ++thread) unattached.push_back(&*thread);
  std::ranges::stable_sort(unattached, {}, &AgentThread::start_time_ms);
  ParentCallIndex call_index(threads);
  for (const auto attach_method : {&ParentCallIndex::attach_by_name, &ParentCallIndex::attach_by_task,
                                   &ParentCallIndex::attach_by_time}) {
    for (AgentThread* agent : unattached) {
      if (!agent->is_incidental()) (call_index.*attach_method)(*agent);
    }
    std::erase_if(unattached, [](const AgentThread* agent) { return agent->parent != nullptr; });
  }
  std::erase_if(unattached, [](const AgentThread* agent) { return !agent->ancestor_session_id.empty(); });
  attach_to_turns(threads.front(), unattached);
  for (AgentThread& thread : threads) {
    for (AgentThread::Item& item : thread.items) {
      sort_siblings(thread.steps[item.step_index].row.text, item.sub_agents);
      sort_siblings({}, item.unparented_sub_agents);
    }
  }
}

}  // namespace tl::transcript

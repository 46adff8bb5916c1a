#include "adapters/codex/fork.hpp"

#include <utility>

#include "adapters/common/content.hpp"

namespace tl::adapters::codex {
namespace {

// Returns the timestamp prefix of a version 7 UUID, or an empty string for any other `id`.
std::string_view get_uuid_time(std::string_view id) {
  return is_uuid(id) && id[14] == '7' ? id.substr(0, 13) : "";
}

}  // namespace

ForkCopy::ForkCopy(json::Value header, std::string thread_id)
    : thread_id_(std::move(thread_id)),
      ancestors_{{std::string(header["forked_from_id"].get_text()),
                  header["source"]["subagent"]["thread_spawn"]["depth"].get_integer() > 1}} {}

// The copy ends at the first turn that is not older than the fork or, without turn ids, at the first gap of
// `kMinGapMs`.
bool ForkCopy::contains_record(std::string_view type, json::Value payload, Millis gap_ms) {
  constexpr Millis kMinGapMs = 50;
  const std::string_view kind = payload["type"].get_text();
  if (kind == "thread_goal_updated" && payload["threadId"].get_text() == thread_id_) return false;
  const std::string_view turn_id =
      type == "turn_context" || kind == "task_started" ? payload["turn_id"].get_text() : "";
  const std::string_view turn_time = get_uuid_time(turn_id);
  const std::string_view fork_time = get_uuid_time(thread_id_);
  has_turn_ids_ = has_turn_ids_ || (is_uuid(turn_id) && !fork_time.empty());
  const bool has_previous_record = std::exchange(has_previous_record_, true);
  if (has_turn_ids_ ? turn_time >= fork_time : has_previous_record && gap_ms >= kMinGapMs) return false;

  // A copy of a fork begins with the headers of all its ancestors, unless a migration removed them.
  if (type == "session_meta" && payload["id"].get_text() == ancestors_.back().id) {
    ancestors_.back().is_sub_agent = static_cast<bool>(payload["source"]["subagent"]);
    if (const std::string_view id = payload["forked_from_id"].get_text(); !id.empty())
      ancestors_.push_back({std::string(id)});
  }
  if (!turn_time.empty()) {
    ancestor_index_ = 0;
    while (ancestor_index_ + 1 < ancestors_.size() &&
           turn_time < get_uuid_time(ancestors_[ancestor_index_].id))
      ++ancestor_index_;
  }
  return true;
}

}  // namespace tl::adapters::codex

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/emitter.hpp"
#include "base/json.hpp"

namespace tl::adapters::codex {

/// Tracks the records that a fork copied from its parent. They follow the fork's header and have its
/// timestamp.
class ForkCopy {
 public:
  /// `header` is the fork's `session_meta` payload, and has a `forked_from_id`.
  ForkCopy(json::Value header, std::string thread_id);

  /// Call for each record after the header. Returns false for the first record that is not a copy. `gap_ms`
  /// is the time since the previous record.
  bool contains_record(std::string_view type, json::Value payload, Millis gap_ms);
  void count_prompt() { ++prompt_count_; }

  /// Returns the session that first contained the current record: the direct parent or one of its ancestors.
  [[nodiscard]] ParentSession get_parent_session() const {
    return {"codex", ancestors_[ancestor_index_].id, prompt_count_};
  }
  [[nodiscard]] bool is_parent_sub_agent() const { return ancestors_[ancestor_index_].is_sub_agent; }
  [[nodiscard]] const std::string& get_parent_id() const { return ancestors_.front().id; }
  [[nodiscard]] std::int64_t get_prompt_count() const { return prompt_count_; }

 private:
  struct Ancestor {
    std::string id;
    bool is_sub_agent = false;
  };

  std::string thread_id_;
  std::vector<Ancestor> ancestors_;  // The parent first.
  std::size_t ancestor_index_ = 0;
  std::int64_t prompt_count_ = 0;
  bool has_turn_ids_ = false;
  bool has_previous_record_ = false;
};

}  // namespace tl::adapters::codex

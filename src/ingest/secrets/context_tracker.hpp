#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/json.hpp"
#include "mask/masker.hpp"
#include "model/event.hpp"
#include "model/stored_row.hpp"
#include "model/tool.hpp"

namespace tl::ingest {

/// Finds the call or question that each event of one source answers, which can identify it as a secret.
class ContextTracker {
 public:
  /// Sets the `context` of each event. Pass every batch of the source, in order. Overwrites the document of
  /// `parser`.
  void annotate_batch(std::string_view runtime, model::EventBatch& batch, json::Parser& parser);
  /// Returns the context of a stored row, valid until the next call. `parser` must not own `row`.
  mask::TextContext add_row(const model::StoredRow& row, json::Parser& parser);

 private:
  struct EventFields {
    std::string_view runtime, session, agent, type, kind, tool, call_id, text;
  };

  struct Call {
    std::uint64_t thread_hash = 0;
    std::uint64_t id_hash = 0;
    mask::TextContext::Role role{};
    std::string subject;
  };

  struct ThreadState {
    std::string question;         ///< The end of the last assistant message.
    std::string terminal_prompt;  ///< The end of the last result, if it may be waiting for input.
    std::string user_command;     ///< The command that the user ran with `!` in the preceding event.
    Call answered_call;
    std::string process_id;  ///< Of the last command that was still running when its call returned.
    std::string process_command;
  };

  mask::TextContext add_event(const EventFields& event, json::Parser& parser);
  mask::TextContext add_call(const EventFields& event, std::uint64_t thread_hash, json::Parser& parser);
  mask::TextContext add_result(const EventFields& event, std::uint64_t thread_hash);
  mask::TextContext add_meta_event(const EventFields& event, ThreadState& thread);

  std::unordered_map<std::uint64_t, ThreadState> threads_;
  std::unordered_map<std::uint64_t, const model::ToolDeclaration*>
      tools_;  // A cache, by the hash of the name.
  std::deque<Call> unanswered_calls_;
  std::string subject_buffer_;
};

}  // namespace tl::ingest

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace tl::adapters::codex {

/// Whether the `output` of `tool` indicates a failed call. Codex records no error flag.
bool is_failure_output(std::string_view tool, std::string_view output);

/// Determines the outcomes of a turn's tool calls from their outputs and the preceding execution events.
class OutcomeTracker {
 public:
  struct Outcome {
    bool has_failed = false;
    std::string files_json;  ///< The JSON for `extra.files`, or empty.
  };

  void on_turn_started() { *this = {}; }
  void on_call(std::string_view call_id, std::string_view tool);
  /// `execution` is a `*_end` event, or the item of an `item_completed` event.
  void on_execution_ended(json::Value execution);
  Outcome on_output(std::string_view call_id, std::string_view output);

 private:
  struct FileChange {
    std::string path;
    std::string_view action;
    bool has_failed = false;
  };
  struct Execution {
    std::string call_id, tool;
    bool has_failed = false;
    std::vector<FileChange> changes;
  };

  std::vector<Execution> pending_calls_;
  /// The combined result of the executions that a script ran in code mode. Their ids match no pending call.
  Execution nested_execution_;
};

}  // namespace tl::adapters::codex

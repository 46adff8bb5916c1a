#include "adapters/codex/outcome.hpp"

#include <utility>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace tl::adapters::codex {
namespace {

// The size limit of the client's status lines. Only they are searched, since command output can contain the
// same phrases.
constexpr std::size_t kMaxStatusBytes = 400;

bool is_nonzero_after(std::string_view text, std::string_view label) {
  const std::size_t label_offset = text.find(label);
  if (label_offset == std::string_view::npos) return false;
  const std::string_view code = trim(text.substr(label_offset + label.size()));
  return !code.empty() && std::string_view("-123456789").contains(code.front());
}

// Returns the status lines before "Output:". Some versions first echo the command, which is arbitrary text.
std::string_view get_status_lines(std::string_view output) {
  if (output.starts_with("Command: ")) {
    std::size_t start = output.find("\nChunk ID: ");
    if (start == std::string_view::npos) start = output.find("\nWall time: ");
    if (start != std::string_view::npos) output.remove_prefix(start + 1);
  }
  output = output.substr(0, kMaxStatusBytes);
  return output.substr(0, output.find("Output:"));
}

// Whether `line` is a message that replaces the output of `tool` when the call is rejected or cannot run.
bool is_error_message(std::string_view tool, std::string_view line) {
  const std::string_view subject = line.substr(0, line.find(' '));
  const bool is_tool_name = subject == tool || (subject.find_first_of("_/") != std::string_view::npos &&
                                                subject.find_first_of("\"{[<.") == std::string_view::npos);
  if (is_tool_name && starts_with_any(line.substr(subject.size()),
                                      {" failed", " rejected", " verification failed", " handler received",
                                       " was cancelled", " is unavailable", " is not ", " can only ",
                                       " expects ", " requires ", " must ", " is a TODO"})) {
    return true;
  }
  if (is_one_of(tool, {"spawn_agent", "wait_agent", "close_agent", "resume_agent"}))
    return line.contains(" agent") && !line.starts_with('{');
  return starts_with_any(line, {"Script failed",
                                "exec command rejected",
                                "patch rejected",
                                "Patch rejected",
                                "failed to ",
                                "failed in sandbox",
                                "unable to ",
                                "unsupported call",
                                "unsupported custom tool call",
                                "unknown MCP server",
                                "execution error",
                                "command timed out",
                                "approval policy is ",
                                "collab spawn failed",
                                "collab tool failed",
                                "agent with id ",
                                "invalid agent id",
                                "image path `",
                                "tool call error",
                                "tool call cancelled",
                                "dynamic tool call was cancelled",
                                "user rejected ",
                                "user cancelled ",
                                "rejected by user",
                                "aborted before ",
                                "cannot create a new goal",
                                "cannot update goal",
                                "automatic approval review ",
                                "This action was rejected",
                                "Command blocked by ",
                                "Tool call blocked by "}) ||
         line == "aborted";
}

bool has_execution_failed(json::Value execution) {
  const json::Value result = execution["result"];
  const json::Value success = execution["success"];
  return is_one_of(execution["status"].get_text(), {"failed", "declined"}) || result["Err"] ||
         result["Ok"]["isError"].is_true() || result["isError"].is_true() || (success && !success.is_true());
}

}  // namespace

bool is_failure_output(std::string_view tool, std::string_view output) {
  if (output.starts_with("{\"output\":")) {
    const std::size_t metadata_offset = output.rfind("\"metadata\":");
    return metadata_offset != std::string_view::npos &&
           is_nonzero_after(output.substr(metadata_offset), "\"exit_code\":");
  }
  std::string_view lines = get_status_lines(output);
  return is_nonzero_after(lines, "Process exited with code") || is_nonzero_after(lines, "Exit code:") ||
         lines.contains("aborted by user") || is_error_message(tool, take_line(lines));
}

void OutcomeTracker::on_call(std::string_view call_id, std::string_view tool) {
  constexpr std::size_t kMaxPendingCallCount = 256;
  if (call_id.empty()) return;
  if (pending_calls_.size() == kMaxPendingCallCount) pending_calls_.erase(pending_calls_.begin());
  pending_calls_.push_back({.call_id = std::string(call_id), .tool = std::string(tool)});
}

void OutcomeTracker::on_execution_ended(json::Value execution) {
  if (is_one_of(execution["source"].get_text(), {"user_shell", "UserShell"})) return;
  const auto call = std::ranges::find(
      pending_calls_, get_non_empty(execution["call_id"].get_text(), execution["id"].get_text()),
      &Execution::call_id);
  Execution& target = call != pending_calls_.end() ? *call : nested_execution_;
  target.has_failed = target.has_failed || has_execution_failed(execution);
  if (target.tool == "apply_patch") return;  // Its arguments name the files.
  for (const auto [path, change] : execution["changes"].get_members()) {
    const std::string_view type = change["type"].get_text();
    const std::string_view action = type == "add" ? "write" : type == "delete" ? "delete" : "edit";
    target.changes.push_back({std::string(path), action, has_execution_failed(execution)});
    if (const std::string_view destination = change["move_path"].get_text(); !destination.empty())
      target.changes.push_back({std::string(destination), "write", has_execution_failed(execution)});
  }
}

OutcomeTracker::Outcome OutcomeTracker::on_output(std::string_view call_id, std::string_view output) {
  Execution execution;
  if (const auto call = std::ranges::find(pending_calls_, call_id, &Execution::call_id);
      call != pending_calls_.end()) {
    execution = std::move(*call);
    pending_calls_.erase(call);
  }
  // A script is reported as completed even if one of its nested executions failed.
  if (output.starts_with("Script ")) {
    execution.has_failed = execution.has_failed || nested_execution_.has_failed;
    execution.changes.append_range(std::exchange(nested_execution_, {}).changes);
  } else if (!execution.call_id.empty() && execution.tool != "exec") {
    nested_execution_.has_failed = false;
  }
  Outcome outcome{.has_failed = execution.has_failed || is_failure_output(execution.tool, output)};
  if (execution.changes.empty()) return outcome;
  json::Writer files;
  files.begin_array();
  for (const auto& [path, action, has_failed] : execution.changes)
    files.begin_object()
        .add_field("path", path)
        .add_field("action", action)
        .add_field("is_error", has_failed)
        .end();
  outcome.files_json = files.end().get_text();
  return outcome;
}

}  // namespace tl::adapters::codex

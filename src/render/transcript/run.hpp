#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/event_row.hpp"
#include "query/session.hpp"

namespace tl::transcript {

/// The `event_type` of the step that starts a sub-agent's thread. Its `agent_id` identifies the sub-agent.
inline constexpr std::string_view kSubAgentEventType = "sub_agent";

struct JsonField {
  std::string name;
  std::string json;

  friend bool operator==(const JsonField&, const JsonField&) = default;
};

/// An event of a run, with derived attributes. A tool result has the `tool_name` of its call.
struct Step {
  model::EventRow row;
  int depth = 0;  ///< Sub-agent nesting depth; 0 in the main thread.
  bool is_incidental = false;
  bool opens_response = false;    ///< The first model output after an input.
  bool is_paired = false;         ///< A result or a sub-agent that belongs to the preceding call.
  bool is_text_withheld = false;  ///< The public view removed `row.text`.
  std::string outcome;            ///< For a tool result: ok, failed, denied or interrupted.
  std::string directory;          ///< The working directory; a sub-agent's may differ from the project.
  std::string client_version;
  std::int64_t cached_tokens = 0;
  std::vector<JsonField> details;  ///< The non-incidental fields of `row.extra` with no member of their own.

  [[nodiscard]] bool has_type(std::string_view type) const { return row.event_type == type; }
  [[nodiscard]] bool is_model_output() const {
    return has_type("tool_call") || has_type("assistant") || has_type("thinking");
  }
};

/// A session and its sub-agents in domain order: each call is followed by the sub-agents that it started and
/// then by its results, regardless of their timestamps.
struct AgentRun {
  query::SessionRef session;
  std::string project;
  std::string title;
  Millis first_ts = model::kNoTime;
  Millis last_ts = model::kNoTime;
  bool is_public = false;
  std::vector<Step> steps;
};

/// Resolves `session_prefix` with `query::resolve_session`, and propagates its exceptions.
AgentRun load_run(const query::IndexSnapshot& snapshot, std::string_view session_prefix,
                  std::string_view runtime = {});

}  // namespace tl::transcript

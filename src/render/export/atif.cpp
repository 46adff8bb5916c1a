// One ATIF step is one model response: its thinking, text, tool calls and their results. A sub-agent is an
// embedded trajectory, referenced from the result of the call that started it.
#include <algorithm>
#include <set>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/export/export.hpp"
#include "render/export/summary.hpp"
#include "render/transcript/public_view.hpp"

namespace tl::exports {
namespace {

using transcript::Step;
using Steps = std::span<const Step>;

struct Observation {
  std::size_t call_number = 0;  // 1-based index into `AtifTurn::calls`, or 0 if there is no call.
  const Step* result = nullptr;
  std::vector<std::size_t> sub_agent_indexes;
};

struct AtifTurn {
  std::vector<const Step*> parts;
  std::vector<const Step*> calls;
  std::vector<Observation> observations;
  TokenTotals tokens;

  [[nodiscard]] const Step& get_first_step() const { return *parts.front(); }
};

// One agent's steps, grouped into turns.
struct Trajectory {
  std::vector<AtifTurn> turns;
  std::vector<Steps> sub_agents;  // Each span starts with its `kSubAgentEventType` step.
  TokenTotals tokens;

  Trajectory(Steps steps, int depth) {
    while (!steps.empty()) {
      const Step& step = steps.front();
      std::size_t step_count = 1;
      if (step.depth == depth) {
        add_step(step);
      } else {
        const auto is_sub_agent_end = [&](const Step& next) {
          return next.depth == depth ||
                 (next.depth == step.depth && next.has_type(transcript::kSubAgentEventType));
        };
        step_count = std::find_if(steps.begin() + 1, steps.end(), is_sub_agent_end) - steps.begin();
        if (!step.is_incidental) add_sub_agent(steps.first(step_count));
      }
      for (const Step& counted_step : steps.first(step_count)) tokens.add(counted_step);
      steps = steps.subspan(step_count);
    }
  }

 private:
  void add_step(const Step& step) {
    if (step.is_model_output()) is_response_pending_ = is_response_pending_ || step.opens_response;
    if (!step.is_incidental && step.is_paired) {
      get_open_observation().result = &step;
    } else if (!step.is_incidental) {
      add_part(step);
    }
    // A client logs a request's token counts either before or after all of its output.
    if (!response_index_ && !step.is_model_output() && step.row.tokens_in && !step.row.is_inherited)
      is_usage_logged_first_ = true;
    const bool belongs_to_next_response =
        step.is_model_output() ? step.is_incidental : is_usage_logged_first_;
    (belongs_to_next_response || !response_index_ ? pending_tokens_ : turns[*response_index_].tokens)
        .add(step);
  }

  void add_part(const Step& step) {
    const bool is_continuation =
        step.is_model_output() && !is_response_pending_ && response_index_ == turns.size() - 1;
    if (!is_continuation) turns.emplace_back();
    AtifTurn& turn = turns.back();
    turn.parts.push_back(&step);
    if (step.has_type("tool_call")) turn.calls.push_back(&step);
    if (step.has_type("tool_result")) turn.observations.push_back({.result = &step});
    if (!step.is_model_output() || is_continuation) return;
    is_response_pending_ = false;
    response_index_ = turns.size() - 1;
    turn.tokens = std::exchange(pending_tokens_, {});
  }

  // Returns the latest call's observation that has no result yet, creating it if necessary.
  Observation& get_open_observation() {
    AtifTurn& turn = turns.back();
    std::vector<Observation>& observations = turn.observations;
    if (observations.empty() || observations.back().call_number != turn.calls.size() ||
        observations.back().result != nullptr)
      observations.push_back({.call_number = turn.calls.size()});
    return observations.back();
  }

  void add_sub_agent(Steps steps) {
    if (!steps.front().is_paired) add_part(steps.front());
    get_open_observation().sub_agent_indexes.push_back(sub_agents.size());
    sub_agents.push_back(steps);
  }

  std::optional<std::size_t> response_index_;  // Index in `turns` of the latest model response.
  bool is_response_pending_ = false;
  bool is_usage_logged_first_ = false;
  TokenTotals pending_tokens_;
};

class AtifWriter {
 public:
  explicit AtifWriter(const transcript::AgentRun& run) : run_(run), summary_(run) {}

  std::string write() {
    write_trajectory(run_.steps, 0, "main");
    return writer_.take_text() + '\n';
  }

 private:
  static std::string make_child_id(std::string_view parent, std::size_t index) {
    return tl::format("{}.{}", parent, index + 1);
  }

  void write_trajectory(Steps steps, int depth, std::string_view id) {
    const Trajectory trajectory(steps, depth);
    writer_.begin_object().add_field("schema_version", "ATIF-v1.7");
    if (!run_.session.id.empty()) writer_.add_field("session_id", run_.session.id);
    writer_.add_field("trajectory_id", id)
        .add_key("agent")
        .begin_object()
        .add_field("name", run_.session.runtime);
    writer_.add_field("version", get_non_empty(summary_.client_version, "unknown"));
    const auto first_output = std::ranges::find_if(
        steps, [&](const Step& step) { return step.depth == depth && step.is_model_output(); });
    if (first_output != steps.end() && !first_output->row.model.empty())
      writer_.add_field("model_name", first_output->row.model);
    writer_.end();
    if (run_.is_public && depth == 0)
      writer_.add_field("notes", "This is a public view. " + transcript::format_omission_notice());

    writer_.add_key("steps").begin_array();
    std::size_t step_number = 0;
    for (const AtifTurn& turn : trajectory.turns) write_turn(turn, ++step_number, id);
    // ATIF requires at least one step.
    if (step_number == 0)
      writer_.begin_object()
          .add_field("step_id", ++step_number)
          .add_field("source", "system")
          .add_field("message", "")
          .end();
    writer_.end().add_key("final_metrics").begin_object();
    write_tokens(trajectory.tokens, "total_");
    writer_.add_field("total_steps", step_number).end();

    if (!trajectory.sub_agents.empty()) {
      writer_.add_key("subagent_trajectories").begin_array();
      for (std::size_t index = 0; index < trajectory.sub_agents.size(); ++index)
        write_trajectory(trajectory.sub_agents[index].subspan(1), depth + 1, make_child_id(id, index));
      writer_.end();
    }
    writer_.end();
  }

  void write_tokens(const TokenTotals& tokens, std::string_view prefix) {
    if (!tokens.has_usage()) return;
    writer_.add_field(concat({prefix, "prompt_tokens"}), tokens.input_count)
        .add_field(concat({prefix, "completion_tokens"}), tokens.output_count)
        .add_field(concat({prefix, "cached_tokens"}), tokens.cached_count);
  }

  // Writes the `extra` object, for data that has no ATIF field.
  void write_extra(const Step& step, std::string_view name = {}, std::string_view value = {}) {
    if (value.empty() && step.details.empty() && !step.is_text_withheld) return;
    writer_.add_key("extra").begin_object();
    if (!value.empty()) writer_.add_field(name, value);
    if (step.is_text_withheld) writer_.add_field("left_out", "text");
    for (const auto& [key, json] : step.details) writer_.add_key(key).add_raw(json);
    writer_.end();
  }

  static std::string join_turn_text(const AtifTurn& turn, std::string_view event_type) {
    std::string text;
    for (const Step* part : turn.parts) {
      if (part->has_type("tool_call") || part->has_type("tool_result") ||
          part->has_type("thinking") != (event_type == "thinking"))
        continue;
      text.append(text.empty() ? "" : "\n\n") += part->row.text;
    }
    return text;
  }

  void write_turn(const AtifTurn& turn, std::size_t step_number, std::string_view trajectory_id) {
    const Step& first = turn.get_first_step();
    const bool is_agent_turn = first.is_model_output();
    writer_.begin_object().add_field("step_id", step_number);
    if (first.row.ts != model::kNoTime) writer_.add_field("timestamp", format_iso_time(first.row.ts));
    writer_.add_field("source", is_agent_turn                                        ? "agent"
                                : first.has_type("user") || first.row.kind == "task" ? "user"
                                                                                     : "system");
    if (is_agent_turn && !first.row.model.empty()) writer_.add_field("model_name", first.row.model);
    writer_.add_field("message", join_turn_text(turn, "assistant"));
    if (const std::string reasoning = join_turn_text(turn, "thinking"); !reasoning.empty())
      writer_.add_field("reasoning_content", reasoning);
    const std::vector<std::string> call_ids = write_calls(turn);
    write_observations(turn, call_ids, trajectory_id);
    if (turn.tokens.has_usage()) {
      writer_.add_key("metrics").begin_object();
      write_tokens(turn.tokens, "");
      writer_.end();
    }
    if (first.row.is_inherited) writer_.add_field("is_copied_context", true);
    if (!first.has_type("tool_call"))
      write_extra(
          first, "kind",
          is_agent_turn || first.has_type("user") ? "" : get_non_empty(first.row.kind, first.row.event_type));
    writer_.end();
  }

  std::vector<std::string> write_calls(const AtifTurn& turn) {
    std::vector<std::string> ids;
    if (turn.calls.empty()) return ids;
    writer_.add_key("tool_calls").begin_array();
    for (const Step* call_number : turn.calls) {
      // Providers omit or reuse call ids, but ATIF requires unique ones.
      std::string id = call_number->row.call_id;
      while (id.empty() || !used_ids_.insert(id).second) id = tl::format("call-{}", ++generated_id_count_);
      writer_.begin_object()
          .add_field("tool_call_id", id)
          .add_field("function_name", call_number->row.tool_name)
          .add_key("arguments");
      if (const json::Value arguments = parser_.parse(call_number->row.text); arguments.is_object()) {
        writer_.add_value(arguments);
      } else {
        writer_.begin_object();
        if (!call_number->row.text.empty()) writer_.add_field("input", call_number->row.text);
        writer_.end();
      }
      write_extra(*call_number);
      writer_.end();
      ids.push_back(std::move(id));
    }
    writer_.end();
    return ids;
  }

  void write_observations(const AtifTurn& turn, const std::vector<std::string>& call_ids,
                          std::string_view trajectory_id) {
    if (turn.observations.empty()) return;
    writer_.add_key("observation").begin_object().add_key("results").begin_array();
    for (const Observation& observation : turn.observations) {
      writer_.begin_object();
      if (observation.call_number > 0)
        writer_.add_field("source_call_id", call_ids[observation.call_number - 1]);
      if (const Step* result = observation.result) {
        if (!result->is_text_withheld) writer_.add_field("content", result->row.text);
        write_extra(*result, "outcome", result->outcome);
      }
      if (!observation.sub_agent_indexes.empty()) {
        writer_.add_key("subagent_trajectory_ref").begin_array();
        for (const std::size_t index : observation.sub_agent_indexes)
          writer_.begin_object().add_field("trajectory_id", make_child_id(trajectory_id, index)).end();
        writer_.end();
      }
      writer_.end();
    }
    writer_.end().end();
  }

  const transcript::AgentRun& run_;
  const RunSummary summary_;
  json::Writer writer_{2};
  json::Parser parser_;
  std::set<std::string> used_ids_;
  std::size_t generated_id_count_ = 0;
};

}  // namespace

std::string render_atif(const transcript::AgentRun& run) { return AtifWriter(run).write(); }

}  // namespace tl::exports

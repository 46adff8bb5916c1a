#include "render/transcript/thread.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/call_matcher.hpp"
#include "model/session_attributes.hpp"
#include "render/transcript/sorted_json.hpp"

namespace tl::transcript {
namespace {

bool is_incidental_row(const model::EventRow& row, json::Value extra) {
  const bool is_meta = row.event_type == "meta";
  if (row.text.empty() &&
      contains_word(get_rule().incidental_when_empty, is_meta ? row.kind : row.event_type))
    return true;
  if (!is_meta) return false;
  const auto matches_prefix = [&](const TranscriptRule::NamedPrefix& named_prefix) {
    return named_prefix.name == row.kind && trim(row.text).starts_with(named_prefix.prefix);
  };
  return get_rule().classify_meta_event(row.kind, extra["subtype"].get_text()) ==
             Classification::incidental ||
         std::ranges::any_of(get_rule().incidental_prefixes, matches_prefix);
}

std::string get_outcome(const model::EventRow& result) {
  if (!result.is_error) return "ok";
  for (const TranscriptRule::NamedPrefix& named_prefix : get_rule().outcome_prefixes) {
    if (result.text.starts_with(named_prefix.prefix)) return named_prefix.name;
  }
  return "failed";
}

void classify_step(Step& step, json::Value extra) {
  const bool is_row_incidental = is_incidental_row(step.row, extra);
  for (const auto [key, value] : extra.get_members()) {
    const Classification key_class = get_rule().classify_extra_field(key);
    const bool is_significant = key_class == Classification::unknown ||
                                (key_class == Classification::behaviour && value && !is_row_incidental);
    const bool has_dedicated_field = is_one_of(key, {"kind", "is_error", "sidechain", "client_version"});
    if (is_significant && !has_dedicated_field)
      step.details.push_back({std::string(key), serialize_sorted_json(value)});
  }
  // A field that the rule does not classify must appear in the transcript, even on an incidental row.
  step.is_incidental = is_row_incidental && step.details.empty();
  if (is_row_incidental) step.row.text.clear();
  step.client_version = get_non_empty(extra["client_version"].get_text(), extra["cli_version"].get_text());
  step.directory = get_non_empty(extra["cwd"].get_text(), step.row.project);
  step.cached_tokens = extra["cache_read_tokens"].get_integer();
  if (step.has_type("tool_result")) step.outcome = get_outcome(step.row);
}

// Clients record some attributes only once, or only with the token counts. Copies each value forward to the
// steps that satisfy `needs_value`. The first value also applies to the steps before it.
void forward_fill(std::vector<Step>& steps, std::string& (*get_field)(Step&),
                  bool (*needs_value)(const Step&)) {
  const auto first = std::ranges::find_if(steps, [&](Step& step) { return !get_field(step).empty(); });
  if (first == steps.end()) return;
  const std::string* current_value = &get_field(*first);
  for (Step& step : steps) {
    if (!get_field(step).empty()) {
      current_value = &get_field(step);
    } else if (needs_value(step)) {
      get_field(step) = *current_value;
    }
  }
}

void mark_response_starts(std::vector<Step>& steps) {
  bool is_responding = false;
  for (Step& step : steps) {
    if (step.is_model_output()) {
      step.opens_response = !std::exchange(is_responding, true);
    } else if (!step.is_incidental && !step.row.is_hook()) {
      is_responding = false;
    }
  }
}

std::vector<AgentThread::Item> pair_results(std::vector<Step>& steps) {
  model::CallMatcher matcher;
  std::vector<AgentThread::Item> items;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    const auto match = matcher.add_row(step.row, items.size());
    if (!match) {
      items.push_back({.step_index = index});
      continue;
    }
    AgentThread::Item& call = items[match->call_index];
    call.result_indexes.push_back(index);
    step.is_paired = true;
    step.row.tool_name = steps[call.step_index].row.tool_name;
  }
  return items;
}

}  // namespace

AgentThread::AgentThread(const std::vector<model::EventRow*>& rows) {
  thread_local json::Parser parser;
  steps.reserve(rows.size());
  for (model::EventRow* row : rows) {
    Step& step = steps.emplace_back(std::move(*row));
    const json::Value extra = parser.parse(step.row.extra);
    classify_step(step, extra);
    if (step.row.ts != model::kNoTime) start_time_ms = std::min(start_time_ms, step.row.ts);
    const std::string_view path = extra["source"]["subagent"]["thread_spawn"]["agent_path"].get_text();
    if (!path.empty()) names.emplace_back(path);
  }
  forward_fill(
      steps, [](Step& step) -> std::string& { return step.client_version; },
      [](const Step&) { return true; });
  forward_fill(
      steps, [](Step& step) -> std::string& { return step.row.model; },
      [](const Step& step) { return step.is_model_output(); });
  mark_response_starts(steps);
  items = pair_results(steps);
}

std::string_view AgentThread::get_task() const {
  for (const Step& step : steps) {
    if (model::is_request(step.row)) return trim(step.row.text);
  }
  return {};
}

bool AgentThread::is_incidental() const {
  return std::ranges::all_of(steps,
                             [](const Step& step) { return step.is_incidental || step.row.is_warmup; }) ||
         contains_word(get_rule().incidental_tasks, get_task());
}

}  // namespace tl::transcript

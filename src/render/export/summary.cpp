#include "render/export/summary.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "model/session_attributes.hpp"
#include "model/usage.hpp"
#include "render/transcript/rule.hpp"

namespace tl::exports {

using transcript::AgentRun;
using transcript::Step;

void TokenTotals::add(const Step& step) {
  if (step.row.is_inherited) return;
  input_count = model::add_counts(input_count, step.row.tokens_in.value_or(0));
  output_count = model::add_counts(output_count, step.row.tokens_out.value_or(0));
  cached_count = model::add_counts(cached_count, step.cached_tokens);
}

RunSummary::RunSummary(const AgentRun& run) {
  for (const Step& step : run.steps) {
    tokens.add(step);
    if (step.row.runtime == run.session.runtime)
      client_version = get_non_empty(client_version, step.client_version);
    if (step.is_incidental) continue;
    const std::string& model = step.row.model;
    if (step.is_model_output() && !model.empty() && !transcript::contains_word(models, model))
      models.push_back(model);
    prompt_count += step.has_type("user");
    call_count += step.has_type("tool_call");
    failure_count += step.has_type("tool_result") && step.row.is_error;
  }
}

std::string reserve_output_buffer(const AgentRun& run) {
  constexpr std::size_t kMarkupBytesPerStep = 400;
  std::size_t size = 0;
  for (const Step& step : run.steps) size += step.row.text.size() * 5 / 4 + kMarkupBytesPerStep;
  std::string out;
  out.reserve(size);
  return out;
}

std::string make_title(const AgentRun& run) {
  constexpr std::size_t kMaxTitleWidth = 80;
  // A public run has no title, so fall back to its first prompt, as filtered for the public view.
  const auto prompt = std::ranges::find_if(run.steps, [](const Step& step) {
    return step.depth == 0 && !step.row.is_inherited && model::is_request(step.row) && !step.row.text.empty();
  });
  const std::string_view text =
      trim(get_non_empty(run.title, prompt == run.steps.end() ? "" : std::string_view(prompt->row.text)));
  return text.empty()
             ? run.session.runtime + " session"
             : term::truncate_end(term::to_single_line(truncate_to_characters(text, 4 * kMaxTitleWidth)),
                                  kMaxTitleWidth);
}

std::vector<std::pair<std::string_view, std::string>> make_header_fields(const AgentRun& run) {
  const RunSummary summary(run);
  const auto format_time = [](Millis time_ms) {
    return replace_all(format_iso_time(time_ms).substr(0, 19), "T", " ");
  };
  std::vector<std::pair<std::string_view, std::string>> fields{
      {"Client",
       concat({run.session.runtime, summary.client_version.empty() ? "" : " ", summary.client_version})},
      {"Model", join(summary.models, ", ")},
      {"Session", run.session.id},
      {"Project", run.project},
      {"Time", run.first_ts == model::kNoTime
                   ? ""
                   : tl::format("{} to {} UTC", format_time(run.first_ts), format_time(run.last_ts))},
      {"Prompts", std::to_string(summary.prompt_count)},
      {"Calls",
       tl::format("{}{}", summary.call_count,
                  summary.failure_count > 0 ? tl::format(" ({} failed)", summary.failure_count) : "")},
      {"Tokens", summary.tokens.has_usage()
                     ? tl::format("{} in, {} out", term::format_thousands(summary.tokens.input_count),
                                  term::format_thousands(summary.tokens.output_count))
                     : ""}};
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  return fields;
}

std::string make_heading(const Step& step) {
  const model::EventRow& row = step.row;
  if (step.has_type("tool_call")) return std::string(get_non_empty(row.tool_name, "Call"));
  if (step.has_type("tool_result")) return row.is_error ? "Result: " + step.outcome : "Result";
  if (step.has_type("hook_decision")) return "Hook " + row.tool_name;
  if (step.has_type(transcript::kSubAgentEventType)) return "Sub-agent";
  std::string heading = replace_all(
      get_non_empty(step.has_type("meta") ? std::string_view(row.kind) : "", row.event_type), "_", " ");
  if (!heading.empty() && heading[0] >= 'a' && heading[0] <= 'z') heading[0] -= 'a' - 'A';
  return heading;
}

std::string format_annotations(const Step& step) {
  std::vector<std::string> annotations;
  if (step.row.ts != model::kNoTime && !step.has_type("tool_result"))
    annotations.push_back(format_iso_time(step.row.ts).substr(11, 8));
  if (step.has_type("assistant") && !step.row.model.empty()) annotations.push_back(step.row.model);
  if (step.row.is_inherited && step.has_type("user")) annotations.emplace_back("inherited");
  if (step.is_text_withheld) annotations.emplace_back("left out");
  for (const auto& [name, json] : step.details) {
    if (name == "cut_bytes") {
      annotations.push_back(json + " more bytes were cut");
    } else if (name != "cut_digest" && json != "false") {
      annotations.push_back(concat({name, " ", json}));
    }
  }
  return join(annotations, " · ");
}

std::string format_step_text(const Step& step) {
  thread_local json::Parser parser;
  const json::Value arguments = step.has_type("tool_call") ? parser.parse(step.row.text) : json::Value();
  std::string lines;
  for (const auto [name, value] : arguments.get_members()) {
    const bool is_block = value.get_text().contains('\n');
    lines.append(name) += is_block ? ":\n  " : ": ";
    lines += is_block            ? replace_all(value.get_text(), "\n", "\n  ")
             : value.is_string() ? std::string(value.get_text())
                                 : value.serialize();
    lines += '\n';
  }
  std::string text = term::escape_control_characters(arguments.is_object() ? lines : step.row.text);
  text.resize(text.find_last_not_of("\n ") + 1);
  return text;
}

bool is_prose(const Step& step) {
  return is_one_of(step.row.event_type, {"user", "assistant", "thinking"}) ||
         (step.has_type("meta") && is_one_of(step.row.kind, {"task", "interrupted", "synthetic"}));
}

}  // namespace tl::exports

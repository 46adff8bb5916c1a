#include "render/export/export.hpp"
#include "render/export/summary.hpp"
#include "render/transcript/rule.hpp"
#include "render/transcript/transcript.hpp"

namespace tl::exports {

std::string render_json(const transcript::AgentRun& run) {
  const RunSummary summary(run);
  const auto format_time = [](Millis time_ms) {
    return time_ms == model::kNoTime ? std::nullopt : std::optional(format_iso_time(time_ms));
  };
  json::Writer writer(2);
  writer.begin_object()
      .add_field("format", "transcript-lake/export")
      .add_field("version", 1)
      .add_field("runtime", run.session.runtime)
      .add_field("client_version", model::to_nullable(summary.client_version))
      .add_field("session_id", model::to_nullable(run.session.id))
      .add_field("project", model::to_nullable(run.project))
      .add_field("title", model::to_nullable(run.title))
      .add_field("first_ts", format_time(run.first_ts))
      .add_field("last_ts", format_time(run.last_ts))
      .add_field("tokens_in", summary.tokens.input_count)
      .add_field("tokens_out", summary.tokens.output_count)
      .add_field("public", run.is_public);
  writer.add_key("left_out").begin_array();
  if (run.is_public) {
    for (const std::string& part : transcript::get_rule().omission_descriptions) writer.add_value(part);
  }
  writer.end().add_key("steps").begin_array();
  for (const transcript::Step& step : run.steps) {
    if (step.is_incidental) continue;
    const model::EventRow& row = step.row;
    writer.begin_object();
    if (row.ts != model::kNoTime) writer.add_field("ts", format_iso_time(row.ts));
    if (!row.event_id.empty()) writer.add_field("event_id", row.event_id);
    if (!row.agent_id.empty()) writer.add_field("agent_id", row.agent_id);
    if (!row.call_id.empty()) writer.add_field("call_id", row.call_id);
    if (row.is_inherited) writer.add_field("inherited", true);
    for (const auto& [name, json] : transcript::make_entry(step).fields) writer.add_key(name).add_raw(json);
    writer.end();
  }
  return writer.end().end().take_text() + '\n';
}

}  // namespace tl::exports

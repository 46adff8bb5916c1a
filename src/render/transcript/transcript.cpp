#include "render/transcript/transcript.hpp"

#include <algorithm>
#include <array>

#include "base/hash.hpp"
#include "render/transcript/normalization.hpp"
#include "render/transcript/rule.hpp"

namespace tl::transcript {
namespace {

// Any other fields follow these, sorted by name.
constexpr std::array<std::string_view, 12> kFieldOrder{"type",  "depth",    "runtime",   "version",
                                                       "kind",  "tool",     "model",     "outcome",
                                                       "extra", "left_out", "arguments", "text"};

bool is_json_object(std::string_view text) {
  thread_local json::Parser parser;
  return parser.parse(text).is_object();
}

std::string serialize_fields(const std::vector<JsonField>& fields) {
  std::string out;
  TranscriptEntry{fields}.append_json(out);
  return out;
}

}  // namespace

std::string_view TranscriptEntry::operator[](std::string_view name) const {
  const auto field = std::ranges::find(fields, name, &JsonField::name);
  return field == fields.end() ? std::string_view() : field->json;
}

void TranscriptEntry::sort_fields() {
  std::ranges::stable_sort(fields, {}, [](const JsonField& field) {
    return std::pair(std::ranges::find(kFieldOrder, field.name), std::string_view(field.name));
  });
}

void TranscriptEntry::append_json(std::string& out) const {
  out += '{';
  for (const JsonField& field : fields) {
    json::append_string(out, field.name);
    out.append(1, ':').append(field.json) += ',';
  }
  json::close_list(out, '}');
}

TranscriptEntry make_entry(const Step& step) {
  const model::EventRow& row = step.row;
  TranscriptEntry entry;
  entry.fields.reserve(5);
  const auto add_field = [&](const char* name, std::string_view text) {
    if (text.empty()) return;
    // `json::append_string` reserves six times the text size. A reused buffer keeps that capacity out of the
    // entry.
    thread_local std::string quoted_text;
    quoted_text.clear();
    json::append_string(quoted_text, text);
    entry.fields.push_back({name, quoted_text});
  };
  add_field("type", row.event_type);
  if (step.depth > 0) entry.fields.push_back({"depth", std::to_string(step.depth)});
  if (step.has_type("meta")) add_field("kind", row.kind);
  add_field("tool", row.tool_name);
  add_field("model", row.model);
  add_field("outcome", step.outcome);
  if (!step.details.empty()) {
    std::vector<JsonField> details = step.details;
    std::ranges::stable_sort(details, {}, &JsonField::name);
    entry.fields.push_back({"extra", serialize_fields(details)});
  }
  if (step.is_text_withheld) add_field("left_out", "text");
  if (step.has_type("tool_call") && is_json_object(row.text)) {
    entry.fields.push_back({"arguments", row.text});
  } else {
    add_field(step.has_type("tool_call") ? "arguments" : "text", row.text);
  }
  return entry;
}

Transcript make_transcript(AgentRun run) {
  if (!run.is_public) normalize_run(run);
  Transcript transcript{.rule_version = get_rule().version,
                        .is_public = run.is_public,
                        .public_rule_version = get_rule().public_version};
  transcript.entries.reserve(run.steps.size() + 1);
  std::string_view version;
  const auto add_client_entry = [&] {
    TranscriptEntry client{
        {{"type", json::quote_string("client")}, {"runtime", json::quote_string(run.session.runtime)}}};
    if (!version.empty()) client.fields.push_back({"version", json::quote_string(version)});
    transcript.entries.push_back(std::move(client));
  };
  for (Step& step : run.steps) {
    if (step.is_incidental) continue;
    const bool is_new_version = !step.client_version.empty() && step.client_version != version;
    if (is_new_version) version = step.client_version;
    if (is_new_version || transcript.entries.empty()) add_client_entry();
    transcript.entries.push_back(make_entry(step));
    step.row = {};  // Free the row, so that later entries can reuse its memory.
  }
  if (transcript.entries.empty()) add_client_entry();
  return transcript;
}

std::string Transcript::to_json_lines() const {
  json::Writer header;
  header.begin_object()
      .add_field("format", kFormat)
      .add_field("rule", rule_version)
      .add_field("public", is_public);
  if (is_public) {
    header.add_field("public_rule", public_rule_version).add_key("left_out").begin_array();
    for (const std::string& description : get_rule().omission_descriptions) header.add_value(description);
    header.end();
  }
  std::string out = header.end().take_text() + '\n';
  std::size_t estimated_size = 1024;
  for (const TranscriptEntry& entry : entries) {
    for (const JsonField& field : entry.fields) estimated_size += field.name.size() + field.json.size() + 6;
  }
  out.reserve(estimated_size);
  for (const TranscriptEntry& entry : entries) {
    entry.append_json(out);
    out += '\n';
  }
  TranscriptEntry end_record;
  end_record.fields.push_back({"type", json::quote_string(kEndRecordType)});
  end_record.append_json(out);
  out += '\n';
  return out;
}

std::string Transcript::compute_digest() const { return to_hex(sha256(to_json_lines())); }

}  // namespace tl::transcript

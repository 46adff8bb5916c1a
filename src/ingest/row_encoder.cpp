#include "ingest/row_encoder.hpp"

#include <utility>

namespace tl::ingest {
namespace {

// An object or array at this depth (`extra` is level 1) is stored as a JSON string, because readers reject
// deeply nested rows.
constexpr int kMaxNestingLevel = 64;

}  // namespace

RowEncoder::RowEncoder(const Settings& settings, const SecretRegistry& registry)
    : text_masker_(settings.masking),
      value_masker_(settings.masking),
      machine_masker_(settings.masking),
      session_masker_(settings.masking),
      agent_masker_(settings.masking),
      project_masker_(settings.masking),
      cwd_masker_(settings.masking),
      tool_masker_(settings.masking),
      model_masker_(settings.masking),
      kind_masker_(settings.masking),
      settings_(settings),
      registry_(registry) {}

MaskCounts RowEncoder::take_mask_counts() { return std::exchange(mask_counts_, {}); }

std::vector<FoundSecret> RowEncoder::take_found_secrets() { return std::exchange(found_secrets_, {}); }

mask::MaskResult RowEncoder::mask_text(const model::Event& event, std::string_view runtime) {
  const std::string_view session = session_masker_(event.session).text.get_view();
  if (session != session_ || runtime != runtime_)
    session_key_ = storage::compute_session_key(runtime_ = runtime, session_ = session);
  const SecretRegistry::View view(registry_, session_key_);
  const mask::MaskResult result =
      text_masker_.mask(event.text, mask::kMaxTextBytes, {}, event.context, &view.known_secrets);
  collect_secrets(result, session, found_secrets_);
  return result;
}

void RowEncoder::find_inherited_secrets(const model::Event& event) {
  const std::size_t previous_count = found_secrets_.size();
  const mask::KnownSecrets no_known_secrets;
  collect_secrets(text_masker_.mask(event.text, SIZE_MAX, {}, event.context, &no_known_secrets),
                  session_masker_(event.session).text.get_view(), found_secrets_);
  for (FoundSecret& secret : std::span(found_secrets_).subspan(previous_count)) secret.is_in_new_row = false;
}

mask::MaskedText RowEncoder::record_hits(const mask::MaskResult& result) {
  for (const mask::MaskHit& hit : result.hits) {
    ++mask_counts_[static_cast<std::size_t>(hit.marker_class)];
    hits_.add(hit);
  }
  return result.text;
}

mask::MaskedText RowEncoder::mask_value(std::string_view text, std::string_view name) {
  return record_hits(value_masker_.mask(text, mask::kMaxTextBytes, name));
}

void RowEncoder::add_extra(const model::ExtraField& extra) {
  extra_.add_key(extra.key);
  switch (extra.value_type) {
    case model::ExtraField::ValueType::text: extra_.add_string(mask_value(extra.text)); break;
    case model::ExtraField::ValueType::integer: extra_.add_integer(extra.number); break;
    case model::ExtraField::ValueType::boolean: extra_.add_boolean(extra.number != 0); break;
    case model::ExtraField::ValueType::json: add_nested_value(parser_.parse(extra.text), {}, 2); break;
  }
}

void RowEncoder::add_nested_value(json::Value value, std::string_view name, int level) {
  if (value.is_string()) {
    extra_.add_string(mask_value(value.get_text(), name));
  } else if (value.is_array() && level < kMaxNestingLevel) {
    extra_.open_container('[');
    for (const json::Value item : value.get_items()) add_nested_value(item, name, level + 1);
    extra_.close_container(']');
  } else if (value.is_object() && level < kMaxNestingLevel) {
    extra_.open_container('{');
    for (const auto [key, member] : value.get_members()) {
      extra_.add_key(mask_value(key));
      add_nested_value(member, key, level + 1);
    }
    extra_.close_container('}');
  } else if (value.is_array() || value.is_object()) {
    extra_.add_string(mask_value(value.serialize(), name));
  } else if (const std::string digits = value.is_number() ? value.serialize() : "";
             !value_masker_.mask(digits, mask::kMaxTextBytes, name).hits.empty()) {
    extra_.add_string(mask_value(digits, name));
  } else {
    extra_.add_scalar(value);
  }
}

void RowEncoder::encode(const model::Event& event, const model::EventBatch& batch,
                        const std::optional<Sha256>& stem_hash, storage::RowBuffer& rows) {
  hits_.clear();
  const mask::MaskResult text = mask_text(event, rows.get_runtime());
  const model::MaskedRow row{.time = event.time,
                             .type = event.type,
                             .machine = machine_masker_(settings_.machine_name).text,
                             .session = record_hits(session_masker_(event.session)),
                             .project = record_hits(project_masker_(event.project)),
                             .text = record_hits(text),
                             .tool = record_hits(tool_masker_(event.tool)),
                             .model = record_hits(model_masker_(event.model)),
                             .usage = event.usage_key.empty() ? nullptr : &event.usage,
                             .extra = extra_,
                             .is_subagent = !event.agent.empty(),
                             .seq = event.seq};

  extra_.clear();
  extra_.open_container('{');
  if (!event.kind.empty()) extra_.add_key("kind").add_string(record_hits(kind_masker_(event.kind)));
  if (event.is_sidechain) extra_.add_key("sidechain").add_boolean(true);
  if (!event.agent.empty()) extra_.add_key("agent_id").add_string(record_hits(agent_masker_(event.agent)));
  if (!event.cwd.empty()) extra_.add_key("cwd").add_string(record_hits(cwd_masker_(event.cwd)));
  for (const model::ExtraField& extra : batch.get_extras(event)) add_extra(extra);
  if (row.usage != nullptr)
    extra_.add_key("usage_key").add_string(mask_value(event.usage_key)).add_counters(event.usage);
  if (event.prompt_tokens != 0) extra_.add_key("prompt_tokens").add_integer(event.prompt_tokens);
  if (!hits_.empty()) extra_.add_key("masked").add_hits(hits_);
  if (text.truncated_bytes > 0) {
    extra_.add_key("cut_bytes")
        .add_integer(static_cast<std::int64_t>(text.truncated_bytes))
        .add_key("cut_digest")
        .add_digest(text.truncated_text.empty() ? sha256(event.id.to_hex()) : sha256(text.truncated_text));
  }
  extra_.add_key("event_id")
      .add_digest(event.id)
      .add_key("seq")
      .add_integer(static_cast<std::int64_t>(event.seq));
  if (event.line > 0) extra_.add_key("source_line").add_integer(static_cast<std::int64_t>(event.line));
  if (stem_hash && !event.is_attached) extra_.add_key("source_stem_hash").add_digest(*stem_hash);
  extra_.close_container('}');
  rows.add(row);
}

}  // namespace tl::ingest
